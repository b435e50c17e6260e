//! A trace's samples and allocations as a profile.

use droidperf_profile::{
    Binary, BinaryKind, Builder, Event, EventId, Frame, FrameId, Function, Mapping, MappingId, Mode, Sample,
    StackId, Thread, ThreadId, Unit, Unwound,
};
use droidperf_symbols::{demangle, is_jit_cache};
use droidperf_table::{RowId, Str};
use foldhash::HashMap;

use crate::{CallsiteId, StackFrameId, Trace, Upid, Utid};

/// The names that `perf_sample` has for each mode.
pub const MODES: [(&str, Mode); 6] = [
    ("unknown", Mode::Unknown),
    ("kernel", Mode::Kernel),
    ("user", Mode::User),
    ("hypervisor", Mode::Hypervisor),
    ("guest_kernel", Mode::GuestKernel),
    ("guest_user", Mode::GuestUser),
];

struct Converter<'a> {
    trace: &'a Trace,
    out: Builder,
    /// The stack of each callsite.
    stacks: Vec<StackId>,
    threads: HashMap<Utid, ThreadId>,
}

pub fn profile(trace: &Trace) -> Builder {
    let mut converter =
        Converter { trace, out: Builder::default(), stacks: Vec::new(), threads: HashMap::default() };
    converter.out.format = "perfetto";
    converter.out.warnings = trace.warnings();
    converter.stacks();
    converter.perf_samples();
    converter.stack_samples();
    converter.allocations();
    converter.out
}

fn kind_of(path: &str) -> BinaryKind {
    match path {
        "/kernel" => BinaryKind::Kernel,
        _ if is_jit_cache(path) || path.starts_with("/memfd:jit-") => BinaryKind::Jit,
        _ if BinaryKind::names_dex(path) || path.starts_with("/[anon:dalvik-") => BinaryKind::Dex,
        _ => BinaryKind::Elf,
    }
}

