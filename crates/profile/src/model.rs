//! The model that every format becomes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use droidperf_symbols::{BuildId, Wanted};

use crate::list::ids;
use crate::{List, Str, StringPool, Timestamp};

ids! {
    /// An [`Event`] of a profile.
    EventId;
    /// A [`Thread`] of a profile.
    ThreadId;
    /// A [`Binary`] of a profile.
    BinaryId;
    /// A [`Mapping`] of a profile.
    MappingId;
    /// A [`Function`] of a profile.
    FunctionId;
    /// A [`Frame`] of a profile.
    FrameId;
    /// A [`Stack`] of a profile.
    StackId;
}

/// Costs, and the code that they were spent in. Absent text is [`Str::NULL`].
#[derive(Debug, Default)]
pub struct Profile {
    /// The name of the format that it was read from.
    pub format: &'static str,
    /// Where inclusive costs come from.
    pub shape: Shape,
    /// The text of every [`Str`] here.
    pub strings: StringPool,
    /// What the file says of itself. Keys that mean the same in every format: `command`, `arch`, `device`,
    /// `os`, `app` and `clock` (`boottime`, `monotonic`, `monotonic_raw`, `realtime` or `perf`). `kernel_mapping`
    /// is the recorded name of the kernel's mapping, which `Finder::kernel` wants.
    pub facts: BTreeMap<String, String>,
    /// Whether it may have been recorded on this machine, so that a file at a recorded path can be trusted
    /// without a build id.
    pub local: bool,
    /// What was measured.
    pub events: List<EventId, Event>,
    /// The last name of each process, by pid.
    pub processes: BTreeMap<u32, Str>,
    /// Who ran.
    pub threads: List<ThreadId, Thread>,
    /// The files that hold the code.
    pub binaries: List<BinaryId, Binary>,
    /// Where those files lay in memory.
    pub mappings: List<MappingId, Mapping>,
    /// Functions and methods. Some may be in no stack.
    pub functions: List<FunctionId, Function>,
    /// Places within functions. Some may be in no stack.
    pub frames: List<FrameId, Frame>,
    /// The tree of call stacks. A caller always comes before its callees.
    pub stacks: List<StackId, Stack>,
    /// The costs, in order of time where they have one.
    pub samples: Vec<Sample>,
    /// The call edges, if the shape is [`Shape::Edges`].
    pub calls: Vec<Call>,
    /// When threads went on and off a CPU, in order of time.
    pub switches: Vec<Switch>,
    /// The binaries whose symbols were needed and not found, with the reason to show.
    pub missing_symbols: BTreeMap<BinaryId, String>,
    /// What was lost or skipped, by kind.
    pub losses: BTreeMap<Loss, u64>,
    /// Anything else that makes the profile less than it seems, as sentences.
    pub warnings: Vec<String>,
}

/// Where inclusive costs come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// Each sample has its call stack.
    #[default]
    Stacks,
    /// Each sample has one frame, and [`Profile::calls`] says who called whom, as in callgrind's files.
    Edges,
}

/// A kind of lost or skipped data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    /// Its name in the `stats` table.
    pub name: &'static str,
    /// The words that follow the count, such as "samples were lost while recording".
    pub what: &'static str,
}

/// A quantity that was measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Event {
    /// Such as `cpu-cycles`, `Ir` or `alloc_space`.
    pub name: Str,
    /// A longer name, where the file has one.
    pub description: Str,
    /// What one unit of weight is.
    pub unit: Unit,
    /// For a counter that was only read at another event's samples, that event.
    pub leader: Option<EventId>,
}

impl Event {
    /// Whether a user who types `wanted` may mean the event called `name`. `cpu-cycles` also means `cpu-cycles:u`.
    pub fn answers_to(name: &str, wanted: &str) -> bool {
        let bare = name.rsplit_once(':').map_or(name, |(bare, _)| bare);
        [name, bare].iter().any(|name| name.eq_ignore_ascii_case(wanted))
    }
}

/// What one unit of a sample's weight is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unit {
    /// One occurrence of the event.
    #[default]
    Count,
    /// A nanosecond.
    Nanoseconds,
    /// A byte.
    Bytes,
}

