//! An allocator that puts large columns on huge pages.
//!
//! A load writes each page of its columns once, so with 4 KiB pages the faults cost as much as the work.
//! Most Linux systems give huge pages only to memory that asks for them.

#![allow(unsafe_code)]

/// The system's allocator, except that on Linux each block of 2 MiB or more is a mapping of its own: on huge
/// pages where the kernel allows, grown without copying, and given back the moment that it is freed.
#[cfg(target_os = "linux")]
pub use linux::HugePages;
/// The system's allocator.
#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as HugePages;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr;

    const HUGE_PAGE: usize = 2 << 20;

    /// The least alignment of any mapping.
    const PAGE: usize = 4096;

    /// Use it with `#[global_allocator]`.
    #[derive(Debug)]
    pub struct HugePages;

    /// The length of the mapping for a block, if it gets one.
    fn mapping(size: usize, align: usize) -> Option<usize> {
        (size >= HUGE_PAGE && align <= PAGE).then(|| size.next_multiple_of(HUGE_PAGE))
    }

    /// New zeroed memory that starts on a huge page's boundary, or null.
    fn map(length: usize) -> *mut u8 {
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: The mapping is new, and only its unaligned ends, which nothing has seen, are unmapped.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), length + HUGE_PAGE, protection, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return ptr::null_mut();
            }
            let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
            let aligned = start.byte_add(skipped);
            if skipped > 0 {
                libc::munmap(start, skipped);
            }
            libc::munmap(aligned.byte_add(length), HUGE_PAGE - skipped);
            libc::madvise(aligned, length, libc::MADV_HUGEPAGE);
            aligned.cast()
        }
    }

    // SAFETY: `mapping` depends only on a block's layout, so each block goes back to where it came from.
    unsafe impl GlobalAlloc for HugePages {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: The caller's promises are passed on.
            mapping(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc(layout) }, map)
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: The caller's promises are passed on.
            mapping(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: The caller got `block` from us with this layout, and is done with it.
            unsafe {
                match mapping(layout.size(), layout.align()) {
                    Some(length) => _ = libc::munmap(block.cast(), length),
                    None => System.dealloc(block, layout),
                }
            }
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: The caller got `block` from us with this layout, and promises that `size` is valid with its
            // alignment. A new block is distinct from it, and at least as long as what is moved or copied there.
            unsafe {
                match (mapping(layout.size(), layout.align()), mapping(size, layout.align())) {
                    (None, None) => System.realloc(block, layout, size),
                    (Some(old), Some(new)) if old == new => block,
                    (Some(old), Some(new)) => {
                        let moved = libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE);
                        if moved == libc::MAP_FAILED { ptr::null_mut() } else { moved.cast() }
                    }
                    _ => {
                        let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                        if !moved.is_null() {
                            ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                            self.dealloc(block, layout);
                        }
                        moved
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[global_allocator]
    static ALLOCATOR: super::HugePages = super::HugePages;

    #[test]
    fn contents_survive_growing_and_shrinking_across_the_threshold() {
        let mut numbers = Vec::new();
        (0..3_000_000u32).for_each(|number| numbers.push(number));
        for length in [3_000_000, 600_000, 1000] {
            numbers.truncate(length);
            numbers.shrink_to_fit();
            assert!(numbers.iter().copied().eq(0..length as u32));
        }
        assert!(vec![0u8; 5 << 20].iter().all(|&byte| byte == 0));
    }
}
