//! The rules, and the order in which they may claim a transfer.

pub mod blocking_sync;
pub mod compile_in_loop;
pub mod divergence;
pub mod duplicate_transfer;
pub mod idle_gap;
pub mod launch_bound;
pub mod no_overlap;
pub mod pageable_transfer;
pub mod rank_imbalance;
pub mod repeated_allocation;
pub mod round_trip;
pub mod small_transfers;
pub mod strided_access;

use super::steps::Cargo;
use super::tally::Instance;
use super::watch::Transfer;
use crate::units;

/// What each rule has gathered about one process.
#[derive(Default)]
pub struct Rules {
    pub blocking_sync: blocking_sync::Waits,
    pub compile_in_loop: compile_in_loop::Compiles,
    pub duplicate_transfer: duplicate_transfer::Duplicates,
    pub idle_gap: idle_gap::Gaps,
    pub launch_bound: launch_bound::Launches,
    pub no_overlap: no_overlap::Exposed,
    pub pageable_transfer: pageable_transfer::Pageable,
    pub repeated_allocation: repeated_allocation::Allocations,
    pub round_trip: round_trip::Trips,
    pub small_transfers: small_transfers::Small,
}

impl Rules {
    /// A transfer has ended, of which compute hid `hidden_ns`.
    pub fn judge(&mut self, transfer: &Transfer, hidden_ns: u64) {
        let Some(cargo) = transfer.cargo else { return self.no_overlap.add_collective(transfer, hidden_ns) };
        self.pageable_transfer.measure(transfer, cargo);
        if self.round_trip.takes(transfer, cargo) || self.duplicate_transfer.takes(transfer, cargo) {
            return self.blocking_sync.spare(transfer.issued);
        }
        if !round_trip::may_return(transfer, cargo) {
            self.judge_needed(transfer);
        } else if let Some(oldest) = self.round_trip.hold(transfer) {
            self.judge_needed(&oldest);
        }
    }

    /// A copy whose content had to move, though perhaps not in this way.
    fn judge_needed(&mut self, transfer: &Transfer) {
        let Some(cargo) = transfer.cargo.filter(|&cargo| !self.small_transfers.takes(transfer, cargo)) else { return };
        if let Some((gap, wait)) = transfer.gap.and_then(|gap| Some((gap, gap.wait?))) {
            self.blocking_sync.add(&gap, wait);
        }
        if !small_transfers::is_small(&cargo) && !self.pageable_transfer.takes(transfer, cargo) {
            self.no_overlap.add_copy(transfer, cargo);
        }
    }

    pub fn finish(&mut self) {
        self.round_trip.let_go().iter().for_each(|download| self.judge_needed(download));
        self.compile_in_loop.finish();
    }
}

fn copy_case(transfer: &Transfer, cargo: Cargo, cost: u64) -> Instance<Cargo> {
    Instance { start: transfer.start, cost, site: transfer.site, detail: cargo }
}

fn describe_copy(cargo: Cargo) -> String {
    format!("{} to the {}", units::bytes(cargo.bytes), if cargo.is_upload { "device" } else { "host" })
}
