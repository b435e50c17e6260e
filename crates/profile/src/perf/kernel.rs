//! The symbols of the kernel and its modules.

use std::sync::{Arc, LazyLock, OnceLock};

use droidperf_symbols::{Finder, Kernel, Missing, Symbol, SymbolTable, TableBuilder, Wanted, parse_kallsyms};

use super::features::Features;
use super::files::{KERNEL, Mapped};

type Search = LazyLock<Result<Kernel, Missing>, Box<dyn FnOnce() -> Result<Kernel, Missing> + Send>>;

/// Every source of the kernel's symbols. Each is read only if it is needed.
#[derive(Default)]
pub struct KernelSymbols {
    /// The name of the kernel's mapping.
    pub mapping: Option<String>,
    /// The text of `/proc/kallsyms`, where the recording has it.
    pub kallsyms: Vec<u8>,
    /// Code that the kernel made while it ran, such as BPF programs.
    pub generated: TableBuilder,
    generated_table: SymbolTable,
    recorded: OnceLock<SymbolTable>,
    search: Option<Arc<Search>>,
}

impl KernelSymbols {
    /// Notes the kernel's mapping, which says what to look for on this machine.
    pub fn place(&mut self, mapped: &Mapped<'_>, features: &Features, finder: &Arc<Finder>) {
        let path = self.mapping.insert(String::from_utf8_lossy(mapped.path).into()).clone();
        let build_id = mapped.build_id.or(features.build_ids.get(KERNEL).copied());
        let (finder, local, Mapped { start, offset, .. }) = (finder.clone(), features.are_local(), *mapped);
        let search = move || finder.kernel(Wanted { path: &path, build_id, local }, start, offset);
        self.search = Some(Arc::new(LazyLock::new(Box::new(search))));
    }

    /// Starts the search on another thread, because the kernel takes 40 ms or more to print its symbols.
    pub fn prefetch(&self, features: &Features) {
        if let Some(search) = self.search.clone().filter(|_| !self.are_recorded(features)) {
            std::thread::spawn(move || _ = LazyLock::force(&search));
        }
    }

    /// Ends the first pass.
    pub fn finish(&mut self) {
        self.generated_table = std::mem::take(&mut self.generated).finish();
    }

    fn are_recorded(&self, features: &Features) -> bool {
        !self.kallsyms.is_empty() || features.saved.get(KERNEL).is_some_and(|saved| !saved.symbols.is_empty())
    }

    fn found(&self) -> Result<&Kernel, &Missing> {
        self.search.as_ref().map_or(Err(&Missing::NotFound), |search| LazyLock::force(search).as_ref())
    }

    /// Why there are no symbols at all, if that is so.
    pub fn missing(&self, features: &Features) -> Option<&Missing> {
        self.found().err().filter(|_| !self.are_recorded(features))
    }

    /// The symbol at `ip`, and what to add to its address to get the one at run time.
    pub fn find<'a>(&'a self, features: &'a Features, ip: u64) -> Option<(Symbol<'a>, u64)> {
        let saved = || features.saved.get(KERNEL)?.symbols.find(ip);
        let recorded = || self.recorded.get_or_init(|| parse_kallsyms(&self.kallsyms)).find(ip);
        let own = self.generated_table.find(ip).or_else(saved).or_else(recorded);
        own.map(|symbol| (symbol, 0)).or_else(|| {
            let kernel = self.found().ok()?;
            let address = kernel.address_of(ip);
            Some((kernel.symbols().find(address)?, ip.wrapping_sub(address)))
        })
    }
}
