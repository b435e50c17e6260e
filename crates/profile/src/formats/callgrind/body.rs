//! Cost lines, and the `key=value` lines that say whose costs they are.

use droidperf_table::slot;

use super::header::{Part, Position};
use super::names::{Code, Names};
use super::{Problem, numbers};
use crate::formats::text;
use crate::{BinaryId, Builder, Call, Frame, FunctionId, Id, Sample, Str};

/// A value for each of the part's positions.
type Place = [u64; 3];

/// What the next `calls=` line calls. The binary and the file hold for that one call, and are otherwise
/// the caller's.
#[derive(Default)]
struct Callee {
    binary: Option<Option<BinaryId>>,
    file: Option<Str>,
    name: Option<Str>,
}

#[derive(Default)]
pub struct Body {
    functions_only: bool,
    part: Option<Part>,
    files: Names,
    binaries: Names,
    functions: Names,
    code: Code,
    binary: Option<BinaryId>,
    /// The file that `fl=` named. `file` differs from it within inlined code.
    function_file: Str,
    file: Str,
    function: Option<FunctionId>,
    place: Place,
    callee: Callee,
    /// The count and target of a `calls=` line, until the line with its cost has been read.
    call: Option<(u64, Frame)>,
    /// Costs by column that are not in the profile yet, and the frame that they belong to.
    pending: Vec<i64>,
    owner: Option<Frame>,
    /// The costs of one call, by column.
    call_costs: Vec<i64>,
    /// For each frame, the latest call to it.
    latest_call: Vec<Option<u32>>,
    sums: Vec<i64>,
}

impl Body {
    pub fn new(functions_only: bool) -> Self {
        Self { functions_only, ..Self::default() }
    }

    /// The part that is being read, if any.
    pub fn part(&self) -> Option<&Part> {
        self.part.as_ref()
    }

    pub fn is_mid_call(&self) -> bool {
        self.call.is_some()
    }

    pub fn start(&mut self, part: Part) {
        [self.pending, self.call_costs, self.sums] = std::array::from_fn(|_| vec![0; part.columns]);
        (self.place, self.part) = (Place::default(), Some(part));
    }

    /// Ends the part, if one has started, and returns the sum of each column.
    pub fn end(&mut self, out: &mut Builder) -> Option<Vec<i64>> {
        self.flush(out);
        self.part.take().map(|_| std::mem::take(&mut self.sums))
    }

    /// Takes in a `key=value` line.
    pub fn setting(&mut self, out: &mut Builder, key: &[u8], value: &[u8]) -> Result<(), Problem> {
        if self.call.is_some() {
            return Err("the `calls=` line above must be followed by its costs".into());
        }
        match key {
            b"ob" => self.binary = self.binaries.binary(out, value)?,
            b"fl" => {
                self.file = self.files.path(out, value)?;
                self.function_file = self.file;
            }
            b"fi" | b"fe" => self.file = self.files.path(out, value)?,
            b"fn" => {
                let name = self.functions.resolve(out, value)?;
                self.flush(out);
                self.file = self.function_file;
                self.function = Some(self.code.function(out, name, self.binary, self.file));
            }
            b"cob" => self.callee.binary = Some(self.binaries.binary(out, value)?),
            b"cfi" | b"cfl" => self.callee.file = Some(self.files.path(out, value)?),
            b"cfn" => self.callee.name = Some(self.functions.resolve(out, value)?),
            b"calls" | b"rcalls" => self.calls(out, value)?,
            // Jumps cost nothing, but the names that they define are used by other lines.
            b"jfi" => _ = self.files.path(out, value)?,
            b"jfn" | b"frfn" => _ = self.functions.resolve(out, value)?,
            b"jump" | b"jcnd" | b"rec" | b"ln" | b"bb" => {}
            _ => return Err(format!("{} is not a key of the Callgrind format", text::quoted(key)).into()),
        }
        Ok(())
    }

    fn calls(&mut self, out: &mut Builder, mut value: &[u8]) -> Result<(), Problem> {
        let count = numbers::unsigned(&mut value).ok_or("`calls=` must start with the number of calls")?;
        // The target is relative to the last cost line, and the next cost line is not relative to it.
        let mut target = self.place;
        for position in &mut target[..self.positions().len()] {
            if numbers::more(&mut value) {
                *position = numbers::position(&mut value, *position)
                    .ok_or("`calls=` has a target that is no position")?;
            }
        }
        let name = self.callee.name.ok_or("`calls=` comes before any `cfn=`")?;
        let (binary, file) =
            (self.callee.binary.take().unwrap_or(self.binary), self.callee.file.take().unwrap_or(self.file));
        let function = self.code.function(out, name, binary, file);
        self.call = Some((count, self.frame(function, file, target)));
        Ok(())
    }

