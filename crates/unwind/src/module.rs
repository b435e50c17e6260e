//! A binary's unwind tables, each read when a frame first needs it.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use droidperf_symbols::{Binary, Elf};

use crate::dwarf::{Context, Found, Table};
use crate::exidx::Exidx;
use crate::row::Row;
use crate::{Arch, End, Origin, code};

/// How far past a program's entry point its call into the C library may be.
const ENTRY_CODE: u64 = 128;

/// An ELF file or JIT image. Make one for each binary, and share it between processes and threads.
pub struct Module {
    /// Tells modules apart in the threads' caches.
    pub(crate) id: u32,
    found: LazyLock<Option<Files>, Box<dyn FnOnce() -> Option<Files> + Send>>,
}

/// What a module says of one address.
pub(crate) struct Description {
    /// The way to the caller, nothing if there is no caller, or why neither is known.
    pub row: Result<Option<Row>, End>,
    /// How far to move the address back for the frame.
    pub call_length: u8,
    /// Whether the address is in the code at which the program starts.
    pub at_entry: bool,
}

impl Module {
    /// `find` is called when a stack first has a frame in the module, if ever.
    pub fn new(find: impl FnOnce() -> Option<Arc<Binary>> + Send + 'static) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, found: LazyLock::new(Box::new(|| Files::new(find()?))) }
    }

    /// Describes the `place` to which a call returns or, if not `called`, at which the thread was interrupted.
    /// Gives nothing if there is no binary for `arch`.
    pub(crate) fn describe(
        &self,
        arch: Arch,
        place: Origin,
        called: bool,
        context: &mut Context,
    ) -> Option<Description> {
        let files = self.found.as_ref().filter(|files| files.arch == arch)?;
        let elf = files.binary.image();
        let pc = match place {
            Origin::FileOffset(offset) => elf.address_at(offset),
            Origin::Stated(address) => address,
        };
        let thumb = u64::from(arch == Arch::Arm);
        let instruction = pc & !thumb;
        // A call that never returns may be its function's last instruction.
        let address = instruction.wrapping_sub(called.into());
        let found = files.find_dwarf(address, context);
        // Reading the code costs several times what the table does, so most frames do without.
        let ordinary = found.as_ref().is_some_and(|found| found.goes_on || !called);
        let code = (!ordinary).then(|| code::bytes::<9>(elf, instruction)).flatten().unwrap_or_default();
        if let Some(row) = code::signal_return(arch, &code) {
            return Some(Description { row: Ok(Some(row)), call_length: 0, at_entry: false });
        }
        let row = found.map(|found| found.row).or_else(|| {
            let frameless = (!called).then(|| code::frameless(arch, elf, address, &code)).flatten();
            frameless.or_else(|| files.exidx()?.find(elf, address)).map(Some)
        });
        let entry = elf.entry() & !thumb;
        Some(Description {
            row: row.ok_or(End::NoTable),
            call_length: if called { code::call_length(arch, elf, pc) } else { 0 },
            at_entry: entry != 0 && address.wrapping_sub(entry) < ENTRY_CODE,
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Module({})", self.id)
    }
}

/// A binary and its debug files.
struct Files {
    arch: Arch,
    binary: Arc<Binary>,
    /// For each of the binary's files, its own tables and those in its `.gnu_debugdata`.
    tables: Vec<(Tables, MiniDebugInfo)>,
    exidx: OnceLock<Option<Exidx>>,
}

type MiniDebugInfo = OnceLock<Option<(Elf, Tables)>>;

impl Files {
    fn new(binary: Arc<Binary>) -> Option<Self> {
        let arch = match binary.arch() {
            droidperf_symbols::Arch::Arm => Arch::Arm,
            droidperf_symbols::Arch::Arm64 => Arch::Arm64,
            droidperf_symbols::Arch::X86 => Arch::X86,
            droidperf_symbols::Arch::X86_64 => Arch::X86_64,
            droidperf_symbols::Arch::Other(_) => return None,
        };
        let tables = binary.files().iter().map(|_| Default::default()).collect();
        Some(Self { arch, binary, tables, exidx: OnceLock::new() })
    }

    fn find_dwarf(&self, address: u64, context: &mut Context) -> Option<Found> {
        self.binary.files().iter().zip(&self.tables).find_map(|(elf, (own, mini))| {
            own.find(self.arch, elf, address, context).or_else(|| {
                let open = || Some((elf.mini_debug_info().ok()??, Tables::default()));
                let (elf, tables) = mini.get_or_init(open).as_ref()?;
                tables.find(self.arch, elf, address, context)
            })
        })
    }

    fn exidx(&self) -> Option<&Exidx> {
        self.exidx.get_or_init(|| Exidx::new(self.binary.image()).filter(|_| self.arch == Arch::Arm)).as_ref()
    }
}

/// The DWARF tables of one ELF file.
#[derive(Default)]
struct Tables {
    debug_frame: OnceLock<Option<Table>>,
    eh_frame: OnceLock<Option<Table>>,
}

impl Tables {
    /// `.debug_frame` comes first, because `.eh_frame` need be right only where an exception can be thrown.
    fn find(&self, arch: Arch, elf: &Elf, address: u64, context: &mut Context) -> Option<Found> {
        let mut search = |table: &OnceLock<Option<Table>>, read: fn(Arch, &Elf) -> Option<Table>| {
            table.get_or_init(|| read(arch, elf)).as_ref()?.find(address, context)
        };
        search(&self.debug_frame, Table::debug_frame).or_else(|| search(&self.eh_frame, Table::eh_frame))
    }
}
