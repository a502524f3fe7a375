//! Gives the private counters that a kernel's figures use their places in the buffer.

use super::probes::WORK_ITEMS;
use crate::layout::{counters_used, visit_sums};
use crate::{Figure, Layout, Refusal, Shape, Sum};

/// A driver takes minutes to compile many more.
const MOST_COUNTERS: usize = 4096;

/// The counter of each slot, and of each word of a record.
pub struct Slots {
    pub totals: Vec<u32>,
    pub recorded: Vec<u32>,
}

pub fn assign(mut figures: Vec<Figure>, simd_width: u32, has_loops: bool) -> Result<(Layout, Slots), Refusal> {
    let mut used = counters_used(&mut figures);
    used[0].insert(WORK_ITEMS);
    if used.iter().any(|counters| counters.len() > MOST_COUNTERS) {
        return Err(Refusal(format!("it would take more than {MOST_COUNTERS} counters")));
    }
    let used = used.map(Vec::from_iter);
    visit_sums(&mut figures, |sum, is_recorded| sum.renumber(&used[usize::from(is_recorded)]));
    let [totals, recorded] = used;
    let shape = Shape { slots: totals.len() as u32, record_words: recorded.len() as u32, has_loops };
    Ok((Layout { shape, work_items: Sum::of(WORK_ITEMS), simd_width, figures }, Slots { totals, recorded }))
}
