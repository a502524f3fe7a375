//! A kernel's figures, as sums of the counters that its probes fill.

use std::collections::{BTreeMap, BTreeSet};

use ::spirv::Op;

use super::access::Size;
use super::budget::Budget;
use super::mix;
use super::module::Module;
use super::probes::{Probed, Probes, WORK_ITEMS};
use super::run::Run;
use crate::metric::{Metric, Space};
use crate::{Figure, Formula, Place, Refusal, Sum, Tool};

type Key = (Option<Place>, Option<u32>);

/// Each is numbered apart within its line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Block,
    Branch,
    Loop,
    Access,
    Region,
}

struct Figures<'a> {
    module: &'a Module<'a>,
    probes: &'a Probes,
    budget: &'a Budget,
    has_lines: bool,
    totals: BTreeMap<(Key, Metric), Sum>,
    others: Vec<Figure>,
    sites: BTreeMap<(Option<Place>, Kind), u32>,
}

/// `functions` are the kernel's, callers first. The sums are over the private counters.
pub fn of(module: &Module, functions: &[usize], probes: &Probes, budget: &Budget) -> Result<Vec<Figure>, Refusal> {
    let (mut entries, mut runs) = (BTreeMap::from([(functions[0], Sum::of(WORK_ITEMS))]), BTreeMap::new());
    for index in functions {
        let (own, probed) = (entries.remove(index).unwrap_or_default(), &probes.functions[index]);
        let counts = probed.flow.counts(&own, probed.first_chord, budget)?;
        for (block, count) in module.functions[*index].blocks.iter().zip(&counts.blocks) {
            for callee in block.steps.iter().filter_map(|step| module.callee(step.it)) {
                budget.add(entries.entry(callee).or_default(), count, 1)?;
            }
        }
        runs.insert(*index, (own, counts));
    }

    let (totals, others, sites) = Default::default();
    let mut figures = Figures { module, probes, budget, has_lines: !module.is_listed, totals, others, sites };
    let kernel = module.behind_trampoline(functions[0]);
    for (index, (entries, counts)) in runs.iter().filter(|(index, _)| **index == kernel || **index != functions[0]) {
        let run = Run { function: &module.functions[*index], probed: &probes.functions[index], entries, counts };
        figures.blocks(run)?;
        if probes.tools.has(Tool::Counts) {
            figures.loops(run)?;
            figures.lines(run)?;
        }
        figures.accesses(run)?;
        figures.regions(run, *index == kernel)?;
    }
    if probes.tools.has(Tool::Counts) {
        figures.add((None, None), Metric::Flops, &Sum::default(), 1)?;
    }
    let total = |(((place, site), metric), sum)| Figure { place, site, metric, formula: Formula::Total(sum) };
    Ok(figures.totals.into_iter().map(total).chain(figures.others).collect())
}

