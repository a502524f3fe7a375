//! Large copies from or to host memory that is not pinned, which the driver must stage.

use super::{copy_case, describe_copy};
use crate::findings::steps::Cargo;
use crate::findings::tally::{Phases, Tally};
use crate::findings::watch::{Transfer, Watch};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{bytes, plural};

const ADVICE: &str = "Allocate the host's buffers as pinned (page-locked) memory once, and reuse them.";
const BAR: Bar = Bar { count: 3, ns: 1_000_000, ..Bar::CERTAIN };
/// Below this, latency hides the rate.
const RATED_BYTES: u64 = 256 << 10;

#[derive(Default, Clone, Copy)]
struct Rate {
    bytes: f64,
    ns: f64,
}

#[derive(Default)]
pub struct Pageable {
    copies: Phases<Cargo>,
    pageable: Rate,
    pinned: Rate,
}

impl Pageable {
    pub fn measure(&mut self, transfer: &Transfer, cargo: Cargo) {
        if cargo.bytes >= RATED_BYTES && (cargo.is_pageable || cargo.is_pinned) {
            let rate = if cargo.is_pinned { &mut self.pinned } else { &mut self.pageable };
            *rate = Rate { bytes: rate.bytes + cargo.bytes as f64, ns: rate.ns + transfer.duration as f64 };
        }
    }

    pub fn takes(&mut self, transfer: &Transfer, cargo: Cargo) -> bool {
        if cargo.is_pageable {
            self.copies.add(transfer.phase, copy_case(transfer, cargo, transfer.exposed_ns), cargo.bytes);
        }
        cargo.is_pageable
    }

    /// By the process's own pinned copies if it has any, and else half.
    fn saved_share(&self) -> f64 {
        let share = 1.0 - (self.pinned.ns / self.pinned.bytes) / (self.pageable.ns / self.pageable.bytes);
        if share.is_finite() { share.max(0.0) } else { 0.5 }
    }
}

/// Pinning costs about as much as one staged copy, so loading a model and saving the result gain nothing.
fn of(watch: &Watch) -> Option<Tally<Cargo>> {
    let pageable = &watch.rules.pageable_transfer;
    let tally = match watch.kernels {
        0 => pageable.copies.opening.clone(),
        kernels => pageable.copies.between_kernels(kernels),
    };
    let saved = (tally.cost as f64 * pageable.saved_share()).round() as u64;
    Some(tally.reduced_to(saved))
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, of)?;
    let message = format!("{} ({}) used pageable host memory", plural(tally.count, "transfer"), bytes(tally.bytes));
    Some(tally.finding(evidence, ("pageable_transfer", ADVICE), message, |case| describe_copy(case.detail)))
}
