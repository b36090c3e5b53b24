//! Counts the heap, so that a search's process can be held to a limit. The systems' own limits won't do: macOS doesn't
//! enforce them, and on Linux an allocation that fails looks like any other crash.

use std::{
    alloc::{GlobalAlloc, Layout},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::sys::Allocator;

/// How a process exits that has asked for more than its limit.
pub const EXCEEDED: i32 = 3;

static USED: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

#[global_allocator]
static HEAP: Counted = Counted;

struct Counted;

pub fn limit_to(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

fn take(bytes: usize) {
    if USED.fetch_add(bytes, Relaxed).saturating_add(bytes) > LIMIT.load(Relaxed) {
        // Exiting may allocate too.
        limit_to(usize::MAX);
        std::process::exit(EXCEEDED);
    }
}

fn give_back(bytes: usize) {
    USED.fetch_sub(bytes, Relaxed);
}

// SAFETY: every call goes unchanged to one allocator.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        take(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { Allocator.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        take(layout.size());
        // SAFETY: the same.
        unsafe { Allocator.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        give_back(layout.size());
        // SAFETY: the same.
        unsafe { Allocator.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        give_back(layout.size());
        take(size);
        // SAFETY: the same.
        unsafe { Allocator.realloc(block, layout, size) }
    }
}
