//! Works out when a job started. The kernel sees only the handing over and the end, and between them a job first waits
//! for those ahead of it. A lane is a set of jobs that run one at a time.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Timing;
use crate::pending::Pending;
use crate::ring::Order;

/// Contexts come and go without a word. Past this many all are forgotten, which makes one estimate in each.
const MAX_LANES: usize = 1 << 14;

#[derive(Default)]
struct Lane {
    /// How many jobs were handed over. A job's number in this count is its turn.
    turns: u64,
    last_turn_done: Option<u64>,
    last_end: u64,
    /// A job overtook another, so this is not one ring: two GPUs may use its name.
    is_disordered: bool,
}

#[derive(Default)]
pub struct Lanes(FxHashMap<(u32, Rc<str>, Option<u64>), Lane>);

impl Lanes {
    pub fn take_turn(&mut self, pending: &Pending) -> u64 {
        let lane = self.lane(pending);
        lane.turns += 1;
        lane.turns
    }

    /// Jobs may have been handed over unseen, so the next one follows none that we know.
    pub fn skip_turn(&mut self) {
        self.0.values_mut().for_each(|lane| lane.turns += 1);
    }

    /// The start of a job that was ready at `ready` and has just ended.
    pub fn start(&mut self, pending: &Pending, ready: u64, end: u64) -> (u64, Timing) {
        let lane = self.lane(pending);
        let turns = lane.last_turn_done.zip(pending.turn);
        lane.is_disordered |= turns.is_some_and(|(last, this)| this < last);
        let follows_last = turns.is_some_and(|(last, this)| this == last + 1) && !lane.is_disordered;
        let is_in_order = pending.ring.order == Order::Fifo;
        let start = if is_in_order && pending.is_alone { ready } else { lane.last_end.clamp(ready, end) };
        let is_seen = pending.has_engine || is_in_order && (pending.is_alone || follows_last);
        lane.last_turn_done = lane.last_turn_done.max(pending.turn);
        lane.last_end = end;
        (start, if is_seen { Timing::Host } else { Timing::Estimated })
    }

    fn lane(&mut self, pending: &Pending) -> &mut Lane {
        if self.0.len() >= MAX_LANES {
            self.0.clear();
        }
        let context = pending.entity.or(pending.job.context).filter(|_| pending.ring.order == Order::PerContext);
        self.0.entry((pending.job.device, pending.ring.name.clone(), context)).or_default()
    }
}
