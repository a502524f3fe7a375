//! Bounds the memory of the launches whose counters have yet to be read, since a program may enqueue without end.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Reason, SHARED, holding_up};

/// Beyond this the launching thread waits for the device, which has plenty to do meanwhile.
const HIGH_BYTES: usize = 64 << 20;
/// Beyond this nothing more is instrumented. It is reached only if the device waits for the program.
const MOST_BYTES: usize = 512 << 20;
/// For the driver's own records of a buffer and of a read.
const OVERHEAD_BYTES: usize = 2 << 10;
const STANDSTILL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Backlog {
    bytes: AtomicUsize,
    /// How many shares have been given back, and that number plus 1 when a wait last gave up.
    returned: AtomicU64,
    stuck_at: AtomicU64,
}

/// One launch's part of the backlog, until it is dropped.
pub struct Share(usize);

impl Share {
    /// For a buffer of this size and its copy. `flush` sets the device going.
    pub fn take(buffer_bytes: usize, flush: impl FnOnce()) -> Result<Self, Reason> {
        let backlog = &SHARED.get().backlog;
        if backlog.bytes.load(Relaxed) > HIGH_BYTES && !backlog.is_stuck() {
            flush();
            holding_up(|| backlog.wait());
        }
        let share = Self(2 * buffer_bytes + OVERHEAD_BYTES);
        if backlog.bytes.fetch_add(share.0, Relaxed) > MOST_BYTES {
            // It is no sign of the device's progress.
            backlog.stuck_at.fetch_add(1, Relaxed);
            return Err(format!("the counters of unfinished launches already took {} MiB", MOST_BYTES >> 20));
        }
        Ok(share)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let backlog = &SHARED.get().backlog;
        _ = backlog.bytes.fetch_update(Relaxed, Relaxed, |bytes| Some(bytes.saturating_sub(self.0)));
        backlog.returned.fetch_add(1, Relaxed);
    }
}

impl Backlog {
    fn is_stuck(&self) -> bool {
        self.stuck_at.load(Relaxed) == self.returned.load(Relaxed) + 1
    }

    fn wait(&self) {
        let mut latest = (self.returned.load(Relaxed), Instant::now());
        while self.bytes.load(Relaxed) > HIGH_BYTES * 3 / 4 {
            std::thread::sleep(Duration::from_millis(1));
            let returned = self.returned.load(Relaxed);
            if returned != latest.0 {
                latest = (returned, Instant::now());
            } else if latest.1.elapsed() > STANDSTILL {
                return self.stuck_at.store(returned + 1, Relaxed);
            }
        }
    }
}
