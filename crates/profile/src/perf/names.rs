//! Names the code at each place that was sampled.

use std::convert::Infallible;
use std::sync::OnceLock;

use droidperf_input::parallel;
use droidperf_symbols::{Missing, Symbol, Wanted, demangle};
use foldhash::HashMap;

use super::files::{File, FileId, Files, KERNEL, Region, RegionId};
use super::kernel::KernelSymbols;
use super::places::Place;
use crate::{Binary, BinaryId, BinaryKind, Builder, Frame, FrameId, Function, FunctionId, Id, List, Mapping};

/// A function that was found.
struct Named {
    stored: String,
    /// Nothing if it is the stored name.
    readable: Option<String>,
    address: u64,
    size: u64,
}

/// What is known of the places in one file.
#[derive(Default)]
struct Answers {
    /// Each frame's address in the file, and its place in `functions`.
    frames: Vec<(FrameId, u64, Option<usize>)>,
    functions: Vec<Named>,
    /// Places in `functions`, by address.
    known: HashMap<u64, usize>,
    /// Why some places have no name.
    missing: Option<String>,
}

impl Answers {
    fn function(&mut self, address: u64, size: u64, name: impl FnOnce() -> String) -> usize {
        *self.known.entry(address).or_insert_with(|| {
            let stored = name();
            let readable = Some(demangle(&stored)).filter(|name| *name != stored).map(Into::into);
            self.functions.push(Named { stored, readable, address, size });
            self.functions.len() - 1
        })
    }

    fn symbol(&mut self, symbol: Symbol<'_>, shift: u64) -> usize {
        self.function(symbol.address.wrapping_add(shift), symbol.size, || symbol.name().into_owned())
    }

    fn lack(&mut self, reason: impl FnOnce() -> String) -> Option<usize> {
        self.missing.get_or_insert_with(reason);
        None
    }
}

struct Namer<'a> {
    files: &'a Files<'a>,
    kernel: &'a KernelSymbols,
}

impl Namer<'_> {
    /// The address that the file's symbols use for `ip`.
    fn address(&self, file: &File, region: &Region, ip: u64) -> u64 {
        let distance = ip.wrapping_sub(region.start);
        let offset = distance.wrapping_add(region.offset);
        let saved = || self.files.features.saved.get(&file.path);
        match file.kind {
            BinaryKind::Kernel | BinaryKind::Jit | BinaryKind::SymbolMap => ip,
            BinaryKind::KernelModule => saved()
                .and_then(|saved| {
                    Some(distance.wrapping_sub(saved.first_offset?).wrapping_add(saved.first_address))
                })
                .unwrap_or(ip),
            BinaryKind::Dex => offset,
            BinaryKind::Unknown => distance,
            // A recorder that could not read the file saved nothing of use, and the user may have the file.
            BinaryKind::Elf => match saved()
                .filter(|saved| !saved.symbols.is_empty() || file.binary.get().is_err())
            {
                Some(saved) => {
                    let from_first = saved.first_offset.map_or(distance, |first| offset.wrapping_sub(first));
                    from_first.wrapping_add(saved.first_address)
                }
                None => file
                    .binary
                    .get()
                    .as_ref()
                    .map_or(offset, |it| it.address_of(ip, region.start, region.offset)),
            },
        }
    }

    fn answer(&self, file: FileId, places: &[(FrameId, RegionId, u64)]) -> Answers {
        let (file, mut answers) = (&self.files.files[file], Answers::default());
        let (own, features) = (self.files.own_symbols(file), self.files.features);
        let dex = OnceLock::new();
        for &(frame, region, ip) in places {
            let address = self.address(file, &self.files.regions[region], ip);
            let function = match (own.and_then(|own| own.find(address)), file.kind) {
                (Some(symbol), _) => Some(answers.symbol(symbol, 0)),
                (_, BinaryKind::Kernel | BinaryKind::KernelModule) => match self.kernel.find(features, ip) {
                    Some((symbol, shift)) => {
                        Some(answers.symbol(symbol, shift.wrapping_add(address).wrapping_sub(ip)))
                    }
                    None => {
                        self.kernel.missing(features).and_then(|missing| answers.lack(|| missing.to_string()))
                    }
                },
                (_, BinaryKind::Dex) => {
                    let wanted = Wanted { path: &file.path, build_id: None, local: self.files.local };
                    match dex.get_or_init(|| self.files.finder.dex(wanted)) {
                        Ok(dex) => {
                            dex.find(address).map(|it| answers.function(it.address, it.size, || it.name()))
                        }
                        Err(missing) => answers.lack(|| missing.to_string()),
                    }
                }
                (_, BinaryKind::Elf | BinaryKind::Jit) => match file.binary.get() {
                    Ok(binary) => match (binary.symbols().find(address), binary.damage()) {
                        (Some(symbol), _) => Some(answers.symbol(symbol, 0)),
                        (None, Some(damage)) => answers.lack(|| damage.to_string()),
                        (None, None) if binary.is_stripped() => answers.lack(|| "stripped".into()),
                        (None, None) => None,
                    },
                    Err(Missing::NotFound) if own.is_some_and(|own| !own.is_empty()) => {
                        answers.lack(|| "the recording names only some of its functions".into())
                    }
                    Err(missing) => answers.lack(|| missing.to_string()),
                },
                (_, BinaryKind::SymbolMap | BinaryKind::Unknown) => None,
            };
            answers.frames.push((frame, address, function));
        }
        answers
    }
}

