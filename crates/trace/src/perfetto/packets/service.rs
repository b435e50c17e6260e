//! What the tracing service did: starting, flushing, stopping, and being triggered.

use droidperf_table::{Str, Timestamp};

use super::Timed;
use crate::ArgValue;
use crate::build::{Builder, Fact, Scope, TrackKind};
use crate::perfetto::scan::Scan;
use crate::wire::{Decode, Decoded, messages};

static TRIGGERS: TrackKind = TrackKind::slices("triggers", &[], "Trace Triggers");

messages! {
    struct Event<'a> { 1 sources_started: bool, 2 started: bool, 3 flushed: bool, 5 disabled: bool, 7 slow: Sources<'a> }
    struct Sources<'a> { 1 sources: Vec<Source<'a>> }
    struct Source<'a> { 1 producer: &'a [u8], 2 name: &'a [u8] }
    struct Trigger<'a> { 1 name: &'a [u8], 2 producer: Option<&'a [u8]>, 3 uid: Option<i32> }
}

pub fn event(scan: &mut Scan<'_>, ts: Timestamp, bytes: &[u8]) -> Decoded {
    let event = Event::decode(bytes)?;
    if event.started {
        scan.found.tracing_started = ts;
    }
    let moments = [
        (event.started, "tracing_started_ns"),
        (event.disabled, "tracing_disabled_ns"),
        (event.sources_started, "all_data_source_started_ns"),
    ];
    for (_, name) in moments.into_iter().filter(|&(happened, _)| happened) {
        scan.out.set_fact(Scope::MachineAndTrace, name, Fact::Int(ts.0));
    }
    if event.flushed {
        scan.out.add_fact(Scope::MachineAndTrace, "all_data_source_flushed_ns", Fact::Int(ts.0));
    }
    for Source { producer, name } in event.slow.sources {
        scan.out.add_fact(
            Scope::MachineAndTrace,
            "slow_start_data_source",
            Fact::Text(&[producer, name].join(&b' ')),
        );
    }
    Ok(())
}

/// Chooses the trigger that `metadata` names: the first that took a snapshot, or else the first.
#[derive(Default)]
pub struct Triggers {
    named_took_snapshot: Option<bool>,
}

impl Triggers {
    pub fn import(&mut self, out: &mut Builder, packet: &Timed<'_>, took_snapshot: bool) -> Decoded {
        let Trigger { name, producer, uid } = Trigger::decode(packet.bytes)?;
        if Some(took_snapshot) > self.named_took_snapshot {
            self.named_took_snapshot = Some(took_snapshot);
            out.set_fact(Scope::Trace, "trace_trigger", Fact::Text(name));
        }
        let (track, name) = (out.track(&TRIGGERS, &[]), out.strings.intern_bytes(name));
        let slice = out.instant(packet.ts, track, Str::NULL, name);
        let producer = producer.map(|name| ("producer_name", ArgValue::Str(out.strings.intern_bytes(name))));
        let uid = uid.map(|uid| ("trusted_producer_uid", ArgValue::Int(uid.into())));
        producer.into_iter().chain(uid).for_each(|arg| out.annotate(slice, &[arg]));
        Ok(())
    }
}
