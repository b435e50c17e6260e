//! Debug annotations: the named values that a program adds to an event. They nest like JSON.

use droidperf_table::Str;
use foldhash::HashMap;

use super::arg_set::{ArgSet, Key, Step};
use crate::ArgValue;
use crate::build::{Builder, Stat};
use crate::perfetto::scan::Scanned;
use crate::perfetto::sequences::Generation;
use crate::wire::{self, Decode, Field, messages};

/// Fields of `InternedData`.
const NAMES: u32 = 3;
const STRING_VALUES: u32 = 29;

const DICTIONARY_ENTRIES: u32 = 11;
const ARRAY_VALUES: u32 = 12;

messages! {
    /// A value in the older form, with the keys and values of a dictionary in two lists.
    struct Nested<'a> {
        1 shape: u32, 2 keys: Vec<&'a [u8]>, 3 values: Vec<&'a [u8]>, 4 elements: Vec<&'a [u8]>,
        5 int: Option<i64>, 6 real: Option<f64>, 7 boolean: Option<bool>, 8 text: Option<&'a [u8]>,
    }
}

/// A `DebugAnnotation`.
#[derive(Default)]
struct Annotation<'a> {
    bytes: &'a [u8],
    name_id: u64,
    name: Option<&'a [u8]>,
    /// The field that holds its value, or one of its values.
    value: Option<(u32, Field<'a>)>,
}

impl<'a> Annotation<'a> {
    #[inline(always)]
    fn decode(bytes: &'a [u8]) -> Result<Self, Stat> {
        let mut annotation = Self { bytes, ..Self::default() };
        wire::each_field(bytes, |number, value| {
            match number {
                1 => annotation.name_id = value.int(),
                10 => annotation.name = Some(value.bytes()),
                2..=9 | 11 | 12 | 14 | 17 => annotation.value = Some((number, value)),
                _ => {}
            }
            Ok(())
        })?;
        Ok(annotation)
    }
}

/// Interned strings that events have used, by generation, field of `InternedData` and id.
pub type Interned = HashMap<(Generation, u32, u64), Str>;

/// Writes the arguments of one event.
pub struct Annotator<'a> {
    pub out: &'a mut Builder,
    pub args: &'a mut ArgSet,
    pub interned: &'a mut Interned,
    pub scanned: &'a Scanned,
    pub generation: Generation,
}

/// Whether there was anything to write, or what was wrong.
type Written = Result<bool, Stat>;

