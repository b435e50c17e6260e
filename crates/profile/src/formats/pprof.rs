//! pprof's protobuf format, as Go, gperftools' `pprof` and many other profilers write it.

use droidperf_wire::{self as wire, Decode, Field, Malformed, messages};
use foldhash::HashMap;

use crate::{
    Binary, Builder, Error, Event, EventId, Format, Frame, FrameId, Function, Input, Mapping, MappingId,
    Options, Sample, Str, Thread, Unit,
};

pub const FORMAT: Format = Format { name: "pprof", detect, read };

const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const PERIOD_TYPE: u32 = 11;

messages! {
    struct ValueType { 1 name: u64, 2 unit: u64 }
    struct Values { 1 locations: Vec<u64>, 2 values: Vec<i64>, 3 labels: Vec<Label> }
    struct Label { 1 key: u64, 2 text: u64, 3 number: u32 }
    struct Map { 1 id: u64, 2 start: u64, 3 end: u64, 4 offset: u64, 5 path: u64, 6 build_id: u64 }
    struct Location { 1 id: u64, 2 mapping: u64, 3 address: u64, 4 lines: Vec<Line> }
    struct Line { 1 function: u64, 2 line: u32 }
    struct Name { 1 id: u64, 2 name: u64, 3 system_name: u64, 4 file: u64, 5 line: u32 }
}

/// A file but for its samples, which refer to things that come after them.
#[derive(Default)]
struct Tables {
    types: Vec<ValueType>,
    maps: Vec<Map>,
    locations: Vec<Location>,
    names: Vec<Name>,
    strings: Vec<Str>,
    default_type: u64,
}

/// There is no magic number, and a Perfetto trace starts with the same byte.
fn detect(mut head: &[u8]) -> bool {
    let is_type = |bytes| {
        let small =
            |number, value| matches!((number, value), (1..=3, Field::Int(_))).then_some(()).ok_or(Malformed);
        wire::each_field(bytes, small).is_ok()
    };
    let (is_binary, mut types, mut others) = (head.iter().any(|&byte| byte < b'\t'), 0, 0);
    while let Ok(field) = wire::field(&mut head) {
        match field {
            (SAMPLE_TYPE | PERIOD_TYPE, Field::Bytes(bytes)) if is_type(bytes) => types += 1,
            (2..=6 | 13, Field::Bytes(_)) | (7..=10 | 12..=15, Field::Int(_)) => others += 1,
            _ => return false,
        }
    }
    is_binary && (types > 0 && others > 0 || others > 16)
}

/// A unit of ours, and how many of it one of pprof's is.
fn unit(name: &str) -> (Unit, i64) {
    match name.to_ascii_lowercase().as_str() {
        "nanoseconds" | "nanosecond" | "ns" => (Unit::Nanoseconds, 1),
        "microseconds" | "microsecond" | "us" => (Unit::Nanoseconds, 1_000),
        "milliseconds" | "millisecond" | "ms" => (Unit::Nanoseconds, 1_000_000),
        "seconds" | "second" | "s" => (Unit::Nanoseconds, 1_000_000_000),
        "bytes" | "byte" => (Unit::Bytes, 1),
        "kilobytes" | "kb" => (Unit::Bytes, 1 << 10),
        "megabytes" | "mb" => (Unit::Bytes, 1 << 20),
        _ => (Unit::Count, 1),
    }
}

/// Visits the top-level fields. Returns the offset of one that the file ends within.
fn each_field<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(u32, Field<'a>) -> wire::Decoded,
) -> Result<Option<usize>, Error> {
    let mut rest = bytes;
    while !rest.is_empty() {
        let offset = bytes.len() - rest.len();
        let corrupt = |problem| Error::Corrupt { problem, offset: offset as u64 };
        match wire::field(&mut rest) {
            Ok((number, value)) => {
                visit(number, value).map_err(|_| corrupt("a message that is not valid"))?
            }
            Err(_) if matches!((bytes[offset] >> 3, bytes[offset] & 7), (1..=15, 0 | 2)) => {
                return Ok(Some(offset));
            }
            Err(_) => return Err(corrupt("something that is not a protobuf field")),
        }
    }
    Ok(None)
}

