//! A kernel's layout: what each line's figures are, in terms of the words of its array.

use std::collections::BTreeMap;
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::count::{Choice, Counted, ENTRY, Pace, Site};
use super::program::{Program, Reach};
use super::runtime::{Flush, KERNEL_CYCLES, WORK_ITEMS};
use super::syntax::Parser;
use crate::layout::counters_used;
use crate::metric::{Metric, Space};
use crate::plan::BUNDLE;
use crate::{Branch, Device, Figure, Formula, Layout, Order, Place, Shape, Sum, Tool, Tools};

const ASSUMED_WIDTH: u32 = 32;

/// One function, as one kernel calls it.
struct Frame<'a> {
    parser: &'a Parser<'a>,
    counted: &'a Counted,
    base: u32,
    entries: Sum,
    /// See [`Order::History`].
    paced_by: Option<Sum>,
}

impl Frame<'_> {
    fn sum(&self, local: &Sum) -> Sum {
        let mut sum = Sum::default();
        for &(word, factor) in local.terms() {
            if word == ENTRY { sum.add(&self.entries, factor) } else { sum.add(&Sum::of(self.base + word), factor) }
        }
        sum
    }

    fn pace(&self, pace: &Pace) -> Option<Sum> {
        match pace {
            Pace::Caller => self.paced_by.clone(),
            Pace::Loop(entries) => Some(self.sum(entries)),
            Pace::Loose => None,
        }
    }

    fn place(&self, at: usize) -> Place {
        self.parser.sources.place(self.parser.tokens[at])
    }

    fn branch(&self, ways: &[Sum], choice: &Choice) -> Branch {
        let order = match choice {
            Choice::Remembered(word, pace) => Order::History { word: self.base + word, paced_by: self.pace(pace) },
            Choice::Exit(entries) => Order::Loop { entries: self.sum(entries) },
            Choice::Plain | Choice::Switch => Order::Unknown,
        };
        Branch { ways: ways.iter().map(|way| self.sum(way)).collect(), order }
    }
}

/// In the order of the source. Also whether each function is called from one place.
fn frames<'a>(program: &'a Program, reach: &Reach) -> (Vec<Frame<'a>>, bool) {
    let mut callers = FxHashMap::<usize, (Sum, Vec<Option<Sum>>)>::default();
    callers.insert(reach.functions[0], (Sum::of(WORK_ITEMS), vec![Some(Sum::of(WORK_ITEMS))]));
    let (mut frames, mut called_once) = (BTreeMap::new(), true);
    for &index in &reach.functions {
        let (definition, Some(counted)) = (&program.definitions[index], program.counted(index)) else { continue };
        let (mut entries, mut paces) = callers.remove(&index).unwrap_or_default();
        if definition.counts_entries {
            entries = Sum::of(definition.base);
            entries.add(&Sum::of(WORK_ITEMS), i64::from(index == reach.functions[0]));
        }
        called_once &= paces.len() <= 1;
        let paced_by = paces.pop().flatten().filter(|_| paces.is_empty());
        let frame =
            Frame { parser: &program.parsers[definition.unit], counted, base: definition.base, entries, paced_by };
        for call in &counted.calls {
            for callee in program.resolve(definition.unit, call.name) {
                let (entries, paces) = callers.entry(callee).or_default();
                entries.add(&frame.sum(&call.count), 1);
                paces.push(frame.pace(&call.pace));
            }
        }
        frames.insert(index, frame);
    }
    (frames.into_values().collect(), called_once)
}

struct Figures {
    all: Vec<Figure>,
    tools: Tools,
    /// A work-item runs no block twice, so the busiest lane of a SIMD group tells exactly whether the group ran it.
    runs_once: bool,
}

impl Figures {
    fn whole(&mut self, metric: Metric, formula: Formula) {
        self.all.push(Figure { place: None, site: None, metric, formula });
    }

    fn lines(&mut self, frames: &[Frame]) {
        let knows_flops = self.tools.has(Tool::Counts) && !frames.iter().any(|frame| frame.counted.doubts_types);
        if knows_flops {
            self.whole(Metric::Flops, Formula::Constant(0));
        }
        let mut firsts = FxHashMap::default();
        for frame in frames {
            for (&key, line) in frame.counted.lines.iter().filter(|_| self.tools.has(Tool::Counts)) {
                let first = firsts.entry(key).or_insert((line, frame));
                *first = if line.rank < first.0.rank { (line, frame) } else { *first };
            }
            for (&(place, metric), sum) in &frame.counted.totals {
                let figure = Figure { place: Some(place), site: None, metric, formula: Formula::Total(frame.sum(sum)) };
                self.all.extend((knows_flops || metric != Metric::Flops).then_some(figure));
            }
        }
        for (line, frame) in firsts.into_values() {
            let (place, formula) = (Some(frame.place(line.rank.1)), Formula::Total(frame.sum(&line.count)));
            self.all.push(Figure { place, site: None, metric: Metric::Executions, formula });
        }
    }

