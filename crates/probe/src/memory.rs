//! Reading what a call's pointers lead to.

use std::borrow::Cow;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const SMALLEST_PAGE: usize = 4096;

pub trait Memory: Copy {
    /// `None` if the bytes cannot be read.
    fn bytes<'a>(self, address: usize, length: usize) -> Option<Cow<'a, [u8]>>;

    /// The length of the C string at `address`, or `limit` if it is longer.
    fn text_length(self, address: usize, limit: usize) -> Option<usize>;

    /// An unsigned integer of 4 or 8 bytes.
    #[inline(always)]
    fn integer(self, address: usize, width: usize) -> Option<u64> {
        let bytes = self.bytes(address, width)?;
        match width {
            4 => Some(u32::from_ne_bytes((*bytes).try_into().ok()?).into()),
            _ => Some(u64::from_ne_bytes((*bytes).try_into().ok()?)),
        }
    }
}

/// Memory that the driver has just accepted, and that is therefore there.
#[derive(Clone, Copy)]
pub struct Vouched(());

impl Vouched {
    /// # Safety
    ///
    /// Only ranges that a successful call has read or written may be asked for, and only before that call returns
    /// to the program.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for Vouched {
    #[inline(always)]
    fn bytes<'a>(self, address: usize, length: usize) -> Option<Cow<'a, [u8]>> {
        // SAFETY: promised to `new`.
        (address != 0).then(|| Cow::Borrowed(unsafe { std::slice::from_raw_parts(address as *const u8, length) }))
    }

    fn text_length(self, address: usize, limit: usize) -> Option<usize> {
        // SAFETY: promised to `new`; the search ends with the string.
        (address != 0).then(|| unsafe { libc::strnlen(address as *const _, limit) })
    }
}

/// The arguments of a failed call may be wild, so the kernel copies them, and refuses where we would crash.
#[derive(Clone, Copy)]
pub struct Doubtful;

impl Memory for Doubtful {
    fn bytes<'a>(self, address: usize, length: usize) -> Option<Cow<'a, [u8]>> {
        let mut copy = vec![0u8; length];
        let local = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut c_void, iov_len: length };
        // SAFETY: the kernel writes only to `copy`, and checks the other range itself.
        let copied =
            crate::guard::unnoticed(|| unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) });
        (copied? == length as isize).then_some(Cow::Owned(copy))
    }

    fn text_length(self, address: usize, limit: usize) -> Option<usize> {
        let mut length = 0;
        while length < limit {
            let next = address.checked_add(length)?;
            let rest_of_page = self.bytes(next, SMALLEST_PAGE - next % SMALLEST_PAGE)?;
            match rest_of_page.iter().position(|&byte| byte == 0) {
                Some(end) => return Some(limit.min(length + end)),
                None => length += rest_of_page.len(),
            }
        }
        Some(limit)
    }
}

/// Asks the kernel, which refuses where we would crash.
pub fn is_readable(addresses: Range<usize>) -> bool {
    // An emulator may say yes to any advice, even about page 0.
    static IS_ADVICE_CHECKED: AtomicBool = AtomicBool::new(false);
    if !IS_ADVICE_CHECKED.load(Relaxed) {
        IS_ADVICE_CHECKED.store(!can_populate(0..1), Relaxed);
    }
    (IS_ADVICE_CHECKED.load(Relaxed) && can_populate(addresses.clone())) || can_read_each_page(addresses)
}

/// The quick way, from Linux 5.14.
fn can_populate(addresses: Range<usize>) -> bool {
    // SAFETY: the advice only maps pages in, as reading them would.
    unsafe {
        let start = addresses.start & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
        libc::madvise(start as *mut c_void, addresses.end - start, libc::MADV_POPULATE_READ) == 0
    }
}

/// A byte of each is far quicker than having the kernel copy them, but still takes longer than hashing them.
fn can_read_each_page(addresses: Range<usize>) -> bool {
    const AT_ONCE: usize = 256;
    let mut pages = (addresses.start & !(SMALLEST_PAGE - 1)..addresses.end).step_by(SMALLEST_PAGE).peekable();
    let mut copy = [0u8; AT_ONCE];
    let mut remote = [libc::iovec { iov_base: std::ptr::null_mut(), iov_len: 1 }; AT_ONCE];
    while pages.peek().is_some() {
        let count = remote.iter_mut().zip(&mut pages).map(|(byte, page)| byte.iov_base = page as *mut c_void).count();
        let local = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: count };
        // SAFETY: the kernel writes only to `copy`, and checks the other ranges itself.
        if unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, remote.as_ptr(), count as _, 0) }
            != count as isize
        {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_touches_a_protected_page_is_not_readable() {
        const PART: usize = 1 << 16;
        // SAFETY: the mapping is new, and nothing reads it.
        let start = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(std::ptr::null_mut(), 3 * PART, libc::PROT_READ, flags, -1, 0);
            assert_eq!(libc::mprotect(start.byte_add(PART), PART, libc::PROT_NONE), 0);
            start as usize
        };
        let before = start + 5..start + PART;
        // qemu-user has neither way.
        assert_eq!(is_readable(before.clone()), can_read_each_page(before));
        for addresses in [start + 5..start + PART + 1, start + 2 * PART - 1..start + 3 * PART, start..start + 3 * PART]
        {
            assert!(!is_readable(addresses.clone()) && !can_read_each_page(addresses));
        }
    }
}
