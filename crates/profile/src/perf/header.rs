//! The front of the file, which says where its sections are.

use std::ops::Range;

use droidperf_input::RandomAccess;

use super::attr::Attrs;
use super::bytes::Bytes;
use crate::Error;

pub const MAGIC: &[u8] = b"PERFILE2";

const PIPE_HEADER: u64 = 16;
const FILE_HEADER: usize = 104;

/// The size of an offset and a length.
const SECTION: usize = 16;

/// The sizes that `perf_event_attr` has had, with room to grow.
const ATTR_SIZES: Range<usize> = 64..1024;

/// How far into a file without a header its events are looked for: past the ids of 500,000 open events.
const ATTR_SEARCH: u64 = 4 << 20;

/// Where the parts of a recording are. Every range lies within the file.
#[derive(Debug, Default)]
pub struct Layout {
    pub attrs: Attrs,
    pub data: Range<u64>,
    /// Each feature's number and section.
    pub features: Vec<(u64, Range<u64>)>,
    /// Whether Linux perf wrote it, and not simpleperf.
    pub linux: bool,
    /// Whether the recorder stopped before it said where the data ends.
    pub killed: bool,
    /// Whether the file is shorter than its header says.
    pub truncated: bool,
}

/// Whether a file starts as simpleperf's do until it ends a recording: a hole for the header, then event ids.
pub fn lacks_header(head: &[u8]) -> bool {
    head.starts_with(&[0; FILE_HEADER]) && Bytes(head).at(FILE_HEADER).u64().is_some_and(|id| id != 0)
}

/// The bytes of a range that lies within the file.
pub fn read_range(file: &RandomAccess, range: Range<u64>) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_at(range.start, &mut bytes)?;
    Ok(bytes)
}

fn section(bytes: &mut Bytes<'_>) -> Option<Range<u64>> {
    let (start, size) = (bytes.u64()?, bytes.u64()?);
    Some(start..start.checked_add(size)?)
}

impl Layout {
    pub fn read(file: &RandomAccess) -> Result<Self, Error> {
        let size = file.size();
        let head = read_range(file, 0..size.min(FILE_HEADER as u64))?;
        if !head.starts_with(MAGIC) {
            return Self::without_header(file);
        }
        let mut rest = Bytes(&head).at(MAGIC.len());
        if rest.u64() == Some(PIPE_HEADER) {
            return Ok(Self { data: PIPE_HEADER..size, linux: true, ..Self::default() });
        }
        let corrupt = |problem, offset| Error::Corrupt { problem, offset };
        if head.len() < FILE_HEADER {
            return Err(corrupt("the header is cut off", size));
        }
        let entry = rest.u64().and_then(|entry| usize::try_from(entry).ok()?.checked_sub(SECTION));
        let attr_size =
            entry.filter(|size| ATTR_SIZES.contains(size)).ok_or(corrupt("a wrong event size", 16))?;
        let within = |range: &Range<u64>| range.end <= size;
        let attrs =
            section(&mut rest).filter(within).ok_or(corrupt("the events lie outside the file", 24))?;
        let data = section(&mut rest).filter(|data| data.start <= size);
        let data = data.ok_or(corrupt("the samples lie outside the file", 40))?;

        let mut layout = Self::default();
        let mut ids_left = size;
        for entry in read_range(file, attrs.clone())?.chunks_exact(attr_size + SECTION) {
            let (attr, ids) = entry.split_at(attr_size);
            let ids = section(&mut Bytes(ids)).filter(|ids| within(ids) && ids.end - ids.start <= ids_left);
            let ids = ids.ok_or(corrupt("an event's ids lie outside the file", attrs.start))?;
            ids_left -= ids.end - ids.start;
            layout.attrs.add(attr, &read_range(file, ids)?);
        }

        let bits = &head[72..];
        let present = |feature: &u64| bits[*feature as usize / 8] >> (feature % 8) & 1 == 1;
        if present(&super::features::DIRECTORY) {
            return Err(Error::Unsupported("a part of the folder that `perf record --threads` writes"));
        }
        layout.linux = present(&super::features::VERSION) && !present(&super::features::META_INFO);
        let table_size = (SECTION * (0..256).filter(present).count()) as u64;
        let table = read_range(file, data.end.min(size)..data.end.saturating_add(table_size).min(size))?;
        let mut table = Bytes(&table);
        // With no data and a finished header, the table of features comes where a record would have its size.
        layout.killed = data.is_empty() && (table_size == 0 || table.at(6).u16() != Some(0));
        if layout.killed {
            layout.data = data.start..size;
            return Ok(layout);
        }
        (layout.data, layout.truncated) = (data.start..data.end.min(size), !within(&data));
        for feature in (0..256).filter(present) {
            match section(&mut table).filter(within) {
                Some(range) => layout.features.push((feature, range)),
                None => layout.truncated = true,
            }
        }
        Ok(layout)
    }

    /// The events follow their ids, and each points at the ids after those of the one before.
    fn without_header(file: &RandomAccess) -> Result<Self, Error> {
        let front = read_range(file, 0..file.size().min(ATTR_SEARCH))?;
        let entry_at = |at: usize, ids_start: u64| {
            let size = Bytes(&front).at(at + 4).u32()? as usize;
            let attr = front.get(at..at + Some(size).filter(|size| ATTR_SIZES.contains(size))?)?;
            let ids = section(&mut Bytes(&front).at(at + size))?;
            (ids.start == ids_start && ids.end <= at as u64).then_some((attr, ids))
        };
        let first =
            (FILE_HEADER..front.len()).step_by(8).find(|&at| entry_at(at, FILE_HEADER as u64).is_some());
        let (mut at, mut ids_start) = (first.ok_or(Error::Foreign)?, FILE_HEADER as u64);
        let mut attrs = Attrs::default();
        while let Some((attr, ids)) = entry_at(at, ids_start) {
            attrs.add(attr, &front[ids.start as usize..ids.end as usize]);
            (at, ids_start) = (at + attr.len() + SECTION, ids.end);
        }
        Ok(Self { attrs, data: at as u64..file.size(), killed: true, ..Self::default() })
    }
}
