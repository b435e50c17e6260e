//! Names the code of which a trace or a pprof file has only addresses.

use std::collections::BTreeMap;

use droidperf_symbols::{Finder, demangle};

use crate::{BinaryKind, Builder, Function};

/// Looks up each unnamed frame in its binary, and records why that failed where it did.
pub fn look_up(profile: &mut Builder, finder: &Finder) {
    let mut binaries = BTreeMap::new();
    for id in profile.frames.ids() {
        let frame = profile.frames[id];
        let Function { name, binary: Some(binary), .. } = profile.functions[frame.function] else { continue };
        let (Some(address), true) = (frame.address, name.is_null() && frame.mapping.is_some()) else {
            continue;
        };
        let kind = profile.binaries[binary].kind;
        if !matches!(kind, BinaryKind::Elf | BinaryKind::Unknown) {
            continue;
        }
        let file = match binaries.entry(binary).or_insert_with(|| finder.find(profile.wanted(binary))) {
            Ok(file) => file,
            Err(missing) => {
                profile.missing_symbols.insert(binary, missing.to_string());
                continue;
            }
        };
        let stated = if kind == BinaryKind::Elf { address } else { file.image().address_at(address) };
        match file.symbols().find(stated) {
            Some(found) => {
                let (name, symbol) = (profile.text(&*demangle(&found.name())), profile.text(&*found.name()));
                let (binary, address) = (Some(binary), address.wrapping_sub(stated - found.address));
                let function =
                    Function { name, symbol, binary, address, size: found.size, ..Function::default() };
                profile.frames[id].function = profile.function(function);
            }
            None if file.is_stripped() => _ = profile.missing_symbols.insert(binary, "stripped".into()),
            None => {}
        }
    }
}
