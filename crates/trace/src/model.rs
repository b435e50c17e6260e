//! A loaded trace.

mod args;
mod logs;
mod samples;
mod sched;
mod slices;
mod states;
mod system;
mod tasks;
mod tracks;

use std::sync::Arc;

use droidperf_table::{Cells, Schema, StringPool, Table, Timestamp, Value};

pub use self::{
    args::*, logs::*, samples::*, sched::*, slices::*, states::*, system::*, tasks::*, tracks::*,
};

/// The `machine_id` or `trace_id` of every row: a trace is one file from one machine.
const HOST: Cells<'static> = Cells::Constant(Value::Int(0));

/// The first and last moment at which a trace has data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The earliest timestamp.
    pub start: Timestamp,
    /// The latest timestamp.
    pub end: Timestamp,
}

/// One of a trace's tables, found by name without building it.
pub struct TableEntry {
    /// Its declaration.
    pub schema: fn() -> Schema,
    /// Its rows. Some tables are built by the first call.
    pub get: fn(&Trace) -> &dyn Table,
}

macro_rules! trace {
    ($($field:ident: $table:ty,)*) => {
        /// A loaded trace. The default is one with no data.
        #[derive(Debug, Default)]
        pub struct Trace {
            /// The text of every [`Str`](droidperf_table::Str) in the tables.
            pub strings: Arc<StringPool>,
            /// The time that the trace covers.
            pub bounds: Bounds,
            /// Arguments of slices, tracks and other rows.
            pub args: Args,
            pub(crate) warnings: Vec<String>,
            $(#[doc = concat!("See [`", stringify!($table), "`].")] pub $field: $table,)*
        }

        impl Trace {
            /// Every table of a trace.
            pub const TABLES: &[TableEntry] = &[
                TableEntry { schema: ArgTable::schema, get: |trace| trace.args.table(&trace.strings) },
                $(TableEntry { schema: <$table>::schema, get: |trace| &trace.$field },)*
            ];
        }
    };
}

trace! {
    slice: SliceTable,
    flow: FlowTable,
    counter: CounterTable,
    state: StateTable,
    android_logs: LogTable,
    track: TrackTable,
    thread: ThreadTable,
    process: ProcessTable,
    package_list: PackageTable,
    sched: SchedTable,
    thread_state: ThreadStateTable,
    spurious_sched_wakeup: SpuriousWakeupTable,
    stack_profile_mapping: MappingTable,
    stack_profile_frame: StackFrameTable,
    stack_profile_callsite: CallsiteTable,
    stack_profile_symbol: SymbolTable,
    perf_session: PerfSessionTable,
    perf_sample: PerfSampleTable,
    perf_reading: PerfReadingTable,
    cpu_profile_stack_sample: StackSampleTable,
    heap_profile: HeapDumpTable,
    heap_profile_allocation: AllocationTable,
    aggregate_profile: AggregateProfileTable,
    aggregate_sample: AggregateSampleTable,
    cpu: CpuTable,
    cpu_frequencies: CpuFrequencyTable,
    machine: MachineTable,
    clock_snapshot: ClockSnapshotTable,
    metadata: MetadataTable,
    stats: StatTable,
}

impl Trace {
    /// The first `metadata` row with this name.
    pub fn metadata(&self, name: &str) -> Option<Metadata> {
        let name = self.strings.find(name)?;
        self.metadata.rows().find(|row| row.name == name)
    }

    /// What the user should know before trusting an answer: data that was cut off, lost or skipped.
    /// Each is one sentence.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
