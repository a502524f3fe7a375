//! A name or an address that one thread gives up may be given to another at once. Were the two calls to overlap, their
//! times would not say which came first, so such calls take turns.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

/// The holder may be waiting for this thread, in a callback, or be gone after a `longjmp` or `fork`.
const PATIENCE: Duration = Duration::from_millis(100);

static TAKEN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    Names,
    Addresses,
}

pub struct Turn(&'static AtomicBool);

impl Turn {
    pub fn take(resource: Resource) -> Self {
        let (taken, mut since) = (&TAKEN[resource as usize], None);
        while taken.swap(true, Acquire) && since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(10));
        }
        Self(taken)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}
