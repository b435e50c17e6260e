//! Java and Kotlin methods in dex files, and in the vdex files and APKs that hold them.

mod file;
mod lines;

use crate::apk::Apk;
use crate::{Error, Source};
use file::{Code, DexFile};

/// The dex code in one file. An address is the offset of an instruction in that file.
pub struct Dex {
    name: String,
    /// Runs of the file's bytes.
    parts: Vec<Vec<u8>>,
    files: Vec<DexFile>,
    /// In order of address.
    methods: Vec<Entry>,
    /// Whether any of the files has the marker of a release build by R8.
    minified: bool,
}

struct Entry {
    address: u64,
    part: u32,
    file: u32,
    code: Code,
}

impl Dex {
    /// Lists the methods of a dex, compact dex, vdex, APK or jar file. Names are made only on request.
    pub fn open(source: &Source) -> Result<Self, Error> {
        let (parts, files, methods) = Default::default();
        let mut dex = Self { name: source.name().into(), parts, files, methods, minified: false };
        if source.starts_with(b"PK") {
            let apk = Apk::open(source)?;
            // A compressed entry is never run in place, so it gets addresses that no offset can equal.
            let mut beyond = source.size();
            for entry in apk.entries.iter().filter(|entry| entry.name.ends_with(".dex")) {
                let bytes = apk.source(entry)?.read_all()?;
                let address = if entry.is_stored() { apk.range(entry)?.0 } else { beyond };
                beyond += bytes.len() as u64;
                dex.add_part(bytes, address);
            }
        } else {
            dex.add_part(source.read_all()?, 0);
        }
        if dex.files.is_empty() {
            return Err(source.error("it holds no readable dex code"));
        }
        dex.methods.sort_by_key(|method| method.address);
        Ok(dex)
    }

    /// Dex files are found by their headers, since vdex has had a new layout in most releases of Android.
    fn add_part(&mut self, bytes: Vec<u8>, address: u64) {
        let part = self.parts.len() as u32;
        // Each method takes at least three bytes to list. Only a damaged file lists one twice.
        let mut budget = bytes.len();
        let mut at = 0;
        while at < bytes.len() {
            let Some(dex) = DexFile::at(&bytes, at) else {
                at += 4;
                continue;
            };
            let file = self.files.len() as u32;
            dex.each_method(&bytes, &mut budget, |code| {
                self.methods.push(Entry { address: address + code.offset as u64, part, file, code });
            });
            self.minified = self.minified || dex.is_minified(&bytes);
            at += dex.size.next_multiple_of(4);
            self.files.push(dex);
        }
        self.parts.push(bytes);
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The method whose instructions cover `address`.
    pub fn find(&self, address: u64) -> Option<Method<'_>> {
        let index = self.methods.partition_point(|method| method.address <= address).checked_sub(1)?;
        Some(self.method(index)).filter(|method| address - method.address < method.size)
    }

    /// Every method that has code.
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_>> {
        (0..self.methods.len()).map(|index| self.method(index))
    }

    fn method(&self, index: usize) -> Method<'_> {
        let Entry { address, part, file, code } = &self.methods[index];
        let (bytes, file) = (&self.parts[*part as usize], &self.files[*file as usize]);
        Method {
            index,
            address: *address,
            size: code.size.into(),
            minified: self.minified,
            bytes,
            file,
            code,
        }
    }
}

impl std::fmt::Debug for Dex {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// A method in a [`Dex`].
#[derive(Clone, Copy)]
pub struct Method<'a> {
    /// Its place among the file's methods: a key for remembering its name.
    pub index: usize,
    /// The address of its first instruction.
    pub address: u64,
    /// The length of its instructions in bytes.
    pub size: u64,
    /// Whether R8 made it for release, and so gave it lines that only the mapping explains.
    pub minified: bool,
    bytes: &'a [u8],
    file: &'a DexFile,
    code: &'a Code,
}

impl Method<'_> {
    /// `package.Class.method`, as simpleperf names it.
    pub fn name(&self) -> String {
        self.file
            .method_name(self.bytes, self.code.method)
            .unwrap_or_else(|| format!("method#{}", self.code.method))
    }

    /// Where its instructions start in its dex or vdex file, even if that is inside an APK.
    pub fn offset(&self) -> u64 {
        self.code.offset as u64
    }

    /// The name of the class's source file, without folders.
    pub fn source_file(&self) -> Option<String> {
        self.file.string(self.bytes, self.code.source_file)
    }

    /// The line of the instruction at `address`, if the method has a line table.
    pub fn line_at(&self, address: u64) -> Option<u32> {
        lines::line_at(self.file.debug_info(self.bytes, self.code)?, address.checked_sub(self.address)? / 2)
    }
}