    fn sites(&mut self, frames: &[Frame]) {
        let mut numbers = FxHashMap::default();
        for frame in frames {
            let mut arms = FxHashMap::default();
            let mut sites: Vec<_> = frame.counted.sites.iter().collect();
            sites.sort_by_key(|(at, _)| at);
            for (at, site) in sites {
                if let Site::Branch { ways, choice: choice @ Choice::Remembered(..) } = site {
                    arms.extend(ways.iter().enumerate().map(|(way, count)| (count, (&ways[..], choice, way))));
                }
                let arm = if let Site::Block(count) = site { arms.get(count) } else { None };
                let arm = arm.map(|&(ways, choice, way)| Formula::WayLaneSlots(frame.branch(ways, choice), way));
                let number = numbers.entry((frame.place(*at), discriminant(site))).or_insert(0);
                let (place, number) = (Some(frame.place(*at)), Some(std::mem::replace(number, *number + 1)));
                let figures = self.site(frame, site, arm).into_iter();
                self.all.extend(figures.map(|(metric, formula)| Figure { place, site: number, metric, formula }));
            }
        }
    }

    fn site(&self, frame: &Frame, site: &Site, arm: Option<Formula>) -> Vec<(Metric, Formula)> {
        let (counts, lanes) = (self.tools.has(Tool::Counts), self.tools.has(Tool::Lanes));
        let total = |metric, local: &Sum| (metric, Formula::Total(frame.sum(local)));
        let mut figures = Vec::new();
        match site {
            Site::Block(count) => {
                figures.extend(counts.then(|| total(Metric::BlockExecutions, count)));
                if lanes {
                    let issued = if self.runs_once { Metric::IssuedLanes } else { Metric::IssuedLanesMin };
                    figures.push((Metric::ActiveLanes, Formula::Recorded(frame.sum(count))));
                    figures.push((issued, arm.unwrap_or_else(|| Formula::LaneSlots(frame.sum(count)))));
                }
            }
            Site::Branch { ways, choice } => {
                if counts && !matches!(choice, Choice::Switch) {
                    figures.extend([total(Metric::BranchTrue, &ways[0]), total(Metric::BranchFalse, &ways[1])]);
                }
                figures.extend(
                    lanes.then(|| (Metric::DivergentBranches, Formula::Divergence(frame.branch(ways, choice)))),
                );
            }
            Site::Loop { entries, trips } if counts => {
                figures.extend([total(Metric::LoopEntries, entries), total(Metric::LoopTrips, trips)]);
            }
            Site::Loop { .. } => {}
            &Site::Access { ref count, ref bytes, loads, stores, address } => {
                const GLOBAL: Space = Space::Global;
                if loads {
                    figures.extend([total(Metric::Loads(GLOBAL), count), total(Metric::LoadBytes(GLOBAL), bytes)]);
                }
                if stores {
                    figures.extend([total(Metric::Stores(GLOBAL), count), total(Metric::StoreBytes(GLOBAL), bytes)]);
                }
                let both = |local| {
                    let mut sum = Sum::default();
                    sum.add(&frame.sum(local), i64::from(loads) + i64::from(stores));
                    sum
                };
                let stride =
                    |word| Formula::Stride { address: frame.base + word, bytes: both(bytes), accesses: both(count) };
                figures.extend(address.map(|word| (Metric::StrideUnit, stride(word))));
            }
            Site::Region { cycles, passes, last } => figures.extend([
                total(Metric::RegionCycles, &Sum::of(*cycles)),
                total(Metric::RegionTimings, passes),
                (Metric::RegionLastLine, Formula::Constant(frame.place(*last).line.into())),
            ]),
        }
        figures
    }
}

pub fn lay_out(program: &Program, reach: &Reach, tools: Tools, device: Device) -> (Layout, Flush) {
    let (frames, called_once) = frames(program, reach);
    let has_loops = frames.iter().any(|frame| frame.counted.has_loops);
    let simd_width = 1 << if device.simd_width == 0 { ASSUMED_WIDTH } else { device.simd_width.min(BUNDLE) }.ilog2();

    let mut figures = Figures { all: Vec::new(), tools, runs_once: called_once && !has_loops };
    for metric in tools.iter().map(Metric::Tool).chain([Metric::LevelSource]) {
        figures.whole(metric, Formula::Constant(1));
    }
    if tools.has(Tool::Lanes) {
        figures.whole(Metric::SimdWidthAssumed, Formula::Constant(simd_width.into()));
    }
    if tools.has(Tool::Latency) {
        figures.whole(Metric::KernelCycles, Formula::Total(Sum::of(KERNEL_CYCLES)));
        figures.whole(Metric::KernelTimings, Formula::Total(Sum::of(WORK_ITEMS)));
    }
    figures.lines(&frames);
    figures.sites(&frames);

    // The compiler drops the counters that no figure needs.
    let [added, recorded] = counters_used(&mut figures.all);
    let record_words = recorded.last().map_or(0, |last| last + 1);
    // Every word has a slot, used or not, so that the shape tells how much a work-item holds.
    let shape = Shape { slots: reach.words, record_words, has_loops };
    let layout = Layout { shape, work_items: Sum::of(WORK_ITEMS), simd_width, figures: figures.all };
    (layout, Flush { shape, added, recorded, timed: tools.has(Tool::Latency) })
}
