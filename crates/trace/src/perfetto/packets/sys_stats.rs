//! The whole system's counters, as polled from `/proc` and `/sys`.

use droidperf_table::{Str, Timestamp};
use foldhash::HashMap;

use super::kernel_keys::{MEMINFO, VMSTAT};
use crate::ArgValue;
use crate::build::{Builder, Dimension, Stat, TrackKind};
use crate::perfetto::ftrace::{self, CLOCK_RATE, GPU_FREQUENCY};
use crate::wire::{self, Decode, Decoded, messages};

static MEMORY: TrackKind = TrackKind::counter("meminfo", &["meminfo_key"], "{meminfo_key}").unit("bytes");
static PAGING: TrackKind = TrackKind::counter("vmstat", &["vmstat_key"], "{vmstat_key}");
static CPU_TIME: TrackKind =
    TrackKind::counter("cpustat", &["cpu", "cpustat_key"], "cpu.times.{cpustat_key}");
static FORKS: TrackKind = TrackKind::counter("num_forks", &[], "num_forks");
static IRQ: TrackKind = TrackKind::counter("num_irq", &["irq"], "num_irq (id: {irq})");
static ALL_IRQS: TrackKind = TrackKind::counter("num_irq_total", &[], "num_irq_total");
static SOFTIRQ: TrackKind = TrackKind::counter("num_softirq", &["irq"], "num_softirq (id: {irq})");
static ALL_SOFTIRQS: TrackKind = TrackKind::counter("num_softirq_total", &[], "num_softirq_total");
static FREE_BLOCKS: TrackKind = TrackKind::counter(
    "buddyinfo",
    &["buddyinfo_node", "buddyinfo_zone", "buddyinfo_chunk_size_kb"],
    "mem.buddyinfo[{buddyinfo_node}][{buddyinfo_zone}][{buddyinfo_chunk_size_kb} kB]",
);
static DISK: TrackKind = TrackKind::counter(
    "diskstat",
    &["device_name", "counter_name"],
    "diskstat.[{device_name}].{counter_name}",
);
static PRESSURE: TrackKind = TrackKind::counter("psi", &["psi_resource"], "psi.{psi_resource}");
static TEMPERATURE: TrackKind =
    TrackKind::counter("thermal_temperature_sys", &["thermal_zone"], "{thermal_zone}").unit("C");
static IDLE_TIME: TrackKind =
    TrackKind::counter("cpu_idle_state", &["cpu", "state"], "cpuidle{cpu}.{state}").unit("us");
static SLAB: TrackKind = TrackKind::counter("slabinfo", &["slab_name"], "mem.slab.{slab_name}").unit("bytes");

const CPU_TIMES: [&str; 8] = [
    "user_ns",
    "user_nice_ns",
    "system_mode_ns",
    "idle_ns",
    "io_wait_ns",
    "irq_ns",
    "softirq_ns",
    "steal_ns",
];
const RESOURCES: &[&str] =
    &["resource.unspecified", "cpu.some", "cpu.full", "io.some", "io.full", "mem.some", "mem.full"];

/// For a trace that does not give the size of a page.
const USUAL_PAGE_SIZE: u32 = 4096;

/// `/proc/diskstats` counts in sectors of 512 bytes, whatever the device's own are.
const SECTORS_PER_MB: f64 = 2048.0;

messages! {
    struct Numbered { 1 key: u32, 2 value: u64 }
    struct Named<'a> { 1 name: &'a [u8], 2 value: u64 }
    struct Cpu { 1 cpu: Option<u32> }
    struct Frequencies { 11 cpus_khz: Vec<u32>, 17 gpu: Vec<u64> }
    struct Zone<'a> { 1 node: &'a [u8], 2 zone: &'a [u8], 3 blocks: Vec<u32> }
    struct Thermal<'a> { 2 celsius: u64, 3 kind: &'a [u8] }
    struct Idle<'a> { 1 cpu: u32, 2 states: Vec<Named<'a>> }
    struct Slab<'a> { 1 name: &'a [u8], 2 pages_per_slab: u32, 3 slabs: u32 }
}

/// Each disk's totals at the last poll, in the order of their fields.
#[derive(Default)]
pub struct Disks(HashMap<Str, [i64; 8]>);

/// Imports a `SysStats` message.
pub fn import(out: &mut Builder, disks: &mut Disks, ts: Timestamp, page_size: u32, bytes: &[u8]) -> Decoded {
    let page_size = if page_size == 0 { USUAL_PAGE_SIZE } else { page_size };
    wire::each_field(bytes, |field, value| {
        let (bytes, mut poll) = (value.bytes(), Poll { out, ts });
        match field {
            1 => poll.keyed(&MEMORY, MEMINFO, Numbered::decode(bytes)?, 1024.0, Stat::meminfo_unknown_keys),
            2 => poll.keyed(&PAGING, VMSTAT, Numbered::decode(bytes)?, 1.0, Stat::vmstat_unknown_keys),
            3 => poll.cpu_times(bytes)?,
            4 => poll.set(&FORKS, &[], value.int()),
            5 => poll.set(&ALL_IRQS, &[], value.int()),
            7 => poll.set(&ALL_SOFTIRQS, &[], value.int()),
            6 | 8 => {
                let Numbered { key, value } = Numbered::decode(bytes)?;
                poll.set(if field == 6 { &IRQ } else { &SOFTIRQ }, &[key.into()], value);
            }
            10 => Named::decode(bytes).map(|device| poll.named(&CLOCK_RATE, device.name, device.value))?,
            12 => poll.free_blocks(&Zone::decode(bytes)?, page_size),
            13 => poll.disk(disks, bytes)?,
            14 => poll.keyed(&PRESSURE, RESOURCES, Numbered::decode(bytes)?, 1.0, Stat::psi_unknown_resource),
            15 => Thermal::decode(bytes).map(|zone| poll.named(&TEMPERATURE, zone.kind, zone.celsius))?,
            16 => poll.idle_times(&Idle::decode(bytes)?),
            18 => poll.slab(&Slab::decode(bytes)?, page_size),
            _ => {}
        }
        Ok(())
    })?;
    let Frequencies { cpus_khz, gpu } = Frequencies::decode(bytes)?;
    (0..).zip(cpus_khz).for_each(|(cpu, khz)| ftrace::cpu_frequency(out, ts, cpu, khz));
    gpu.into_iter().for_each(|value| Poll { out, ts }.set(&GPU_FREQUENCY, &[0.into(), 0.into()], value));
    Ok(())
}

