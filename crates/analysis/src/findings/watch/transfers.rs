//! Follows copies and collectives to their end, when it is known how much of them compute has hidden.

use std::ops::Range;

use super::clock::Clock;
use super::{Gap, Repeat};
use crate::findings::rules::{Rules, small_transfers};
use crate::findings::steps::{Cargo, Content, DeviceWork};

/// No device runs this many at once.
const IN_FLIGHT: usize = 64;

/// A copy between host and device, or a collective.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub issued: Option<u64>,
    pub start: u64,
    pub duration: u64,
    /// The part of it in which nothing else ran.
    pub exposed_ns: u64,
    /// `None` for a collective.
    pub cargo: Option<Cargo>,
    pub content: Option<Content>,
    pub name: Option<u32>,
    pub site: Option<u32>,
    /// The short gap before it.
    pub gap: Option<Gap>,
    pub repeat: Option<Repeat>,
    /// How many kernels had started before it.
    pub phase: u64,
    /// The work before it was a small copy that went the same way.
    pub follows_small: bool,
    /// The program gave it no chance to run beside the kernel before it.
    pub is_serial: bool,
}

impl Transfer {
    #[inline]
    pub fn new(span: Range<u64>, work: &DeviceWork, phase: u64) -> Self {
        Self {
            issued: work.issued,
            start: span.start,
            duration: span.end - span.start,
            exposed_ns: 0,
            cargo: work.cargo,
            content: None,
            name: work.name,
            site: None,
            gap: None,
            repeat: None,
            phase,
            follows_small: false,
            is_serial: false,
        }
    }

    /// What leaving it out would save.
    pub fn cost(&self) -> u64 {
        self.exposed_ns.saturating_add(self.gap.map_or(0, |gap| gap.overhead_ns))
    }
}

#[derive(Default)]
pub struct Transfers {
    /// Each with the compute clock's reading at its start.
    in_flight: Vec<(Transfer, u64)>,
    /// Of the latest kernel.
    pub compute_queue: Option<u32>,
    /// Whether the latest work was a small upload or a small download.
    small_upload: Option<bool>,
}

impl Transfers {
    #[inline]
    pub fn start(&mut self, mut transfer: Transfer, work: &DeviceWork, compute: &Clock) {
        let small_upload = work.cargo.filter(small_transfers::is_small).map(|cargo| cargo.is_upload);
        transfer.follows_small = small_upload.is_some() && small_upload == self.small_upload;
        self.small_upload = small_upload;
        let is_late = work.issued.is_some_and(|issued| issued >= compute.until);
        transfer.is_serial = !work.is_timed_by_host && (is_late || self.compute_queue == Some(work.queue));
        if self.in_flight.len() < IN_FLIGHT {
            self.in_flight.push((transfer, compute.at(transfer.start)));
        }
    }

    /// The next copy could not have been joined to the last.
    #[inline]
    pub fn interrupt(&mut self) {
        self.small_upload = None;
    }

    #[inline]
    pub fn settle(&mut self, now: u64, compute: &Clock, rules: &mut Rules) {
        if self.in_flight.is_empty() {
            return;
        }
        self.in_flight.retain_mut(|(transfer, computed)| {
            let end = transfer.start + transfer.duration;
            if end <= now {
                let hidden = compute.at(end).saturating_sub(*computed);
                transfer.exposed_ns = transfer.exposed_ns.min(transfer.duration.saturating_sub(hidden));
                rules.judge(transfer, hidden);
            }
            end > now
        });
    }
}
