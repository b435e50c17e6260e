//! Binder calls as slices on the threads at both ends, linked by flows.
//!
//! The driver reports each message twice, when sent and when received. A call's slice lasts from sending it
//! to receiving its reply; the server's lasts from receiving it to sending the reply.

use droidperf_table::Str;
use foldhash::HashMap;

use super::FtraceEvent;
use crate::build::{Builder, NamedArg};
use crate::wire::{Decoded, messages};
use crate::{ArgValue, SliceId, TrackId, Utid};

const CALL: &str = "binder transaction";
const REPLY: &str = "binder reply";
const LOCK_WAITING: &str = "binder lock waiting";
const LOCK_HELD: &str = "binder lock held";

const ONE_WAY: u32 = 1;

/// The text of each flag is part of the `flags` argument, which users' queries match.
const FLAGS: [(u32, &str); 4] = [
    (ONE_WAY, "this is a one-way call: async, no return; "),
    (0x04, "contents are the components root object; "),
    (0x08, "contents are a 32-bit status code; "),
    (0x10, "allow replies with file descriptors; "),
];

// From the kernel's `uapi/linux/android/binder.h`.
const BC_TRANSACTION: u32 = 0x4040_6300;
const BC_TRANSACTION_SG: u32 = 0x4048_6311;
const BC_REPLY: u32 = 0x4040_6301;
const BC_REPLY_SG: u32 = 0x4048_6312;
const BR_TRANSACTION_COMPLETE: u32 = 0x7206;
const BR_ONEWAY_SPAM_SUSPECT: u32 = 0x7213;
const BR_TRANSACTION_PENDING_FROZEN: u32 = 0x7214;
const BR_DEAD_REPLY: u32 = 0x7205;
const BR_FAILED_REPLY: u32 = 0x7211;
const BR_FROZEN_REPLY: u32 = 0x7212;

messages! {
    #[derive(Clone, Copy)]
    struct Transaction { 1 id: i32, 2 node: i32, 3 to_pid: u32, 4 to_tid: u32, 5 is_reply: bool, 6 code: u32, 7 flags: u32 }
    struct Received { 1 id: i32 }
    struct Buffer { 1 data: u64, 3 offsets: u64 }
    struct Command { 1 code: u32 }
}

/// A message on its way.
struct InFlight {
    message: Transaction,
    from_tid: u64,
    track: TrackId,
    slice: Option<SliceId>,
}

/// What importing binder events has to remember.
#[derive(Default)]
pub struct Binder {
    in_flight: HashMap<i32, InFlight>,
    /// Threads with a message that the driver has yet to accept. An error returned to one is about that
    /// message, and not about a call that it is nested in.
    sending: foldhash::HashSet<Utid>,
    code_texts: HashMap<u32, Str>,
    flag_texts: HashMap<u32, Str>,
}

fn names(out: &mut Builder, name: &'static str) -> (Str, Str) {
    (out.strings.name("binder"), out.strings.name(name))
}

fn unfinished(out: &mut Builder, track: TrackId, name: &'static str) -> Option<SliceId> {
    let (category, name) = names(out, name);
    out.unfinished(track, category, name)
}

fn begin(out: &mut Builder, event: &FtraceEvent<'_>, name: &'static str) -> Option<SliceId> {
    let (track, (category, name)) = (out.thread_track(event.utid), names(out, name));
    out.begin(event.ts, track, category, name)
}

fn instant(out: &mut Builder, event: &FtraceEvent<'_>, name: &'static str) -> Option<SliceId> {
    let (track, (category, name)) = (out.thread_track(event.utid), names(out, name));
    out.instant(event.ts, track, category, name)
}

/// Names the thread at the other end.
fn add_destination(out: &mut Builder, slice: Option<SliceId>, utid: Utid, tid: ArgValue) {
    let name = out.tasks.threads.name[utid];
    let args = [("destination thread", tid), ("destination name", ArgValue::Str(name))];
    out.annotate(slice, if name.is_null() { &args[..1] } else { &args });
}

impl Binder {
    pub fn transaction(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        let message: Transaction = event.fields()?;
        let (track, from_tid) = (out.thread_track(event.utid), event.tid as u64);
        let slice = if message.is_reply {
            let (caller, reply) = (out.tasks.thread(message.to_tid.into()), unfinished(out, track, REPLY));
            add_destination(out, reply, caller, ArgValue::Int(message.to_tid.into()));
            out.end(event.ts, track)
        } else if message.flags & ONE_WAY != 0 {
            instant(out, event, "binder transaction async")
        } else {
            begin(out, event, CALL)
        };
        let args = self.describe(out, &message, from_tid);
        out.annotate(slice, &args);
        self.in_flight.insert(message.id, InFlight { message, from_tid, track, slice });
        if !message.is_reply && message.flags & ONE_WAY == 0 {
            self.sending.remove(&event.utid);
        }
        Ok(())
    }

