//! pprof's protobuf format, gzipped.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use droidperf_wire::Message;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{ESTIMATE, Export, Needs, Numbering, Target};
use crate::{BinaryId, BinaryKind, FrameId, List, MappingId, Profile, Sample, StackId, Thread, Unit};

pub const TARGET: Target = Target {
    name: "pprof",
    about: "Every event's stacks, for `go tool pprof` and Perfetto",
    is_binary: true,
    has_lines: true,
    has_many_events: true,
    needs: Needs::Stacks,
    write,
};

/// The tables that samples refer to. Ids count from 1, but for those of strings.
struct Tables<'a> {
    profile: &'a Profile,
    strings: Numbering<Cow<'a, str>>,
    /// A location is a frame with those that were inlined into it, innermost first.
    locations: Numbering<Vec<FrameId>>,
    /// The location that each stack ends in, and the stack before that.
    ends: List<StackId, Option<(i64, Option<StackId>)>>,
}

impl<'a> Tables<'a> {
    fn text(&mut self, text: impl Into<Cow<'a, str>>) -> u64 {
        self.strings.of(text.into()) as u64
    }

    fn end(&mut self, stack: StackId) -> (i64, Option<StackId>) {
        let profile = self.profile;
        *self.ends[stack].get_or_insert_with(|| {
            let (mut frames, mut rest) = (Vec::new(), Some(stack));
            while let Some(stack) =
                rest.filter(|_| frames.last().is_none_or(|&last| profile.frames[last].inlined))
            {
                frames.push(profile.stacks[stack].frame);
                rest = profile.stacks[stack].caller;
            }
            (self.locations.of(frames) as i64 + 1, rest)
        })
    }

    fn sample(&mut self, thread: Thread, stack: StackId, values: &[i64]) -> Message {
        let ends = std::iter::successors(Some(self.end(stack)), |&(_, rest)| Some(self.end(rest?)));
        let mut sample =
            Message::new().packed(1, ends.map(|(location, _)| location)).packed(2, values.iter().copied());
        if let Some(name) = self.profile.strings.get(thread.name).filter(|name| !name.is_empty()) {
            sample = sample.message(3, Message::new().uint(1, self.text("thread")).uint(2, self.text(name)));
        }
        for (key, id) in [("pid", thread.pid), ("tid", thread.tid)].into_iter().filter(|label| label.1 != 0) {
            sample =
                sample.message(3, Message::new().uint(1, self.text(key)).uint(2, self.text(id.to_string())));
        }
        sample
    }

