//! The allocator of musl maps and unmaps each piece of a transfer, which triples the daemon's work. dlmalloc reuses
//! them, but would keep what large buffers leave behind. So it gets only blocks of about a piece's size.

use std::alloc::{GlobalAlloc, Layout, System};

use dlmalloc::GlobalDlmalloc;
use mework_shared::wire::CHUNK;

pub struct BySize;

fn is_a_piece(bytes: usize) -> bool {
    (CHUNK / 2..=4 * CHUNK).contains(&bytes)
}

fn owner(layout: Layout) -> &'static dyn GlobalAlloc {
    if is_a_piece(layout.size()) { &GlobalDlmalloc } else { &System }
}

// SAFETY: a block comes back with the layout that it was made with, and so goes to the allocator that made it.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { owner(layout).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the same.
        unsafe { owner(layout).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same.
        unsafe { owner(layout).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a valid layout, and the copy fits both blocks.
        unsafe {
            if is_a_piece(layout.size()) == is_a_piece(size) {
                return owner(layout).realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// A terminal's child allocates before it execs, when another thread may have held the lock.
pub fn prepare_for_forks() {
    // SAFETY: no other thread exists yet.
    unsafe { dlmalloc::enable_alloc_after_fork() }
}
