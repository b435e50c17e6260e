//! A profile in the tables that Perfetto has for its format.

use droidperf_profile::{
    BinaryId, BinaryKind, FrameId, List, MappingId, Profile, Sample, StackId, ThreadId, Unit, Unwound,
};
use droidperf_table::{Opt, Str};
use foldhash::HashMap;

use super::from_trace::MODES;
use crate::build::{Builder, Fact, MAX_CPUS, Naming, Scope, Severity};
use crate::{
    AggregateProfile, AggregateSample, CallsiteId, Mapping, PerfSample, PerfSession, StackFrame,
    StackFrameId, StackSample, Symbol, Trace, Utid,
};

struct Converter<'a> {
    profile: &'a Profile,
    out: Builder,
    /// The name of a frame that has no symbol.
    nameless: Str,
    mappings: HashMap<(Option<BinaryId>, Option<MappingId>), crate::MappingId>,
    /// The process that each row of `mappings` is for.
    owners: HashMap<crate::MappingId, u32>,
    /// The rows of the other processes that have the same mapping.
    copies: HashMap<(crate::MappingId, u32), crate::MappingId>,
    /// By a frame and those inlined into it, innermost first.
    frames: HashMap<(crate::MappingId, Vec<FrameId>), StackFrameId>,
    callsites: HashMap<(u32, StackId), CallsiteId>,
}

/// The tables of a profile.
pub fn tables(profile: &Profile) -> Trace {
    let mut out = Builder::default();
    let is_report = profile.format == "simpleperf-proto";
    let nameless = if is_report { Str::NULL } else { out.strings.name("") };
    let (mappings, owners, copies, frames, callsites) = Default::default();
    let mut converter = Converter { profile, out, nameless, mappings, owners, copies, frames, callsites };
    converter.mappings();
    let threads = converter.threads();
    let trace_type = match profile.format {
        "simpleperf-proto" => {
            converter.stack_samples(&threads);
            "simpleperf_proto"
        }
        format @ ("pprof" | "folded" | "callgrind" | "art") => {
            let name =
                [("folded", "collapsed_stack"), ("art", "art_method")].iter().find(|known| known.0 == format);
            let name = name.map_or(format, |known| known.1);
            converter.aggregates(name);
            name
        }
        _ => {
            converter.perf_samples(&threads);
            "perf"
        }
    };
    let mut out = converter.out;
    out.set_fact(Scope::Trace, "trace_type", Fact::Text(trace_type.as_bytes()));
    for (loss, &count) in &profile.losses {
        out.stats.report(
            loss.name,
            None,
            count.try_into().unwrap_or(i64::MAX),
            Severity::DataLoss,
            loss.what,
        );
    }
    let mut trace = out.finish();
    let losses = profile.losses.iter().map(|(loss, count)| format!("{count} {}", loss.what));
    trace.warnings = profile.warnings.iter().cloned().chain(losses).collect();
    trace
}

