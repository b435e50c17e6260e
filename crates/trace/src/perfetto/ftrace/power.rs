//! Frequencies and idle states of CPUs, GPUs and other clocks.

use droidperf_table::Timestamp;

use super::FtraceEvent;
use crate::build::{Builder, TrackKind};
use crate::wire::{Decoded, messages};

static CPU_FREQUENCY: TrackKind = TrackKind::counter("cpu_frequency", &["cpu"], "cpufreq");
static CPU_IDLE: TrackKind = TrackKind::counter("cpu_idle", &["cpu"], "cpuidle");
static CPU_MAX: TrackKind =
    TrackKind::counter("cpu_max_frequency_limit", &["cpu"], "Cpu {cpu} Max Freq Limit");
static CPU_MIN: TrackKind =
    TrackKind::counter("cpu_min_frequency_limit", &["cpu"], "Cpu {cpu} Min Freq Limit");
pub static GPU_FREQUENCY: TrackKind =
    TrackKind::counter("gpu_frequency", &["ugpu", "gpu"], "gpufreq").unit("kHz");
pub static CLOCK_RATE: TrackKind =
    TrackKind::counter("clock_frequency", &["linux_device"], "{linux_device} Frequency");
pub static CLOCK_STATE: TrackKind =
    TrackKind::counter("clock_state", &["linux_device"], "{linux_device} State");

messages! {
    struct Limits { 1 min: u32, 2 max: u32, 3 cpu: u32 }
    struct GpuFrequency { 1 gpu: u32, 2 khz: u32 }
    struct Clock<'a> { 1 name: &'a [u8], 2 state: u64 }
}

#[inline]
pub fn cpu_frequency(out: &mut Builder, ts: Timestamp, cpu: u32, khz: u32) {
    out.set_counter(ts, &CPU_FREQUENCY, &[cpu.into()], khz.into());
}

/// The state is the depth of the sleep, or 2³² − 1 on leaving it.
#[inline]
pub fn cpu_idle(out: &mut Builder, ts: Timestamp, cpu: u32, state: u32) {
    out.set_counter(ts, &CPU_IDLE, &[cpu.into()], state.into());
}

pub fn cpu_frequency_limits(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let Limits { min, max, cpu } = event.fields()?;
    out.set_counter(event.ts, &CPU_MAX, &[cpu.into()], max.into());
    out.set_counter(event.ts, &CPU_MIN, &[cpu.into()], min.into());
    Ok(())
}

pub fn gpu_frequency(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let GpuFrequency { gpu, khz } = event.fields()?;
    out.set_counter(event.ts, &GPU_FREQUENCY, &[gpu.into(), gpu.into()], khz.into());
    Ok(())
}

pub fn clock(out: &mut Builder, event: &FtraceEvent<'_>, kind: &'static TrackKind) -> Decoded {
    let Clock { name, state } = event.fields()?;
    let name = out.strings.intern_bytes(name);
    out.set_counter(event.ts, kind, &[name.into()], state as f64);
    Ok(())
}