impl Annotator<'_> {
    /// An interned string, after `convert` has made it ready for use.
    #[inline]
    pub fn text(
        &mut self,
        field: u32,
        id: u64,
        convert: fn(&mut Builder, &[u8]) -> Str,
    ) -> Result<Str, Stat> {
        let key = (self.generation, field, id);
        if let Some(&known) = self.interned.get(&key) {
            return Ok(known);
        }
        let text = self.scanned.sequences.text_in(&self.scanned.kept, self.generation, field, id);
        let text = convert(self.out, text.ok_or(Stat::track_event_parser_errors)?);
        Ok(*self.interned.entry(key).or_insert(text))
    }

    /// Writes a named annotation below `parent`.
    pub fn entry(&mut self, parent: Key, bytes: &[u8]) -> Written {
        let annotation = Annotation::decode(bytes)?;
        let name = match annotation.name_id {
            0 => key_part(self.out, annotation.name.ok_or(Stat::track_event_parser_errors)?),
            id => self.text(NAMES, id, key_part)?,
        };
        let key = self.args.below(self.out, parent, Step::Name(name))?;
        self.value(key, &annotation)
    }

    #[inline(always)]
    fn value(&mut self, key: Key, annotation: &Annotation<'_>) -> Written {
        let Some((number, value)) = annotation.value else { return Ok(false) };
        let value = match number {
            2 => ArgValue::Bool(value.int() != 0),
            3 => ArgValue::Uint(value.int()),
            4 => ArgValue::Int(value.int() as i64),
            5 => ArgValue::Real(f64::from_bits(value.int())),
            6 => ArgValue::Str(plain(self.out, value.bytes())),
            7 => ArgValue::Pointer(value.int()),
            17 => ArgValue::Str(self.text(STRING_VALUES, value.int(), plain)?),
            8 => return self.nested(key, value.bytes()),
            9 => {
                let json = serde_json::from_str(&String::from_utf8_lossy(value.bytes()));
                return self.json(key, &json.map_err(|_| Stat::track_event_parser_errors)?).map(|_| true);
            }
            DICTIONARY_ENTRIES | ARRAY_VALUES => return self.children(key, number, annotation.bytes),
            _ => return Err(Stat::track_event_typed_argument_unsupported),
        };
        self.args.put(key, value);
        Ok(true)
    }

    fn children(&mut self, key: Key, list: u32, mut bytes: &[u8]) -> Written {
        let mut has_any = list == DICTIONARY_ENTRIES;
        while !bytes.is_empty() {
            has_any |= match wire::field(&mut bytes)? {
                (number, _) if number != list => false,
                (DICTIONARY_ENTRIES, child) => self.entry(key, child.bytes())?,
                (_, child) => {
                    self.element(key, |this, key| this.value(key, &Annotation::decode(child.bytes())?))?
                }
            };
        }
        Ok(has_any)
    }

    /// Lets `write` add an element to an array. An empty one takes no index.
    fn element(&mut self, array: Key, write: impl FnOnce(&mut Self, Key) -> Written) -> Written {
        let index = *self.args.length(array);
        let key = self.args.below(self.out, array, Step::Index(index))?;
        let is_written = write(self, key)?;
        *self.args.length(array) += u32::from(is_written);
        Ok(is_written)
    }

    fn nested(&mut self, key: Key, bytes: &[u8]) -> Written {
        let nested = Nested::decode(bytes)?;
        match nested.shape {
            1 if nested.keys.len() != nested.values.len() => Err(Stat::track_event_parser_errors),
            1 => nested.keys.iter().zip(nested.values).try_fold(true, |_, (name, value)| {
                let name = key_part(self.out, name);
                let key = self.args.below(self.out, key, Step::Name(name))?;
                self.nested(key, value).map(|_| true)
            }),
            2 => nested.elements.iter().try_fold(false, |has_any, value| {
                Ok(self.element(key, |this, key| this.nested(key, value))? | has_any)
            }),
            _ => {
                let number = nested.int.map(ArgValue::Int).or(nested.real.map(ArgValue::Real));
                let text = || Some(ArgValue::Str(plain(self.out, nested.text?)));
                let value = nested.boolean.map(ArgValue::Bool).or(number).or_else(text);
                Ok(value.inspect(|&value| self.args.put(key, value)).is_some())
            }
        }
    }

    fn json(&mut self, key: Key, json: &serde_json::Value) -> Written {
        use serde_json::Value;
        match json {
            Value::Null => return Ok(false),
            Value::Bool(value) => self.args.put(key, ArgValue::Bool(*value)),
            Value::Number(number) => {
                let real = || ArgValue::Real(number.as_f64().unwrap_or_default());
                self.args.put(key, number.as_i64().map_or_else(real, ArgValue::Int));
            }
            Value::String(text) => self.args.put(key, ArgValue::Str(self.out.strings.intern(text))),
            Value::Array(elements) => {
                for element in elements {
                    self.element(key, |this, key| this.json(key, element))?;
                }
            }
            Value::Object(entries) => {
                for (name, value) in entries {
                    let name = self.out.strings.intern(name);
                    let key = self.args.below(self.out, key, Step::Name(name))?;
                    self.json(key, value)?;
                }
            }
        }
        Ok(true)
    }
}

/// A string as it is.
pub fn plain(out: &mut Builder, text: &[u8]) -> Str {
    out.strings.intern_bytes(text)
}

/// A name without the characters that separate the parts of a key.
fn key_part(out: &mut Builder, name: &[u8]) -> Str {
    if name.iter().any(|byte| matches!(byte, b'.' | b'[' | b']')) {
        out.strings.intern(&String::from_utf8_lossy(name).replace(['.', '[', ']'], "_"))
    } else {
        plain(out, name)
    }
}
