//! Lends CUPTI buffers for its records of the device's work, and passes those on as they are.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use gpuscope_api::cuda::cupti::{self, counter, kernel};
use gpuscope_ring::cuda::News;
use gpuscope_ring::{State, monotonic_ns};
use twox_hash::XxHash3_64;

use super::injection::session;
use super::library::Cupti;
use super::tell;
use crate::address_map::AddressMap;
use crate::guard::unnoticed;
use crate::process;

/// About a thousand kernels. While the device is never idle, a buffer comes back only once it is full.
const BUFFER_BYTES: usize = 256 << 10;
const LONGEST_NAME: usize = 64 << 10;
const KINDS: [(u32, &str); 4] = [
    (cupti::KIND_KERNEL, "kernels"),
    (cupti::KIND_COPY, "copies"),
    (cupti::KIND_PEER_COPY, "copies between devices"),
    (cupti::KIND_FILL, "memsets"),
];

static IS_COLLECTING: AtomicBool = AtomicBool::new(false);
static HAS_RECORDED: AtomicBool = AtomicBool::new(false);
static HAS_MANAGED_MEMORY: AtomicBool = AtomicBool::new(false);
/// Not 0 for the hash of each name that the recorder knows. CUPTI may use a name's address again.
static NAMED: AddressMap = AddressMap::new();

/// Whether work that is submitted now will get a record.
#[inline]
pub fn is_collecting() -> bool {
    IS_COLLECTING.load(Relaxed)
}

#[inline]
pub fn note_recording() {
    if !HAS_RECORDED.load(Relaxed) {
        HAS_RECORDED.store(true, Relaxed);
    }
}

pub fn has_recorded() -> bool {
    HAS_RECORDED.load(Relaxed)
}

/// Also during `--delay`: CUPTI cannot always follow graphs and contexts that were made before it began.
pub fn start(api: &Cupti) {
    extern "C" fn now() -> u64 {
        monotonic_ns()
    }
    // SAFETY: the callbacks stay loaded. If the clock is refused, the recorder knows the wall clock's times by their size.
    let registered = unsafe {
        (api.cuptiActivityRegisterTimestampCallback)(now);
        api.check((api.cuptiActivityRegisterCallbacks)(request, complete))
    };
    if let Err(why) = registered {
        return process::report_problem(&format!("CUPTI gives no records of the device's work ({why})"));
    }
    for (kind, name) in KINDS {
        // SAFETY: it takes an integer.
        match api.check(unsafe { (api.cuptiActivityEnable)(kind) }) {
            Ok(()) => _ = IS_COLLECTING.fetch_or(kind == cupti::KIND_KERNEL, Relaxed),
            Err(why) => process::report_problem(&format!("CUPTI gives no records of {name} ({why})")),
        }
    }
}

/// Call it when the program has allocated managed memory. In a process that has none, CUPTI can take seconds to let go
/// of these counters. Page faults are left out, since following them slows a program down many times.
pub fn start_migrations(api: &Cupti) {
    if !is_collecting() || HAS_MANAGED_MEMORY.swap(true, Relaxed) {
        return;
    }
    let configure = |kinds: &[u32]| {
        // A `CUpti_ActivityUnifiedMemoryCounterConfig` each.
        #[repr(align(8))]
        struct Counter([u32; counter::BYTES / 4]);
        let one = |&kind: &u32| {
            let mut words = Counter(Default::default());
            for (field, word) in [
                (counter::SCOPE, cupti::SCOPE_ONE_DEVICE),
                (counter::KIND, kind),
                (counter::DEVICE, 0),
                (counter::ENABLE, 1),
            ] {
                words.0[field.offset / 4] = word;
            }
            words
        };
        let mut counters = Vec::from_iter(kinds.iter().map(one));
        // SAFETY: there are that many.
        api.check(unsafe {
            (api.cuptiActivityConfigureUnifiedMemoryCounter)(counters.as_mut_ptr().cast(), kinds.len() as u32)
        })
    };
    let kinds = [cupti::MIGRATION_TO_DEVICE, cupti::MIGRATION_TO_HOST, cupti::MIGRATION_TO_PEER];
    let configured = configure(&kinds).or_else(|_| configure(&kinds[..2]));
    // SAFETY: it takes an integer.
    if let Err(why) = configured.and_then(|()| api.check(unsafe { (api.cuptiActivityEnable)(cupti::KIND_MIGRATION) })) {
        process::report_problem(&format!("CUPTI gives no records of unified memory's traffic here ({why})"));
    }
}