/// A thread under one name. A thread that was renamed has one entry for each name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    /// Its process; 0 where the format has none.
    pub pid: u32,
    /// Its id; 0 where the format has none.
    pub tid: u32,
    /// Its name.
    pub name: Str,
}

/// A file that holds code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Binary {
    /// Its path on the recorded machine. A library in an APK is `base.apk!/lib/ABI/x.so`.
    pub path: Str,
    /// Its build id, in lower-case hexadecimal.
    pub build_id: Str,
    /// What it holds, and so what its addresses mean.
    pub kind: BinaryKind,
}

/// What a [`Binary`] holds, and what a [`Frame::address`] in it means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BinaryKind {
    /// A program or library, oat and odex included. Addresses are those that the ELF file states.
    Elf,
    /// The kernel. Addresses are those at run time.
    Kernel,
    /// A kernel module. Addresses are those that its file states where they are known.
    KernelModule,
    /// Dex code, maybe inside a vdex or an APK. Addresses are offsets in that file.
    Dex,
    /// What ART's JIT compiled. Addresses are those at run time.
    Jit,
    /// What another JIT compiled and named in a `perf-PID.map`. Addresses are those at run time.
    SymbolMap,
    /// Anything else. Addresses are offsets in the mapped file where there is one.
    #[default]
    Unknown,
}

impl BinaryKind {
    /// Whether a path is named like a file that holds dex code. An APK may also hold libraries.
    pub fn names_dex(path: &str) -> bool {
        [".dex", ".vdex", ".jar", ".apk"].iter().any(|suffix| path.ends_with(suffix))
    }
}

/// A range of memory that showed a binary. Processes that put the same part of a file at different addresses
/// may share the first one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// The binary.
    pub binary: BinaryId,
    /// The first address at run time.
    pub start: u64,
    /// One past the last.
    pub end: u64,
    /// The offset in the file of `start`.
    pub offset: u64,
    /// A run-time address less the matching [`Frame::address`], wrapping.
    pub bias: u64,
}

/// A function or method. Reports add up those that have the same name and binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Its demangled name. Code without a symbol has none, and is one function for each address.
    pub name: Str,
    /// Its name as the binary has it, mangled or obfuscated, if that is known.
    pub symbol: Str,
    /// The binary that holds it.
    pub binary: Option<BinaryId>,
    /// Where it starts, as a [`Frame::address`]; 0 if that is not known.
    pub address: u64,
    /// The size of its code; 0 if that is not known.
    pub size: u64,
    /// The source file that defines it.
    pub file: Str,
    /// The line at which it starts; 0 if that is not known.
    pub line: u32,
}

/// A place within a function. Inlined code is several frames with one address, one for each function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The function.
    pub function: FunctionId,
    /// The mapping that it ran in. Its binary is the one that `address` refers to, and differs from the
    /// function's where a JIT method was merged with its dex twin: see [`Profile::binary_of`].
    pub mapping: Option<MappingId>,
    /// The address within the binary (see [`BinaryKind`]). In a caller it lies inside the call instruction.
    pub address: Option<u64>,
    /// The source file.
    pub file: Str,
    /// The source line; 0 if that is not known.
    pub line: u32,
    /// Whether the function was inlined into the frame that calls it.
    pub inlined: bool,
}

impl Frame {
    /// A frame of which only the function is known.
    pub fn of(function: FunctionId) -> Self {
        Self { function, mapping: None, address: None, file: Str::NULL, line: 0, inlined: false }
    }
}

/// A node of the stack tree, standing for the path from the outermost frame to this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack {
    /// The stack without its innermost frame.
    pub caller: Option<StackId>,
    /// The innermost frame.
    pub frame: FrameId,
}

