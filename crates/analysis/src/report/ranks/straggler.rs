//! Judges whether one rank holds the others up, in three ways, of which the one that shows the longest delay counts.

use std::cmp::Reverse;

use super::lag::Lag;
use super::{Rank, Tally};

const LEAST_NS: u64 = 1_000_000;
/// Of the job's span, for a rank that computes longer and for one that is late. Lateness is the weaker evidence.
const LEAST_PERCENT: [u64; 2] = [10, 20];
/// Of the other ranks' time.
const LEAST_EXCESS_PERCENT: u64 = 20;
/// Someone is always last, so the straggler must be waited for this many times as long as any other rank.
const LEAD: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Delay {
    pub rank: u32,
    pub ns: u64,
}

#[derive(Debug, PartialEq)]
pub enum Sign {
    /// Than the median of the others, which is given.
    ComputesLonger(u64),
    /// The others spend longer in each collective, since they wait there for it.
    LastInCollectives,
    /// With how much longer than usual it computes.
    Late(u64),
}

#[derive(Debug, PartialEq)]
pub struct Straggler {
    pub sign: Sign,
    /// Its own, then those of any other ranks that show the same sign.
    pub delays: Vec<Delay>,
}

pub(super) fn find(ranks: &[Rank], tallies: &[Tally], lags: Option<&[Lag]>) -> Option<Straggler> {
    // A rank without work may only coordinate, and a cut file holds less than its rank did.
    let judged =
        Vec::from_iter((0..ranks.len()).filter(|&at| ranks[at].complete && ranks[at].split.compute_ns > Some(0)));
    let extents = || judged.iter().filter_map(|&at| tallies[at].sweep.extent.clone());
    let span = extents().map(|extent| extent.end).max()? - extents().map(|extent| extent.start).min()?;
    let [least, least_late] = LEAST_PERCENT.map(|percent| (span / 100 * percent).max(LEAST_NS));
    let figures = |of: fn(&Rank) -> Option<u64>| {
        let mut all: Vec<_> = judged.iter().filter_map(|&at| of(&ranks[at])).collect();
        all.sort_unstable();
        all
    };
    let delays = |of: &dyn Fn(usize) -> u64| {
        let mut all: Vec<_> = judged.iter().map(|&at| Delay { rank: ranks[at].rank, ns: of(at) }).collect();
        all.sort_by_key(|delay| Reverse(delay.ns));
        all
    };
    let straggler = |sign, mut delays: Vec<Delay>, least: u64| {
        delays.retain(|delay| delay.ns >= least);
        (!delays.is_empty()).then_some(Straggler { sign, delays })
    };

    let usual_compute = figures(|rank| rank.split.compute_ns)[judged.len().checked_sub(2)? / 2];
    let excess = |at: usize| ranks[at].split.compute_ns.unwrap_or(0).saturating_sub(usual_compute);
    let least_excess = least.max(usual_compute / 100 * LEAST_EXCESS_PERCENT);
    let computes_longer = straggler(Sign::ComputesLonger(usual_compute), delays(&excess), least_excess);

    let usual_communication = figures(|rank| rank.split.communication_ns)[judged.len().div_ceil(2)];
    let spared = |at: usize| usual_communication.saturating_sub(ranks[at].split.communication_ns.unwrap_or(0));
    let is_collective = judged.iter().all(|&at| tallies[at].collectives == tallies[judged[0]].collectives);
    let last_in = straggler(Sign::LastInCollectives, delays(&spared), least_late).filter(|_| is_collective);

    let late = lags.and_then(|lags| {
        // On a shared device a kernel ends last by taking its turn, without being longer or launched later.
        let explained = |at: usize| if tallies[at].shares_device { excess(at) + lags[at].on_host } else { u64::MAX };
        let all = delays(&|at| lags[at].on_host + lags[at].on_device.min(explained(at)));
        let sign = Sign::Late(excess(ranks.iter().position(|rank| rank.rank == all[0].rank)?));
        (all[0].ns / LEAD >= all[1].ns).then(|| straggler(sign, all[..1].into(), least_late))?
    });
    // Of equal delays the last is taken, which is the plainest explanation.
    [late, last_in, computes_longer].into_iter().flatten().max_by_key(|straggler| straggler.delays[0].ns)
}
