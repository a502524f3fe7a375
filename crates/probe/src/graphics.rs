//! How the graphics APIs tell the recorder of their queues, their device's time and the program's labels.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpuscope_ring::record::Fact;
use gpuscope_ring::{Detail, Span, State};

use crate::process;
use crate::thread::with_producer;

/// Stands for one call's work until [`settle`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// What should be timed now: nothing, while calls are not being recorded.
#[inline]
pub fn detail() -> Detail {
    process::ring().filter(|ring| ring.state() == State::Recording).map_or(Detail::Nothing, |ring| ring.settings.detail)
}

/// `queue` is any handle that is unique in the process, such as a context. The device's key is its PCI address, else
/// its UUID.
pub fn define_queue(queue: u64, device_key: &str, device_name: &str) {
    with_producer(|producer| producer.fact(Fact::Queue, &[queue], &[device_key.as_bytes(), device_name.as_bytes()]));
}

/// Ties the device's clock to the host's. `read` gives its present time, in nanoseconds.
pub fn calibrate(queue: u64, read: impl FnOnce() -> Option<u64>) -> Option<()> {
    let before = process::ring()?.clock.ticks();
    let device_ns = read()?;
    with_producer(|producer| producer.fact(Fact::Calibration, &[queue, before, device_ns], &[]))
}

/// The call in progress on this thread gives the queue work. Call it before the call's return is recorded.
pub fn submit(queue: u64) -> Ticket {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let ticket = NEXT.fetch_add(1, Relaxed);
    with_producer(|producer| producer.fact(Fact::Submitted, &[ticket, queue], &[]));
    Ticket(ticket)
}

/// One part of that work, on any thread and in the order of their beginnings. It lies within the latest part that
/// has a lower `depth`. `times` are the device's start and end in nanoseconds, if it was timed.
pub fn report(ticket: Ticket, span: Span, depth: u32, name: &[u8], times: Option<[u64; 2]>) {
    let [start, end] = times.unwrap_or_default();
    let words = [ticket.0, span as u64, depth.into(), start, end];
    with_producer(|producer| producer.fact(Fact::Timed, &words[..if times.is_some() { 5 } else { 3 }], &[name]));
}

/// All of its parts have been reported. A ticket that is never settled counts as work without times.
pub fn settle(ticket: Ticket) {
    with_producer(|producer| producer.fact(Fact::Settled, &[ticket.0], &[]));
}

/// Ranges nest on their thread. Call both whatever the state, so that they stay in pairs.
pub fn begin_range(name: &[u8]) {
    with_producer(|producer| producer.fact(Fact::RangeBegin, &[], &[name]));
}

pub fn end_range() {
    with_producer(|producer| producer.fact(Fact::RangeEnd, &[], &[]));
}

pub fn mark(name: &[u8]) {
    if process::state() == State::Recording {
        with_producer(|producer| producer.fact(Fact::Mark, &[], &[name]));
    }
}
