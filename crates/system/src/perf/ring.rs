//! The memory through which the kernel hands over an event's records.

use std::fs::File;
use std::io;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings::perf_event_mmap_page;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::param::page_size;

/// A page of positions, then the data.
pub struct Ring {
    start: NonNull<perf_event_mmap_page>,
    data_bytes: usize,
}

// SAFETY: the mapping belongs to the process, and only its one owner touches it.
unsafe impl Send for Ring {}

impl Ring {
    /// `data_bytes` is a power of two, and at least a page.
    pub fn map(event: &File, data_bytes: usize) -> io::Result<Self> {
        let (length, access) = (page_size() + data_bytes, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mmap(ptr::null_mut(), length, access, MapFlags::SHARED, event, 0) }?;
        Ok(Self { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory)?, data_bytes })
    }

    /// Appends the whole records that have come since the last call, and gives their room back.
    pub fn take(&mut self, records: &mut Vec<u8>) {
        let page = self.start.as_ptr();
        // SAFETY: both are aligned words of the mapping, which the kernel too reads and writes whole.
        let (head, tail) = unsafe {
            (AtomicU64::from_ptr(&raw mut (*page).data_head), AtomicU64::from_ptr(&raw mut (*page).data_tail))
        };
        let (from, to) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire));
        let (offset, length) = (from as usize % self.data_bytes, (to.wrapping_sub(from) as usize).min(self.data_bytes));
        let before_wrap = length.min(self.data_bytes - offset);
        for (offset, length) in [(offset, before_wrap), (0, length - before_wrap)] {
            // SAFETY: it lies within the data, and the kernel leaves it alone until the tail has passed it.
            records.extend(unsafe { std::slice::from_raw_parts(page.cast::<u8>().add(page_size() + offset), length) });
        }
        tail.store(to, Ordering::Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: it is our own mapping, and nothing borrows from it.
        _ = unsafe { munmap(self.start.as_ptr().cast(), page_size() + self.data_bytes) };
    }
}
