//! From a launch's buffer to figures for source lines.

use std::collections::{BTreeMap, BTreeSet};

use crate::divergence::{Branch, Order};
use crate::metric::Metric;
use crate::plan::{HEADER_BYTES, Shape, header};
use crate::records::Records;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// An index of [`crate::Rewritten::files`].
    pub file: u32,
    pub line: u32,
}

/// Counters, each times a factor. Most counts follow from a few others, so only those are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum(Vec<(u32, i64)>);

impl Sum {
    pub fn of(counter: u32) -> Self {
        Self(vec![(counter, 1)])
    }

    pub fn terms(&self) -> &[(u32, i64)] {
        &self.0
    }

    pub fn add(&mut self, other: &Self, factor: i64) {
        for &(counter, times) in &other.0 {
            let times = times.wrapping_mul(factor);
            match self.0.binary_search_by_key(&counter, |term| term.0) {
                Ok(at) => self.0[at].1 = self.0[at].1.wrapping_add(times),
                Err(at) => self.0.insert(at, (counter, times)),
            }
        }
        self.0.retain(|term| term.1 != 0);
    }

    /// Each counter becomes its index in `counters`, which are sorted and have all of them.
    pub(crate) fn renumber(&mut self, counters: &[u32]) {
        self.0.iter_mut().for_each(|term| term.0 = counters.partition_point(|&other| other < term.0) as u32);
    }

