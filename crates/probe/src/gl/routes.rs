//! Where each stub leads.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use gpuscope_api::gl::{self, COUNT};

use super::stubs::{self, BANKS};
use crate::libraries::{self, Library, is_ours, next_symbol};
use crate::process;

/// By slot. 0 until it is known.
static NEXT: [AtomicUsize; BANKS * COUNT] = [const { AtomicUsize::new(0) }; BANKS * COUNT];

#[inline(always)]
pub fn next(slot: usize) -> usize {
    NEXT.get(slot).map_or(0, |next| next.load(Relaxed))
}

/// A stub that leads to `address`, which is what the program looked up as this function.
pub fn hand_out(function: usize, address: usize) -> usize {
    if address == 0 || is_ours(address) {
        return address;
    }
    let takes = |&slot: &usize| {
        NEXT[slot].compare_exchange(0, address, Relaxed, Relaxed).err().is_none_or(|held| held == address)
    };
    (1..BANKS).map(|bank| bank * COUNT + function).find(takes).map_or_else(
        || {
            process::report_problem(&format!("a GL function was found at more than {} addresses", BANKS - 1));
            address
        },
        stubs::address,
    )
}

/// What the loader would have bound the code at `caller` to, but for our export.
#[cold]
pub fn bind(function: usize, caller: usize) -> Option<usize> {
    let name = c_name(function);
    let found = next_symbol(name).or_else(|| Library::at(caller)?.symbol(name));
    // After a tail call, the return address is in some other library.
    let found = found.or_else(|| Library::all().iter().rev().find_map(|library| library.symbol(name)));
    found.and_then(Library::at).inspect(Library::pin);
    libraries::clear_error();
    match found {
        Some(address) => NEXT[function].store(address, Relaxed),
        None => process::report_problem(&format!("the program called {}, which no library has", gl::name(function))),
    }
    found
}

/// Lookups disturb `dlerror`. So does the driver as it sets up the first context, and that is the time for ours.
pub fn bind_all() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.swap(true, Relaxed) {
        return;
    }
    let mut unpinned = Library::all();
    for (function, slot) in NEXT[..COUNT].iter().enumerate().filter(|(_, slot)| slot.load(Relaxed) == 0) {
        if let Some(address) = next_symbol(c_name(function)) {
            unpinned.extract_if(.., |library| library.addresses.contains(&address)).for_each(|library| library.pin());
            slot.store(address, Relaxed);
        }
    }
}

fn c_name(function: usize) -> &'static CStr {
    // SAFETY: a zero byte follows each name.
    unsafe { CStr::from_ptr(gl::name(function).as_ptr().cast()) }
}
