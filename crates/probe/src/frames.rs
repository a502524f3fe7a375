//! Counts this process's frames, and switches recording on and off at those that were asked for.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use gpuscope_ring::record::Fact;
use gpuscope_ring::{Attachment, State};

use crate::{callgrind, process, thread};

const NO_API: usize = usize::MAX;

/// The number of the frame in progress.
static FRAME: AtomicU64 = AtomicU64::new(0);
/// One API may be built on another, as GL is on Vulkan with Zink, and then both see each present.
static PRESENTING_API: AtomicUsize = AtomicUsize::new(NO_API);

/// When the process attaches, and again in a forked child.
pub fn begin(ring: &Attachment) {
    FRAME.store(0, Relaxed);
    PRESENTING_API.store(NO_API, Relaxed);
    enter(ring, 0);
}

#[inline]
pub fn current() -> u64 {
    FRAME.load(Relaxed)
}

/// Call it before a present, whatever the state. The first API to do so counts this process's frames.
pub fn will_present(api: usize) {
    _ = PRESENTING_API.compare_exchange(NO_API, api, Relaxed, Relaxed);
}

/// Call it after a present has returned and been recorded, whatever the state.
pub fn has_presented(api: usize) {
    let Some(ring) = process::ring().filter(|ring| ring.state() != State::Stopped) else { return };
    if PRESENTING_API.load(Relaxed) == api {
        let frame = FRAME.fetch_add(1, Relaxed);
        thread::with_producer(|producer| producer.fact(Fact::Frame, &[frame], &[]));
        enter(ring, frame + 1);
    }
}

fn enter(ring: &Attachment, frame: u64) {
    let settings = ring.settings;
    let [first, last] = settings.frames;
    ring.hold_back(!(first..=last).contains(&frame));
    if settings.callgrind && frame == first {
        callgrind::start();
    } else if settings.callgrind && frame.checked_sub(1) == Some(last) {
        callgrind::stop();
    }
}
