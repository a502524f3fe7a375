//! The blocks, branches, loops and regions that begin on one line. `site` tells those of one kind apart.

use gpuscope_trace::kernel_metrics as metric;
use serde::Serialize;

use super::figures::{DIVERGENT, ISSUED, Known};
use super::sums::Sums;

#[derive(Debug, PartialEq, Serialize)]
pub struct Sites {
    pub blocks: Vec<Block>,
    pub branches: Vec<Branch>,
    pub loops: Vec<Loop>,
    pub regions: Vec<Region>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Block {
    pub site: Option<u32>,
    pub count: Option<u64>,
    pub active_lanes: Option<u64>,
    pub issued_lanes: Option<u64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Branch {
    pub site: Option<u32>,
    /// Of work-items.
    pub true_count: Option<u64>,
    pub false_count: Option<u64>,
    /// How often a subgroup came here, and how often its lanes went different ways.
    pub subgroup_count: Option<u64>,
    pub divergent_count: Option<u64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Loop {
    pub site: Option<u32>,
    pub entries: u64,
    pub trips: u64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Region {
    pub site: Option<u32>,
    pub last_line: Option<u64>,
    /// Summed over this many passes of work-items through it.
    pub cycles: u64,
    pub count: u64,
}

impl Sites {
    pub(super) fn new(sums: &Sums, known: Known) -> Self {
        use metric::*;
        let block = |(site, its): (_, Sums)| Block {
            site,
            count: known.counts.then(|| its.sum(&[BLOCK_EXECUTIONS])),
            active_lanes: its.total(ACTIVE_LANES),
            issued_lanes: its.has(ACTIVE_LANES).then(|| its.sum(&ISSUED)),
        };
        let branch = |(site, its): (_, Sums)| {
            // A `switch` can diverge, and has no two outcomes.
            let has_outcomes = its.has(BRANCH_TRUE) || its.has(BRANCH_FALSE);
            Branch {
                site,
                true_count: has_outcomes.then(|| its.sum(&[BRANCH_TRUE])),
                false_count: has_outcomes.then(|| its.sum(&[BRANCH_FALSE])),
                subgroup_count: its.total(SUBGROUP_BRANCHES),
                divergent_count: known.lanes.then(|| its.sum(&DIVERGENT)),
            }
        };
        let one_loop =
            |(site, its): (_, Sums)| Loop { site, entries: its.sum(&[LOOP_ENTRIES]), trips: its.sum(&[LOOP_TRIPS]) };
        let region = |(site, its): (_, Sums)| Region {
            site,
            last_line: its.property(REGION_LAST_LINE),
            cycles: its.sum(&[REGION_CYCLES]),
            count: its.sum(&[REGION_TIMINGS]),
        };
        let of_branches = [BRANCH_TRUE, BRANCH_FALSE, SUBGROUP_BRANCHES, DIVERGENT_BRANCHES, DIVERGENT_BRANCHES_MIN];
        Self {
            blocks: sums.sites(&[BLOCK_EXECUTIONS, ACTIVE_LANES, ISSUED_LANES, ISSUED_LANES_MIN]).map(block).collect(),
            branches: sums.sites(&of_branches).map(branch).collect(),
            loops: sums.sites(&[LOOP_ENTRIES, LOOP_TRIPS]).map(one_loop).collect(),
            regions: sums.sites(&[REGION_CYCLES, REGION_TIMINGS, REGION_LAST_LINE]).map(region).collect(),
        }
    }
}
