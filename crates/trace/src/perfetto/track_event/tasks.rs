//! Names threads and processes from their descriptors.

use droidperf_table::{Str, Timestamp};

use super::TrackEvents;
use super::arg_set::{ArgSet, Step};
use super::chrome;
use super::descriptors::{ChromeProcess, ChromeThread, ProcessDescriptor, ThreadDescriptor, TrackDescriptor};
use crate::build::{Builder, Naming, Stat};
use crate::wire::{Decode, Decoded};
use crate::{ArgValue, Upid};

/// How many of a process's labels are kept. Chrome gives a renderer one for each of its tabs.
const MAX_LABELS: u32 = 1024;

impl TrackEvents {
    /// Imports a `TrackDescriptor`, when its turn has come.
    pub fn descriptor(&mut self, out: &mut Builder, bytes: &[u8]) -> Decoded {
        let track = TrackDescriptor::decode(bytes)?;
        let place = self.tracks.descriptors.place(track.uuid.unwrap_or(0));
        if self.tracks.scope(out, place).is_none() {
            out.stats.count(Stat::track_event_parser_errors);
        } else if let Some(thread) = &track.thread {
            name_thread(out, thread, &track.chrome_thread);
        } else if let Some(process) = &track.process {
            let upid = name_process(out, &mut self.args, process);
            track.chrome_process.inspect(|chrome| add_chrome_process(out, upid, chrome));
        }
        Ok(())
    }
}

/// Imports a `ThreadDescriptor` that is a packet of its own.
pub fn thread(out: &mut Builder, bytes: &[u8]) -> Decoded {
    ThreadDescriptor::decode(bytes).map(|thread| name_thread(out, &thread, &ChromeThread::default()))
}

/// Imports a `ProcessDescriptor` that is a packet of its own.
pub fn process(out: &mut Builder, events: &mut TrackEvents, bytes: &[u8]) -> Decoded {
    ProcessDescriptor::decode(bytes).map(|process| _ = name_process(out, &mut events.args, &process))
}

fn name_thread(out: &mut Builder, thread: &ThreadDescriptor<'_>, chrome: &ChromeThread) {
    let ids = thread.ids(chrome.is_sandboxed);
    let utid = out.tasks.thread_in(ids.tid, ids.pid);
    let name = match thread.name {
        [] => literal(out, chrome::thread_name(thread.chrome_type)),
        name => out.strings.intern_bytes(name),
    };
    out.tasks.name_thread(utid, name, Naming::Descriptor);
    let name = literal(out, chrome::thread_name(chrome.chrome_type));
    out.tasks.name_thread(utid, name, Naming::ChromeType);
}

fn name_process(out: &mut Builder, args: &mut ArgSet, process: &ProcessDescriptor<'_>) -> Upid {
    let upid = out.tasks.process(process.pid.unwrap_or(0).into());
    let name = out.strings.optional(Some(process.name).filter(|name| !name.is_empty()));
    out.tasks.name_process(upid, name, Naming::Descriptor);
    name_by_type(out, upid, process.chrome_type);
    if process.start > 0 && out.tasks.processes.start_ts[upid].is_none() {
        out.tasks.processes.start_ts[upid] = Timestamp(process.start).into();
    }
    if !process.labels.is_empty() {
        args.open(out, out.tasks.processes.arg_set_id[upid]);
        let labels = args.key(out.strings.name("chrome.process_label"));
        for (index, label) in (0..MAX_LABELS).zip(&process.labels) {
            if let Ok(key) = args.below(out, labels, Step::Index(index)) {
                args.put(key, ArgValue::Str(out.strings.intern_bytes(label)));
            }
        }
        out.tasks.processes.arg_set_id[upid] = args.close(out);
    }
    upid
}

fn add_chrome_process(out: &mut Builder, upid: Upid, chrome: &ChromeProcess<'_>) {
    let mut args = vec![("chrome.process_type", ArgValue::Str(name_by_type(out, upid, chrome.chrome_type)))];
    args.extend(
        chrome
            .host_app
            .map(|app| ("chrome.host_app_package_name", ArgValue::Str(out.strings.intern_bytes(app)))),
    );
    args.extend(chrome.crash_id.map(|id| ("chrome.crash_trace_id", ArgValue::Uint(id))));
    out.annotate_process(upid, &args);
}

fn name_by_type(out: &mut Builder, upid: Upid, chrome_type: u32) -> Str {
    let name = literal(out, chrome::process_name(chrome_type));
    let naming = if chrome::is_renderer(chrome_type) { Naming::ChromeRenderer } else { Naming::ChromeType };
    out.tasks.name_process(upid, name, naming);
    name
}

fn literal(out: &mut Builder, text: Option<&'static str>) -> Str {
    text.map_or(Str::NULL, |text| out.strings.name(text))
}
