//! Puts steps in order of their start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::steps::{Content, DeviceWork, Step, What};

/// One number, which is quicker to compare than a tuple: the start, the rank at that instant, and 32 spare bits.
/// Memory comes before the call that it names, and a call before its work.
#[inline]
fn key(step: &Step) -> u128 {
    let rank = match step.what {
        What::Released(_) if step.start != step.end => 0,
        What::Allocated(_) => 1,
        What::Released(_) | What::Stall => 2,
        What::Call(_) => 3,
        What::Work(_) => 4,
    };
    u128::from(step.start) << 64 | rank << 32
}

/// One block's steps, in order.
#[derive(Default)]
pub struct Run {
    steps: Vec<Step>,
    /// Apart, since few steps have one.
    contents: Vec<Content>,
    taken: usize,
}

impl Run {
    pub(super) fn of(most: usize, mut steps: impl Iterator<Item = Step>) -> Self {
        let Some(first) = steps.next() else { return Self::default() };
        let (mut all, mut last, mut is_sorted) = (Vec::with_capacity(most), key(&first), true);
        all.push(first);
        steps.for_each(|step| {
            is_sorted &= std::mem::replace(&mut last, key(&step)) <= last;
            all.push(step);
        });
        if !is_sorted {
            all.sort_by_key(key);
        }
        Self { steps: all, ..Self::default() }
    }

    pub(super) fn with_contents(self, contents: Vec<Content>) -> Self {
        Self { contents, ..self }
    }

    /// So that a few late steps do not hold a whole block's memory.
    fn trimmed(mut self) -> Self {
        if self.steps.len() - self.taken < self.steps.capacity() / 4 {
            self.steps = self.steps.split_off(std::mem::take(&mut self.taken));
            self.steps.shrink_to_fit();
            self.drop_unused_contents();
        }
        self
    }

    fn drop_unused_contents(&mut self) {
        let all = std::mem::take(&mut self.contents);
        for step in &mut self.steps {
            if let What::Work(DeviceWork { content: Some(place), .. }) = &mut step.what {
                self.contents.push(all[*place as usize]);
                *place = self.contents.len() as u32 - 1;
            }
        }
    }

    #[inline]
    fn next(&self) -> Option<&Step> {
        self.steps.get(self.taken)
    }
}

/// The steps that cannot be taken yet, since a block that is still to come may hold earlier ones.
#[derive(Default)]
pub struct Pending(Vec<Run>);

impl Pending {
    pub fn add(&mut self, run: Run) {
        self.0.extend(run.next().is_some().then(|| run.trimmed()));
    }

    /// Visits the steps that start before `time`, in order, each with the contents of its run.
    #[inline]
    pub fn drain_before(&mut self, time: u64, mut visit: impl FnMut(&Step, &[Content])) {
        let head = |run: &Run, index: u32| {
            run.next().filter(|step| step.start < time).map(|step| Reverse(key(step) | u128::from(index)))
        };
        let mut due = BinaryHeap::from_iter(self.0.iter().zip(0..).filter_map(|(run, index)| head(run, index)));
        while let Some(mut first) = due.peek_mut() {
            let index = first.0 as u32;
            let run = &mut self.0[index as usize];
            visit(&run.steps[run.taken], &run.contents);
            run.taken += 1;
            match head(run, index) {
                Some(next) => *first = next,
                None => _ = PeekMut::pop(first),
            }
        }
        self.0 = self.0.drain(..).filter(|run| run.next().is_some()).map(Run::trimmed).collect();
    }
}