/// Work that is in flight still gets its record, apart from unified memory's.
pub fn stop(api: &Cupti) {
    if IS_COLLECTING.swap(false, Relaxed) {
        let migrations = HAS_MANAGED_MEMORY.load(Relaxed).then_some(cupti::KIND_MIGRATION);
        for kind in KINDS.iter().map(|&(kind, _)| kind).chain(migrations) {
            // SAFETY: it takes an integer.
            unsafe { (api.cuptiActivityDisable)(kind) };
        }
    }
}

pub fn count_dropped(api: &Cupti) {
    let mut dropped = 0;
    // SAFETY: it stores one integer.
    if unsafe { (api.cuptiActivityGetNumDroppedRecords)(0, 0, &mut dropped) } == 0 && dropped > 0 && is_wanted() {
        tell(News::Dropped, &[dropped as u64], &[]);
    }
}

fn is_wanted() -> bool {
    matches!((process::state(), has_recorded()), (State::Recording, _) | (State::Paused, true))
}

unsafe extern "C" fn request(buffer: *mut *mut u8, bytes: *mut usize, records: *mut usize) {
    // SAFETY: CUPTI passes its variables. Without memory it drops records, and counts them.
    unnoticed(|| unsafe {
        *buffer = libc::calloc(1, BUFFER_BYTES).cast();
        (*bytes, *records) = (if (*buffer).is_null() { 0 } else { BUFFER_BYTES }, 0);
    });
}

unsafe extern "C" fn complete(_: usize, _: u32, buffer: *mut u8, bytes: usize, valid: usize) {
    unnoticed(|| {
        if let Some(session) = session().filter(|session| !session.is_inherited()) {
            if is_wanted() && !buffer.is_null() && valid > 0 {
                // SAFETY: CUPTI has filled that much, and given the buffer back.
                unsafe { pass_on(&session.cupti, buffer, valid) };
            }
            count_dropped(&session.cupti);
        }
        // Another profiler in the process may have lent it one, before we took its place.
        if bytes == BUFFER_BYTES {
            // SAFETY: `request` allocated it.
            unsafe { libc::free(buffer.cast()) };
        }
    });
}

/// # Safety
///
/// CUPTI has written `valid` bytes of records to `buffer`.
unsafe fn pass_on(api: &Cupti, buffer: *mut u8, valid: usize) {
    let wall_clock = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |wall| wall.as_nanos() as u64);
    let mut words = [0; 2 + kernel::BYTES / 8];
    // An interrupt between two readings makes the lead seem smaller.
    words[1] = (0..3).map(|_| wall_clock().saturating_sub(monotonic_ns())).max().unwrap_or(0);
    let mut record = std::ptr::null();
    loop {
        // SAFETY: the caller's promise. Only CUPTI knows how long its records are.
        match unsafe { (api.cuptiActivityGetNextRecord)(buffer, valid, &mut record) } {
            cupti::SUCCESS if !record.is_null() => {}
            cupti::ERROR_MAX_LIMIT_REACHED => return,
            // A record that was still being written, after which the rest cannot be found.
            _ => return tell(News::Dropped, &[1], &[]),
        }
        let length = (buffer as usize + valid).saturating_sub(record as usize).min(kernel::BYTES);
        // SAFETY: that much of the buffer is left.
        let record = unsafe { std::slice::from_raw_parts(record, length) };
        let kind = kernel::KIND.read(record).unwrap_or(0) as u32;
        let Some(record) = cupti::record_bytes(kind).and_then(|bytes| record.get(..bytes)) else { continue };
        let name = kernel::NAME.read(record).filter(|&name| kind == cupti::KIND_KERNEL && name != 0);
        // SAFETY: a kernel's name is a C string that CUPTI keeps.
        words[0] = name.map_or(0, |name| describe(unsafe { CStr::from_ptr(name as *const _) }.to_bytes()));
        words[2..].iter_mut().zip(record.as_chunks().0).for_each(|(word, &bytes)| *word = u64::from_le_bytes(bytes));
        tell(News::Work, &words[..2 + record.len() / 8], &[]);
    }
}

/// Returns the key by which the recorder knows this name.
fn describe(name: &[u8]) -> u64 {
    let key = XxHash3_64::oneshot(name) | 1;
    if NAMED.get(key as usize) == 0 {
        tell(News::Kernel, &[key], &[&name[..name.len().min(LONGEST_NAME)]]);
        NAMED.set(key as usize, 1);
    }
    key
}
