//! The kernel, the Android build and the hardware.

use crate::build::{Builder, Fact, KernelVersion, Scope};
use crate::wire::{self, Decode, Decoded, messages};

messages! {
    struct Info<'a> {
        1 kernel: Option<Kernel<'a>>, 2 fingerprint: Option<&'a [u8]>, 5 sdk: Option<i64>, 6 page_size: u32,
        7 timezone: Option<i32>,
        8 cpus: Option<u32>, 14 manufacturer: Option<&'a [u8]>, 16 ram: Option<i64>, 17 name: Option<&'a [u8]>,
    }
    struct Kernel<'a> { 1 name: &'a [u8], 2 version: &'a [u8], 3 release: &'a [u8], 4 arch: &'a [u8] }
}

/// The name in `metadata` of a text field.
fn text_fact(field: u32) -> Option<&'static str> {
    Some(match field {
        2 => "android_build_fingerprint",
        4 => "tracing_service_version",
        9 => "android_soc_model",
        10 => "android_hardware_revision",
        11 => "android_storage_model",
        12 => "android_ram_model",
        13 => "android_guest_soc_model",
        14 => "android_device_manufacturer",
        15 => "android_serial_console",
        _ => return None,
    })
}

/// The release and build number in `BRAND/PRODUCT/DEVICE:RELEASE/ID/NUMBER:TYPE/TAGS`.
fn release_and_build(fingerprint: &str) -> Option<(&str, &str)> {
    let (release, rest) = fingerprint.split_once(':')?.1.split_once('/')?;
    Some((release, rest.split_once('/')?.1.split_once(':')?.0))
}

/// The API level of a release from before recorders wrote it down. Android 12's previews go by a letter.
fn sdk_of(release: &str) -> Option<i64> {
    let releases = ["5.0", "5.1", "6.0", "7.0", "7.1", "8.0", "8.1", "9", "10", "11", "12"];
    let is_it =
        |name: &str| release.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    (21..)
        .zip(releases)
        .find(|&(_, name)| is_it(name))
        .map(|(sdk, _)| sdk)
        .or(release.starts_with(['S', 'T']).then_some(31))
}

pub fn import(out: &mut Builder, page_size: &mut u32, bytes: &[u8]) -> Decoded {
    let info = Info::decode(bytes)?;
    *page_size = info.page_size;
    if let Some(Kernel { name, version, release, arch }) = info.kernel {
        let linux = KernelVersion::parse(&String::from_utf8_lossy(release)).filter(|_| name == b"Linux");
        out.sched.kernel = linux.unwrap_or_default();
        let facts = [
            ("system_name", name),
            ("system_version", version),
            ("system_release", release),
            ("system_machine", arch),
        ];
        facts.into_iter().for_each(|(fact, text)| out.set_fact(Scope::Machine, fact, Fact::Text(text)));
        [out.machine.sysname, out.machine.version, out.machine.release, out.machine.arch] =
            facts.map(|(_, text)| out.strings.intern_bytes(text));
    }
    wire::each_field(bytes, |field, value| {
        text_fact(field).inspect(|name| out.set_fact(Scope::Machine, name, Fact::Text(value.bytes())));
        Ok(())
    })?;

    let fingerprint = String::from_utf8_lossy(info.fingerprint.unwrap_or_default());
    let build = release_and_build(&fingerprint);
    if let Some((_, number)) = build {
        out.set_fact(Scope::Machine, "android_incremental_build", Fact::Text(number.as_bytes()));
    }
    let sdk = info.sdk.or(build.and_then(|(release, _)| sdk_of(release)));
    let gigabytes = info.ram.map(|bytes| (bytes as f64 / 1e9).round() as i64);
    let numbers = [
        ("timezone_off_mins", info.timezone.map(i64::from)),
        ("android_sdk_version", sdk),
        ("system_ram_bytes", info.ram),
        ("system_ram_gb", gigabytes),
    ];
    for (name, number) in numbers {
        number.inspect(|&number| out.set_fact(Scope::Machine, name, Fact::Int(number)));
    }

    let machine = &mut out.machine;
    machine.name = out.strings.optional(info.name).or(machine.name);
    machine.android_build_fingerprint =
        out.strings.optional(info.fingerprint).or(machine.android_build_fingerprint);
    machine.android_device_manufacturer =
        out.strings.optional(info.manufacturer).or(machine.android_device_manufacturer);
    machine.num_cpus = info.cpus.or(machine.num_cpus.get()).into();
    machine.android_sdk_version = sdk.or(machine.android_sdk_version.get()).into();
    machine.system_ram_bytes = info.ram.or(machine.system_ram_bytes.get()).into();
    machine.system_ram_gb = gigabytes.or(machine.system_ram_gb.get()).into();
    Ok(())
}