impl Converter<'_> {
    fn text(&mut self, text: Str) -> Str {
        self.profile.strings.get(text).map_or(Str::NULL, |text| self.out.strings.intern(text))
    }

    /// Every mapping, and one that spans all memory for each binary that has none.
    fn mappings(&mut self) {
        let mut is_mapped = self.profile.binaries.map(|_| false);
        for (id, mapping) in self.profile.mappings.entries() {
            is_mapped[mapping.binary] = true;
            self.mapping(Some(mapping.binary), Some(id));
        }
        is_mapped.entries().filter(|entry| !entry.1).for_each(|(id, _)| _ = self.mapping(Some(id), None));
    }

    fn mapping(&mut self, binary: Option<BinaryId>, id: Option<MappingId>) -> crate::MappingId {
        let profile = self.profile;
        *self.mappings.entry((binary, id)).or_insert_with(|| {
            let binary = binary.map(|id| profile.binaries[id]).unwrap_or_default();
            let [name, build_id] =
                [binary.path, binary.build_id].map(|text| self.out.strings.intern(&profile.strings[text]));
            let range = id
                .map(|id| &profile.mappings[id])
                .map_or([0, u64::MAX, 0], |at| [at.start, at.end, at.offset]);
            let [start, end, exact_offset] = range.map(u64::cast_signed);
            self.out.trace.stack_profile_mapping.push(Mapping {
                name,
                build_id,
                start,
                end,
                exact_offset,
                ..Mapping::default()
            })
        })
    }

    /// The mapping of a frame in one process. As in Perfetto, only the kernel's are shared.
    fn mapping_in(&mut self, pid: u32, frame: FrameId) -> crate::MappingId {
        let binary = self.profile.binary_of(frame);
        let row = self.mapping(binary, self.profile.frames[frame].mapping);
        let is_kernel = |id: BinaryId| {
            matches!(self.profile.binaries[id].kind, BinaryKind::Kernel | BinaryKind::KernelModule)
        };
        if binary.is_some_and(is_kernel) || *self.owners.entry(row).or_insert(pid) == pid {
            return row;
        }
        let table = &mut self.out.trace.stack_profile_mapping;
        *self.copies.entry((row, pid)).or_insert_with(|| table.push(table.row(row)))
    }

    fn threads(&mut self) -> List<ThreadId, Utid> {
        let profile = self.profile;
        let utids = profile.threads.map(|thread| match thread.pid {
            0 => self.out.tasks.thread(thread.tid.into()),
            pid => self.out.tasks.thread_in(thread.tid.into(), pid.into()),
        });
        // A thread that was renamed ends with the name that it was last sampled under.
        let mut last_seen = profile.threads.map(|_| 0);
        profile.samples.iter().zip(1..).for_each(|(sample, order)| last_seen[sample.thread] = order);
        let mut ids: Vec<_> =
            profile.threads.ids().filter(|&id| !profile.threads[id].name.is_null()).collect();
        ids.sort_by_key(|&id| last_seen[id]);
        for id in ids {
            let name = self.text(profile.threads[id].name);
            self.out.tasks.name_thread(utids[id], name, Naming::ProcessTree);
        }
        for (&pid, &name) in &profile.processes {
            let (upid, name) = (self.out.tasks.process(pid.into()), self.text(name));
            self.out.tasks.name_process(upid, name, Naming::System);
        }
        utids
    }

    /// The row of a frame and those inlined into it, which come first.
    fn frame(&mut self, pid: u32, frames: Vec<FrameId>) -> StackFrameId {
        let (profile, id) = (self.profile, frames[frames.len() - 1]);
        let key = (self.mapping_in(pid, id), frames);
        self.frames.get(&key).copied().unwrap_or_else(|| {
            let (outer, &(mapping, ref frames)) = (&profile.frames[id], &key);
            // Perfetto's addresses are offsets in the file.
            let shift = outer
                .mapping
                .map(|id| &profile.mappings[id])
                .map_or(0, |at| at.bias.wrapping_sub(at.start).wrapping_add(at.offset));
            let rel_pc = outer.address.map_or(0, |address| address.wrapping_add(shift) as i64);
            let name = self.text(profile.functions[outer.function].name).or(self.nameless);
            let symbol = |&id: &FrameId| {
                let frame = &profile.frames[id];
                Symbol {
                    name: self.text(profile.functions[frame.function].name),
                    source_file: self.text(frame.file),
                    line_number: Some(frame.line).filter(|&line| line != 0).into(),
                    inlined: frame.inlined.into(),
                    symbol_set_id: 0,
                }
            };
            let has_source = frames.len() > 1 || !outer.file.is_null() || outer.line != 0;
            let symbols: Vec<_> = frames.iter().filter(|_| has_source).map(symbol).collect();
            let symbol_set_id = self.out.symbol_set(symbols);
            let row = self.out.trace.stack_profile_frame.push(StackFrame {
                name,
                mapping,
                rel_pc,
                symbol_set_id,
                ..StackFrame::default()
            });
            self.frames.insert(key, row);
            row
        })
    }

    /// The row of a stack in process `pid`, which is 0 where Perfetto does not tell processes apart.
    fn callsite(&mut self, pid: u32, stack: StackId) -> CallsiteId {
        let profile = self.profile;
        // The stacks that have no row yet, each with the frames of its last address.
        let (mut new, mut rest) = (Vec::new(), Some(stack));
        while let Some(end) = rest.filter(|&id| !self.callsites.contains_key(&(pid, id))) {
            let mut frames: Vec<FrameId> = Vec::new();
            while let Some(id) =
                rest.filter(|_| frames.last().is_none_or(|&last| profile.frames[last].inlined))
            {
                frames.push(profile.stacks[id].frame);
                rest = profile.stacks[id].caller;
            }
            new.push((end, frames));
        }
        let mut callsite = rest.map(|id| self.callsites[&(pid, id)]);
        for (end, frames) in new.into_iter().rev() {
            let frame = self.frame(pid, frames);
            let row = self.out.callsite(callsite, frame);
            self.callsites.insert((pid, end), row);
            callsite = Some(row);
        }
        callsite.unwrap_or_default()
    }

    fn stack_samples(&mut self, threads: &List<ThreadId, Utid>) {
        for sample in &self.profile.samples {
            let (ts, utid, callsite_id) =
                (sample.time, threads[sample.thread], self.callsite(0, sample.stack));
            self.out.cover(ts);
            self.out.trace.cpu_profile_stack_sample.push(StackSample {
                ts,
                callsite_id,
                utid,
                process_priority: 0,
            });
        }
    }

    fn aggregates(&mut self, format: &str) {
        let profile = self.profile;
        let events = profile.events.map(|event| {
            let unit = match event.unit {
                Unit::Count => "count",
                Unit::Nanoseconds => "nanoseconds",
                Unit::Bytes => "bytes",
            };
            let event = &profile.strings[event.name];
            let [scope, name, sample_type_type, sample_type_unit] =
                [&format!("{format}_file"), &format!("{format} {event}"), event, unit]
                    .map(|text| self.out.strings.intern(text));
            self.out.trace.aggregate_profile.push(AggregateProfile {
                scope,
                name,
                sample_type_type,
                sample_type_unit,
            })
        });
        let mut rows = HashMap::default();
        for sample in &profile.samples {
            let (aggregate_profile_id, callsite_id) = (events[sample.event], self.callsite(0, sample.stack));
            let table = &mut self.out.trace.aggregate_sample;
            let new = || table.push(AggregateSample { aggregate_profile_id, callsite_id, value: 0.0 });
            let row = *rows.entry((aggregate_profile_id, callsite_id)).or_insert_with(new);
            table.value[row] += sample.weight as f64;
        }
    }

    /// A row for each sample of an event that triggers samples, and a running total of every event on each CPU.
    fn perf_samples(&mut self, threads: &List<ThreadId, Utid>) {
        let profile = self.profile;
        let cmdline = self.out.strings.optional(profile.facts.get("command").map(String::as_bytes));
        let session = self.out.trace.perf_session.push(PerfSession { cmdline, ..PerfSession::default() });
        let (mut totals, mut latest) = (HashMap::default(), None);
        for sample in &profile.samples {
            let event = &profile.events[sample.event];
            let ts = if sample.time == Sample::NO_TIME { Default::default() } else { sample.time };
            let cpu = sample.cpu.map(u32::from).filter(|&cpu| cpu < MAX_CPUS);
            if event.leader.is_none() {
                let row = PerfSample {
                    ts,
                    utid: threads[sample.thread],
                    cpu: cpu.into(),
                    cpu_mode: self
                        .out
                        .strings
                        .name(MODES.iter().find(|known| known.1 == sample.mode).map_or("", |known| known.0)),
                    callsite_id: Opt::from(self.callsite(profile.threads[sample.thread].pid, sample.stack)),
                    unwind_error: if sample.unwound == Unwound::Cut {
                        self.out.strings.name("unknown")
                    } else {
                        Str::NULL
                    },
                    perf_session_id: session,
                };
                latest = Some(self.out.perf_sample(row));
            }
            let (track, total) = totals.entry((sample.event, cpu)).or_insert_with(|| {
                let name = self.out.strings.intern(&profile.strings[event.name]);
                (self.out.perf_track(session, cpu, name, event.leader.is_none()), 0u64)
            });
            *total = total.saturating_add_signed(sample.weight);
            latest.inspect(|&sample| self.out.perf_reading(ts, sample, *track, *total));
        }
    }
}
