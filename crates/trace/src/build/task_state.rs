//! The kernel's task state bits as letters.

/// A Linux version, which decides what the bits above the first six mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelVersion(pub u32, pub u32);

/// Traces that do not name their kernel come from before Perfetto recorded that.
impl Default for KernelVersion {
    fn default() -> Self {
        Self(4, 4)
    }
}

impl KernelVersion {
    /// The version at the start of a `uname` release, such as `5.10.43-android12`.
    pub fn parse(release: &str) -> Option<Self> {
        let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// The name of `sched_switch`'s `prev_state`; `None` if this kernel cannot have written it.
    pub fn state_name(self, bits: u16) -> Option<String> {
        let (letters, preempted): (&[(u16, char)], u16) = if self >= Self(4, 14) {
            if bits > 0x1ff {
                return None;
            }
            (&[(0x40, 'P'), (0x80, 'I')], 0x100)
        } else if bits & 0x7ff == 0x402 {
            // Uninterruptible without counting toward the load: what later kernels report as idle.
            return Some("I".into());
        } else {
            let preempted = if self >= Self(4, 8) { 0x1000 } else { 0x800 };
            (&[(0x200, 'P'), (0x40, 'x'), (0x80, 'K'), (0x100, 'W'), (0x400, 'N')], preempted)
        };
        let common = [(1, 'S'), (2, 'D'), (4, 'T'), (8, 't'), (0x10, 'X'), (0x20, 'Z')];
        let name: String =
            common.iter().chain(letters).filter(|(bit, _)| bits & bit != 0).map(|&(_, c)| c).collect();
        Some(if !name.is_empty() {
            name
        } else if bits & preempted != 0 {
            "R+".into()
        } else {
            "R".into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_bits_differ_by_kernel() {
        let name = |release, bits| KernelVersion::parse(release).unwrap().state_name(bits);
        assert_eq!(name("5.10.43-android12", 0x100).as_deref(), Some("R+"));
        assert_eq!(name("4.9.1", 0x100).as_deref(), Some("W"));
        assert_eq!(name("4.9.1", 0x1000).as_deref(), Some("R+"));
        assert_eq!(name("4.4.0", 0x800).as_deref(), Some("R+"));
        assert_eq!(name("4.4.0", 0x82).as_deref(), Some("DK"));
        assert_eq!(name("4.4.0", 0x402).as_deref(), Some("I"));
        assert_eq!(name("6.1-rc1", 0x80).as_deref(), Some("I"));
        assert_eq!(name("6.1.0", 0x400), None);
    }
}
