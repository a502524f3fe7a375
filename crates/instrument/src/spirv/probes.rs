//! Decides what each function will count, and where.
//!
//! A work-item keeps all its counters in one private array, which drivers turn into registers.

use std::collections::{BTreeMap, BTreeSet};

use ::spirv::Op;

use super::access::{self, Access, Address, Size};
use super::budget::Budget;
use super::flow::{Edge, Flow};
use super::mix;
use super::module::{Function, Module};
use crate::{Place, Refusal, Tool, Tools};

/// The counter that is 1 in every work-item.
pub const WORK_ITEMS: u32 = 0;
/// Regions within more loops than this are not timed, since reading the clock would be most of their time.
const MOST_TIMED_DEPTH: u32 = 1;
/// Each takes a register for the whole kernel.
const MOST_ADDRESSES: usize = 256;

/// Instructions to insert. Most are named after what they add to a counter.
pub enum Probe {
    /// 1, or with a label only if the block goes on to that one.
    Pass(u32, Option<u32>),
    /// 1 in one lane of the subgroup, and to the second counter only if the lanes disagree on where to go next.
    Issue(u32, Option<u32>),
    /// The block's condition, as the next bit of an [`crate::Order::History`].
    Outcome(u32),
    /// The value with that id.
    Bytes(u32, u32),
    /// Keeps the first one.
    Address(u32, Address),
    /// Notes the time in the counter after this one. The label is as for `Pass`.
    Start(u32, Option<u32>),
    /// The time since then, if the region was started.
    Stop(u32),
}

pub struct Site {
    pub block: usize,
    pub place: Option<Place>,
    pub access: Access,
    /// Counters.
    pub address: Option<u32>,
    pub bytes: Option<u32>,
}

/// A function's probes, and the counters that they fill.
#[derive(Default)]
pub struct Probed {
    pub flow: Flow,
    /// By block and by the step that they come before.
    pub probes: BTreeMap<(usize, usize), Vec<Probe>>,
    pub first_chord: u32,
    /// By block. The next counter stands for this one times the subgroup's size.
    pub issues: BTreeMap<usize, u32>,
    pub divergences: BTreeMap<usize, u32>,
    pub histories: BTreeMap<usize, u32>,
    pub sites: Vec<Site>,
    pub cycles: Option<u32>,
    /// By the loop's index.
    pub loop_cycles: BTreeMap<usize, u32>,
}

/// How `lanes` learns what a SIMD group did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lanes {
    /// The subgroup is asked.
    Votes,
    /// Work-items' records are compared. They have the order of each branch's outcomes, which takes 64 bits.
    Histories,
    Counts,
}

pub struct Probes {
    pub tools: Tools,
    pub lanes: Lanes,
    pub functions: BTreeMap<usize, Probed>,
    pub counters: u32,
    /// The counters that are only worked out at the end: see [`Probed::issues`].
    pub widened: BTreeSet<u32>,
    addresses: usize,
}

impl Probes {
    /// Each kernel is given as its functions, callers first.
    pub fn new(
        module: &Module,
        kernels: &[&[usize]],
        tools: Tools,
        lanes: Lanes,
        budget: &Budget,
    ) -> Result<Self, Refusal> {
        let (mut flows, mut depths) = (BTreeMap::new(), vec![0u32; module.functions.len()]);
        for &index in kernels.iter().copied().flatten() {
            let function = &module.functions[index];
            let flow = match flows.remove(&index) {
                Some(flow) => flow,
                None => Flow::new(function, &module.ids, budget)?,
            };
            for (block, node) in function.blocks.iter().zip(&flow.nodes) {
                for callee in block.steps.iter().filter_map(|step| module.callee(step.it)) {
                    depths[callee] = depths[callee].max(depths[index].saturating_add(node.depth));
                }
            }
            flows.insert(index, flow);
        }
        kernels.iter().for_each(|functions| depths[functions[0]] = 0);

        let (functions, widened) = Default::default();
        let mut all = Self { tools, lanes, functions, counters: WORK_ITEMS + 1, widened, addresses: 0 };
        for (index, flow) in flows {
            let (function, mut probed) = (&module.functions[index], Probed { flow, ..Probed::default() });
            all.count_edges(function, &mut probed);
            match lanes {
                _ if !tools.has(Tool::Lanes) => {}
                Lanes::Votes => all.count_issues(module, function, &mut probed),
                Lanes::Histories => all.keep_histories(function, depths[index], &mut probed),
                Lanes::Counts => {}
            }
            if tools.has(Tool::Memory) {
                all.follow_accesses(module, function, &mut probed);
            }
            if tools.has(Tool::Latency) && depths[index] <= MOST_TIMED_DEPTH {
                all.time_regions(function, depths[index], &mut probed);
            }
            all.functions.insert(index, probed);
        }
        Ok(all)
    }

