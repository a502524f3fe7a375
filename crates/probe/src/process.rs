//! This process's tie to the recorder, through start, `fork` and `exit`.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use gpuscope_ring::record::Fact;
use gpuscope_ring::{ADDRESS_VARIABLE, Attachment, Membership, State};

use crate::guard::unnoticed;
use crate::{frames, instrument, sites, thread, tickets};

static RING: OnceLock<Option<Attachment>> = OnceLock::new();
/// 0 until the process has joined, and again in a forked child.
static MEMBERSHIP: AtomicU32 = AtomicU32::new(0);

/// Attaches to the recorder, once, and announces the process. False if there is nobody to trace for.
pub fn attach() -> bool {
    RING.get_or_init(|| {
        // This library has a standard library of its own, so the hook silences no panic but ours.
        std::panic::set_hook(Box::new(|_| {}));
        let ring = Attachment::open(&std::env::var(ADDRESS_VARIABLE).ok()?).ok()?;
        thread::prepare()?;
        // SAFETY: the handlers stay loaded, since the library is linked with `nodelete`.
        let hooked = unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) == 0 };
        watch_exit();
        frames::begin(&ring);
        instrument::begin(&ring);
        hooked.then_some(ring)
    });
    thread::with_producer(|_| ());
    state() != State::Stopped
}

#[inline(always)]
pub fn ring() -> Option<&'static Attachment> {
    RING.get()?.as_ref()
}

#[inline(always)]
pub fn state() -> State {
    ring().map_or(State::Stopped, Attachment::state)
}

#[cold]
pub fn detach() {
    if let Some(ring) = ring() {
        ring.detach();
    }
}

/// Tells the user why something is not traced.
pub fn report_problem(message: &str) {
    thread::with_producer(|producer| producer.fact(Fact::Problem, &[], &[message.as_bytes()]));
}

/// This process's id in the ring, and whether this call gave it one.
pub fn membership(ring: &Attachment) -> (Membership, bool) {
    let known = match MEMBERSHIP.load(Ordering::Relaxed) {
        0 => {
            let joined = ring.join();
            match MEMBERSHIP.compare_exchange(0, joined.0, Ordering::Relaxed, Ordering::Relaxed) {
                Ok(_) => return (joined, true),
                Err(other_thread) => other_thread,
            }
        }
        known => known,
    };
    (Membership(known), false)
}

/// Differs between a process and its forked children, to whom the parent's facts mean nothing. 0 before joining.
#[inline]
pub fn generation() -> u32 {
    MEMBERSHIP.load(Ordering::Relaxed)
}

extern "C" fn in_forked_child() {
    MEMBERSHIP.store(0, Ordering::Relaxed);
    thread::forget_parent();
    tickets::forget_parent();
    sites::forget_parent();
    instrument::forget_parent();
    ring().into_iter().for_each(frames::begin);
}

extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    // A forked child that never made a call is not part of the recording.
    if generation() != 0 {
        unnoticed(|| {
            tickets::await_late_reports(crate::opencl::poll_events);
            crate::gl::abandon_all();
            thread::with_producer(|producer| producer.fact(Fact::Exit, &[(status & 0xff) as u64], &[]));
        });
    }
}

#[cfg(target_env = "gnu")]
fn watch_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    // SAFETY: the handler stays loaded, and ignores its argument.
    unsafe { on_exit(at_exit, std::ptr::null_mut()) };
}

#[cfg(not(target_env = "gnu"))]
compile_error!("the probe needs glibc");