impl Converter<'_> {
    /// The profile's id for a string of the trace. Empty text is absent.
    fn text(&mut self, text: Str) -> Str {
        self.trace
            .strings
            .get(text)
            .filter(|text| !text.is_empty())
            .map_or(Str::NULL, |text| self.out.text(text))
    }

    fn mapping(&mut self, row: crate::Mapping) -> Option<MappingId> {
        let (path, build_id) = (self.text(row.name), self.text(row.build_id));
        // A library that is mapped straight from an APK has a build id, and dex code has none.
        let kind = if build_id.is_null() { kind_of(self.out.strings.get(path)?) } else { BinaryKind::Elf };
        let binary = self.out.binary(Binary { path, build_id, kind });
        let [start, end, offset] = [row.start, row.end, row.exact_offset].map(i64::cast_unsigned);
        let stated_start = row.exact_offset.wrapping_sub(row.start_offset).wrapping_add(row.load_bias);
        Some(self.out.mapping(Mapping {
            binary,
            start,
            end,
            offset,
            bias: start.wrapping_sub(stated_start as u64),
        }))
    }

    /// A frame of the trace and those inlined into it, outermost first.
    fn frames(&mut self, id: StackFrameId, mappings: &[Option<MappingId>]) -> Vec<FrameId> {
        let trace = self.trace;
        let row = trace.stack_profile_frame.row(id);
        let mapping = mappings[row.mapping.index()];
        let (binary, address) =
            (mapping.map(|id| self.out.mappings[id].binary), mapping.map(|_| row.rel_pc as u64));
        let mut symbols: Vec<_> =
            row.symbol_set_id.get().into_iter().flat_map(|set| trace.symbols(set)).map(|row| row.1).collect();
        let mut outer = symbols.pop().unwrap_or_default();
        let is_named = |name: &Str| !trace.strings[*name].is_empty();
        outer.name =
            [row.deobfuscated_name, outer.name, row.name].into_iter().find(is_named).unwrap_or_default();
        let frame = |(depth, symbol): (usize, crate::Symbol)| {
            let file = self.text(symbol.source_file);
            let function = if is_named(&symbol.name) {
                Function {
                    name: self.out.text(&*demangle(&trace.strings[symbol.name])),
                    symbol: self.text(symbol.name),
                    binary,
                    file,
                    ..Function::default()
                }
            } else {
                if let Some(binary) = binary {
                    self.out
                        .missing_symbols
                        .entry(binary)
                        .or_insert_with(|| "the trace has no names for some of its code".into());
                }
                Function { binary, address: row.rel_pc as u64, ..Function::default() }
            };
            let (function, line) = (self.out.function(function), symbol.line_number.get().unwrap_or(0));
            self.out.frame(Frame { function, mapping, address, file, line, inlined: depth > 0 })
        };
        [outer].into_iter().chain(symbols.into_iter().rev()).enumerate().map(frame).collect()
    }

    fn stacks(&mut self) {
        let trace = self.trace;
        let mappings: Vec<_> = trace.stack_profile_mapping.rows().map(|row| self.mapping(row)).collect();
        let frames: Vec<_> = trace.stack_profile_frame.ids().map(|id| self.frames(id, &mappings)).collect();
        for row in trace.stack_profile_callsite.rows() {
            let caller = row.parent_id.get().map(|parent| self.stacks[parent.index()]);
            let stack = frames[row.frame_id.index()]
                .iter()
                .fold(caller, |caller, &frame| Some(self.out.stack(caller, frame)));
            self.stacks.extend(stack);
        }
    }

    fn stack(&mut self, callsite: Option<CallsiteId>) -> StackId {
        callsite.map_or_else(|| self.out.stack_of([]), |id| self.stacks[id.index()])
    }

    /// A process's id and name.
    fn process(&mut self, upid: Upid) -> (u32, Str) {
        let process = self.trace.process.row(upid);
        let (pid, name) = (process.pid as u32, self.text(process.name));
        if !name.is_null() {
            self.out.processes.insert(pid, name);
        }
        (pid, name)
    }

    fn thread(&mut self, utid: Utid) -> ThreadId {
        self.threads.get(&utid).copied().unwrap_or_else(|| {
            let row = self.trace.thread.row(utid);
            let (pid, process_name) = row.upid.get().map(|upid| self.process(upid)).unwrap_or_default();
            let thread = Thread { pid, tid: row.tid as u32, name: self.text(row.name).or(process_name) };
            *self.threads.entry(utid).or_insert(self.out.thread(thread))
        })
    }

    /// Each sample weighs 1. Its timebase's counter runs on through samples that were lost or out of scope,
    /// so the growth of that would overweigh the sample after a gap.
    fn perf_samples(&mut self) {
        let trace = self.trace;
        let is_timebase = trace.strings.find("is_timebase").unwrap_or_default();
        let (mut readings, mut totals) = (trace.perf_reading.rows().peekable(), HashMap::default());
        let mut session_events: HashMap<_, EventId> = HashMap::default();
        for (id, row) in trace.perf_sample.ids().zip(trace.perf_sample.rows()) {
            let mut followers = Vec::new();
            while let Some(reading) = readings.next_if(|reading| reading.sample_id == id) {
                let counter = trace.counter.row(reading.counter_id);
                let track = trace.track.row(counter.track_id);
                let flag = track.source_arg_set_id.get().and_then(|set| trace.args.get(set, is_timebase));
                if flag == Some(crate::ArgValue::Bool(true)) {
                    let name = &trace.strings[track.name];
                    session_events
                        .entry(row.perf_session_id)
                        .or_insert_with(|| self.out.named_event(name, Unit::Count));
                } else if let Some(before) = totals.insert(counter.track_id, counter.value) {
                    followers.push((track.name, (counter.value - before) as i64));
                }
            }
            let event = session_events.get(&row.perf_session_id).copied();
            let event = event.unwrap_or_else(|| self.out.named_event("samples", Unit::Count));
            let sample = Sample {
                time: row.ts,
                cpu: row.cpu.get().and_then(|cpu| cpu.try_into().ok()),
                mode: MODES
                    .iter()
                    .find(|(name, _)| **name == trace.strings[row.cpu_mode])
                    .map_or(Mode::Unknown, |known| known.1),
                unwound: match (row.callsite_id.get(), &trace.strings[row.unwind_error]) {
                    (Some(_), "" | "none") => Unwound::Whole,
                    _ => Unwound::Cut,
                },
                ..Sample::new(event, self.thread(row.utid), self.stack(row.callsite_id.get()), 1)
            };
            self.out.samples.push(sample);
            for (name, weight) in followers.into_iter().filter(|follower| follower.1 > 0) {
                let name = self.text(name);
                let event = self.out.event(Event { name, leader: Some(event), ..Event::default() });
                self.out.samples.push(Sample { event, weight, ..sample });
            }
        }
    }

    fn stack_samples(&mut self) {
        for row in self.trace.cpu_profile_stack_sample.rows() {
            let event = self.out.named_event("samples", Unit::Count);
            let sample = Sample::new(event, self.thread(row.utid), self.stack(Some(row.callsite_id)), 1);
            self.out.samples.push(Sample { time: row.ts, ..sample });
        }
    }

    /// Four events for each heap, with pprof's names. What is in use is what was allocated less what was freed.
    fn allocations(&mut self) {
        let (trace, mut events) = (self.trace, HashMap::default());
        for row in trace.heap_profile_allocation.rows() {
            let heap = &trace.strings[row.heap_name];
            let prefix = if matches!(heap, "libc.malloc" | "malloc" | "unknown") {
                String::new()
            } else {
                format!("{heap}:")
            };
            let is_freed = row.size < 0 || row.count < 0;
            let (pid, name) = self.process(row.upid);
            let (thread, stack) =
                (self.out.thread(Thread { pid, tid: pid, name }), self.stack(Some(row.callsite_id)));
            // The trace does not say when Java objects are freed.
            let has_frees = heap != "com.android.art";
            for (name, unit, weight, applies) in [
                ("inuse_space", Unit::Bytes, row.size, has_frees),
                ("inuse_objects", Unit::Count, row.count, has_frees),
                ("alloc_space", Unit::Bytes, row.size, !is_freed),
                ("alloc_objects", Unit::Count, row.count, !is_freed),
            ] {
                if applies && weight != 0 {
                    let new = || self.out.named_event(&format!("{prefix}{name}"), unit);
                    let event = *events.entry((row.heap_name, name)).or_insert_with(new);
                    self.out.samples.push(Sample {
                        time: row.ts,
                        count: 0,
                        ..Sample::new(event, thread, stack, weight)
                    });
                }
            }
        }
    }
}
