//! Numbers device work, and counts how much of it the driver has reported.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gpuscope_ring::State;

use crate::process;

/// How long `exit` waits for one more report.
const SILENCE: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Alone on its cache line: the program's threads write one counter, and the driver's another.
#[repr(align(128))]
struct Counter(AtomicUsize);

static ISSUED: Counter = Counter(AtomicUsize::new(0));
static REPORTED: Counter = Counter(AtomicUsize::new(0));
/// How many had been issued when the program last waited for the device.
static AWAITED: Counter = Counter(AtomicUsize::new(0));

pub fn issue() -> usize {
    ISSUED.0.fetch_add(1, Relaxed)
}

pub fn count_report() {
    REPORTED.0.fetch_add(1, Relaxed);
}

#[inline]
pub fn note_wait() {
    AWAITED.0.store(ISSUED.0.load(Relaxed), Relaxed);
}

pub fn forget_parent() {
    [&ISSUED, &REPORTED, &AWAITED].iter().for_each(|counter| counter.0.store(0, Relaxed));
}

/// Some drivers call back only after the program's wait has returned, which would lose its last work at `exit`.
/// Work that the program itself did not wait for is not waited for here.
pub fn await_late_reports(poll: impl Fn()) {
    poll();
    let start = Instant::now();
    let mut latest = (REPORTED.0.load(Relaxed), start);
    while latest.0 < AWAITED.0.load(Relaxed)
        && latest.1.elapsed() < SILENCE
        && start.elapsed() < LONGEST_WAIT
        && process::state() != State::Stopped
    {
        std::thread::sleep(Duration::from_micros(200));
        poll();
        let reported = REPORTED.0.load(Relaxed);
        if reported != latest.0 {
            latest = (reported, Instant::now());
        }
    }
}