fn read(input: Input<'_>, _: &Options, out: &mut Builder) -> Result<(), Error> {
    let bytes = input.into_bytes()?;
    let mut tables = Tables::default();
    let cut_at = each_field(&bytes, |number, value| match number {
        SAMPLE_TYPE => tables.types.merge(value),
        3 => tables.maps.merge(value),
        4 => tables.locations.merge(value),
        5 => tables.names.merge(value),
        6 => {
            tables.strings.push(if value.bytes().is_empty() { Str::NULL } else { out.text(value.bytes()) });
            Ok(())
        }
        14 => tables.default_type.merge(value),
        _ => Ok(()),
    })?;
    // The strings come last, so that a file which is cut between two fields lacks some.
    let last_string = tables.names.iter().map(|name| name.name.max(name.file)).max().unwrap_or(0);
    if let Some(offset) = cut_at.or((last_string >= tables.strings.len() as u64).then_some(bytes.len())) {
        super::cut_off(out, format_args!("byte {offset}"));
    }

    let (events, frames) = (tables.events(out), tables.frames(out));
    let counts = events.iter().position(|&(event, _)| &out.strings[out.events[event].name] == "samples");
    let mut stack = Vec::new();
    each_field(&bytes, |number, value| {
        if number != SAMPLE {
            return Ok(());
        }
        let sample = Values::decode(value.bytes())?;
        if sample.values.len() != events.len() {
            return Err(Malformed);
        }
        for id in sample.locations.iter().rev() {
            match frames.get(id) {
                Some(frames) => stack.extend(frames),
                None => {
                    out.lose(super::UNDEFINED, 1);
                    stack.push(out.named_frame("unknown", None));
                }
            }
        }
        let (stack, thread) = (out.stack_of(stack.drain(..)), tables.thread(out, &sample.labels));
        let thread = out.thread(thread);
        let count = counts.and_then(|at| sample.values[at].try_into().ok()).unwrap_or(0);
        for (&(event, scale), value) in events.iter().zip(sample.values).filter(|&(_, value)| value != 0) {
            out.samples
                .push(Sample { count, ..Sample::new(event, thread, stack, value.saturating_mul(scale)) });
        }
        Ok(())
    })?;
    Ok(())
}

impl Tables {
    fn text(&self, index: u64) -> Str {
        usize::try_from(index).ok().and_then(|index| self.strings.get(index)).copied().unwrap_or_default()
    }

    /// Each value's event, and its scale.
    fn events(&self, out: &mut Builder) -> Vec<(EventId, i64)> {
        let event = |(at, value): (usize, &ValueType)| {
            let (unit, scale) = unit(&out.strings[self.text(value.unit)]);
            let name = self.text(value.name);
            let name = if name.is_null() { out.text(format!("value{at}")) } else { name };
            (out.event(Event { name, unit, ..Event::default() }), scale)
        };
        let events: Vec<_> = self.types.iter().enumerate().map(event).collect();
        // pprof shows the last unless the file says otherwise.
        if let Some(&(last, _)) = events.last() {
            let name = out.strings[self.text(self.default_type).or(out.events[last].name)].to_owned();
            out.fact("default_event", name);
        }
        events
    }

    /// Each location's frames, outermost first.
    fn frames(&self, out: &mut Builder) -> HashMap<u64, Vec<FrameId>> {
        let mapping = |&Map { id, start, end, offset, path, build_id }: &Map| {
            let binary = out.binary(Binary {
                path: self.text(path),
                build_id: self.text(build_id),
                ..Binary::default()
            });
            (id, out.mapping(Mapping { binary, start, end, offset, bias: start.wrapping_sub(offset) }))
        };
        let mappings: HashMap<u64, MappingId> = self.maps.iter().map(mapping).collect();
        let names: HashMap<u64, &Name> = self.names.iter().map(|name| (name.id, name)).collect();
        let frames = |location: &Location| {
            let mapping = mappings.get(&location.mapping).copied();
            let (binary, bias) =
                mapping.map_or((None, 0), |id| (Some(out.mappings[id].binary), out.mappings[id].bias));
            let address = (location.address != 0).then(|| location.address.wrapping_sub(bias));
            let nameless = Function { binary, address: address.unwrap_or(0), ..Function::default() };
            let no_line = [Line::default()];
            let lines = if location.lines.is_empty() { &no_line } else { &location.lines[..] };
            let frame = |(depth, line): (usize, &Line)| {
                let function = names.get(&line.function).map(|known| Function {
                    name: self.text(known.name).or(self.text(known.system_name)),
                    symbol: self.text(known.system_name),
                    binary,
                    file: self.text(known.file),
                    line: known.line,
                    ..Function::default()
                });
                let function = function.filter(|function| !function.name.is_null()).unwrap_or(nameless);
                let (file, function) = (function.file, out.function(function));
                out.frame(Frame { function, mapping, address, file, line: line.line, inlined: depth > 0 })
            };
            (location.id, lines.iter().rev().enumerate().map(frame).collect())
        };
        self.locations.iter().map(frames).collect()
    }

    /// The thread that a sample's labels name. simpleperf writes the ids as text.
    fn thread(&self, out: &Builder, labels: &[Label]) -> Thread {
        let mut thread = Thread::default();
        for label in labels {
            let number = || out.strings[self.text(label.text)].parse().unwrap_or(label.number);
            match &out.strings[self.text(label.key)] {
                "pid" => thread.pid = number(),
                "tid" => thread.tid = number(),
                "thread" => thread.name = self.text(label.text),
                _ => {}
            }
        }
        thread
    }
}
