//! Says what the host was doing in a few intervals: the call, the range and the sampled function.

use std::cmp::Reverse;

use gpuscope_trace::{Block, Event, Range, Sample};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Evidence, Site};
use crate::stacks::FunctionId;
use crate::units::percent;

const LONGEST_NAME: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub struct Interval {
    pub start: u64,
    pub end: u64,
    /// The one that issued the next work.
    pub thread: Option<u32>,
    /// The function of a call that took most of it.
    pub call: Option<u32>,
}

pub struct Doing(Vec<(Interval, String)>);

impl Doing {
    pub fn during(intervals: impl Iterator<Item = Interval>, evidence: &Evidence) -> Self {
        let intervals = Vec::from_iter(intervals);
        let ranges = rows_in(&intervals, evidence, |interval, range: &Range| {
            let covered = |start: u64| {
                let end = range.duration.map_or(u64::MAX, |duration| start.saturating_add(duration));
                end.min(interval.end).saturating_sub(start.max(interval.start))
            };
            let holds_most = range.start.map(covered) > Some((interval.end - interval.start) / 2);
            range.thread.is_some() && range.thread == interval.thread && holds_most
        });
        let samples = rows_in(&intervals, evidence, |interval, sample: &Sample| {
            Some(sample.thread) == interval.thread && (interval.start..interval.end).contains(&sample.time)
        });
        let describe = |(index, interval): (usize, &Interval)| {
            let names = evidence.names;
            let ranges = ranges.iter().filter(|(of, _)| *of == index).map(|(_, range)| range);
            let innermost = ranges.min_by_key(|range| (range.duration.unwrap_or(u64::MAX), Reverse(range.start)));
            let stacks = samples.iter().filter(|(of, _)| *of == index).filter_map(|(_, sample)| sample.stack);
            let parts = [
                interval.call.map(|function| format!("in {}", cut(&names.function_name(function)))),
                innermost.and_then(|range| names.string(range.name)).map(|name| format!("in range '{}'", cut(name))),
                hottest(stacks, evidence).filter(|_| interval.call.is_none()),
            ];
            let parts = Vec::from_iter(parts.into_iter().flatten());
            (*interval, if parts.is_empty() { unknown(interval, evidence).into() } else { parts.join(", ") })
        };
        Self(intervals.iter().enumerate().map(describe).collect())
    }

    pub fn describe(&self, interval: &Interval) -> String {
        self.0.iter().find(|(known, _)| known == interval).map(|(_, text)| text.clone()).unwrap_or_default()
    }
}

/// Each with the index of an interval that wants it.
fn rows_in<T: Event + Clone + Send>(
    intervals: &[Interval],
    evidence: &Evidence,
    wants: impl Fn(&Interval, &T) -> bool + Sync,
) -> Vec<(usize, T)> {
    let reader = evidence.reader;
    let touches = |block: &&Block| {
        intervals.iter().any(|interval| block.extent.first_ns < interval.end && block.extent.last_ns >= interval.start)
    };
    let of_block = |block: &Block| {
        let mut found = Vec::new();
        for row in reader.rows::<T>(block) {
            let wanted = intervals.iter().enumerate().filter(|(_, interval)| wants(interval, &row));
            found.extend(wanted.map(|(index, _)| (index, row.clone())));
        }
        found
    };
    Vec::from_iter(reader.blocks_of::<T>().filter(touches)).into_par_iter().flat_map_iter(of_block).collect()
}

/// A sample in a library counts for the user's function that called it.
fn hottest(stacks: impl Iterator<Item = u32>, evidence: &Evidence) -> Option<String> {
    let mut by_stack = FxHashMap::<u32, u64>::default();
    stacks.for_each(|stack| *by_stack.entry(stack).or_default() += 1);
    let mut by_function = FxHashMap::<FunctionId, u64>::default();
    for (&stack, count) in &by_stack {
        if let Some(place) = Site::place(stack, evidence.names) {
            *by_function.entry(place.function).or_default() += count;
        }
    }
    let (&function, &count) = by_function.iter().max_by_key(|&(function, count)| (count, Reverse(function)))?;
    let share = percent(count, by_stack.values().sum())?;
    Some(format!("running {} ({share} of its samples)", cut(&evidence.names.stacks.name(function))))
}

fn unknown(interval: &Interval, evidence: &Evidence) -> &'static str {
    match interval.thread {
        None => "doing something that was not traced",
        Some(_) if evidence.reader.blocks_of::<Sample>().next().is_some() => "asleep or blocked",
        // Other tools' traces have no stacks, and their users no such option.
        Some(_) if evidence.names.definitions.stacks.is_empty() => "in its own code",
        Some(_) => "in its own code (record with --sample-cpu to see where)",
    }
}

fn cut(name: &str) -> String {
    name.char_indices().nth(LONGEST_NAME).map_or(name.into(), |(end, _)| format!("{}…", &name[..end]))
}
