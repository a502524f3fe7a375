//! Keeps our faults, and our system calls' errors, from the program.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::process;

/// Runs work of ours. If it panics, tracing stops in this process and the result is `None`.
#[inline(always)]
pub fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| process::detach()).ok()
}

/// Like [`contained`], for work that may change `errno`.
pub fn unnoticed<T>(work: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: the location is this thread's own, and valid for its life.
    let saved = unsafe { *libc::__errno_location() };
    let result = contained(work);
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = saved };
    result
}

/// After a panic of ours nothing more is recorded, but what we made must still be destroyed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_panic_nor_an_errno_escapes() {
        assert!(std::fs::read("/").is_err());
        let result: Option<()> = unnoticed(|| panic!("{:?}", std::fs::read("/nonexistent/file")));
        assert_eq!((result, std::io::Error::last_os_error().raw_os_error()), (None, Some(libc::EISDIR)));
    }
}
