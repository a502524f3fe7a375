//! Times device work without callbacks, for Mesa's Clover.
//!
//! Clover runs a completion callback as soon as the command is submitted, and waits there for the device. That would
//! make every enqueue block. So its events are kept, and looked at when the program next enqueues or has waited.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpuscope_api::opencl::id;

use super::driver::{self, EVENT_STATUS, Object, SUCCESS};
use super::routes::Route;
use super::work;
use crate::guard::{lock, unnoticed};
use crate::process;

struct Kept {
    route: &'static Route,
    event: usize,
    ticket: usize,
}

/// By queue. Clover's run in order, so only the ends of each need asking.
static KEPT: Mutex<BTreeMap<usize, VecDeque<Kept>>> = Mutex::new(BTreeMap::new());
/// The generation of the process that keeps events. A forked child leaves them, and the lock, alone.
static KEEPER: AtomicU32 = AtomicU32::new(0);

/// False if the event cannot be kept.
///
/// # Safety
///
/// The event is live.
pub unsafe fn keep(route: &'static Route, queue: usize, event: usize, ticket: usize) -> bool {
    let is_keeper = KEEPER.compare_exchange(0, process::generation(), Relaxed, Relaxed).is_ok() || is_keeper();
    // SAFETY: the caller's promise.
    let is_kept = is_keeper && unsafe { driver::retain_event(route, event) };
    if is_kept {
        let mut kept = lock(&KEPT);
        kept.entry(queue).or_default().push_back(Kept { route, event, ticket });
    }
    collect();
    is_kept
}

#[inline]
fn is_keeper() -> bool {
    let keeper = KEEPER.load(Relaxed);
    keeper != 0 && keeper == process::generation()
}

/// A blocking command counts as a flush in OpenCL, but Clover calls it complete only after a real one.
///
/// # Safety
///
/// `queue` is a live queue.
#[inline]
pub unsafe fn flush_after_blocking(route: &Route, queue: usize) {
    if is_keeper() && lock(&KEPT).contains_key(&queue) {
        // SAFETY: the caller's promise.
        unnoticed(|| unsafe { driver::flush(route, queue) });
    }
}

/// Reports and releases the events that have ended.
#[inline]
pub fn collect() {
    if is_keeper() {
        unnoticed(|| {
            // Outside the lock, since a release can call back into the program.
            for (Kept { route, event, ticket }, status) in take_ended() {
                // SAFETY: the reference is the one that `keep` took.
                unsafe {
                    work::report_event(route, event, status, ticket);
                    driver::release_event(route, event);
                }
            }
        });
    }
}

fn take_ended() -> Vec<(Kept, i32)> {
    let status = |kept: &Kept| {
        // SAFETY: we hold a reference.
        let status = unsafe { Object::new(kept.route, id::clGetEventInfo, kept.event) }.fixed(EVENT_STATUS);
        status.map(i32::from_ne_bytes).filter(|&status| status <= SUCCESS)
    };
    let mut ended = Vec::new();
    lock(&KEPT).retain(|_, queue| {
        // When threads share a queue, Clover may never mark an event, though a later one has ended.
        if queue.back().and_then(status).is_some() {
            ended.extend(
                queue
                    .drain(..)
                    .map(|kept| (status(&kept).unwrap_or(SUCCESS), kept))
                    .map(|(status, kept)| (kept, status)),
            );
        }
        while let Some(status) = queue.front().and_then(status) {
            ended.extend(queue.pop_front().map(|kept| (kept, status)));
        }
        !queue.is_empty()
    });
    ended
}
