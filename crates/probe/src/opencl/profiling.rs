//! Turns profiling on for every queue, and hides that from a program that did not ask for it.

use gpuscope_api::{Effect, Function, Work};
use gpuscope_ring::State;

use super::driver::{Object, PROFILING_TIMES, QUEUE_PROPERTIES, QUEUE_PROPERTIES_ARRAY, SUCCESS};
use super::routes::Route;
use super::work;
use crate::address_map::AddressMap;
use crate::guard::unnoticed;
use crate::memory::{Doubtful, Memory, Vouched};
use crate::process;

const PROFILING: u64 = 1 << 1;
/// Kernels feed such a queue, not the host.
const ON_DEVICE: u64 = 1 << 2;
const PROFILING_INFO_NOT_AVAILABLE: i32 = -7;
const INVALID_VALUE: i32 = -30;
const TIME_NAMES: std::ops::RangeInclusive<u32> = 0x1280..=0x1284;
const MAX_PROPERTIES: usize = 64;

/// How a queue's properties were changed.
mod change {
    pub const NONE: u32 = 0;
    pub const FLAG_SET: u32 = 1;
    pub const PROPERTY_ADDED: u32 = 2;
    pub const LIST_ADDED: u32 = 3;
}

static QUEUES: AddressMap = AddressMap::new();
/// Not 0 for the events of changed queues. The driver cannot be asked for an event's queue when the program wants
/// its times: programs do that in callbacks, where PoCL holds the event's lock.
static EVENTS: AddressMap = AddressMap::new();

pub fn create_queue_from_flags(flags: u64, create: impl Fn(u64) -> u64) -> u64 {
    let forced = (flags & (PROFILING | ON_DEVICE) == 0).then_some((flags | PROFILING, change::FLAG_SET));
    create_queue(flags, forced, create)
}

/// # Safety
///
/// `list` is null or a list of properties.
pub unsafe fn create_queue_from_list(list: usize, create: impl Fn(u64) -> u64) -> u64 {
    // The careful reader is refused in some sandboxes, where the list is trusted as the driver would trust it.
    let is_allowed = Doubtful.integer(&raw const list as usize, 4).is_some();
    // SAFETY: the caller's promise.
    let trusted = unsafe { Vouched::new() };
    let forced = unnoticed(|| if is_allowed { with_profiling(Doubtful, list) } else { with_profiling(trusted, list) });
    let forced = forced.flatten();
    create_queue(list as u64, forced.as_ref().map(|(list, change)| (list.as_ptr() as u64, *change)), create)
}

fn with_profiling(memory: impl Memory, list: usize) -> Option<(Vec<u64>, u32)> {
    let mut properties = Vec::new();
    let mut change = if list == 0 { change::LIST_ADDED } else { change::PROPERTY_ADDED };
    let element = |index: usize| memory.integer(list.wrapping_add(index * 8), 8);
    while list != 0 && element(properties.len())? != 0 {
        let (key, mut value) = (element(properties.len())?, element(properties.len() + 1)?);
        if key == QUEUE_PROPERTIES.into() {
            (value & (PROFILING | ON_DEVICE) == 0).then_some(())?;
            (value, change) = (value | PROFILING, change::FLAG_SET);
        }
        properties.extend([key, value]);
        (properties.len() < MAX_PROPERTIES).then_some(())?;
    }
    if change != change::FLAG_SET {
        properties.extend([QUEUE_PROPERTIES.into(), PROFILING]);
    }
    properties.push(0);
    Some((properties, change))
}

/// If the changed properties are refused, the program gets whatever its own would have given it.
fn create_queue(original: u64, forced: Option<(u64, u32)>, create: impl Fn(u64) -> u64) -> u64 {
    let forced = forced.filter(|_| process::state() != State::Stopped);
    let created = forced.map(|(properties, change)| (create(properties), change)).filter(|(queue, _)| *queue != 0);
    let (queue, change) = created.unwrap_or_else(|| (create(original), change::NONE));
    unnoticed(|| QUEUES.set(queue as usize, change));
    work::forget(queue as usize);
    queue
}

