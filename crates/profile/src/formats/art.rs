//! ART's method traces, from `am profile` or `Debug.startMethodTracing`.
//!
//! [`MethodTrace::parse`] gives the entries and exits as they were recorded, from which a profile or a
//! timeline can be made.

mod parse;

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::{
    Builder, Error, Format, Frame, FrameId, Function, Input, Options, Sample, StackId, Str, Thread, ThreadId,
    Timestamp, Unit,
};

pub(crate) const FORMAT: Format = Format { name: "art", detect: MethodTrace::detect, read };

/// A method trace.
#[derive(Debug, Default)]
pub struct MethodTrace {
    /// What the trace says of itself, such as `pid` and `clock`.
    pub settings: BTreeMap<String, String>,
    /// The threads' names, by id.
    pub threads: BTreeMap<u32, String>,
    /// The methods, by id.
    pub methods: HashMap<u64, Method>,
    /// The entries and exits. Each thread's are in order.
    pub records: Vec<Record>,
    /// Whether [`Record::time`] was recorded.
    pub has_wall_time: bool,
    /// Whether [`Record::cpu_time`] was recorded.
    pub has_cpu_time: bool,
    /// The offset from which the file is missing, if it is cut off.
    pub cut_at: Option<usize>,
}

/// A Java or Kotlin method.
#[derive(Debug, Default)]
pub struct Method {
    /// Its class, with the package.
    pub class: String,
    /// Its name.
    pub name: String,
    /// Its parameter and return types, such as `(JI)V`.
    pub signature: String,
    /// The name of its source file, or nothing.
    pub file: String,
    /// The line at which it starts.
    pub line: Option<u32>,
}

/// A thread entering or leaving a method.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// When, by the wall clock.
    pub time: Timestamp,
    /// The nanoseconds of CPU time that the thread had used.
    pub cpu_time: i64,
    /// The method's id. An exit has none in versions 4 and 5.
    pub method: Option<u64>,
    /// The thread's id.
    pub tid: u32,
    /// Whether the method is entered, as opposed to left by a return or an exception.
    pub is_entry: bool,
}

/// Where one thread is.
struct Cursor {
    thread: ThreadId,
    stack: Option<StackId>,
    last: Record,
}

fn read(input: Input<'_>, _: &Options, out: &mut Builder) -> Result<(), Error> {
    let trace = MethodTrace::parse(&input.into_bytes()?)?;
    trace.cut_at.inspect(|offset| super::cut_off(out, format_args!("byte {offset}")));
    if trace.overflowed() {
        out.warn("The trace's buffer filled, so later calls are missing. Record with `--streaming` or a larger buffer.");
    }
    let wall = trace.has_wall_time.then(|| out.named_event("wall-time", Unit::Nanoseconds));
    let cpu = trace.has_cpu_time.then(|| out.named_event("cpu-time", Unit::Nanoseconds));
    // The time between two records of a thread belongs to the method that it was in.
    let charge = |out: &mut Builder, cursor: &Cursor, until: &Record| {
        let Some(stack) = cursor.stack else { return };
        let time = if trace.has_wall_time { cursor.last.time } else { Sample::NO_TIME };
        for (event, weight) in
            [(wall, (until.time - cursor.last.time).0), (cpu, until.cpu_time - cursor.last.cpu_time)]
        {
            if let Some(event) = event.filter(|_| weight > 0) {
                out.samples.push(Sample {
                    time,
                    count: 0,
                    ..Sample::new(event, cursor.thread, stack, weight)
                });
            }
        }
    };
    let mut frames = HashMap::default();
    let mut frame = |out: &mut Builder, id| *frames.entry(id).or_insert_with(|| trace.frame(out, id));
    let pid = trace.pid().unwrap_or(0);
    let (mut outer, mut cursors) = (trace.entered_before(), BTreeMap::new());
    for record in &trace.records {
        let cursor = cursors.entry(record.tid).or_insert_with(|| {
            let name = trace.threads.get(&record.tid).map_or(Str::NULL, |name| out.text(name));
            let stack =
                outer.remove(&record.tid).unwrap_or_default().into_iter().rfold(None, |caller, method| {
                    let frame = frame(out, method);
                    Some(out.stack(caller, frame))
                });
            Cursor { thread: out.thread(Thread { pid, tid: record.tid, name }), stack, last: *record }
        });
        charge(out, cursor, record);
        cursor.last = *record;
        cursor.stack = if record.is_entry {
            let frame = frame(out, record.method);
            Some(out.stack(cursor.stack, frame))
        } else {
            cursor.stack.and_then(|stack| out.stacks[stack].caller)
        };
    }
    // A thread that is blocked when the trace ends has been in its method until then.
    let time = trace.records.iter().map(|record| record.time).max().unwrap_or_default();
    cursors.values().for_each(|cursor| charge(out, cursor, &Record { time, ..cursor.last }));
    Ok(())
}

impl MethodTrace {
    /// The process that was traced.
    pub fn pid(&self) -> Option<u32> {
        self.settings.get("pid")?.parse().ok()
    }

    /// Whether the buffer filled before the recording was stopped.
    pub fn overflowed(&self) -> bool {
        self.settings.get("data-file-overflow").is_some_and(|value| value == "true")
    }

    /// For each thread, the methods that it left and had not entered in the trace, innermost first.
    fn entered_before(&self) -> HashMap<u32, Vec<Option<u64>>> {
        let (mut depths, mut methods) = (HashMap::<u32, usize>::default(), HashMap::<u32, Vec<_>>::default());
        for record in &self.records {
            match (depths.entry(record.tid).or_default(), record.is_entry) {
                (depth, true) => *depth += 1,
                (0, false) => methods.entry(record.tid).or_default().push(record.method),
                (depth, false) => *depth -= 1,
            }
        }
        methods
    }

    fn frame(&self, out: &mut Builder, id: Option<u64>) -> FrameId {
        let Some(method) = id.and_then(|id| self.methods.get(&id)) else {
            out.lose(super::UNDEFINED, 1);
            return out.named_frame("unknown", None);
        };
        let class = method.class.replace('/', ".");
        // The file is named without its folder, which by convention is the package.
        let folder = class[..class.rfind('.').map_or(0, |dot| dot + 1)].replace('.', "/");
        let file = if method.file.is_empty() { Str::NULL } else { out.text(folder + &method.file) };
        let name = out.text(format!("{class}.{}", method.name));
        let function =
            out.function(Function { name, file, line: method.line.unwrap_or(0), ..Function::default() });
        out.frame(Frame { file, ..Frame::of(function) })
    }
}