    pub fn received(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        // One that was sent before the trace began has nothing to pair with.
        let Some(sent) = self.in_flight.remove(&event.fields::<Received>()?.id) else { return Ok(()) };
        if sent.message.is_reply {
            let track = out.thread_track(event.utid);
            out.end(event.ts, track);
        } else if sent.message.flags & ONE_WAY != 0 {
            let (slice, args) =
                (instant(out, event, "binder async rcv"), self.describe(out, &sent.message, sent.from_tid));
            out.annotate(slice, &args);
            out.flow(sent.slice, slice);
        } else {
            let call = unfinished(out, sent.track, CALL);
            add_destination(out, call, event.utid, ArgValue::Uint(event.tid as u64));
            let slice = begin(out, event, REPLY);
            out.flow(sent.slice, slice);
        }
        Ok(())
    }

    /// A thread asks the driver to send something.
    pub fn command(&mut self, event: &FtraceEvent<'_>) -> Decoded {
        if let BC_TRANSACTION | BC_TRANSACTION_SG | BC_REPLY | BC_REPLY_SG = event.fields::<Command>()?.code {
            self.sending.insert(event.utid);
        }
        Ok(())
    }

    /// A call whose server died or is frozen gets an error in place of a reply.
    pub fn returned(&mut self, out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
        let failed = match event.fields::<Command>()?.code {
            BR_DEAD_REPLY | BR_FAILED_REPLY | BR_FROZEN_REPLY => true,
            BR_TRANSACTION_COMPLETE | BR_ONEWAY_SPAM_SUSPECT | BR_TRANSACTION_PENDING_FROZEN => false,
            _ => return Ok(()),
        };
        if !self.sending.remove(&event.utid) && failed {
            let track = out.thread_track(event.utid);
            if unfinished(out, track, CALL)
                .is_some_and(|call| out.unfinished(track, Str::NULL, Str::NULL) == Some(call))
            {
                out.end(event.ts, track);
            }
        }
        Ok(())
    }

    fn describe(&mut self, out: &mut Builder, message: &Transaction, from_tid: u64) -> [NamedArg; 7] {
        let Transaction { code, flags, .. } = *message;
        let code_text = || out.strings.intern(&format!("{code:#04x} Java Layer Dependent"));
        let code = *self.code_texts.entry(code).or_insert_with(code_text);
        let flags = *self.flag_texts.entry(flags).or_insert_with(|| {
            let set: String =
                FLAGS.iter().filter(|(bit, _)| flags & bit != 0).map(|&(_, text)| text).collect();
            out.strings.intern(&format!("{flags:#04x} {}", if flags == 0 { "No Flags Set" } else { &set }))
        });
        [
            ("transaction id", ArgValue::Int(message.id.into())),
            ("destination node", ArgValue::Int(message.node.into())),
            ("destination process", ArgValue::Int(message.to_pid.into())),
            ("reply transaction?", ArgValue::Bool(message.is_reply)),
            ("flags", ArgValue::Str(flags)),
            ("code", ArgValue::Str(code)),
            ("calling tid", ArgValue::Uint(from_tid)),
        ]
    }
}

pub fn buffer_allocated(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let Buffer { data, offsets } = event.fields()?;
    let track = out.thread_track(event.utid);
    let call = unfinished(out, track, CALL);
    out.annotate(call, &[("data size", ArgValue::Uint(data)), ("offsets size", ArgValue::Uint(offsets))]);
    Ok(())
}

/// Kernels before 4.14 have one lock for the whole driver.
pub fn lock(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    begin(out, event, LOCK_WAITING);
    Ok(())
}

pub fn locked(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let track = out.thread_track(event.utid);
    if unfinished(out, track, LOCK_WAITING).is_some() {
        out.end(event.ts, track);
        begin(out, event, LOCK_HELD);
    }
    Ok(())
}

pub fn unlock(out: &mut Builder, event: &FtraceEvent<'_>) -> Decoded {
    let (track, (category, name)) = (out.thread_track(event.utid), names(out, LOCK_HELD));
    out.end_named(event.ts, track, category, name);
    Ok(())
}
