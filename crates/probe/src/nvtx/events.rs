//! What NVTX's functions do. Each is unsafe in the same way: a description must be as [`Description::read`] asks.
//!
//! They write even while recording is paused, since a range may begin before `--delay` is over and end after.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpuscope_ring::State;
use gpuscope_ring::named::{Action, Named};

use super::attributes::{Description, Narrow};
use super::names;
use crate::guard::unnoticed;
use crate::process;
use crate::thread::with_producer;

/// Our handle for a domain is its number.
type Domain = usize;

const DEFAULT: Domain = 0;
const NOTHING_TO_POP: c_int = -1;
/// NVTX's answer where levels are not counted.
const NOT_TRACKED: c_int = -2;
const TRACKED_DOMAINS: usize = 128;

static STARTED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// By domain: how many ranges are open.
    static DEPTHS: [Cell<c_int>; TRACKED_DOMAINS] = const { [const { Cell::new(0) }; TRACKED_DOMAINS] };
}

#[inline(always)]
unsafe fn write<const N: usize>(
    action: Action,
    domain: Domain,
    level: c_int,
    words: [u64; N],
    what: Option<impl Description>,
) {
    if process::state() != State::Stopped {
        // SAFETY: the caller's promise.
        let (text, extras) = what.map(|what| unsafe { what.read() }).unwrap_or_default();
        with_producer(|producer| {
            if domain != DEFAULT || extras.is_some() {
                names::make_known(producer);
            }
            producer.named(Named { action, domain: domain as u16, level: level as u16 }, words, extras, &text);
        });
    }
}

#[inline(always)]
pub unsafe extern "C" fn push_in<D: Description>(domain: Domain, what: D) -> c_int {
    let deepen = |depth: &Cell<c_int>| depth.replace(depth.get().saturating_add(1));
    let level = DEPTHS.with(|depths| depths.get(domain).map_or(NOT_TRACKED, deepen));
    // SAFETY: the caller's promise.
    unsafe { write(Action::Push, domain, level, [], Some(what)) };
    level
}

#[inline(always)]
pub extern "C" fn pop_in(domain: Domain) -> c_int {
    let rise = |depth: &Cell<c_int>| depth.replace((depth.get() - 1).max(0)) - 1;
    let level = DEPTHS.with(|depths| depths.get(domain).map_or(NOT_TRACKED, rise));
    if level != NOTHING_TO_POP {
        // SAFETY: there is no description.
        unsafe { write(Action::Pop, domain, level, [], None::<Narrow>) };
    }
    level
}

pub unsafe extern "C" fn start_in<D: Description>(domain: Domain, what: D) -> u64 {
    let id = STARTED.fetch_add(1, Relaxed) + 1;
    // SAFETY: the caller's promise.
    unsafe { write(Action::Start, domain, 0, [id], Some(what)) };
    id
}

pub extern "C" fn end_in(_: Domain, id: u64) {
    // SAFETY: there is no description.
    unsafe { write(Action::End, DEFAULT, 0, [id], None::<Narrow>) }
}

pub unsafe extern "C" fn mark_in<D: Description>(domain: Domain, what: D) {
    // SAFETY: the caller's promise.
    unsafe { write(Action::Mark, domain, 0, [], Some(what)) }
}

pub unsafe extern "C" fn name_category_in<D: Description>(domain: Domain, category: u32, name: D) {
    // SAFETY: the caller's promise.
    unnoticed(|| names::category(domain as u16, category, &unsafe { name.read() }.0));
}

pub unsafe extern "C" fn name_thread<D: Description>(thread: u32, name: D) {
    // SAFETY: the caller's promise; the other calls have no preconditions.
    unsafe {
        // NVTX asks for the kernel's id, but many programs give this one.
        let tid = if thread == libc::pthread_self() as u32 { libc::syscall(libc::SYS_gettid) as u32 } else { thread };
        write(Action::NameThread, DEFAULT, 0, [tid.into()], Some(name));
    }
}

pub unsafe extern "C" fn register_string<D: Description>(_: Domain, text: D) -> *const c_char {
    // SAFETY: the caller's promise.
    unnoticed(|| names::string(&unsafe { text.read() }.0)).flatten().unwrap_or(std::ptr::null())
}

pub unsafe extern "C" fn create_domain<D: Description>(name: D) -> Domain {
    // SAFETY: the caller's promise.
    unnoticed(|| names::domain(&unsafe { name.read() }.0)).flatten().map_or(DEFAULT, Domain::from)
}

pub unsafe extern "C" fn push<D: Description>(what: D) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { push_in(DEFAULT, what) }
}

pub extern "C" fn pop() -> c_int {
    pop_in(DEFAULT)
}

pub unsafe extern "C" fn start<D: Description>(what: D) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { start_in(DEFAULT, what) }
}

pub extern "C" fn end(id: u64) {
    end_in(DEFAULT, id);
}

pub unsafe extern "C" fn mark<D: Description>(what: D) {
    // SAFETY: the caller's promise.
    unsafe { mark_in(DEFAULT, what) }
}

pub unsafe extern "C" fn name_category<D: Description>(category: u32, name: D) {
    // SAFETY: the caller's promise.
    unsafe { name_category_in(DEFAULT, category, name) }
}