/// OpenCL 1.0 lets a program switch profiling later. It stays on, and only the pretence changes.
///
/// # Safety
///
/// `old` is null or writable.
pub unsafe fn set_queue_flags(queue: usize, flags: u64, enable: bool, old: *mut u64, set: impl Fn(u64) -> u64) -> u64 {
    let was_hidden = QUEUES.get(queue) != change::NONE;
    let status = set(if was_hidden && !enable { flags & !PROFILING } else { flags });
    if was_hidden && status as i32 == SUCCESS {
        if !old.is_null() {
            // SAFETY: the driver has just written it.
            unsafe { old.write_unaligned(old.read_unaligned() & !PROFILING) };
        }
        if enable && flags & PROFILING != 0 {
            QUEUES.set(queue, change::NONE);
        }
    }
    status
}

/// Where the answer to a `clGet…Info` call goes.
pub struct Answer {
    pub capacity: usize,
    pub value: *mut u8,
    pub size: *mut usize,
}

/// Answers for a changed queue as the driver would have for the original. `None` leaves the call to the driver.
///
/// # Safety
///
/// The arguments follow the rules of `clGetCommandQueueInfo`.
pub unsafe fn describe_queue(route: &Route, queue: usize, name: u32, answer: Answer) -> Option<u64> {
    let change = QUEUES.get(queue);
    if change == change::NONE || ![QUEUE_PROPERTIES, QUEUE_PROPERTIES_ARRAY].contains(&name) {
        return None;
    }
    let original = unnoticed(|| {
        // SAFETY: the caller's promise.
        let actual =
            unsafe { Object::new(route, gpuscope_api::opencl::id::clGetCommandQueueInfo, queue) }.bytes(name)?;
        let actual = actual.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)).collect();
        Some(undo(name, change, actual).into_iter().flat_map(u64::to_ne_bytes).collect::<Vec<_>>())
    })??;
    if !answer.value.is_null() {
        if answer.capacity < original.len() {
            return Some(INVALID_VALUE as u64);
        }
        // SAFETY: the program's buffer has room.
        unsafe { answer.value.copy_from(original.as_ptr(), original.len()) };
    }
    if !answer.size.is_null() {
        // SAFETY: the program asked for the size here.
        unsafe { answer.size.write_unaligned(original.len()) };
    }
    Some(SUCCESS as u64)
}

fn undo(name: u32, change: u32, mut words: Vec<u64>) -> Vec<u64> {
    let flags = words.iter().step_by(2).position(|&key| key == QUEUE_PROPERTIES.into()).map(|pair| pair * 2 + 1);
    match (name, change, flags.filter(|&index| index < words.len())) {
        (QUEUE_PROPERTIES, ..) => words.iter_mut().for_each(|flags| *flags &= !PROFILING),
        (_, change::LIST_ADDED, _) => words.clear(),
        (_, change::PROPERTY_ADDED, Some(index)) => drop(words.drain(index - 1..=index)),
        (_, _, Some(index)) => words[index] &= !PROFILING,
        _ => {}
    }
    words
}

/// Remembers whether the program may see the times of an event that it is about to get.
///
/// # Safety
///
/// The call has succeeded with these arguments and made `event`.
#[inline]
pub unsafe fn note_event(route: &Route, function: &Function, arguments: &[u64], event: usize) {
    unnoticed(|| {
        let is_batch = function.effect == Effect::Work(Work::Batch);
        // SAFETY: the caller's promise.
        let queue = unsafe { work::queue_of(route, is_batch, arguments, Some(event)) };
        EVENTS.set(event, queue.map_or(change::NONE, |queue| QUEUES.get(queue)));
    });
}

/// The status for a query of times that the program did not ask to have measured.
///
/// # Safety
///
/// `event` is what the program passed to `clGetEventProfilingInfo`.
#[inline]
pub unsafe fn refuse_times(route: &Route, event: usize, name: u32) -> Option<u64> {
    if EVENTS.get(event) == change::NONE || !TIME_NAMES.contains(&name) {
        return None;
    }
    // SAFETY: the program is asking the same of it.
    let event = unsafe { Object::new(route, gpuscope_api::opencl::id::clGetEventProfilingInfo, event) };
    // The rusticl that makes its times up gives them on any queue, so it must do so on this one.
    let is_made_up = unnoticed(|| event.fixed(PROFILING_TIMES[3]).map(u64::from_ne_bytes) == Some(3))?;
    (!is_made_up).then_some(PROFILING_INFO_NOT_AVAILABLE as u64)
}
