//! The perf.data files of simpleperf and of Linux perf.
//!
//! A first pass ([`scan`]) skips the samples and gathers the rest, from which [`tasks`] knows each process's
//! mappings at any time. So the second pass needs no sorting: batches of samples are decoded and unwound on
//! all cores ([`decode`]) and built into stacks ([`collect`]). Last, each distinct address is named once
//! ([`names`]).

mod about;
mod attr;
mod bytes;
mod collect;
mod decode;
mod events;
mod features;
mod files;
mod header;
mod kernel;
mod names;
mod places;
mod records;
mod scan;
mod space;
mod tasks;

use std::mem::take;
use std::ops::Range;

use droidperf_input::{RandomAccess, parallel};

use self::collect::Collector;
use self::decode::Decoder;
use self::features::Features;
use self::files::Files;
use self::header::Layout;
use self::places::Places;
use self::records::{HEADER, Records, kind};
use self::scan::Scan;
use self::tasks::Tasks;
use crate::{Builder, Error, Format, Input, Loss, Mode, Options, Switch, Thread, Timestamp, refine};

pub const FORMAT: Format = Format {
    name: "perf.data",
    detect: |head| head.starts_with(header::MAGIC) || header::lacks_header(head),
    read,
};

const DAMAGED_RECORDS: Loss = Loss { name: "perf_damaged_records", what: "damaged records were skipped" };

/// The privilege that a record's `misc` field states.
#[inline]
fn mode(misc: u16) -> Mode {
    use Mode::{GuestKernel, GuestUser, Hypervisor, Kernel, Unknown, User};
    [Unknown, Kernel, User, Hypervisor, GuestKernel, GuestUser, Unknown, Unknown][usize::from(misc & 7)]
}

fn timestamp(time: u64) -> Timestamp {
    Timestamp(time.try_into().unwrap_or(i64::MAX))
}

fn read(input: Input<'_>, options: &Options, out: &mut Builder) -> Result<(), Error> {
    let file = input.into_random_access()?;
    let mut layout = Layout::read(&file)?;
    let mut scan = first_pass(&file, &mut layout, options, out)?;
    about::describe(&scan, &layout, out);
    let off_cpu = about::traces_off_cpu(&scan, options.off_cpu.is_some());
    let events = about::add_events(&scan, layout.linux, off_cpu, out);
    let dialect = about::dialect(&scan, layout.linux);

    let mut tasks = Tasks::new(take(&mut scan.changes), out);
    let mut files = Files::new(take(&mut scan.regions), &scan.features, &options.finder, out.local);
    files.add_symbol_maps(&mut tasks);

    let decoder = |_| Decoder::new(&scan.attrs, dialect, Places::new(&tasks, &files));
    let mut decoders: Vec<_> = (0..parallel::cores()).map(decoder).collect();
    let mut collector = Collector::new(&scan.attrs, &events, Places::new(&tasks, &files));
    out.samples.reserve(scan.samples);
    second_pass(&file, &scan, &mut decoders, |batch| collector.add(&batch, out))?;
    let (places, unwound_here) = collector.finish(out);
    names::name_frames(&places, &files, &scan.kernel, out);
    refine::judge_chains(out, &unwound_here);

    for &(at, on_cpu) in &scan.switches {
        let thread =
            out.thread(Thread { pid: at.pid, tid: at.tid, name: tasks.at(at.pid, at.tid, at.time).name });
        out.switches.push(Switch { time: timestamp(at.time), thread, on_cpu });
    }
    out.switches.sort_by_key(|switch| switch.time);
    if off_cpu {
        refine::mark_off_cpu(out);
    }
    let dummies = scan.attrs.list.iter().zip(&events).filter(|(attr, _)| events::is_dummy(attr));
    let dummies: Vec<_> = dummies.map(|(_, &(event, _))| event).collect();
    out.remove_events(|event| dummies.contains(&event));
    Ok(())
}

fn first_pass(
    file: &RandomAccess,
    layout: &mut Layout,
    options: &Options,
    out: &mut Builder,
) -> Result<Scan, Error> {
    let mut scan = Scan::default();
    (scan.attrs, scan.finder) = (take(&mut layout.attrs), options.finder.clone());
    // This machine's kernel would otherwise name the addresses of a phone's.
    scan.features.presumed_foreign = !layout.linux && (layout.killed || layout.truncated);
    for (feature, range) in layout.features.clone() {
        if feature == features::INITIAL_MAPS {
            scan.section(file, range, false, out)?;
            scan.batches.clear();
        } else if Features::wants(feature)
            && scan.features.add(feature, &header::read_range(file, range.clone())?).is_none()
        {
            out.warn(format!(
                "The section at byte {} is damaged, so some names may be missing.",
                range.start
            ));
        }
    }
    scan.section(file, layout.data.clone(), layout.killed, out)?;
    if scan.attrs.list.is_empty() {
        return Err(Error::Corrupt { problem: "no description of its events", offset: layout.data.start });
    }
    scan.kernel.finish();
    Ok(scan)
}

/// Where a core finds the records that it is to decode.
enum Job {
    InFile(Range<u64>),
    /// At the front of its buffer, with this length.
    Unpacked(usize),
}

fn second_pass(
    file: &RandomAccess,
    scan: &Scan,
    decoders: &mut [Decoder<'_>],
    mut collect: impl FnMut(decode::Batch),
) -> Result<(), Error> {
    let mut batches = scan.batches.iter().cloned();
    // They are unpacked a second time, because they can be fifty times the size of the file.
    let mut packed = scan.packed.clone().map(|range| Records::packed(file, range)).transpose()?;
    parallel::in_order(
        decoders,
        |decoder| batches.next().map(Job::InFile).or_else(|| unpack(&mut packed, &mut decoder.buffer)),
        |decoder, job| {
            let length = match job {
                Job::Unpacked(length) => length,
                Job::InFile(range) => {
                    let length = (range.end - range.start) as usize;
                    decoder.buffer.resize(decoder.buffer.len().max(length), 0);
                    file.read_at(range.start, &mut decoder.buffer[..length])?;
                    length
                }
            };
            Ok(decoder.decode(length))
        },
        |batch: Result<_, Error>| batch.map(&mut collect),
    )
}

/// Copies the next samples into `buffer`. Any damage was reported by the first pass, so here it is the end.
fn unpack(packed: &mut Option<Records<'_>>, buffer: &mut Vec<u8>) -> Option<Job> {
    buffer.clear();
    while let Some(records) = packed.as_mut().filter(|_| (buffer.len() as u64) < scan::BATCH) {
        let mut copy = || {
            let header = records.header().ok()??;
            let body = records.body(header.length).ok()??;
            if header.kind == kind::SAMPLE {
                buffer.extend(header.kind.to_le_bytes());
                buffer.extend(
                    [header.misc, (HEADER + header.length) as u16].map(u16::to_le_bytes).as_flattened(),
                );
                buffer.extend_from_slice(body);
            }
            let payload = records::payload_after(header.kind, body);
            records.skip(payload).ok()
        };
        if copy().is_none() {
            *packed = None;
        }
    }
    (!buffer.is_empty()).then_some(Job::Unpacked(buffer.len()))
}
