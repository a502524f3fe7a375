//! The report's CPU profile: in which functions the samples fell.

use std::cmp::Reverse;

use gpuscope_trace::{Reader, Sample};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::rows::Timed;
use crate::stacks::{FunctionId, Stacks};
use crate::{Names, Selection};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Cpu {
    /// `None` if sampling was off.
    pub samples: Option<u64>,
    /// The CPU time that they stand for, if all of them say.
    pub time_ns: Option<u64>,
    pub functions: Vec<FunctionTotals>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct FunctionTotals {
    pub name: String,
    pub self_samples: u64,
    /// With those of its callees.
    pub total_samples: u64,
    pub module: Option<String>,
    /// The line with most samples of its own, or failing that, of its callees.
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Samples by stack, and the CPU time of those that have one.
#[derive(Default)]
struct Counts {
    by_stack: FxHashMap<Option<u32>, u64>,
    timed: u64,
    time_ns: u64,
}

#[derive(Default)]
struct Tally<'a> {
    own: u64,
    total: u64,
    /// The stack that it was last counted in, so that recursion counts once.
    counted_in: Option<u32>,
    lines: FxHashMap<(Option<&'a str>, u32), [u64; 2]>,
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> Cpu {
    let definitions = reader.definitions();
    let metric = |name: &str| definitions.metrics.values().find(|metric| metric.name == name).map(|metric| metric.id);
    let clock = metric(Sample::CPU_TIME);
    if clock.or(metric(Sample::CYCLES)).is_none() && reader.blocks_of::<Sample>().next().is_none() {
        return Cpu::default();
    }
    let blocks = Vec::from_iter(selection.blocks::<Sample>(reader)).into_par_iter();
    let counts = blocks.fold(Counts::default, |mut counts, block| {
        for sample in reader.rows::<Sample>(block).into_iter().filter(|sample| sample.is_selected(selection)) {
            *counts.by_stack.entry(sample.stack).or_default() += 1;
            if let Some(ns) = sample.weight.filter(|_| clock.is_some() && sample.metric == clock) {
                (counts.timed, counts.time_ns) = (counts.timed + 1, counts.time_ns.saturating_add(ns));
            }
        }
        counts
    });
    let counts = counts.reduce(Counts::default, Counts::merge);
    let samples = counts.by_stack.values().sum();
    let functions = functions(&names.stacks, &counts);
    Cpu { samples: Some(samples), time_ns: (counts.timed == samples).then_some(counts.time_ns), functions }
}

impl Counts {
    fn merge(mut self, other: Self) -> Self {
        other.by_stack.into_iter().for_each(|(stack, count)| *self.by_stack.entry(stack).or_default() += count);
        Self { timed: self.timed + other.timed, time_ns: self.time_ns.saturating_add(other.time_ns), ..self }
    }
}

fn functions(stacks: &Stacks, counts: &Counts) -> Vec<FunctionTotals> {
    let mut tallies = FxHashMap::<FunctionId, Tally>::default();
    for (stack, &count) in counts.by_stack.iter().filter_map(|(stack, count)| Some(((*stack)?, count))) {
        for (depth, place) in stacks.places(stack).enumerate() {
            let tally = tallies.entry(place.function).or_default();
            if tally.counted_in.replace(stack) == Some(stack) {
                continue;
            }
            let own = if depth == 0 { count } else { 0 };
            (tally.own, tally.total) = (tally.own + own, tally.total + count);
            if let Some(line) = place.line {
                let on_line = tally.lines.entry((place.file, line)).or_default();
                *on_line = [on_line[0] + own, on_line[1] + count];
            }
        }
    }
    let totals = |(function, tally): (FunctionId, Tally)| {
        let hottest = tally.lines.into_iter().max_by_key(|&(line, counts)| (counts, Reverse(line)));
        FunctionTotals {
            name: stacks.name(function).into(),
            self_samples: tally.own,
            total_samples: tally.total,
            module: stacks.module(function).map(String::from),
            file: hottest.and_then(|((file, _), _)| file).map(String::from),
            line: hottest.map(|((_, line), _)| line),
        }
    };
    let mut all: Vec<_> = tallies.into_iter().map(totals).collect();
    let rank = |function: &FunctionTotals| Reverse((function.self_samples, function.total_samples));
    all.sort_by(|a, b| (rank(a), &a.name, &a.module).cmp(&(rank(b), &b.name, &b.module)));
    all
}
