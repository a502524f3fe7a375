//! Where in the program a call was made.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use gpuscope_api::Class;
use gpuscope_ring::monotonic_ns;
use gpuscope_ring::record::Fact;

use crate::address_map::AddressMap;
use crate::guard::unnoticed;
use crate::process;
use crate::thread::with_producer;

/// nvcc puts five between a launch and a statically linked runtime, and the launch is often in a library's wrappers.
const KEPT_FRAMES: usize = 12;
const WALKED_FRAMES: usize = 32;
/// A walk takes microseconds, so each thread has a budget for each class: this many at once, then one an interval.
const BURST: u64 = 64;
const INTERVAL_NS: u64 = 1_000_000;
const CLASSES: usize = 8;
const PAGE_SHIFT: u32 = 12;
/// The starts of the names of the files between a program and us.
const RUNTIMES: [&[u8]; 3] = [b"libOpenCL", b"libcuda", b"libcupti"];
/// Below their frames a thread has none of the program's.
const STARTERS: [&[u8]; 4] = [b"libc.so", b"libc-", b"libpthread", b"ld-"];

/// Whose code a page holds.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Program = 1,
    Runtime,
    Starter,
}

/// By page: the epoch in which the recorder was told of it, and in the two lowest bits its owner.
static PAGES: AddressMap = AddressMap::new();
/// It advances when what was told may no longer hold.
static EPOCH: AtomicU32 = AtomicU32::new(0);
static UNLOADED: AtomicU64 = AtomicU64::new(0);
/// The mappings that have been told of, each with its epoch. They spare most new pages a look at `/proc`.
static MAPPINGS: Mutex<Vec<(Range<usize>, u32, Owner)>> = Mutex::new(Vec::new());

thread_local! {
    /// By class: the time up to which the budget is spent.
    static SPENT: [Cell<u64>; CLASSES] = const { [const { Cell::new(0) }; CLASSES] };
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

/// Gives the call in progress on this thread its site, if the budget allows. Call it before the return is recorded.
#[inline(never)]
pub fn unwind(class: Class) {
    if process::ring().is_some_and(|ring| ring.settings.call_sites) && is_affordable(class) {
        unnoticed(|| {
            notice_unloading();
            let mut walk = Walk::default();
            // SAFETY: `step` takes the pointer for a `Walk`, which outlives the call.
            unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
            with_producer(|producer| producer.fact(Fact::Site, &walk.frames[..walk.kept], &[]));
        });
    }
}

/// Makes sure that the recorder knows which file this code address lies in.
#[inline]
pub fn describe(address: usize) {
    owner(address);
}

/// In a forked child, of which the recorder knows nothing.
pub fn forget_parent() {
    EPOCH.fetch_add(1, Relaxed);
}

fn is_affordable(class: Class) -> bool {
    let now = monotonic_ns();
    SPENT.with(|spent| {
        let spent = &spent[class as usize % CLASSES];
        let next = spent.get().max(now.saturating_sub(BURST * INTERVAL_NS)) + INTERVAL_NS;
        (next <= now).then(|| spent.set(next)).is_some()
    })
}

/// Another library may come to lie where one was closed.
fn notice_unloading() {
    unsafe extern "C" fn first(library: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description.
        let unloaded = unsafe { (*library).dlpi_subs };
        if UNLOADED.swap(unloaded, Relaxed) != unloaded {
            EPOCH.fetch_add(1, Relaxed);
        }
        1
    }
    // SAFETY: the callback ignores its last argument.
    unsafe { libc::dl_iterate_phdr(Some(first), std::ptr::null_mut()) };
}

#[derive(Default)]
struct Walk {
    /// Return addresses, innermost first.
    frames: [u64; KEPT_FRAMES],
    kept: usize,
    walked: usize,
}

extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    const END_OF_STACK: c_int = 5;
    // SAFETY: the context is the unwinder's, and the other pointer the one that `unwind` gave it.
    let (address, walk) = unsafe { (_Unwind_GetIP(context), &mut *walk.cast::<Walk>()) };
    walk.walked += 1;
    match owner(address.wrapping_sub(1)) {
        Some(Owner::Runtime) if walk.kept == 0 => {}
        Some(Owner::Program | Owner::Runtime) => (walk.frames[walk.kept], walk.kept) = (address as u64, walk.kept + 1),
        Some(Owner::Starter) | None => return END_OF_STACK,
    }
    if walk.kept == KEPT_FRAMES || walk.walked == WALKED_FRAMES { END_OF_STACK } else { 0 }
}

#[inline]
fn owner(address: usize) -> Option<Owner> {
    let (page, epoch) = (address >> PAGE_SHIFT, EPOCH.load(Relaxed) << 2);
    match PAGES.get(page) ^ epoch {
        1 => Some(Owner::Program),
        2 => Some(Owner::Runtime),
        3 => Some(Owner::Starter),
        _ if page == 0 => None,
        _ => unnoticed(|| look_up(address, epoch).inspect(|&owner| PAGES.set(page, epoch | owner as u32)))?,
    }
}

#[cold]
fn look_up(address: usize, epoch: u32) -> Option<Owner> {
    // Never waited for: its holder may be a thread that a `fork` left behind.
    let mut known = MAPPINGS.try_lock().ok();
    known.iter_mut().for_each(|known| known.retain(|&(_, told, _)| told == epoch));
    if let Some(&(.., owner)) = known.iter().flat_map(|known| known.iter()).find(|(span, ..)| span.contains(&address)) {
        return Some(owner);
    }
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let mut lines = maps.split(|&byte| byte == b'\n').filter_map(|line| Some((addresses(line)?, line)));
    // Code in no known place must not cost a look each time.
    let Some((span, line)) = lines.find(|(span, _)| span.contains(&address)) else { return Some(Owner::Starter) };
    let name = line.rsplit(|&byte| byte == b'/').next()?;
    let is_among = |names: &[&[u8]]| names.iter().any(|start| name.starts_with(start));
    let owner = match is_among(&RUNTIMES) || span.contains(&(unwind as *const () as usize)) {
        true => Owner::Runtime,
        false if is_among(&STARTERS) => Owner::Starter,
        false => Owner::Program,
    };
    with_producer(|producer| producer.fact(Fact::Code, &[], &[line]))?;
    known.iter_mut().for_each(|known| known.push((span.clone(), epoch, owner)));
    Some(owner)
}

fn addresses(line: &[u8]) -> Option<Range<usize>> {
    let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_allows_a_burst_and_then_one_an_interval() {
        let start = monotonic_ns();
        let allowed = (0..10_000).filter(|_| is_affordable(Class::Launch)).count() as u64;
        assert!((BURST..=BURST + 1 + (monotonic_ns() - start) / INTERVAL_NS).contains(&allowed), "{allowed}");
        assert!(is_affordable(Class::Sync));
    }
}
