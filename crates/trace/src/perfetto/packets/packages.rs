//! The installed packages.

use crate::Package;
use crate::build::Stat;
use crate::perfetto::scan::Scan;
use crate::wire::{Decode, Decoded, messages};

messages! {
    struct List<'a> { 1 packages: Vec<Entry<'a>>, 2 parse_error: bool, 3 read_error: bool }
    struct Entry<'a> { 1 name: &'a [u8], 2 uid: i64, 3 debuggable: bool, 4 profileable: bool, 5 version_code: i64 }
}

pub fn import(scan: &mut Scan<'_>, bytes: &[u8]) -> Decoded {
    let list = List::decode(bytes)?;
    scan.out.stats.set(Stat::packages_list_has_parse_errors, list.parse_error.into());
    scan.out.stats.set(Stat::packages_list_has_read_errors, list.read_error.into());
    for Entry { name, uid, debuggable, profileable, version_code } in list.packages {
        let package_name = scan.out.strings.intern_bytes(name);
        if scan.packages.insert(package_name) {
            let row =
                Package { package_name, uid, debuggable, profileable_from_shell: profileable, version_code };
            scan.out.trace.package_list.push(row);
        }
    }
    Ok(())
}
