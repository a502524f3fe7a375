//! How a SIMD group would have run a branch, from what each of its lanes did there.

use crate::Sum;
use crate::records::Record;

/// How many outcomes a history holds, after its leading 1.
const HISTORY: u64 = 63;

/// What is known of the order of a work-item's outcomes. The sums are over the words of records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    Unknown,
    /// The ways are to stay in a loop with these entries, and to leave it.
    Loop {
        entries: Sum,
    },
    /// The record's `word` has the first outcomes, with 1 for the first way. Lanes meet at their nth outcome if they
    /// have equally many, or if the branch is passed in each trip of a loop that they entered `paced_by` times: once.
    History {
        word: u32,
        paced_by: Option<Sum>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// How often a work-item went each way.
    pub ways: Vec<Sum>,
    pub order: Order,
}

/// In runs of the branch by a SIMD group.
#[derive(Default)]
pub(crate) struct Divergence {
    pub reached: u64,
    pub divergent: u64,
    /// In which some lane went that way.
    pub issues: Vec<u64>,
    /// `divergent` and `issues` may be too low.
    pub is_bound: bool,
    /// Those that could have diverged and whose outcomes were known, and those that were taken to be alike.
    pub seen: u64,
    pub unseen: u64,
}

impl Divergence {
    pub fn add(mut self, other: Self) -> Self {
        self.issues.resize(other.issues.len(), 0);
        let totals = [&mut self.reached, &mut self.divergent, &mut self.seen, &mut self.unseen];
        let parts = [other.reached, other.divergent, other.seen, other.unseen].into_iter().chain(other.issues);
        for (total, part) in totals.into_iter().chain(&mut self.issues).zip(parts) {
            *total = total.saturating_add(part);
        }
        Self { is_bound: self.is_bound || other.is_bound, ..self }
    }

    pub fn seen_share(&self) -> f64 {
        if self.unseen == 0 { 1.0 } else { self.seen as f64 / (self.seen as f64 + self.unseen as f64) }
    }
}

struct Lane<'a> {
    record: Record<'a>,
    ways: &'a [u64],
    reached: u64,
}

fn total(values: &[u64]) -> u64 {
    values.iter().copied().fold(0, u64::saturating_add)
}

fn most(lanes: &[Lane], value: impl Fn(&Lane) -> u64) -> u64 {
    lanes.iter().map(value).max().unwrap_or(0)
}

impl Branch {
    pub(crate) fn in_group(&self, records: &[Record]) -> Divergence {
        let values: Vec<_> = records.iter().flat_map(|record| self.ways.iter().map(|way| record.value(way))).collect();
        let lanes = records.iter().zip(values.chunks(self.ways.len().max(1)));
        let lanes = lanes.map(|(&record, ways)| Lane { record, ways, reached: total(ways) });
        let lanes: Vec<_> = lanes.filter(|lane| lane.reached > 0).collect();

        // Each run beyond those of the busiest lane is a way that was taken beside another.
        let reached = most(&lanes, |lane| lane.reached);
        let issues: Vec<_> = (0..self.ways.len()).map(|way| most(&lanes, |lane| lane.ways[way])).collect();
        let taken = issues.iter().filter(|&&issues| issues > 0).count() as u64;
        let divergent = total(&issues).saturating_sub(reached).div_ceil(taken.saturating_sub(1).max(1));
        let is_bound = reached > 1 && taken > 1 && lanes.len() > 1;
        let counted = Divergence { reached, divergent, issues, is_bound, seen: 0, unseen: 0 };

        let once = |entries| lanes.iter().all(|lane| lane.record.value(entries) <= 1);
        let is_even = lanes.iter().all(|lane| lane.reached == reached);
        match &self.order {
            _ if self.ways.len() != 2 => counted,
            Order::Loop { entries } if once(entries) => {
                let mut last_trips: Vec<_> =
                    lanes.iter().filter(|lane| lane.ways[1] > 0).map(|lane| lane.ways[0]).collect();
                last_trips.retain(|&trips| trips < counted.issues[0]);
                last_trips.sort_unstable();
                last_trips.dedup();
                Divergence { divergent: last_trips.len() as u64, is_bound: false, ..counted }
            }
            Order::Loop { .. } => {
                let differ = |pair: &[Lane]| pair[0].ways[1] == pair[1].ways[1] && pair[0].ways[0] != pair[1].ways[0];
                Divergence { divergent: divergent.max(lanes.windows(2).any(differ).into()), ..counted }
            }
            Order::History { word, paced_by } if is_even || paced_by.as_ref().is_some_and(once) => {
                replay(&lanes, *word)
            }
            Order::History { .. } | Order::Unknown => counted,
        }
    }
}

/// Lays the lanes' histories side by side. What comes after them is taken to diverge as often.
fn replay(lanes: &[Lane], word: u32) -> Divergence {
    let (mut issued, mut later) = ([0u64; 2], [0; 2]);
    for lane in lanes {
        let history = lane.record.word(word) | u64::from(lane.record.word(word) == 0);
        // With the first outcome in the highest bit.
        let [first, second] = [history, !history].map(|bits| bits << history.leading_zeros() << 1);
        for (way, bits) in [first, second].into_iter().enumerate() {
            issued[way] |= bits;
            later[way] = later[way].max(lane.ways[way].saturating_sub(bits.count_ones().into()));
        }
    }
    let mut lengths: Vec<_> = lanes.iter().map(|lane| lane.reached).collect();
    lengths.sort_unstable();
    let (reached, in_company) = (lengths.pop().unwrap_or(0), lengths.pop().unwrap_or(0));
    let (seen, unseen) = (in_company.min(HISTORY), in_company.saturating_sub(HISTORY));

    let early = u64::from((issued[0] & issued[1]).count_ones());
    let certain = total(&later).saturating_sub(reached.saturating_sub(HISTORY));
    let likely = (early.saturating_mul(unseen) / HISTORY).saturating_sub(certain);
    let issues = |way: usize| total(&[issued[way].count_ones().into(), later[way], likely / 2]).min(reached);
    let divergent = total(&[early, certain, likely]);
    Divergence { reached, divergent, issues: vec![issues(0), issues(1)], is_bound: false, seen, unseen }
}