    fn positions(&self) -> &[Position] {
        self.part.as_ref().map_or(&[], |part| &part.positions)
    }

    fn frame(&self, function: FunctionId, file: Str, place: Place) -> Frame {
        if self.functions_only {
            return Frame::of(function);
        }
        let find = |kind| self.positions().iter().position(|&known| known == kind).map(|at| place[at]);
        let line = find(Position::Line).and_then(|line| line.try_into().ok()).unwrap_or(0);
        Frame {
            address: find(Position::Address).filter(|&address| address != 0),
            file,
            line,
            ..Frame::of(function)
        }
    }

    /// The frame of the latest cost line.
    fn here(&mut self, out: &mut Builder) -> Frame {
        let unknown = || {
            let name = out.text("???");
            self.code.function(out, name, self.binary, self.file)
        };
        let function = *self.function.get_or_insert_with(unknown);
        self.frame(function, self.file, self.place)
    }

    /// Takes a cost line off the front of `text`.
    #[inline(always)]
    pub fn costs(&mut self, out: &mut Builder, text: &mut &[u8]) -> Result<(), Problem> {
        let mut rest = *text;
        let positions = self.positions().len();
        for position in &mut self.place[..positions] {
            *position = numbers::position(&mut rest, *position)
                .ok_or("a cost line lacks a position that `positions:` lists")?;
        }
        let is_call = self.call.is_some();
        if !is_call && (self.owner.is_none() || !self.functions_only) {
            self.move_here(out);
        }
        let mut costs = if is_call { self.call_costs.iter_mut() } else { self.pending.iter_mut() };
        while numbers::more(&mut rest) {
            let total = costs.next().ok_or("the line has more costs than `events:` has names")?;
            let cost = numbers::cost(&mut rest).and_then(|cost| total.checked_add(cost));
            *total = cost.ok_or("a cost is not a whole number below 2^63")?;
        }
        *text = rest.get(1..).unwrap_or_default();
        if is_call {
            self.add_call(out);
        }
        Ok(())
    }

    #[inline(never)]
    fn move_here(&mut self, out: &mut Builder) {
        let here = Some(self.here(out));
        if self.owner != here {
            self.flush(out);
            self.owner = here;
        }
    }

    fn flush(&mut self, out: &mut Builder) {
        let (Some(owner), Some(part)) = (self.owner.take(), &self.part) else { return };
        if self.pending.iter().all(|&cost| cost == 0) {
            return;
        }
        let stack = self.code.stack(out, owner);
        for (event, terms) in &part.events {
            let weight = weigh(terms, &self.pending);
            if weight != 0 {
                out.samples.push(Sample { count: 0, ..Sample::new(*event, part.thread, stack, weight) });
            }
        }
        for (sum, cost) in self.sums.iter_mut().zip(&mut self.pending) {
            *sum = sum.saturating_add(std::mem::take(cost));
        }
    }

    /// Adds the call whose costs were just read. It counts even if there were no calls: a call that began
    /// before a dump has cost and no count, and pprof never writes counts.
    #[inline(never)]
    fn add_call(&mut self, out: &mut Builder) {
        let caller = self.here(out);
        let (Some((count, callee)), Some(part)) = (self.call.take(), &self.part) else { return };
        let (thread, caller, callee) =
            (part.thread, self.code.frame(out, caller), self.code.frame(out, callee));
        let events = out.events.len();
        let is_same = |call: &Call| (call.thread, call.caller, call.costs.len()) == (thread, caller, events);
        let latest = slot(&mut self.latest_call, callee.index());
        let at = latest.filter(|&at| is_same(&out.calls[at as usize])).unwrap_or_else(|| {
            out.calls.push(Call { thread, caller, callee, count: 0, costs: vec![0; events].into() });
            out.calls.len() as u32 - 1
        });
        *latest = Some(at);
        let call = &mut out.calls[at as usize];
        call.count = call.count.saturating_add(count);
        for (event, terms) in &part.events {
            let cost = &mut call.costs[event.index()];
            *cost = cost.saturating_add(weigh(terms, &self.call_costs));
        }
        self.call_costs.fill(0);
    }
}

fn weigh(terms: &[(usize, i64)], costs: &[i64]) -> i64 {
    terms.iter().fold(0, |sum, &(column, factor)| sum.saturating_add(costs[column].saturating_mul(factor)))
}
