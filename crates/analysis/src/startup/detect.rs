//! Finds launches. Android has marked them in three ways over the years.

use droidperf_table::{Duration, Value};
use droidperf_trace::Trace;
use foldhash::{HashMap, HashMapExt};

use super::markers::Markers;
use super::{Launch, LaunchType, Rules, within};
use crate::frames::FrameSlices;
use crate::intervals::{Span, merge_overlapping};
use crate::slices::leading_integer;

pub(super) fn launches<'t>(trace: &'t Trace, markers: &Markers<'t>, rules: Rules) -> Vec<Launch<'t>> {
    let mut launches = match api_level(trace, markers) {
        33.. => by_launch_id(markers, rules),
        29.. => numbered(by_intent(trace, markers, rules)),
        _ => numbered(by_launching_slice(trace, markers, rules)),
    };
    if rules == Rules::Report {
        launches.retain(|launch| launch.span.has_length());
    }
    for launch in &mut launches {
        let activities = within(&markers.launching, launch.span.ts..launch.span.end(), |slice| slice.span.ts);
        let target = activities.iter().rfind(|slice| slice.label == launch.package);
        let handed_on = target.filter(|target| target.span.ts > activities[0].span.ts);
        if let Some(target) = handed_on.filter(|target| rules == Rules::Perfetto || target.span.has_length())
        {
            launch.dur_without_trampoline = target.span.dur;
        }
    }
    launches
}

/// The device's API level or, if the trace does not give it, the lowest that writes the slices seen.
fn api_level(trace: &Trace, markers: &Markers<'_>) -> i64 {
    match trace.metadata("android_sdk_version").map(|row| row.int_value) {
        Some(Value::Int(level)) => level,
        _ if markers.activities.iter().any(|slice| slice.label.contains(':')) => 33,
        _ if markers.has_metrics_logger => 29,
        _ => 28,
    }
}

fn launch(span: Span, package: &str, launch_type: Option<LaunchType>) -> Launch<'_> {
    Launch { id: 0, span, dur_without_trampoline: span.dur, package, launch_type }
}

fn numbered(mut launches: Vec<Launch<'_>>) -> Vec<Launch<'_>> {
    launches.sort_by_key(|launch| launch.span.ts);
    launches.iter_mut().zip(0..).for_each(|(launch, id)| launch.id = id);
    launches
}

/// From API 33: one slice spans the launch, and an instant with the same id tells how it ended.
fn by_launch_id<'t>(markers: &Markers<'t>, rules: Rules) -> Vec<Launch<'t>> {
    let spans =
        markers.activities.iter().filter(|slice| slice.span.has_length() && !slice.label.contains(':'));
    // Ids start again when the system server does, so a report tells their uses apart.
    let mut starts: Vec<_> =
        spans.clone().map(|slice| (leading_integer(slice.label), slice.span.ts)).collect();
    starts.sort_unstable();
    let key = |id, ts| match rules {
        Rules::Perfetto => (id, 0),
        Rules::Report => (id, starts.partition_point(|&start| start <= (id, ts))),
    };
    let mut completed: HashMap<_, Vec<_>> = HashMap::new();
    for instant in markers.activities.iter().filter(|slice| slice.span.dur == Duration::ZERO) {
        let mut parts = instant.label.split(':');
        let (Some(id), Some(outcome), Some(package)) = (parts.next(), parts.next(), parts.next()) else {
            continue;
        };
        let launch_type = match outcome.strip_prefix("completed") {
            None | Some("-same-process") => continue,
            Some("-cold") => Some(LaunchType::Cold),
            Some("-warm") => Some(LaunchType::Warm),
            Some("-hot") => Some(LaunchType::Hot),
            Some(_) => None,
        };
        let outcomes = completed.entry(key(leading_integer(id), instant.span.ts)).or_default();
        if let Err(at) = outcomes.binary_search(&(package, launch_type)) {
            outcomes.insert(at, (package, launch_type));
        }
    }
    let launches = spans.flat_map(|slice| {
        let id = leading_integer(slice.label);
        let outcomes = completed.get(&key(id, slice.span.ts)).into_iter().flatten();
        outcomes.map(move |&(package, launch_type)| Launch { id, ..launch(slice.span, package, launch_type) })
    });
    let repeats = rules == Rules::Report && starts.windows(2).any(|pair| pair[0].0 == pair[1].0);
    if repeats { numbered(launches.collect()) } else { launches.collect() }
}

/// API 29 to 32: a launch runs from an intent to the end of the `launching` slice that follows it, if the
/// system reports success before the next intent.
fn by_intent<'t>(trace: &Trace, markers: &Markers<'t>, rules: Rules) -> Vec<Launch<'t>> {
    let next_intents = markers.intents.iter().skip(1).chain([&trace.bounds.end]);
    let launches = markers.intents.iter().zip(next_intents).filter_map(|(&intent, &next)| {
        let target = match within(&markers.launching, intent..=next, |slice| slice.span.ts) {
            [only] => only,
            // A trampoline into another package gives one intent two slices.
            [.., last] if rules == Rules::Report => last,
            _ => return None,
        };
        // An intent that launches nothing can come in the middle of a launch.
        let next = match rules {
            Rules::Report if target.span.end() > next => {
                let later = within(&markers.launching, target.span.ts + Duration(1).., |slice| slice.span.ts);
                later.first().map_or(trace.bounds.end, |slice| slice.span.ts)
            }
            _ => next,
        };
        let ended = (intent..=next).contains(&target.span.end())
            && (rules == Rules::Perfetto || target.span.has_length());
        let succeeded = !within(&markers.successes, intent..=next, |&ts| ts).is_empty();
        (ended && succeeded).then(|| launch(Span::between(intent, target.span.end()), target.label, None))
    });
    launches.collect()
}

/// Up to API 28: a cold or warm launch is its `launching` slice. A hot one has none, so any other resume
/// counts, up to the end of the next frame.
fn by_launching_slice<'t>(trace: &'t Trace, markers: &Markers<'t>, rules: Rules) -> Vec<Launch<'t>> {
    let mut launches: Vec<_> =
        markers.launching.iter().map(|slice| launch(slice.span, slice.label, None)).collect();
    if markers.resumes.is_empty() {
        return launches;
    }
    let finished: Vec<_> = launches.iter().map(|launch| launch.span).filter(|span| span.dur.0 >= 0).collect();
    let busy = merge_overlapping(&finished, Duration::ZERO);
    let mut frames = FrameSlices::new(trace).perfetto_frames();
    // Perfetto takes the next frame of any process, such as the launcher's.
    let owner = |upid| if rules == Rules::Report { upid } else { None };
    frames.sort_by_key(|frame| (owner(Some(frame.upid)), frame.span.ts));

    for resume in &markers.resumes {
        let ts = resume.span.ts;
        let explained = within(&busy, ..=ts, |span| span.ts).last().is_some_and(|span| ts <= span.end());
        let own = within(&frames, owner(resume.upid)..=owner(resume.upid), |frame| owner(Some(frame.upid)));
        if let Some(frame) =
            within(own, ts + Duration(1).., |frame| frame.span.ts).first().filter(|_| !explained)
        {
            let process_name = resume.upid.map(|upid| trace.process.name[upid]).unwrap_or_default();
            let package =
                trace.strings.get(process_name.or(trace.thread.name[resume.utid])).unwrap_or("unknown");
            launches.push(launch(Span::between(ts, frame.span.end()), package, Some(LaunchType::Hot)));
        }
    }
    launches
}
