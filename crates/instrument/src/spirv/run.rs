//! One function as one kernel runs it, since a function that two kernels call is entered differently by each.

use super::budget::Budget;
use super::flow::Counts;
use super::loops::Loop;
use super::module::Function;
use super::probes::Probed;
use crate::{Branch, Order, Refusal, Sum};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub function: &'a Function<'a>,
    pub probed: &'a Probed,
    pub entries: &'a Sum,
    pub counts: &'a Counts,
}

impl Run<'_> {
    pub fn entries_of(self, own: &Loop, budget: &Budget) -> Result<Sum, Refusal> {
        budget.total(own.entrances(&self.probed.flow).map(|edge| &self.counts.edges[edge]))
    }

    /// What records can tell of the branch that ends a block.
    pub fn branch(self, block: usize, budget: &Budget) -> Result<Branch, Refusal> {
        let (flow, counts) = (&self.probed.flow, self.counts);
        let ways = flow.nodes[block].outs.iter().map(|&edge| budget.total([&counts.edges[edge]]));
        let mut ways = ways.collect::<Result<Vec<_>, _>>()?;
        // Only where every trip passes it do lanes meet there at the same count.
        let is_paced = |own: &&Loop| {
            let is_passed = |latch: &usize| own.latches.len() == 1 && counts.blocks[*latch] == counts.blocks[block];
            counts.blocks[own.header] == counts.blocks[block] || own.latches.iter().any(is_passed)
        };
        let own = flow.nodes[block].innermost.map(|own| &flow.loops[own]).filter(is_paced);
        let entries = own.map(|own| self.entries_of(own, budget)).transpose()?;
        let order = match (self.probed.histories.get(&block), flow.way_out(block), entries) {
            (Some(&word), _, paced_by) => Order::History { word, paced_by },
            (None, Some(way), Some(entries)) => {
                ways.swap(way, 1);
                Order::Loop { entries }
            }
            _ => Order::Unknown,
        };
        Ok(Branch { ways, order })
    }
}
