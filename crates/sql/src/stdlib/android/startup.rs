//! The startup analysis as tables.

use droidperf_analysis::startup::{Display, Launch, LaunchProcess, Piece, Startups};
use droidperf_table::{Duration, Opt, Str, Table, Timestamp, table};
use droidperf_trace::{SliceId, ThreadStateId, Upid};

use crate::{Context, Frame, Item, Result};

pub(crate) const STARTUPS: &[Item] =
    &[Item::Table(LaunchTable::schema, launches), Item::Table(ProcessTable::schema, processes)];
pub(crate) const TIME_TO_DISPLAY: &[Item] = &[Item::Table(DisplayTable::schema, displays)];
pub(crate) const BREAKDOWNS: &[Item] = &[Item::Table(PieceTable::schema, pieces)];

table! {
    /// The rows of `android_startups`.
    "_launch": LaunchTable of LaunchRow by LaunchId {
        /// The launch's number.
        startup_id: i64,
        /// When it began.
        ts: Timestamp,
        /// When the system saw the activity's window drawn.
        ts_end: Timestamp,
        /// How long it took.
        dur: Duration,
        /// The time of its last activity alone, if an earlier one only passed the launch on.
        dur_without_trampoline: Duration,
        /// The package that was launched.
        package: Str,
        /// `cold`, `warm` or `hot`.
        startup_type: Str,
    }
}

fn launches(context: &Context) -> Result<Frame> {
    let row = |launch: &Launch<'_>| LaunchRow {
        startup_id: launch.id,
        ts: launch.span.ts,
        ts_end: launch.span.end(),
        dur: launch.span.dur,
        dur_without_trampoline: launch.dur_without_trampoline,
        package: context.intern(launch.package),
        startup_type: launch.launch_type.map_or(Str::NULL, |known| context.intern(known.name())),
    };
    Ok(Frame::from_table(LaunchTable::from_iter(Startups::new(context.trace()).launches().iter().map(row))))
}

table! {
    /// The rows of `android_startup_processes`.
    "_launch_process": ProcessTable of ProcessRow by ProcessId {
        /// The launch.
        startup_id: i64,
        /// A process that resumed an activity for it.
        upid: Upid,
        /// The kernel's id for the process.
        pid: i64,
        /// `cold`, `warm` or `hot`.
        startup_type: Str,
    }
}

fn processes(context: &Context) -> Result<Frame> {
    let row = |&LaunchProcess { launch_id, upid, launch_type, .. }: &_| ProcessRow {
        startup_id: launch_id,
        upid,
        pid: context.trace().process.pid[upid],
        startup_type: context.intern(launch_type.name()),
    };
    Ok(Frame::from_table(ProcessTable::from_iter(Startups::new(context.trace()).processes().iter().map(row))))
}

table! {
    /// The rows of `android_startup_time_to_display`.
    "_launch_display": DisplayTable of DisplayRow by DisplayId {
        /// The launch.
        startup_id: i64,
        /// The time from its start until the app's first frame was drawn.
        time_to_initial_display: Opt<Duration>,
        /// The time until the first frame that ends after `reportFullyDrawn` was drawn.
        time_to_full_display: Opt<Duration>,
        /// The id of the first frame.
        ttid_frame_id: Opt<i64>,
        /// The id of the fully drawn frame.
        ttfd_frame_id: Opt<i64>,
        /// The process that drew the first frame.
        upid: Opt<Upid>,
    }
}

fn displays(context: &Context) -> Result<Frame> {
    let row = |(launch, Display { initial, full }): (&Launch<'_>, _)| DisplayRow {
        startup_id: launch.id,
        time_to_initial_display: initial.map(|shown| shown.after).into(),
        time_to_full_display: full.map(|shown| shown.after).into(),
        ttid_frame_id: initial.map(|shown| shown.frame.id).into(),
        ttfd_frame_id: full.map(|shown| shown.frame.id).into(),
        upid: initial.map(|shown| shown.frame.upid).into(),
    };
    let startups = Startups::new(context.trace());
    Ok(Frame::from_table(DisplayTable::from_iter(
        startups.launches().iter().zip(startups.displays()).map(row),
    )))
}

table! {
    /// The rows of `android_startup_opinionated_breakdown`.
    "_launch_piece": PieceTable of PieceRow by PieceId {
        /// When the stretch began.
        ts: Timestamp,
        /// How long it lasted.
        dur: Duration,
        /// The launch.
        startup_id: i64,
        /// The innermost open slice that is a reason.
        slice_id: Opt<SliceId>,
        /// The main thread's state.
        thread_state_id: Opt<ThreadStateId>,
        /// What the time went to.
        reason: Str,
    }
}

fn pieces(context: &Context) -> Result<Frame> {
    let row = |piece: Piece<'_>| PieceRow {
        ts: piece.span.ts,
        dur: piece.span.dur,
        startup_id: piece.launch_id,
        slice_id: piece.slice.into(),
        thread_state_id: piece.state.into(),
        reason: context.intern(piece.reason),
    };
    Ok(Frame::from_table(PieceTable::from_iter(
        Startups::new(context.trace()).breakdown().into_iter().map(row),
    )))
}
