//! A function's control flow, and the few edges that must be counted to know all of it.
//!
//! What enters a block leaves it. So the edges of a spanning tree follow from the others (Knuth and Stevenson, 1973),
//! and the tree is laid through the edges that would cost most to count.

use std::cmp::Reverse;

use ::spirv::Op;
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::ids::Ids;
use super::instruction::{Instruction, damaged};
use super::loops::{self, Loop};
use super::module::Function;
use crate::{Refusal, Sum};

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    /// One past the last block for a return.
    pub to: usize,
}

#[derive(Clone, Default)]
pub struct Node {
    /// Indices of edges. Both are empty if the block cannot be reached.
    pub ins: Vec<usize>,
    pub outs: Vec<usize>,
    /// How many loops it lies in.
    pub depth: u32,
    /// The index of the smallest.
    pub innermost: Option<usize>,
}

#[derive(Default)]
pub struct Flow {
    /// The blocks, and then the exit.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub loops: Vec<Loop>,
    /// Also those that are no loops, since they have several entrances.
    pub has_cycles: bool,
    /// The edges that are counted.
    pub chords: Vec<usize>,
}

/// How often each block and edge ran.
#[derive(Default)]
pub struct Counts {
    pub blocks: Vec<Sum>,
    pub edges: Vec<Sum>,
}

/// A switch's cases, each with the words of its value and then its label.
pub fn cases<'a>(ids: &Ids, switch: Instruction<'a>) -> impl Iterator<Item = (&'a [u32], u32)> + use<'a> {
    let words = if ids.size(ids.type_of(switch.at(1))) > 4 { 2 } else { 1 };
    switch.from(3).chunks_exact(words + 1).map(move |case| (&case[..words], case[words]))
}

/// The labels that a terminator may go to. `None` if it is none that we know.
pub fn targets(ids: &Ids, last: Instruction) -> Option<Vec<u32>> {
    let mut labels = match last.op {
        Op::Branch => vec![last.at(1)],
        Op::BranchConditional => vec![last.at(2), last.at(3)],
        Op::Switch => {
            let mut labels: Vec<_> = cases(ids, last).map(|(_, label)| label).chain([last.at(2)]).collect();
            labels.sort_unstable();
            labels
        }
        Op::Return | Op::ReturnValue | Op::Unreachable => Vec::new(),
        _ => return None,
    };
    labels.dedup();
    Some(labels)
}

impl Flow {
    pub fn new(function: &Function, ids: &Ids, budget: &Budget) -> Result<Self, Refusal> {
        let exit = function.blocks.len();
        let blocks: FxHashMap<_, _> = function.blocks.iter().zip(0..).map(|(block, at)| (block.label, at)).collect();
        let mut flow = Self { nodes: vec![Node::default(); exit + 1], ..Self::default() };
        let mut reached = vec![0];
        while let Some(from) = reached.pop() {
            let labels = targets(ids, function.blocks[from].last().it);
            let labels = labels.ok_or_else(|| Refusal::new("one of its blocks ends in a way that is not known"))?;
            let targets = labels.iter().map(|label| blocks.get(label).copied().filter(|&to| to != 0));
            for to in targets.chain(labels.is_empty().then_some(Some(exit))) {
                let to = to.ok_or_else(|| damaged("a branch leads nowhere"))?;
                reached.extend((to != exit && flow.nodes[to].ins.is_empty()).then_some(to));
                flow.nodes[from].outs.push(flow.edges.len());
                flow.nodes[to].ins.push(flow.edges.len());
                flow.edges.push(Edge { from, to });
            }
        }
        loops::find(&mut flow, budget)?;
        flow.choose_chords();
        Ok(flow)
    }

    pub fn reachable(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&block| !self.nodes[block].outs.is_empty())
    }

    /// Which of a block's two edges leaves its innermost loop, if one does.
    pub fn way_out(&self, block: usize) -> Option<usize> {
        let Node { outs, innermost, .. } = &self.nodes[block];
        let own = &self.loops[innermost.filter(|_| outs.len() == 2)?];
        outs.iter().position(|&edge| !own.blocks.contains(&self.edges[edge].to))
    }

    fn choose_chords(&mut self) {
        let mut order: Vec<_> = (0..self.edges.len()).collect();
        order.sort_by_key(|&edge| {
            let Edge { from, to } = self.edges[edge];
            let (from, to) = (&self.nodes[from], &self.nodes[to]);
            // Such an edge has no block to itself, so its condition must be tested again.
            let is_critical = from.outs.len() > 1 && to.ins.len() > 1;
            Reverse((from.depth.min(to.depth), is_critical))
        });
        let mut parents: Vec<_> = (0..self.nodes.len()).collect();
        for edge in order {
            let [from, to] = [self.edges[edge].from, self.edges[edge].to].map(|mut node| {
                while parents[node] != node {
                    parents[node] = parents[parents[node]];
                    node = parents[node];
                }
                node
            });
            parents[from] = to;
            self.chords.extend((from == to).then_some(edge));
        }
    }

    /// For a function that was entered `entries` times, and whose chords have the counters from `first` on.
    pub fn counts(&self, entries: &Sum, first: u32, budget: &Budget) -> Result<Counts, Refusal> {
        let mut edges: Vec<Option<Sum>> = vec![None; self.edges.len()];
        self.chords.iter().zip(first..).for_each(|(&edge, counter)| edges[edge] = Some(Sum::of(counter)));
        let around = |node: usize| {
            let Node { ins, outs, .. } = &self.nodes[node];
            ins.iter().map(|&edge| (edge, 1)).chain(outs.iter().map(|&edge| (edge, -1)))
        };
        let unknown = |node| around(node).filter(|&(edge, _)| edges[edge].is_none()).count();
        let mut unknown: Vec<_> = (0..self.nodes.len()).map(unknown).collect();
        let exit = self.nodes.len() - 1;
        let mut leaves: Vec<_> = (0..exit).filter(|&node| unknown[node] == 1).collect();
        while let Some(node) = leaves.pop() {
            let Some((wanted, side)) = around(node).find(|&(edge, _)| edges[edge].is_none()) else { continue };
            let mut sum = Sum::default();
            let known = around(node).filter_map(|(edge, sign)| Some((edges[edge].as_ref()?, sign)));
            for (other, sign) in known.chain((node == 0).then_some((entries, 1))) {
                budget.add(&mut sum, other, -side * sign)?;
            }
            edges[wanted] = Some(sum);
            for end in [self.edges[wanted].from, self.edges[wanted].to] {
                unknown[end] -= 1;
                leaves.extend((unknown[end] == 1 && end != exit).then_some(end));
            }
        }
        let edges: Vec<_> = edges.into_iter().map(Option::unwrap_or_default).collect();
        let block = |node: &Node| budget.total(node.outs.iter().map(|&edge| &edges[edge]));
        Ok(Counts { blocks: self.nodes[..exit].iter().map(block).collect::<Result<_, _>>()?, edges })
    }
}
