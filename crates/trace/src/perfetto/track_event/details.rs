//! The fields that only some events have, and the arguments and log lines that come from them.

use droidperf_table::{Str, Timestamp};

use super::annotations::{Annotator, plain};
use crate::build::Stat;
use crate::wire::{self, Decode, Field, messages};
use crate::{ArgValue, LogLine, Utid};

/// Fields of `InternedData`.
const LOCATIONS: u32 = 4;
const LOG_BODIES: u32 = 20;
const CORRELATION_IDS: u32 = 43;

messages! {
    pub struct Details<'a> {
        6 legacy: Legacy<'a>, 47 flow: Option<u64>, 36 old_flow: Option<u64>, 48 last_flow: Option<u64>,
        42 old_last_flow: Option<u64>,
    }
    /// What Chrome's JSON events had, and typed events have no other place for.
    pub struct Legacy<'a> {
        3 duration_us: i64, 4 thread_duration_us: i64, 15 instructions: i64,
        6 id: Option<u64>, 10 local_id: Option<u64>, 11 global_id: Option<u64>, 7 id_scope: Option<&'a [u8]>,
        8 flow: Option<u64>, 12 binds_to_enclosing: bool, 13 flow_direction: u32, 14 instant_scope: u32,
        18 pid: Option<u32>, 19 tid: Option<u32>,
    }
    struct Task { 1 location: u64 }
    struct Log { 1 location: Option<u64>, 2 body: u64, 3 priority: Option<u32> }
    struct Location<'a> {
        1 id: Option<u64>, 2 file: Option<&'a [u8]>, 3 function: Option<&'a [u8]>, 4 line: Option<u32>,
    }
}

impl<'a> Annotator<'a> {
    /// Writes the arguments in an event's fields. One that is damaged is counted, and the rest still written.
    pub fn fields(&mut self, ts: Timestamp, utid: Option<Utid>, bytes: &[u8]) {
        let debug = self.args.key(self.out.strings.name("debug"));
        // The event has been read once, so only what is inside its fields can be damaged.
        _ = wire::each_field(bytes, |number, value| {
            let written = match number {
                4 => self.entry(debug, value.bytes()).map(|_| ()),
                5 | 21 | 33 | 34 | 52..=54 => self.field(ts, utid, number, value),
                _ => Ok(()),
            };
            written.unwrap_or_else(|problem| self.out.stats.count(problem));
            Ok(())
        });
    }

    fn field(
        &mut self,
        ts: Timestamp,
        utid: Option<Utid>,
        number: u32,
        value: Field<'_>,
    ) -> Result<(), Stat> {
        let correlation = match number {
            5 => {
                let keys = [
                    "task.posted_from.file_name",
                    "task.posted_from.function_name",
                    "task.posted_from.line_number",
                ];
                return self.interned_location(Task::decode(value.bytes())?.location, keys);
            }
            21 => {
                return self.log(
                    ts,
                    utid.ok_or(Stat::track_event_parser_errors)?,
                    &Log::decode(value.bytes())?,
                );
            }
            33 => return Ok(Location::decode(value.bytes()).map(|location| self.inline_location(&location))?),
            34 => {
                self.args.set(self.out, "source_location_iid", ArgValue::Uint(value.int()));
                return self.interned_location(
                    value.int(),
                    ["source.file_name", "source.function_name", "source.line_number"],
                );
            }
            52 => self.out.strings.intern(&format!("tp:#{}", value.int())),
            53 => plain(self.out, value.bytes()),
            _ => self.text(CORRELATION_IDS, value.int(), plain)?,
        };
        self.args.set(self.out, "correlation_id", ArgValue::Str(correlation));
        Ok(())
    }

    fn location(&self, id: u64) -> Result<Location<'a>, Stat> {
        let bytes = self.scanned.sequences.message_in(&self.scanned.kept, self.generation, LOCATIONS, id);
        Ok(Location::decode(bytes.ok_or(Stat::track_event_parser_errors)?)?)
    }

    fn interned_location(&mut self, id: u64, [file, function, line]: [&'static str; 3]) -> Result<(), Stat> {
        let location = self.location(id)?;
        let path = match location.file.unwrap_or_default() {
            path if path.contains(&b'\\') => {
                self.out.strings.intern(&String::from_utf8_lossy(path).replace('\\', "/"))
            }
            path => plain(self.out, path),
        };
        self.args.set(self.out, file, ArgValue::Str(path));
        self.set_text(function, location.function);
        self.args.set(self.out, line, ArgValue::Uint(location.line.unwrap_or(0).into()));
        Ok(())
    }

    fn inline_location(&mut self, location: &Location<'_>) {
        location.id.inspect(|&id| self.args.set(self.out, "source_location.iid", ArgValue::Uint(id)));
        location.file.inspect(|_| self.set_text("source_location.file_name", location.file));
        location.function.inspect(|_| self.set_text("source_location.function_name", location.function));
        location.line.inspect(|&line| {
            self.args.set(self.out, "source_location.line_number", ArgValue::Uint(line.into()))
        });
    }

    fn log(&mut self, ts: Timestamp, utid: Utid, log: &Log) -> Result<(), Stat> {
        let (msg, mut tag) = (self.text(LOG_BODIES, log.body, plain)?, Str::NULL);
        self.args.set(self.out, "track_event.log_message.message", ArgValue::Str(msg));
        if let Some(id) = log.location {
            let Location { file, function, line, .. } = self.location(id)?;
            let line = line.unwrap_or(0);
            tag = self
                .out
                .strings
                .intern(&format!("{}:{line}", String::from_utf8_lossy(file.unwrap_or_default())));
            self.set_text("track_event.log_message.file_name", file);
            self.set_text("track_event.log_message.function_name", function);
            self.args.set(self.out, "track_event.log_message.line_number", ArgValue::Int(line.into()));
        }
        // The priorities have Android's numbers.
        let prio = log.priority.map(|priority| if priority <= 7 { priority } else { 0 });
        prio.inspect(|&prio| self.args.set(self.out, "track_event.priority", ArgValue::Int(prio.into())));
        self.out.log(LogLine { ts, utid, prio: prio.unwrap_or(LogLine::INFO), tag, msg });
        Ok(())
    }

    fn set_text(&mut self, key: &'static str, text: Option<&[u8]>) {
        let text = self.out.strings.optional(text);
        self.args.set(self.out, key, ArgValue::Str(text));
    }
}
