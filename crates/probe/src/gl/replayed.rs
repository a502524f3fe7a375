//! What `replay --profile` asks of the probe. It times its draws itself, since only it knows their numbers in the trace
//! and which queries the trace leaves free. It has one thread. `replay/src/driver/probe.rs` is the other end.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpuscope_ring::Span;
use gpuscope_ring::record::Fact;

use super::call::unrecorded;
use crate::graphics::{self, Ticket};
use crate::guard::unnoticed;
use crate::process;
use crate::thread::with_producer;

const NO_TICKET: u64 = u64::MAX;

/// The context of the draw that has been announced, or 0.
static QUEUE: AtomicU64 = AtomicU64::new(0);
static TICKET: AtomicU64 = AtomicU64::new(NO_TICKET);

/// Once a draw's entry is recorded.
#[inline]
pub fn will_draw() {
    if QUEUE.load(Relaxed) != 0 {
        let queue = QUEUE.swap(0, Relaxed);
        if graphics::detail() != gpuscope_ring::Detail::Nothing {
            TICKET.store(graphics::submit(queue).0, Relaxed);
        }
    }
}

/// The driver's own address for a function, so that calls through it are not recorded.
///
/// # Safety
///
/// `lookup` is `eglGetProcAddress`, and `name` a C string.
// SAFETY: this and the other names are ours alone.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_replay_find(
    lookup: unsafe extern "C" fn(*const c_char) -> usize,
    name: *const c_char,
) -> usize {
    let mut address = 0;
    // SAFETY: the caller's promise.
    unrecorded(|| address = unsafe { lookup(name) });
    address
}

/// The next draw is one of this context's that will be reported. Gives the ticket of the one announced before, if it
/// was recorded.
#[unsafe(no_mangle)]
extern "C" fn gpuscope_replay_announce(queue: u64) -> u64 {
    QUEUE.store(queue, Relaxed);
    TICKET.swap(NO_TICKET, Relaxed)
}

/// `keys` names each of the `count` figures, apart by blanks.
///
/// # Safety
///
/// The texts are C strings, and there are so many figures.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_replay_report(
    ticket: u64,
    is_dispatch: bool,
    name: *const c_char,
    times: Option<&[u64; 2]>,
    keys: *const c_char,
    figures: *const u64,
    count: usize,
) {
    // SAFETY: the caller's promise.
    let (name, keys, figures) =
        unsafe { (CStr::from_ptr(name), CStr::from_ptr(keys), std::slice::from_raw_parts(figures, count)) };
    unnoticed(|| {
        with_producer(|producer| producer.fact(Fact::Figures, &[&[ticket], figures].concat(), &[keys.to_bytes()]));
        let span = if is_dispatch { Span::Dispatch } else { Span::Draw };
        graphics::report(Ticket(ticket), span, 0, name.to_bytes(), times.copied());
        graphics::settle(Ticket(ticket));
    });
}

/// # Safety
///
/// It is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpuscope_replay_note(reason: *const c_char) {
    // SAFETY: the caller's promise.
    unnoticed(|| process::report_problem(&unsafe { CStr::from_ptr(reason) }.to_string_lossy()));
}
