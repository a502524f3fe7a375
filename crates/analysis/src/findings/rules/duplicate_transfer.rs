//! Copies of bytes that the receiver has had already.

use super::{copy_case, describe_copy};
use crate::findings::steps::Cargo;
use crate::findings::tally::Tally;
use crate::findings::watch::{Repeat, Transfer};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{bytes, plural};

const ADVICE: &str = "Send unchanged data once, and if a kernel overwrites it, restore it from a copy on the device.";

#[derive(Default)]
pub struct Duplicates(Tally<Cargo>);

impl Duplicates {
    pub fn takes(&mut self, transfer: &Transfer, cargo: Cargo) -> bool {
        let is_duplicate = transfer.repeat == Some(Repeat::Duplicate);
        if is_duplicate {
            self.0.add(copy_case(transfer, cargo, transfer.cost()), cargo.bytes);
        }
        is_duplicate
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(Bar::HASHED, |watch| Some(watch.rules.duplicate_transfer.0.clone()))?;
    let message =
        format!("{} ({}) sent what had been sent before", plural(tally.count, "transfer"), bytes(tally.bytes));
    Some(tally.finding(evidence, ("duplicate_transfer", ADVICE), message, |case| describe_copy(case.detail) + " again"))
}
