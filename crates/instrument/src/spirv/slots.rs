//! Gives the private counters that a kernel's figures use their places in the buffer.

use std::collections::BTreeSet;

use super::probes::WORK_ITEMS;
use crate::{Branch, Figure, Formula, Layout, Order, Refusal, Shape, Sum};

/// A driver takes minutes to compile many more.
const MOST_COUNTERS: usize = 4096;

/// The counter of each slot, and of each word of a record.
pub struct Slots {
    pub totals: Vec<u32>,
    pub recorded: Vec<u32>,
}

/// Visits each sum, with whether it is over records.
fn visit(figures: &mut [Figure], mut each: impl FnMut(&mut Sum, bool)) {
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

pub fn assign(mut figures: Vec<Figure>, simd_width: u32, has_loops: bool) -> Result<(Layout, Slots), Refusal> {
    let mut used = [BTreeSet::from([WORK_ITEMS]), BTreeSet::new()];
    visit(&mut figures, |sum, is_recorded| {
        used[usize::from(is_recorded)].extend(sum.terms().iter().map(|term| term.0))
    });
    if used.iter().any(|counters| counters.len() > MOST_COUNTERS) {
        return Err(Refusal(format!("it would take more than {MOST_COUNTERS} counters")));
    }
    let used = used.map(Vec::from_iter);
    visit(&mut figures, |sum, is_recorded| sum.renumber(&used[usize::from(is_recorded)]));
    let [totals, recorded] = used;
    let shape = Shape { slots: totals.len() as u32, record_words: recorded.len() as u32, has_loops };
    Ok((Layout { shape, work_items: Sum::of(WORK_ITEMS), simd_width, figures }, Slots { totals, recorded }))
}
