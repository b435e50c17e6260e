//! The views of a recording that also sampled each thread as it left the CPU.

use foldhash::HashMap;

use crate::{Builder, EventId, Profile, Timestamp, Unit};

/// The event whose samples have the stacks at which threads left the CPU.
pub const SCHED_SWITCH: &str = "sched:sched_switch";

/// Which time a recording made with `--trace-offcpu` is to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffCpu {
    /// Only the time on a CPU.
    On,
    /// Only the time off it, from leaving until the thread runs again.
    Off,
    /// Both, as two events.
    Apart,
    /// Both, added up under the name of the event that was sampled.
    Mixed,
    /// As `simpleperf report`: each sample weighs the time until its thread's next, and the last is dropped.
    Elapsed,
}

fn switch_event(profile: &Profile) -> Option<EventId> {
    profile.events.ids().find(|&id| &profile.strings[profile.events[id].name] == SCHED_SWITCH)
}

/// Marks the samples that were taken as a thread left the CPU.
pub fn mark_off_cpu(profile: &mut Profile) {
    let event = switch_event(profile);
    profile.samples.iter_mut().for_each(|sample| sample.off_cpu = Some(sample.event) == event);
}

/// Gives the marked samples their weights. Without a `view`, times are mixed if the sampled event is a clock.
pub fn weigh(profile: &mut Builder, view: Option<OffCpu>) {
    let traced = |&id: &EventId| profile.events[id].unit == Unit::Nanoseconds;
    let sampled = profile.events.ids().find(|&id| Some(id) != switch_event(profile));
    let Some((switch, sampled)) = switch_event(profile).filter(traced).zip(sampled) else {
        if view == Some(OffCpu::Off) {
            profile.samples.retain(|sample| sample.off_cpu);
            profile.warn(
                "There is no time off the CPU in this profile. Record with simpleperf's --trace-offcpu, or \
                 with perf's `-e cpu-clock -e sched:sched_switch --switch-events`.",
            );
        }
        return;
    };
    let view = match view.unwrap_or(OffCpu::Mixed) {
        // Cycles cannot be added to nanoseconds.
        OffCpu::Mixed if !traced(&sampled) => OffCpu::Elapsed,
        view => view,
    };
    let elapsed = view == OffCpu::Elapsed;

    let Profile { samples, switches, threads, .. } = &mut **profile;
    let mut switches = switches.iter().rev().filter(|switch| switch.on_cpu && !elapsed).peekable();
    let mut next_seen = HashMap::<u32, Timestamp>::default();
    samples.reverse();
    samples.retain_mut(|sample| {
        while let Some(switch) = switches.next_if(|switch| switch.time > sample.time) {
            next_seen.insert(threads[switch.thread].tid, switch.time);
        }
        if sample.event != switch && sample.event != sampled {
            return view != OffCpu::Off;
        }
        let next = next_seen.insert(threads[sample.thread].tid, sample.time);
        if sample.off_cpu || elapsed {
            let Some(next) = next else { return false };
            sample.weight = (next - sample.time).0.max(1);
        }
        if matches!(view, OffCpu::Mixed | OffCpu::Elapsed) {
            sample.event = sampled;
        }
        view != if sample.off_cpu { OffCpu::On } else { OffCpu::Off }
    });
    samples.reverse();

    if elapsed {
        profile.events[sampled].unit = Unit::Nanoseconds;
    }
    profile.remove_events(|event| match view {
        OffCpu::Apart => false,
        OffCpu::Off => event != switch,
        _ => event == switch,
    });
}