impl Figures<'_> {
    fn site(&mut self, place: Option<Place>, kind: Kind) -> Key {
        let next = self.sites.entry((place, kind)).or_default();
        *next += 1;
        (place, Some(*next - 1))
    }

    fn add(&mut self, key: Key, metric: Metric, sum: &Sum, factor: u64) -> Result<(), Refusal> {
        self.budget.add(self.totals.entry((key, metric)).or_default(), sum, factor as i64)
    }

    fn push(&mut self, (place, site): Key, metric: Metric, formula: Formula) {
        self.others.push(Figure { place, site, metric, formula });
    }

    fn blocks(&mut self, run: Run) -> Result<(), Refusal> {
        let Run { function, probed, counts, .. } = run;
        let (tools, flow, ids) = (self.probes.tools, &probed.flow, &self.module.ids);
        for at in flow.reachable() {
            let (block, count) = (&function.blocks[at], &counts.blocks[at]);
            let place = block.steps.iter().filter(|step| !mix::is_scaffolding(step.it)).find_map(|step| step.place);
            let has_work = block.steps.iter().any(|step| mix::class(step.it, ids).is_some());
            let key = self.site(place, Kind::Block);
            if tools.has(Tool::Counts) && (has_work || place.is_some()) {
                self.add(key, Metric::BlockExecutions, count, 1)?;
            }
            if let Some(&issues) = probed.issues.get(&at) {
                self.add(key, Metric::ActiveLanes, count, 1)?;
                self.add(key, Metric::IssuedLanes, &Sum::of(issues + 1), 1)?;
            } else if tools.has(Tool::Lanes) && has_work {
                self.push(key, Metric::ActiveLanes, Formula::Recorded(count.clone()));
                // One arm of an `if` runs whenever a lane takes it, which the order of outcomes tells.
                let formula = match flow.nodes[at].ins[..] {
                    [edge] if probed.histories.contains_key(&flow.edges[edge].from) => {
                        let from = flow.edges[edge].from;
                        let way = usize::from(flow.nodes[from].outs[0] != edge);
                        Formula::WayLaneSlots(run.branch(from, self.budget)?, way)
                    }
                    _ => Formula::LaneSlots(count.clone()),
                };
                self.push(key, Metric::IssuedLanesMin, formula);
            }

            let (last, outs) = (block.last(), &flow.nodes[at].outs);
            if outs.len() < 2 {
                continue;
            }
            let key = self.site(last.place, Kind::Branch);
            if tools.has(Tool::Counts) && last.it.op == Op::BranchConditional {
                self.add(key, Metric::BranchTrue, &counts.edges[outs[0]], 1)?;
                self.add(key, Metric::BranchFalse, &counts.edges[outs[1]], 1)?;
            }
            if let Some((&issues, &divergences)) = probed.issues.get(&at).zip(probed.divergences.get(&at)) {
                self.add(key, Metric::SubgroupBranches, &Sum::of(issues), 1)?;
                self.add(key, Metric::DivergentBranches, &Sum::of(divergences), 1)?;
            } else if tools.has(Tool::Lanes) {
                self.push(key, Metric::DivergentBranches, Formula::Divergence(run.branch(at, self.budget)?));
            }
        }
        Ok(())
    }

    fn loops(&mut self, run: Run) -> Result<(), Refusal> {
        let Run { function, probed: Probed { flow, .. }, counts, .. } = run;
        for own in &flow.loops {
            let key = self.site(own.place(flow, function, self.has_lines), Kind::Loop);
            let entries = run.entries_of(own, self.budget)?;
            let mut trips = counts.blocks[own.header].clone();
            if let Some(edge) = own.top_test(flow, function, self.has_lines) {
                trips.add(&counts.edges[edge], -1);
            }
            self.add(key, Metric::LoopEntries, &entries, 1)?;
            self.add(key, Metric::LoopTrips, &trips, 1)?;
        }
        Ok(())
    }

    fn lines(&mut self, run: Run) -> Result<(), Refusal> {
        let Run { function, probed: Probed { flow, .. }, counts, .. } = run;
        let ids = &self.module.ids;
        let loops: BTreeMap<_, _> = flow.loops.iter().map(|own| (own.header, own)).collect();
        for at in flow.reachable() {
            let (mut places, mut factors) = (BTreeSet::new(), BTreeMap::<_, u64>::new());
            for step in function.blocks[at].steps.iter().filter(|step| !mix::is_scaffolding(step.it)) {
                places.extend(step.place);
                let Some(class) = mix::class(step.it, ids) else { continue };
                *factors.entry((step.place, Metric::Ops(class))).or_default() += 1;
                *factors.entry((step.place, Metric::Flops)).or_default() += mix::flops(step.it, class, ids);
            }
            for ((place, metric), factor) in factors.into_iter().filter(|&(_, factor)| factor > 0) {
                self.add((place, None), metric, &counts.blocks[at], factor)?;
            }
            // A `while` is one statement, however often it tests.
            let own = loops.get(&at).filter(|_| self.has_lines && function.blocks[at].merge() == Some(Op::LoopMerge));
            let own = own.filter(|_| function.blocks[at].steps.len() == 2);
            let entries = own.map(|own| run.entries_of(own, self.budget));
            let count = entries.transpose()?.unwrap_or_else(|| counts.blocks[at].clone());
            for place in places {
                if !self.totals.contains_key(&((Some(place), None), Metric::Executions)) {
                    self.add((Some(place), None), Metric::Executions, &count, 1)?;
                }
            }
        }
        Ok(())
    }

    fn accesses(&mut self, Run { probed, counts, .. }: Run) -> Result<(), Refusal> {
        for site in &probed.sites {
            let (key, count, space) =
                (self.site(site.place, Kind::Access), &counts.blocks[site.block], site.access.space);
            let (mut accesses, mut bytes) = (Sum::default(), Sum::default());
            let moved = site.bytes.map(Sum::of);
            let (moved, size) = match site.access.size {
                Size::Fixed(size) => (count, size),
                Size::Variable(_) => (moved.as_ref().unwrap_or(count), 1),
            };
            let loads = site.access.loads.then_some((Metric::Loads(space), Metric::LoadBytes(space)));
            let stores = site.access.stores.then_some((Metric::Stores(space), Metric::StoreBytes(space)));
            for (number, volume) in loads.into_iter().chain(stores) {
                self.add(key, number, count, 1)?;
                self.add(key, volume, moved, size)?;
                accesses.add(count, 1);
                bytes.add(moved, size as i64);
            }
            if let Some(address) = site.address.filter(|_| space == Space::Global) {
                self.push(key, Metric::StrideUnit, Formula::Stride { address, bytes, accesses });
            }
        }
        Ok(())
    }

    fn regions(&mut self, run: Run, is_kernel: bool) -> Result<(), Refusal> {
        let Run { function, probed, entries, .. } = run;
        let (flow, Some(cycles)) = (&probed.flow, probed.cycles) else { return Ok(()) };
        let places = |blocks: &mut dyn Iterator<Item = usize>| -> Vec<Place> {
            blocks.flat_map(|block| &function.blocks[block].steps).filter_map(|step| step.place).collect()
        };
        if is_kernel {
            self.add((None, None), Metric::KernelCycles, &Sum::of(cycles), 1)?;
            self.add((None, None), Metric::KernelTimings, entries, 1)?;
        } else {
            let places = places(&mut flow.reachable());
            self.region(places.first().copied(), &places, cycles, entries)?;
        }
        for (&index, &cycles) in &probed.loop_cycles {
            let own = &flow.loops[index];
            let entries = run.entries_of(own, self.budget)?;
            let first = own.place(flow, function, self.has_lines);
            self.region(first, &places(&mut own.blocks.iter().copied()), cycles, &entries)?;
        }
        Ok(())
    }

    fn region(&mut self, first: Option<Place>, places: &[Place], cycles: u32, passes: &Sum) -> Result<(), Refusal> {
        let key = self.site(first, Kind::Region);
        let last = places.iter().filter(|place| first.is_some_and(|first| first.file == place.file)).max();
        last.into_iter().for_each(|last| self.push(key, Metric::RegionLastLine, Formula::Constant(last.line.into())));
        self.add(key, Metric::RegionCycles, &Sum::of(cycles), 1)?;
        self.add(key, Metric::RegionTimings, passes, 1)
    }
}