    pub(crate) fn value(&self, counter: impl Fn(u32) -> u64) -> u64 {
        let sum =
            self.0.iter().fold(0, |sum: u64, &(at, times)| sum.wrapping_add(counter(at).wrapping_mul(times as u64)));
        // Only a launch that was cut short, or a damaged buffer, gives less than nothing.
        (sum as i64).max(0) as u64
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// A property, which is not scaled.
    Constant(u64),
    /// Over the slots.
    Total(Sum),
    /// Over the words of records, for all work-items.
    Recorded(Sum),
    /// Over the words of records: the largest value in each SIMD group, times the SIMD width.
    LaneSlots(Sum),
    /// The same for one way of a branch, where the order of outcomes says more than their number.
    WayLaneSlots(Branch, usize),
    /// How often SIMD groups diverged, and beside that how often they came to the branch.
    Divergence(Branch),
    /// `accesses`, under the metric of their stride. They and the `bytes` that they moved are over the slots. The
    /// record's word `address` is where the work-item first made this access, or 0.
    Stride { address: u32, bytes: Sum, accesses: Sum },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figure {
    /// `None` for the kernel as a whole.
    pub place: Option<Place>,
    /// Which block, branch, loop, access or region of the line. `None` for the line as a whole.
    pub site: Option<u32>,
    pub metric: Metric,
    pub formula: Formula,
}

/// Visits each sum, with whether it is over records.
pub(crate) fn visit_sums(figures: &mut [Figure], mut each: impl FnMut(&mut Sum, bool)) {
    for figure in figures {
        match &mut figure.formula {
            Formula::Constant(_) => {}
            Formula::Total(sum) => each(sum, false),
            Formula::Recorded(sum) | Formula::LaneSlots(sum) => each(sum, true),
            Formula::WayLaneSlots(Branch { ways, order }, _) | Formula::Divergence(Branch { ways, order }) => {
                ways.iter_mut().for_each(|way| each(way, true));
                match order {
                    Order::Unknown => {}
                    Order::Loop { entries } => each(entries, true),
                    Order::History { word, paced_by } => {
                        visit_word(word, &mut each);
                        paced_by.iter_mut().for_each(|entries| each(entries, true));
                    }
                }
            }
            Formula::Stride { address, bytes, accesses } => {
                visit_word(address, &mut each);
                each(bytes, false);
                each(accesses, false);
            }
        }
    }
}

fn visit_word(word: &mut u32, each: &mut impl FnMut(&mut Sum, bool)) {
    let mut sum = Sum::of(*word);
    each(&mut sum, true);
    *word = sum.terms()[0].0;
}

/// The slots that these figures read, and the words of records.
pub(crate) fn counters_used(figures: &mut [Figure]) -> [BTreeSet<u32>; 2] {
    let mut used = [BTreeSet::new(), BTreeSet::new()];
    visit_sums(figures, |sum, is_recorded| used[usize::from(is_recorded)].extend(sum.0.iter().map(|term| term.0)));
    used
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub shape: Shape,
    /// How many work-items counted, over the slots.
    pub work_items: Sum,
    /// How many neighbouring records make a SIMD group: a power of two, at most [`crate::plan::BUNDLE`].
    pub simd_width: u32,
    /// Those of one place, site and metric are added up.
    pub figures: Vec<Figure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub place: Option<Place>,
    /// Which block, branch, loop, access or region of the line. `None` for the line as a whole.
    pub site: Option<u32>,
    pub metric: Metric,
    pub value: u64,
    /// The share of the work-items that `value` was scaled up from. 1 if it is exact.
    pub sampled_share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("its buffer of counters was cut short or overwritten")]
    Damaged,
    #[error("{counted} of its {launched} work-items reported their counts")]
    Miscounted { counted: u64, launched: u64 },
}

impl Layout {
    /// The figures of a launch of `work_items`, by place and metric. If that number is unknown, the launch must have
    /// been planned without sampling. A line's figure of 0 has no row, but for its executions.
    pub fn rows(&self, buffer: &[u8], work_items: Option<u64>) -> Result<Vec<Row>, Unreadable> {
        let head = buffer.get(..HEADER_BYTES).ok_or(Unreadable::Damaged)?.as_chunks().0;
        let head: [u32; 16] = std::array::from_fn(|at| u32::from_le_bytes(head[at]));
        let totals = self.totals(&head, buffer).ok_or(Unreadable::Damaged)?;
        let total = |sum: &Sum| sum.value(|slot| totals.get(slot as usize).copied().unwrap_or(0));

        let counted = total(&self.work_items);
        let launched = work_items.unwrap_or(counted);
        let sampled = head[header::GROUP_LIMIT] != u32::MAX;
        if counted > launched || (counted < launched && (!sampled || counted == 0)) {
            return Err(Unreadable::Miscounted { counted, launched });
        }
        let records = Records::read(self, &head, buffer).ok_or(Unreadable::Damaged)?;

        let share = |seen: u64| if seen < launched { seen as f64 / launched as f64 } else { 1.0 };
        let mut sums = BTreeMap::from([((None, None, Metric::WorkItems), (launched, 1.0))]);
        for &Figure { place, site, metric, ref formula } in &self.figures {
            // `value` is of `seen` work-items, and was itself scaled up from `part` of what those did.
            let mut add = |metric, value, seen, part: f64| {
                if value > 0 || place.is_none() || metric == Metric::Executions {
                    let (sum, least_share) = sums.entry((place, site, metric)).or_insert((0, 1.0));
                    *sum = sum.saturating_add(scale(value, seen, launched));
                    *least_share = (share(seen) * part).min(*least_share);
                }
            };
            match formula {
                Formula::Constant(value) => add(metric, *value, launched, 1.0),
                Formula::Total(sum) => add(metric, total(sum), counted, 1.0),
                _ if records.is_empty() => {}
                Formula::Recorded(sum) => add(metric, records.total(sum), records.len(), 1.0),
                Formula::LaneSlots(sum) => add(metric, records.lane_slots(sum), records.len(), 1.0),
                Formula::WayLaneSlots(branch, way) => {
                    let found = records.divergence(branch);
                    let metric = if found.is_bound { Metric::IssuedLanesMin } else { metric };
                    let issues = found.issues.get(*way).copied().unwrap_or(0);
                    add(metric, records.lanes_of(issues), records.len(), found.seen_share());
                }
                Formula::Divergence(branch) => {
                    let found = records.divergence(branch);
                    let metric = if found.is_bound { Metric::DivergentBranchesMin } else { metric };
                    add(Metric::SubgroupBranches, found.reached, records.len(), 1.0);
                    add(metric, found.divergent, records.len(), found.seen_share());
                }
                Formula::Stride { address, bytes, accesses } => {
                    let Some(size) = total(bytes).checked_div(total(accesses)) else { continue };
                    let Some((metric, distance)) = records.stride(*address, size) else { continue };
                    if metric == Metric::StrideFixed {
                        add(Metric::StrideBytes, distance, launched, 1.0);
                    }
                    add(metric, total(accesses), counted, 1.0);
                }
            }
        }
        let row = |((place, site, metric), (value, sampled_share))| Row { place, site, metric, value, sampled_share };
        Ok(sums.into_iter().map(row).collect())
    }

    fn totals(&self, head: &[u32; 16], buffer: &[u8]) -> Option<Vec<u64>> {
        let stripe = self.shape.stripe_words() as usize;
        let words = (head[header::STRIPE_MASK] as usize + 1).checked_mul(stripe)?;
        let mut totals = vec![0u64; stripe];
        for (at, word) in buffer[HEADER_BYTES..].as_chunks().0.get(..words)?.iter().enumerate() {
            totals[at % stripe] = totals[at % stripe].wrapping_add(u64::from_le_bytes(*word));
        }
        Some(totals)
    }
}

fn scale(value: u64, seen: u64, launched: u64) -> u64 {
    if seen == 0 || seen >= launched {
        return value;
    }
    let scaled = (u128::from(value) * u128::from(launched) + u128::from(seen / 2)) / u128::from(seen);
    scaled.try_into().unwrap_or(u64::MAX)
}