/// A cost of one event at one stack. A reading of several events is several samples in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// When it was taken, or [`Sample::NO_TIME`].
    pub time: Timestamp,
    /// The cost, in the event's unit. Freed memory is negative.
    pub weight: i64,
    /// How many recorded samples this stands for; 0 for an exact cost, which was not sampled.
    pub count: u32,
    /// What was measured.
    pub event: EventId,
    /// Who ran.
    pub thread: ThreadId,
    /// Where.
    pub stack: StackId,
    /// On which CPU.
    pub cpu: Option<u16>,
    /// At which privilege.
    pub mode: Mode,
    /// Whether the stack reaches the start of the thread.
    pub unwound: Unwound,
    /// Whether the weight is time that the thread spent off the CPU, from `time` on.
    pub off_cpu: bool,
}

impl Sample {
    /// The time of a sample in a format that has none.
    pub const NO_TIME: Timestamp = Timestamp(i64::MIN);

    /// One sample of which nothing more is known.
    pub fn new(event: EventId, thread: ThreadId, stack: StackId, weight: i64) -> Self {
        let (time, mode, unwound) = (Self::NO_TIME, Mode::Unknown, Unwound::Unknown);
        Self { time, weight, count: 1, event, thread, stack, cpu: None, mode, unwound, off_cpu: false }
    }
}

/// The privilege that a CPU ran at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The file does not say.
    #[default]
    Unknown,
    /// In the kernel.
    Kernel,
    /// In a program.
    User,
    /// In a hypervisor.
    Hypervisor,
    /// In a guest's kernel.
    GuestKernel,
    /// In a guest's program.
    GuestUser,
}

/// Whether a sample's stack reaches the start of its thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unwound {
    /// The file does not say.
    #[default]
    Unknown,
    /// It does.
    Whole,
    /// Its outer frames are missing.
    Cut,
}

/// The calls from one place to one function.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Who called.
    pub thread: ThreadId,
    /// The call site.
    pub caller: FrameId,
    /// Where the calls entered the callee.
    pub callee: FrameId,
    /// How many calls there were.
    pub count: u64,
    /// Their inclusive cost for each event, in the order of the events. Zeros at the end may be left out.
    pub costs: Box<[i64]>,
}

/// A thread going on or off a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// When.
    pub time: Timestamp,
    /// Which thread.
    pub thread: ThreadId,
    /// Whether it starts to run.
    pub on_cpu: bool,
}

impl Profile {
    /// The frames of a stack, innermost first.
    pub fn walk(&self, stack: StackId) -> impl Iterator<Item = FrameId> + Clone + '_ {
        std::iter::successors(Some(stack), |&id| self.stacks[id].caller).map(|id| self.stacks[id].frame)
    }

    /// The binary that a frame's address refers to.
    pub fn binary_of(&self, frame: FrameId) -> Option<BinaryId> {
        let frame = &self.frames[frame];
        frame.mapping.map(|id| self.mappings[id].binary).or(self.functions[frame.function].binary)
    }

    /// The times of the first and the last sample, if samples have times.
    pub fn time_span(&self) -> Option<RangeInclusive<Timestamp>> {
        let untimed = self.samples.partition_point(|sample| sample.time == Sample::NO_TIME);
        Some(self.samples.get(untimed)?.time..=self.samples.last()?.time)
    }

    /// What to ask a `Finder` for, to get a binary's file.
    pub fn wanted(&self, binary: BinaryId) -> Wanted<'_> {
        let Binary { path, build_id, .. } = self.binaries[binary];
        Wanted {
            path: &self.strings[path],
            build_id: BuildId::from_hex(&self.strings[build_id]),
            local: self.local,
        }
    }

    /// The path of a binary, or `unknown`.
    pub fn binary_path(&self, binary: Option<BinaryId>) -> &str {
        binary.and_then(|id| self.strings.get(self.binaries[id].path)).unwrap_or("unknown")
    }

    /// The name to show for a function. One without a symbol is `lib.so[+hex]`, as in simpleperf.
    pub fn function_name(&self, function: FunctionId) -> Cow<'_, str> {
        let function = &self.functions[function];
        self.strings.get(function.name).map(Cow::Borrowed).unwrap_or_else(|| {
            let path = self.binary_path(function.binary);
            format!("{}[+{:x}]", path.rsplit('/').next().unwrap_or(path), function.address).into()
        })
    }
}
