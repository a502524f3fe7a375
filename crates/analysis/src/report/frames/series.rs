//! One process's frames, in order.

use std::collections::BTreeMap;

use gpuscope_trace::{Frame, Reader};

use super::hitches::Baseline;
use super::plan::{Lead, Plan, Slot};
use crate::Selection;
use crate::rows;
use crate::slowed::Slowed;
use crate::spans::span;

/// It holds all that have clean times, since what is selected is judged by the rest. A position counts among those.
#[derive(Default)]
pub struct Series {
    pub process: u32,
    /// How many are selected, with or without times.
    pub count: u64,
    pub instrumented: u64,
    /// The frame at position 0 has this slot, and the others follow.
    pub first_slot: usize,
    pub indices: Vec<u64>,
    pub durations: Vec<u64>,
    /// The positions of the selected ones, without the start-up unless it is all there is.
    pub rated: Vec<usize>,
    pub startup_ns: Option<u64>,
}

impl Series {
    pub fn read(reader: &Reader, selection: &Selection, slowed: &Slowed, plan: &mut Plan) -> Vec<Self> {
        let mut all = BTreeMap::<u32, Vec<_>>::new();
        for frame in rows::all::<Frame>(reader) {
            if selection.includes_process_id(frame.process) {
                let row = (frame.index, span(frame.start, frame.duration), selection.includes_frame(&frame));
                all.entry(frame.process).or_default().push(row);
            }
        }
        let series = all.into_iter().map(|(process, mut rows)| {
            rows.sort_by_key(|(index, ..)| *index);
            let mut series = Self { process, first_slot: plan.slots.len(), ..Self::default() };
            for (index, times, is_selected) in rows {
                series.count += u64::from(is_selected);
                let is_slowed = slowed.holds_up(process, times.clone());
                series.instrumented += u64::from(is_selected && is_slowed);
                let Some(times) = times.filter(|_| !is_slowed) else { continue };
                series.rated.extend(is_selected.then_some(series.indices.len()));
                series.indices.push(index);
                series.durations.push(times.end - times.start);
                plan.add(Slot { process, times, lead: Lead::Presenter });
            }
            if series.rated.first().is_some_and(|&first| series.indices[first] == 0) {
                series.startup_ns = Some(series.durations[series.rated[0]]);
                series.rated.drain(..usize::from(series.rated.len() > 1));
            }
            series
        });
        series.collect()
    }

    /// The position of the first frame after the start-up.
    fn steady(&self) -> usize {
        usize::from(self.indices.first() == Some(&0))
    }

    /// Over all its frames.
    pub fn baseline(&self) -> Option<Baseline> {
        Baseline::of(&self.durations, self.steady()..self.durations.len())
    }

    /// What the frame at this position stands out from, if it does.
    pub fn hitch(&self, at: usize) -> Option<Baseline> {
        let mut baseline = Baseline::of_hitch(&self.durations[self.steady()..], at.checked_sub(self.steady())?)?;
        baseline.typical.iter_mut().for_each(|at| *at += self.steady());
        Some(baseline)
    }

    pub fn group(&self, positions: &[usize], plan: &mut Plan) -> usize {
        plan.group(positions.iter().map(|at| self.first_slot + at))
    }
}
