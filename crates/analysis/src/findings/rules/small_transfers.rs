//! Runs of copies that are each too small to be worth their overhead.

use super::{copy_case, describe_copy};
use crate::findings::steps::Cargo;
use crate::findings::tally::Tally;
use crate::findings::watch::Transfer;
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{bytes, plural};

const ADVICE: &str = "Pack the pieces into one buffer, and send that in one transfer.";
const BAR: Bar = Bar { count: 32, ..Bar::LIKELY };
const LARGEST_BYTES: u64 = 32 << 10;
/// The bytes must still move: at 10 GB/s, as over PCIe 3.
const BYTES_PER_NS: u64 = 10;

#[derive(Default)]
pub struct Small(Tally<Cargo>);

pub fn is_small(cargo: &Cargo) -> bool {
    cargo.bytes <= LARGEST_BYTES
}

impl Small {
    /// The first of a run is the transfer that the fix leaves.
    pub fn takes(&mut self, transfer: &Transfer, cargo: Cargo) -> bool {
        if transfer.follows_small {
            let cost = transfer.cost().saturating_sub(cargo.bytes / BYTES_PER_NS);
            self.0.add(copy_case(transfer, cargo, cost), cargo.bytes);
        }
        transfer.follows_small
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, |watch| Some(watch.rules.small_transfers.0.clone()))?;
    let (count, mean) = (plural(tally.count, "transfer"), bytes(tally.bytes / tally.count));
    let message = format!("{count} of {mean} on average came straight after another small one");
    Some(tally.finding(evidence, ("small_transfers", ADVICE), message, |case| describe_copy(case.detail)))
}