/// Makes the profile's frames, one for each of `places` and with the same number.
pub fn name_frames(
    places: &List<FrameId, Place>,
    files: &Files<'_>,
    kernel: &KernelSymbols,
    out: &mut Builder,
) {
    let mut frames = places.map(|_| Frame::of(FunctionId::new(0)));
    let mut by_file = files.files.map(|_| Vec::new());
    for (id, &Place { region, ip }) in places.entries() {
        match region {
            Some(region) => by_file[files.regions[region].file].push((id, region, ip)),
            None => {
                let function = out.function(Function { address: ip, ..Function::default() });
                frames[id] = Frame { address: Some(ip), ..Frame::of(function) };
            }
        }
    }
    // The kernel comes last, because its symbols are still being read on another thread.
    let mut jobs: Vec<_> = by_file.entries().filter(|(_, places)| !places.is_empty()).collect();
    jobs.sort_by_key(|&(file, _)| files.files[file].is_kernel());
    let (namer, mut jobs) = (Namer { files, kernel }, jobs.into_iter());
    let Ok(()) = parallel::in_order(
        &mut vec![(); parallel::cores()],
        |_| jobs.next(),
        |_, (file, places)| (file, namer.answer(file, places)),
        |(file, answers)| {
            let binary = add_binary(&files.files[file], out);
            out.missing_symbols.extend(answers.missing.map(|reason| (binary, reason)));
            let function = |Named { stored, readable, address, size }| {
                let symbol = out.text(stored);
                let name = readable.map_or(symbol, |name: String| out.text(name));
                out.function(Function {
                    name,
                    symbol,
                    binary: Some(binary),
                    address,
                    size,
                    ..Function::default()
                })
            };
            let functions: Vec<_> = answers.functions.into_iter().map(function).collect();
            for (id, address, function) in answers.frames {
                let unnamed = Function { binary: Some(binary), address, ..Function::default() };
                let function = function.map_or_else(|| out.function(unnamed), |index| functions[index]);
                let mapping = places[id].region.map(|region| {
                    let (Region { start, end, offset, .. }, ip) = (files.regions[region], places[id].ip);
                    out.mapping(Mapping { binary, start, end, offset, bias: ip.wrapping_sub(address) })
                });
                frames[id] = Frame { mapping, address: Some(address), ..Frame::of(function) };
            }
            Ok::<(), Infallible>(())
        },
    );
    out.frames = frames;
}

fn add_binary(file: &File, out: &mut Builder) -> BinaryId {
    // simpleperf saves each JIT method as a file of its own, and shows them under these names.
    let path = out.text(match file.kind {
        BinaryKind::Kernel => KERNEL,
        BinaryKind::Jit if file.path.contains("_jit_app_cache") => "[JIT app cache]",
        BinaryKind::Jit if file.path.contains("_jit_zygote_cache") => "[JIT zygote cache]",
        BinaryKind::Jit => "[JIT cache]",
        _ if file.path == "//anon" => "[unknown]",
        _ => &file.path,
    });
    let build_id = file.build_id.filter(|_| file.kind != BinaryKind::Jit);
    let build_id = build_id.map(|id| out.text(id.to_string())).unwrap_or_default();
    out.binary(Binary { path, build_id, kind: file.kind })
}
