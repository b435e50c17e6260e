//! Files inside APKs and other zip archives.

use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipLocator};

use crate::{Error, Source};

/// What stands between an archive's path and an entry's name.
pub const SEPARATOR: &str = "!/";

/// An archive's directory.
pub struct Apk {
    archive: ZipArchive<Source>,
    /// In the order in which they lie in the file.
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    header_offset: u64,
    method: CompressionMethod,
    place: ZipArchiveEntryWayfinder,
}

impl Apk {
    pub fn open(source: &Source) -> Result<Self, Error> {
        let damaged = |cause| source.error(format_args!("not a readable zip archive: {cause}"));
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let located = ZipLocator::new().locate_in_reader(source.clone(), &mut buffer, source.size());
        let archive = located.map_err(|(_, cause)| damaged(cause))?;
        let mut entries = Vec::new();
        let mut directory = archive.entries(&mut buffer);
        while let Some(entry) = directory.next_entry().map_err(damaged)? {
            entries.push(Entry {
                name: String::from_utf8_lossy(entry.file_path().as_ref()).into_owned(),
                header_offset: entry.local_header_offset(),
                method: entry.compression_method(),
                place: entry.wayfinder(),
            });
        }
        entries.sort_by_key(|entry| entry.header_offset);
        Ok(Self { archive, entries })
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// The entry that holds the archive's byte at `offset`, and where its data starts.
    pub fn entry_at(&self, offset: u64) -> Option<(&Entry, u64)> {
        let entry =
            self.entries[..self.entries.partition_point(|entry| entry.header_offset <= offset)].last()?;
        let (start, end) = self.range(entry).ok()?;
        (entry.is_stored() && (start..end).contains(&offset)).then_some((entry, start))
    }

    /// Where an entry's data starts and ends in the archive.
    pub fn range(&self, entry: &Entry) -> Result<(u64, u64), Error> {
        let located = self.archive.get_entry(entry.place);
        Ok(located.map_err(|cause| self.archive.get_ref().error(cause))?.compressed_data_range())
    }

    /// An entry's bytes. A stored entry is not read yet.
    pub fn source(&self, entry: &Entry) -> Result<Source, Error> {
        let (archive, (start, end)) = (self.archive.get_ref(), self.range(entry)?);
        let part = archive.part(
            [archive.name(), SEPARATOR, &entry.name].concat(),
            start,
            end.saturating_sub(start),
        )?;
        if entry.is_stored() {
            return Ok(part);
        }
        Ok(Source::memory(
            part.name(),
            part.unpack(flate2::bufread::DeflateDecoder::new(&part.read_all()?[..]))?,
        ))
    }
}

impl Entry {
    /// Whether it is uncompressed, as it must be for Android to map it.
    pub fn is_stored(&self) -> bool {
        self.method == CompressionMethod::STORE
    }
}