    fn take(&mut self, counters: u32) -> u32 {
        self.counters += counters;
        self.counters - counters
    }

    fn count_edges(&mut self, function: &Function, Probed { flow, probes, first_chord, .. }: &mut Probed) {
        *first_chord = self.take(flow.chords.len() as u32);
        for (&edge, counter) in flow.chords.iter().zip(*first_chord..) {
            let (spot, label) = spot_on(flow, function, edge);
            probes.entry(spot).or_default().push(Probe::Pass(counter, label));
        }
    }

    fn count_issues(&mut self, module: &Module, function: &Function, probed: &mut Probed) {
        for at in probed.flow.reachable() {
            let block = &function.blocks[at];
            if block.steps.iter().any(|step| mix::class(step.it, &module.ids).is_some()) {
                let (issues, divergences) =
                    (self.take(2), (probed.flow.nodes[at].outs.len() > 1).then(|| self.take(1)));
                self.widened.insert(issues + 1);
                probed.issues.insert(at, issues);
                probed.divergences.extend(divergences.map(|counter| (at, counter)));
                probed.probes.entry((at, block.end())).or_default().push(Probe::Issue(issues, divergences));
            }
        }
    }

    /// Only a branch that is passed often has an order, and that of a loop's test is known.
    fn keep_histories(&mut self, function: &Function, depth: u32, probed: &mut Probed) {
        let Probed { flow, probes, histories, .. } = probed;
        for at in flow.reachable() {
            let (node, block) = (&flow.nodes[at], &function.blocks[at]);
            let is_if = block.last().it.op == Op::BranchConditional && node.outs.len() == 2;
            if is_if && node.depth.max(depth) > 0 && flow.way_out(at).is_none() {
                histories.insert(at, self.take(1));
                probes.entry((at, block.end())).or_default().push(Probe::Outcome(histories[&at]));
            }
        }
    }

    fn follow_accesses(&mut self, module: &Module, function: &Function, probed: &mut Probed) {
        for block in probed.flow.reachable() {
            for (at, step) in function.blocks[block].steps.iter().enumerate() {
                for mut access in access::of(step.it, &module.ids) {
                    let mut insert = |probe| probed.probes.entry((block, at)).or_default().push(probe);
                    let address = access.address.take().filter(|_| self.addresses < MOST_ADDRESSES).map(|address| {
                        self.addresses += 1;
                        let counter = self.take(1);
                        insert(Probe::Address(counter, address));
                        counter
                    });
                    let mut bytes = None;
                    if let Size::Variable(size) = access.size {
                        insert(Probe::Bytes(*bytes.insert(self.take(1)), size));
                    }
                    probed.sites.push(Site { block, place: step.place, access, address, bytes });
                }
            }
        }
    }

    fn time_regions(&mut self, function: &Function, depth: u32, probed: &mut Probed) {
        let Probed { flow, probes, .. } = probed;
        let (cycles, blocks) = (self.take(2), &function.blocks);
        probed.cycles = Some(cycles);
        probes.entry((0, blocks[0].start())).or_default().insert(0, Probe::Start(cycles, None));
        for (index, own) in flow.loops.iter().enumerate() {
            if depth + flow.nodes[own.header].depth - 1 > MOST_TIMED_DEPTH {
                continue;
            }
            let cycles = self.take(2);
            probed.loop_cycles.insert(index, cycles);
            for (spot, label) in own.entrances(flow).map(|edge| spot_on(flow, function, edge)) {
                probes.entry(spot).or_default().push(Probe::Start(cycles, label));
            }
            // Not on the edges themselves, which would take reading the clock in every trip.
            for after in own.exits(flow).map(|edge| flow.edges[edge].to).collect::<BTreeSet<_>>() {
                probes.entry((after, blocks[after].start())).or_default().insert(0, Probe::Stop(cycles));
            }
        }
        for block in flow.reachable().filter(|&at| matches!(blocks[at].last().it.op, Op::Return | Op::ReturnValue)) {
            probes.entry((block, blocks[block].end())).or_default().push(Probe::Stop(cycles));
        }
    }
}

/// Where an edge can be seen without a new block, and the label to test for if other edges pass there too.
fn spot_on(flow: &Flow, function: &Function, edge: usize) -> ((usize, usize), Option<u32>) {
    let Edge { from, to } = flow.edges[edge];
    let before = (from, function.blocks[from].end());
    match (flow.nodes[from].outs.len(), flow.nodes[to].ins.len()) {
        (1, _) => (before, None),
        (_, 1) => ((to, function.blocks[to].start()), None),
        _ => (before, Some(function.blocks[to].label)),
    }
}