    /// The locations, mappings and functions that the samples used.
    fn code(&mut self) -> Message {
        let profile = self.profile;
        let (mut code, mut functions) = (Message::new(), Numbering::default());
        let mut mappings = Numbering::<(BinaryId, Option<MappingId>)>::default();
        // pprof takes the first mapping for the program's.
        let program = |frames: &Vec<FrameId>| {
            let outer = frames[frames.len() - 1];
            let binary = profile.binary_of(outer)?;
            let path = profile.binary_path(Some(binary));
            let is_program = path.starts_with('/') && !path.rsplit('/').next()?.contains(".so");
            (is_program && profile.binaries[binary].kind == BinaryKind::Elf)
                .then_some((binary, profile.frames[outer].mapping))
        };
        mappings.0.extend(self.locations.iter().find_map(program));
        for (frames, id) in self.locations.iter().zip(1..) {
            let outer = &profile.frames[frames[frames.len() - 1]];
            let binary = profile.binary_of(frames[frames.len() - 1]);
            let mapping = binary.map_or(0, |binary| mappings.of((binary, outer.mapping)) + 1);
            let bias = outer.mapping.map_or(0, |mapping| profile.mappings[mapping].bias);
            let lines = frames.iter().map(|&frame| &profile.frames[frame]).map(|frame| {
                // A line has no file of its own, so a function is repeated for each file that it has code from.
                let file = frame.file.or(profile.functions[frame.function].file);
                Message::new().uint(1, functions.of((frame.function, file)) as u64 + 1).int(2, frame.line)
            });
            let address = outer.address.map_or(0, |address| address.wrapping_add(bias));
            code = code.message(
                4,
                Message::new().uint(1, id).uint(2, mapping as u64).uint(3, address).repeated(4, lines),
            );
        }
        for (&(binary, mapping), id) in mappings.iter().zip(1..) {
            let range = mapping
                .map(|id| &profile.mappings[id])
                .map_or([0, u64::MAX, 0], |at| [at.start, at.end, at.offset]);
            let binary = &profile.binaries[binary];
            let [path, build_id] =
                [binary.path, binary.build_id].map(|text| self.text(&profile.strings[text]));
            let mapping = Message::new().uint(1, id).uint(2, range[0]).uint(3, range[1]).uint(4, range[2]);
            // "Has functions" keeps pprof from looking for the binary and naming the code again.
            code = code.message(3, mapping.uint(5, path).uint(6, build_id).bool(7, true));
        }
        for (&(function, file), id) in functions.iter().zip(1..) {
            let (name, file) =
                (self.text(profile.function_name(function)), self.text(&profile.strings[file]));
            let (line, symbol) = (
                profile.functions[function].line,
                self.text(&profile.strings[profile.functions[function].symbol]),
            );
            code = code.message(
                5,
                Message::new().uint(1, id).uint(2, name).uint(3, symbol).uint(4, file).int(5, line),
            );
        }
        code
    }
}

fn write(export: &Export, out: &mut dyn Write) -> io::Result<()> {
    let (profile, columns) = (&export.profile, export.columns());
    let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::fast()));
    let mut tables = Tables {
        profile,
        strings: Numbering::default(),
        locations: Numbering::default(),
        ends: profile.stacks.map(|_| None),
    };
    tables.text("");

    // By convention a profile of one sampled event starts with the number of samples.
    let is_counted = export.events.len() == 1
        && export.event_name(export.event) != "samples"
        && profile.samples.iter().any(|sample| sample.count > 0);
    let types = export.events.iter().map(|&event| (export.event_name(event), profile.events[event].unit));
    let types =
        is_counted.then_some(("samples", Unit::Count)).into_iter().chain(types).map(|(name, unit)| {
            let unit = match unit {
                Unit::Count => "count",
                Unit::Nanoseconds => "nanoseconds",
                Unit::Bytes => "bytes",
            };
            Message::new().uint(1, tables.text(name)).uint(2, tables.text(unit))
        });
    let mut header = Message::new().repeated(1, types).uint(14, tables.text(export.event_name(export.event)));
    if let (Some(first), Some(last)) = (profile.samples.first(), profile.samples.last()) {
        header = header.int(10, if first.time == Sample::NO_TIME { 0 } else { (last.time - first.time).0 });
    }
    if export.is_estimate {
        header = header.uint(13, tables.text(ESTIMATE));
    }
    out.write_all(header.as_ref())?;

    let (skipped, mut rows, mut values) = (usize::from(is_counted), Numbering::default(), Vec::new());
    let width = skipped + export.events.len();
    for sample in &profile.samples {
        let start = width * rows.of((sample.thread, sample.stack));
        values.resize(values.len().max(start + width), 0i64);
        values[start] += if is_counted { sample.count.into() } else { 0 };
        let value = &mut values[start + skipped + columns[sample.event]];
        *value = value.saturating_add(sample.weight);
    }
    for (&(thread, stack), values) in rows.iter().zip(values.chunks(width)) {
        out.write_all(
            Message::new().message(2, tables.sample(profile.threads[thread], stack, values)).as_ref(),
        )?;
    }
    out.write_all(tables.code().as_ref())?;
    out.write_all(
        tables.strings.iter().fold(Message::new(), |all, text| all.bytes(6, text.as_bytes())).as_ref(),
    )?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
}
