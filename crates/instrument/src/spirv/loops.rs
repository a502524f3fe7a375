//! Finds a function's loops from its edges alone, since a kernel's SPIR-V need not mark them.

use std::collections::{BTreeMap, BTreeSet};

use ::spirv::Op;

use super::budget::Budget;
use super::flow::Flow;
use super::module::Function;
use crate::{Place, Refusal};

/// How far into a loop its line is looked for.
const MOST_STEPS: usize = 256;

pub struct Loop {
    pub header: usize,
    /// The blocks that branch back to the header.
    pub latches: Vec<usize>,
    pub blocks: BTreeSet<usize>,
}

pub fn find(flow: &mut Flow, budget: &Budget) -> Result<(), Refusal> {
    for (header, latches) in retreats(flow) {
        flow.has_cycles = true;
        let (mut blocks, mut open) = (BTreeSet::from([header]), latches.clone());
        while let Some(block) = open.pop() {
            budget.spend(8)?;
            if blocks.insert(block) {
                open.extend(flow.nodes[block].ins.iter().map(|&edge| flow.edges[edge].from));
            }
        }
        // Otherwise the cycle can be entered past its header.
        if !blocks.contains(&0) {
            for &block in &blocks {
                let node = &mut flow.nodes[block];
                node.depth += 1;
                let smaller = node.innermost.filter(|&other| flow.loops[other].blocks.len() < blocks.len());
                node.innermost = smaller.or(Some(flow.loops.len()));
            }
            flow.loops.push(Loop { header, latches, blocks });
        }
    }
    Ok(())
}

/// The edges that close a cycle in a depth-first walk: their sources, by their target.
fn retreats(flow: &Flow) -> BTreeMap<usize, Vec<usize>> {
    let (mut is_seen, mut is_open) = (vec![false; flow.nodes.len()], vec![false; flow.nodes.len()]);
    let (mut path, mut found) = (vec![(0, flow.nodes[0].outs.iter())], BTreeMap::<_, Vec<_>>::new());
    while let Some((from, outs)) = path.last_mut() {
        match outs.next().map(|&edge| flow.edges[edge].to) {
            Some(to) if is_open[to] => found.entry(to).or_default().push(*from),
            Some(to) if is_seen[to] => {}
            Some(to) => {
                (is_seen[to], is_open[to]) = (true, true);
                path.push((to, flow.nodes[to].outs.iter()));
            }
            None => {
                is_open[*from] = false;
                path.pop();
            }
        }
    }
    found
}

impl Loop {
    pub fn entrances(&self, flow: &Flow) -> impl Iterator<Item = usize> {
        flow.nodes[self.header].ins.iter().copied().filter(|&edge| !self.blocks.contains(&flow.edges[edge].from))
    }

    pub fn exits(&self, flow: &Flow) -> impl Iterator<Item = usize> {
        let outs = self.blocks.iter().flat_map(|&block| &flow.nodes[block].outs);
        outs.copied().filter(|&edge| !self.blocks.contains(&flow.edges[edge].to))
    }

    fn bottom_test(&self, flow: &Flow) -> Option<usize> {
        self.exits(flow).map(|edge| flow.edges[edge].from).find(|from| self.latches.contains(from))
    }

    /// The edge by which a `for` or `while` ends before its body begins.
    pub fn top_test(&self, flow: &Flow, function: &Function, has_lines: bool) -> Option<usize> {
        let edge = self.exits(flow).next().filter(|_| self.bottom_test(flow).is_none())?;
        let (header, test) = (&function.blocks[self.header], &function.blocks[flow.edges[edge].from]);
        // An `if` that holds a `break` is a selection, or at least lies on another line.
        let is_own = match header.merge() {
            Some(Op::LoopMerge) => test.merge() != Some(Op::SelectionMerge),
            _ => !has_lines || header.steps.iter().find_map(|step| step.place) == test.last().place,
        };
        (is_own && test.last().it.op == Op::BranchConditional).then_some(edge)
    }

    /// An optimiser moves the test to the bottom, and the line of the `for` with it.
    pub fn place(&self, flow: &Flow, function: &Function, has_lines: bool) -> Option<Place> {
        let header = &function.blocks[self.header];
        let test = self.bottom_test(flow).filter(|_| has_lines && header.merge() != Some(Op::LoopMerge));
        let first = self.blocks.iter().flat_map(|&block| &function.blocks[block].steps);
        let first = header.steps.iter().chain(first).take(MOST_STEPS).find_map(|step| step.place);
        test.and_then(|test| function.blocks[test].last().place).or(first)
    }
}
