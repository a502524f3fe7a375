//! The errors that the driver reports through `KHR_debug`. That costs nothing until there is one, unlike `glGetError`.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::watch;

pub const ERROR_TYPE: u32 = 0x824c;
/// Between two looks.
const MAX_WAITING: usize = 64;

pub struct Complaint {
    /// The latest that was begun. A driver that works on a thread of its own may mean an earlier one.
    pub call: (u64, &'static str),
    pub message: String,
}

static WAITING: Mutex<Vec<Complaint>> = Mutex::new(Vec::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// # Safety
///
/// The message is a C string.
pub unsafe extern "C" fn hear(_: u32, kind: u32, _: u32, _: u32, _: i32, message: *const c_char, _: usize) {
    let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(call) = watch::position().get().filter(|_| kind == ERROR_TYPE && waiting.len() < MAX_WAITING) {
        // SAFETY: the caller's promise.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy().trim().into();
        waiting.push(Complaint { call, message });
        HAS_ANY.store(true, Relaxed);
    }
}

#[inline(always)]
pub fn has_any() -> bool {
    HAS_ANY.load(Relaxed)
}

pub fn take() -> Vec<Complaint> {
    HAS_ANY.store(false, Relaxed);
    std::mem::take(&mut WAITING.lock().unwrap_or_else(PoisonError::into_inner))
}
