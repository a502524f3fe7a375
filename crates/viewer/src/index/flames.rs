//! Turns a thread's samples into slices: a function lasts for as long as neighbouring samples show it.

use std::io;

use gpuscope_analysis::stacks::{FunctionId, Stacks};

use super::lanes::MAX_LANES;
use super::name::Name;
use super::slice::Slice;

/// What a sample by cycles stands for, until two have shown the rate.
const USUAL_PERIOD_NS: u64 = 1_000_000;

/// The C library's way to `main`, or to a thread's function, would only take up lanes.
const STARTS: [&str; 8] = [
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "clone",
    "clone3",
    "__clone3",
    "start_thread",
];

/// From the root, and never empty. Nameless code in one module counts once, however deep it goes.
pub fn path(stack: Option<u32>, stacks: &Stacks) -> Vec<Option<FunctionId>> {
    let mut path = Vec::from_iter(stack.into_iter().flat_map(|stack| stacks.functions(stack)).map(Some));
    path.dedup_by(|a, b| a == b && a.is_some_and(|function| stacks.symbol(function).is_none()));
    path.extend(path.is_empty().then_some(None));
    path.reverse();
    path
}

/// Lane 0 has the function that was running, and the others the stack from its root down.
#[derive(Default)]
pub struct Flames {
    open: Vec<Slice>,
    latest: Option<u64>,
    least_gap: Option<u64>,
}

impl Flames {
    /// A sample stands for the period that ends with it.
    pub fn add(
        &mut self,
        sample: &Slice,
        stacks: &Stacks,
        mut close: impl FnMut(usize, Slice) -> io::Result<()>,
    ) -> io::Result<()> {
        let (time, latest) = (sample.start, self.latest.replace(sample.start));
        let gap = latest.map(|latest| time - latest);
        self.least_gap = self.least_gap.into_iter().chain(gap.filter(|&gap| gap > 0)).min();
        let period = if sample.duration > 0 { sample.duration } else { self.least_gap.unwrap_or(USUAL_PERIOD_NS) };
        let follows = gap.filter(|&gap| gap / 2 < period);
        let start = time.saturating_sub(follows.unwrap_or(period));

        let mut path = path(sample.amount.map(|stack| stack as u32), stacks);
        let is_start = |function: &&Option<FunctionId>| {
            function.and_then(|it| stacks.symbol(it)).is_some_and(|it| STARTS.contains(&it))
        };
        // In a stripped program the first of them has no name.
        let nameless = usize::from(path.get(1).filter(is_start).is_some());
        let starts = (nameless + path[nameless..].iter().take_while(is_start).count()).min(path.len() - 1);
        path.splice(..starts, path.last().copied());
        let mut path = Vec::from_iter(path.into_iter().map(Name::of_function));
        path.truncate(MAX_LANES);

        let mut is_same_stack = follows.is_some();
        for lane in 0..path.len().max(self.open.len()) {
            let goes_on = is_same_stack && self.open.get(lane).map(|open| &open.name) == path.get(lane);
            is_same_stack &= goes_on || lane == 0;
            if goes_on {
                let open = &mut self.open[lane];
                (open.duration, open.amount) = (time - open.start, open.amount.map(|samples| samples + 1));
                continue;
            }
            self.open.get(lane).map_or(Ok(()), |&ended| close(lane, ended))?;
            let Some(&name) = path.get(lane) else { continue };
            let begun = Slice { start, duration: time - start, name, source: sample.source, amount: Some(1) };
            if lane < self.open.len() { self.open[lane] = begun } else { self.open.push(begun) }
        }
        self.open.truncate(path.len());
        Ok(())
    }

    pub fn finish(self) -> impl Iterator<Item = (usize, Slice)> {
        self.open.into_iter().enumerate()
    }
}
