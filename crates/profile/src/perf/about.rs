//! What a recording says of itself: its machine, its events and what it lost.

use droidperf_unwind::Arch;

use super::attr::flag;
use super::decode::Dialect;
use super::events;
use super::header::Layout;
use super::scan::Scan;
use crate::formats::report_sample::LOST;
use crate::{Builder, Event, EventId, Loss, Unit};

const THROTTLED: Loss = Loss {
    name: "perf_throttled",
    what: "times the kernel paused sampling because the rate was too high (record with a lower frequency)",
};
const SHORTENED: Loss = Loss {
    name: "perf_shortened_stacks",
    what: "stacks were cut short because the recorder's buffer was nearly full",
};

/// The kernel starts at a period of one and is throttled up to this many times while it finds the right one.
const SETTLING: u64 = 20;

pub fn dialect(scan: &Scan, linux: bool) -> Dialect {
    let fact = |key| scan.features.facts.get(key).map(String::as_str);
    let arch = match fact("arch") {
        Some("x86_64" | "amd64") => Some(Arch::X86_64),
        Some("x86" | "i386" | "i486" | "i586" | "i686") => Some(Arch::X86),
        Some("aarch64" | "arm64" | "armv8l") => Some(Arch::Arm64),
        Some(name) => name.starts_with("arm").then_some(Arch::Arm),
        // A recording that was killed has no features, but each processor has its own set of registers.
        None => scan.attrs.list.iter().find_map(|attr| match attr.regs_user {
            0xff_0fff => Some(Arch::X86_64),
            0xfff => Some(Arch::X86),
            0xffff => Some(Arch::Arm),
            mask if mask >> 32 & 1 == 1 => Some(Arch::Arm64),
            _ => None,
        }),
    };
    let signature =
        fact("arm64_pac_mask").and_then(|mask| u64::from_str_radix(mask.strip_prefix("0x")?, 16).ok());
    Dialect { arch, linux, signature: signature.unwrap_or(0) }
}

/// Adds the events. Gives the one for each attr, and whether its weight comes from reading its counter.
pub fn add_events(scan: &Scan, linux: bool, off_cpu: bool, out: &mut Builder) -> Vec<(EventId, bool)> {
    let mut leader = None;
    let mut add = |(index, attr): (usize, &super::attr::Attr)| {
        let name = events::name(index, attr, &scan.features);
        let unit =
            if off_cpu && name == crate::SCHED_SWITCH { Unit::Nanoseconds } else { events::unit(attr) };
        let (name, counted) = (out.text(name), attr.is_only_counted());
        let event = out.event(Event { name, unit, leader: leader.filter(|_| counted), ..Event::default() });
        leader = if counted { leader } else { Some(event) };
        (event, linux || counted)
    };
    scan.attrs.list.iter().enumerate().map(&mut add).collect()
}

/// Whether the samples of `sched:sched_switch` stand for time off the CPU. Linux perf has no mark for that, so
/// there they are counts unless a view was `asked` for and the recording says when threads ran again.
pub fn traces_off_cpu(scan: &Scan, asked: bool) -> bool {
    scan.features.facts.get("trace_offcpu").is_some_and(|value| value == "true")
        || asked && !scan.switches.is_empty()
}

/// Adds the facts, the losses and the warnings.
pub fn describe(scan: &Scan, layout: &Layout, out: &mut Builder) {
    let facts = &scan.features.facts;
    out.local = scan.features.are_local();
    out.facts.extend(facts.clone());
    out.facts.extend(scan.kernel.mapping.clone().map(|name| ("kernel_mapping".into(), name)));
    let renamed = [("product_props", "device"), ("app_package_name", "app"), ("clockid", "clock")];
    for (theirs, ours) in renamed {
        if let Some(value) = out.facts.remove(theirs) {
            out.fact(ours, value);
        }
    }
    let android = facts.get("android_version").filter(|version| !version.is_empty());
    let os = android.map(|version| format!("Android {version}"));
    out.facts
        .extend(os.or_else(|| Some(format!("Linux {}", facts.get("kernel")?))).map(|os| ("os".into(), os)));
    let clock =
        match scan.attrs.list.first().filter(|attr| attr.is(flag::USE_CLOCKID)).map(|attr| attr.clockid) {
            Some(0) => "realtime",
            Some(1) => "monotonic",
            Some(4) => "monotonic_raw",
            Some(7) => "boottime",
            _ => "perf",
        };
    out.facts.entry("clock".into()).or_insert_with(|| clock.into());

    let counted = |key: &str| {
        let mut pairs = facts.get("record_stat")?.split(',').filter_map(|pair| pair.split_once('='));
        pairs.find(|pair| pair.0 == key)?.1.parse::<u64>().ok()
    };
    let by_recorder = ["kernelspace_lost_records", "userspace_lost_samples"].into_iter().filter_map(counted);
    // Each of these counts the same losses again.
    out.lose(LOST, scan.lost[0].max(scan.lost[1]).max(by_recorder.fold(0, u64::saturating_add)));
    out.lose(SHORTENED, counted("userspace_truncated_stack_samples").unwrap_or(0));
    out.lose(THROTTLED, if scan.throttled > SETTLING { scan.throttled } else { 0 });

    let end = scan.cut_at.unwrap_or(layout.data.end);
    if layout.killed {
        out.warn(format!(
            "The recorder did not finish this file. The samples up to byte {end} were read; the build ids and \
             symbols that it writes last are missing."
        ));
    } else if layout.truncated {
        out.warn(format!(
            "The file is cut off. The samples up to byte {end} were read; the build ids and symbols that come \
             after them may be missing."
        ));
    } else if scan.cut_at.is_some() {
        out.warn(format!("The records from byte {end} on are cut off."));
    }
    if (layout.killed || layout.truncated) && out.local && scan.features.build_ids.is_empty() {
        out.warn(
            "Names may come from the files that are now at the recorded paths, unchecked. They are wrong if one \
             was rebuilt since, or if the recording is from another machine.",
        );
    }
    if scan.has_instruction_trace {
        out.warn("The recording holds an instruction trace, such as ETM or Intel PT, which is not decoded.");
    }
}
