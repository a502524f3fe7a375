//! Data that goes to the other side and comes back as it was.

use std::collections::VecDeque;

use super::copy_case;
use crate::findings::steps::Cargo;
use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::{Repeat, TELLING_BYTES, Transfer};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{bytes, plural};

const ADVICE: &str = "Keep the data on the device between kernels, and copy back only the results that the host uses.";
const HELD_DOWNLOADS: usize = 256;

#[derive(Default)]
pub struct Trips {
    /// The detail is of the way back.
    tally: Tally<Cargo>,
    /// No other rule sees them while they may yet come back.
    downloads: VecDeque<Transfer>,
    /// Their devices and hashes, apart for a quick search.
    keys: VecDeque<(u32, u64)>,
}

pub fn may_return(transfer: &Transfer, cargo: Cargo) -> bool {
    !cargo.is_upload && transfer.content.is_some() && cargo.bytes >= TELLING_BYTES
}

impl Trips {
    pub fn takes(&mut self, transfer: &Transfer, cargo: Cargo) -> bool {
        // The upload was a kernel's input, so only the way back is wasted.
        if transfer.repeat == Some(Repeat::Unchanged) {
            self.tally.add(copy_case(transfer, cargo, transfer.cost()), cargo.bytes);
            return true;
        }
        let Some(content) = transfer.content.filter(|_| cargo.is_upload) else { return false };
        let Some(index) = self.keys.iter().rposition(|&key| key == (content.device, content.hash)) else {
            return false;
        };
        self.keys.remove(index);
        let Some(download) = self.downloads.remove(index) else { return false };
        let (cost, site) = (transfer.cost().saturating_add(download.cost()), transfer.site.or(download.site));
        self.tally.add(Instance { start: download.start, cost, site, detail: cargo }, cargo.bytes);
        true
    }

    /// Gives back the oldest, when it holds too many.
    pub fn hold(&mut self, download: &Transfer) -> Option<Transfer> {
        self.keys.push_back(download.content.map(|content| (content.device, content.hash))?);
        self.downloads.push_back(*download);
        (self.keys.len() > HELD_DOWNLOADS).then(|| self.keys.pop_front().and(self.downloads.pop_front())).flatten()
    }

    pub fn let_go(&mut self) -> VecDeque<Transfer> {
        self.keys.clear();
        std::mem::take(&mut self.downloads)
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(Bar::HASHED, |watch| Some(watch.rules.round_trip.tally.clone()))?;
    let message = format!("{} ({}) came back unchanged", plural(tally.count, "transfer"), bytes(tally.bytes));
    let describe = |case: &Instance<Cargo>| {
        format!(
            "{} to the {} and back",
            bytes(case.detail.bytes),
            if case.detail.is_upload { "host" } else { "device" }
        )
    };
    Some(tally.finding(evidence, ("round_trip", ADVICE), message, describe))
}
