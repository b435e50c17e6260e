//! How the trace was recorded, and what it is called.

use std::fmt::Write;

use crate::build::{Builder, Fact, Scope};
use crate::wire::{self, Decode, Decoded, messages};

/// How to print a field of the configuration.
enum Shape {
    Number,
    Flag,
    Text,
    Choice(&'static [&'static str]),
    Message(Fields),
}
use Shape::{Choice, Flag, Message, Number, Text};

type Fields = &'static [(u32, &'static str, Shape)];

/// The parts of `TraceConfig` that say what a trace can contain.
const CONFIG: Fields = &[
    (
        1,
        "buffers",
        Message(&[
            (1, "size_kb", Number),
            (4, "fill_policy", Choice(&["UNSPECIFIED", "RING_BUFFER", "DISCARD"])),
        ]),
    ),
    (2, "data_sources", Message(&[(1, "config", Message(DATA_SOURCE))])),
    (3, "duration_ms", Number),
    (8, "write_into_file", Flag),
    (9, "file_write_period_ms", Number),
    (10, "max_file_size_bytes", Number),
    (13, "flush_period_ms", Number),
    (22, "unique_session_name", Text),
];
const DATA_SOURCE: Fields =
    &[(1, "name", Text), (2, "target_buffer", Number), (100, "ftrace_config", Message(FTRACE))];
const FTRACE: Fields = &[
    (1, "ftrace_events", Text),
    (2, "atrace_categories", Text),
    (3, "atrace_apps", Text),
    (10, "buffer_size_kb", Number),
    (11, "drain_period_ms", Number),
    (12, "compact_sched", Message(&[(1, "enabled", Flag)])),
    (13, "symbolize_ksyms", Flag),
];

messages! {
    struct Config<'a> { 22 session: Option<&'a [u8]>, 27 uuid_high: u64, 28 uuid_low: u64, 48 attributes: &'a [u8] }
    struct Uuid { 1 high: u64, 2 low: u64 }
    struct Attribute<'a> { 1 key: &'a [u8], 2 number: Option<i64>, 3 text: Option<&'a [u8]> }
}

/// Appends the known fields of a message in protobuf's text format.
fn print(text: &mut String, message: &[u8], fields: Fields, indent: usize) -> Decoded {
    wire::each_field(message, |number, value| {
        let Some((_, name, shape)) = fields.iter().find(|(known, ..)| *known == number) else {
            return Ok(());
        };
        let value = match shape {
            Number => value.int().to_string(),
            Flag => (value.int() != 0).to_string(),
            Text => format!("\"{}\"", value.bytes().escape_ascii()),
            Choice(names) => {
                names.get(value.int() as usize).map_or(value.int().to_string(), |&name| name.into())
            }
            Message(fields) => {
                _ = writeln!(text, "{:indent$}{name} {{", "");
                print(text, value.bytes(), fields, indent + 2)?;
                _ = writeln!(text, "{:indent$}}}", "");
                return Ok(());
            }
        };
        _ = writeln!(text, "{:indent$}{name}: {value}", "");
        Ok(())
    })
}

pub fn import(out: &mut Builder, bytes: &[u8]) -> Decoded {
    let config = Config::decode(bytes)?;
    let mut text = String::new();
    print(&mut text, bytes, CONFIG, 0)?;
    out.set_fact(Scope::Trace, "trace_config_pbtxt", Fact::Text(text.trim_end().as_bytes()));
    config.session.inspect(|name| out.set_fact(Scope::Trace, "unique_session_name", Fact::Text(name)));
    // A snapshot of a running session has an id of its own, in a packet, and the session's here.
    if !out.has_fact("trace_uuid") {
        set_uuid(out, Uuid { high: config.uuid_high, low: config.uuid_low });
    }
    attributes(out, config.attributes)
}

pub fn uuid(out: &mut Builder, bytes: &[u8]) -> Decoded {
    Uuid::decode(bytes).map(|uuid| set_uuid(out, uuid))
}

fn set_uuid(out: &mut Builder, Uuid { high, low }: Uuid) {
    if (high, low) != (0, 0) {
        let hex = format!("{high:016x}{low:016x}");
        let text = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        out.set_fact(Scope::Trace, "trace_uuid", Fact::Text(text.as_bytes()));
    }
}

pub fn attributes(out: &mut Builder, bytes: &[u8]) -> Decoded {
    wire::each(bytes, 1, |Attribute { key, number, text }| {
        if let Some(value) = number.map(Fact::Int).or(text.map(Fact::Text)) {
            out.set_fact(Scope::Trace, &format!("trace_attribute.{}", String::from_utf8_lossy(key)), value);
        }
        Ok(())
    })
}