/// Where one poll's values go.
struct Poll<'a> {
    out: &'a mut Builder,
    ts: Timestamp,
}

impl Poll<'_> {
    fn set(&mut self, kind: &'static TrackKind, dimensions: &[Dimension], value: u64) {
        self.out.set_counter(self.ts, kind, dimensions, value as f64);
    }

    fn named(&mut self, kind: &'static TrackKind, name: &[u8], value: u64) {
        let name = self.out.strings.intern_bytes(name);
        self.set(kind, &[name.into()], value);
    }

    fn keyed(
        &mut self,
        kind: &'static TrackKind,
        keys: &[&'static str],
        entry: Numbered,
        scale: f64,
        unknown: Stat,
    ) {
        let Some(key) = keys.get(entry.key as usize) else { return self.out.stats.count(unknown) };
        let key = self.out.strings.name(key);
        self.out.set_counter(self.ts, kind, &[key.into()], entry.value as f64 * scale);
    }

    fn cpu_times(&mut self, bytes: &[u8]) -> Decoded {
        let Some(cpu) = Cpu::decode(bytes)?.cpu else {
            self.out.stats.count(Stat::invalid_cpu_times);
            return Ok(());
        };
        for (key, time) in CPU_TIMES.into_iter().zip(totals(bytes)?) {
            let key = self.out.strings.name(key);
            self.set(&CPU_TIME, &[cpu.into(), key.into()], time as u64);
        }
        Ok(())
    }

    fn idle_times(&mut self, idle: &Idle<'_>) {
        for state in &idle.states {
            let name = self.out.strings.intern_bytes(state.name);
            self.set(&IDLE_TIME, &[idle.cpu.into(), name.into()], state.value);
        }
    }

    /// A zone has a count for blocks of one page, of two, of four and so on.
    fn free_blocks(&mut self, zone: &Zone<'_>, page_size: u32) {
        let [node, name] = [zone.node, zone.zone].map(|text| self.out.strings.intern_bytes(text).into());
        for (order, &blocks) in (0..31).zip(&zone.blocks) {
            let kilobytes = Dimension::Int((i64::from(page_size) << order) / 1024);
            self.set(&FREE_BLOCKS, &[node, name, kilobytes], blocks.into());
        }
    }

    fn slab(&mut self, slab: &Slab<'_>, page_size: u32) {
        let name = self.out.strings.intern_bytes(slab.name);
        let bytes = f64::from(slab.pages_per_slab) * f64::from(slab.slabs) * f64::from(page_size);
        let row = self.out.set_counter(self.ts, &SLAB, &[name.into()], bytes);
        let args = [("pages_per_slab", slab.pages_per_slab), ("num_slabs", slab.slabs)];
        let args = args.map(|(key, count)| (key, ArgValue::Uint(count.into())));
        self.out.trace.counter.arg_set_id[row] = self.out.args(&args).into();
    }

    /// What a disk did since the poll before.
    fn disk(&mut self, disks: &mut Disks, bytes: &[u8]) -> Decoded {
        let (device, now) = (self.out.strings.intern_bytes(Named::decode(bytes)?.name), totals(bytes)?);
        let Some(before) = disks.0.insert(device, now) else { return Ok(()) };
        let change = |at: usize| now[at].wrapping_sub(before[at]) as f64;
        let megabytes = |at| change(at) / SECTORS_PER_MB;
        let rate = |at| if change(at + 1) == 0.0 { 0.0 } else { megabytes(at) * 1000.0 / change(at + 1) };
        for (name, unit, value) in [
            ("read_amount", "MB", megabytes(0)),
            ("read_throughput", "MB/s", rate(0)),
            ("write_amount", "MB", megabytes(2)),
            ("write_throughput", "MB/s", rate(2)),
            ("discard_amount", "MB", megabytes(4)),
            ("discard_throughput", "MB/s", rate(4)),
            ("flush_amount", "count", change(6)),
            ("flush_time", "ms", change(7)),
        ] {
            let name = self.out.strings.name(name);
            let track = self.out.track(&DISK, &[device.into(), name.into()]);
            self.out.trace.track.unit[track] = self.out.strings.name(unit);
            self.out.counter(self.ts, track, value);
        }
        Ok(())
    }
}

/// Fields 2 to 9 of a message, which is where both a CPU and a disk have their totals.
fn totals(bytes: &[u8]) -> Decoded<[i64; 8]> {
    let mut totals = [0; 8];
    wire::each_field(bytes, |field, value| {
        if let 2..=9 = field {
            totals[field as usize - 2] = value.int() as i64;
        }
        Ok(())
    })?;
    Ok(totals)
}
