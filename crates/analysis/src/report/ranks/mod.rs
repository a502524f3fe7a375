//! A row for each rank of a job, and which of them holds the others up.

mod lag;
mod straggler;

use std::collections::BTreeMap;

use gpuscope_trace::{Layer, Reader, Work, WorkKind};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::lag::Lags;
pub use self::straggler::{Delay, Sign, Straggler};
use crate::distribution::sum_of_known;
use crate::split::{Activity, Split, Sweep};
use crate::{Names, Selection};

/// Hosts' wall clocks are taken to agree to within this.
const CLOCK_TOLERANCE_NS: u64 = 5_000_000;

/// Times are `None` if none of the rank's work was timed.
#[derive(Debug, PartialEq, Serialize)]
pub struct Rank {
    pub rank: u32,
    pub host: Option<String>,
    pub pid: Option<u32>,
    /// Whether its file is whole.
    pub complete: bool,
    pub straggler: bool,
    pub kernels: u64,
    pub kernel_ns: Option<u64>,
    pub transfer_bytes: Option<u64>,
    pub span_ns: Option<u64>,
    pub busy_ns: Option<u64>,
    pub idle_ns: Option<u64>,
    /// The part of the busy time in which instrumented kernels ran.
    pub instrumented_ns: Option<u64>,
    #[serde(flatten)]
    pub split: Split,
}

#[derive(Default)]
struct Tally {
    kernels: u64,
    collectives: u64,
    kernel_ns: Option<u64>,
    copies: u64,
    bytes: Option<u64>,
    sweep: Sweep,
    shares_device: bool,
}

impl Tally {
    fn count(&mut self, work: &Work) {
        if work.kind.is_kernel() {
            self.kernels += 1;
            self.collectives += u64::from(work.kind == WorkKind::COMMUNICATION);
            self.kernel_ns = sum_of_known(self.kernel_ns, work.duration.filter(|_| !work.is_instrumented()));
        } else if work.kind == WorkKind::COPY {
            self.copies += 1;
            self.bytes = sum_of_known(self.bytes, work.bytes);
        }
    }
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> (Vec<Rank>, Option<Straggler>) {
    let definitions = names.definitions;
    let processes = definitions.processes.values().rev().filter(|process| selection.includes_process(process));
    let firsts: BTreeMap<_, _> = processes.filter_map(|process| Some((process.rank?, process))).collect();
    if firsts.is_empty() {
        return Default::default();
    }
    let index = |rank| firsts.keys().position(|&known| known == rank);
    let queues =
        definitions.queues.keys().filter_map(|&queue| Some((queue, index(names.process_of_queue(queue)?.rank?)?)));
    let queues: FxHashMap<u32, usize> = queues.collect();
    let is_whole = |rank: &u32| reader.parts().iter().all(|part| !part.holds(*rank) || part.integrity().is_whole());
    let is_timely = firsts.keys().enumerate().map(|(at, rank)| is_whole(rank) && queues.values().any(|&its| its == at));
    let tolerance = if definitions.hosts.len() == 1 { 0 } else { CLOCK_TOLERANCE_NS };
    let mut lags = Lags::new(is_timely.collect(), tolerance);
    let mut tallies: Vec<_> = firsts.iter().map(|_| Tally::default()).collect();
    let mut users = FxHashMap::default();
    for (queue, &rank) in &queues {
        let first = *users.entry(definitions.queues[queue].device).or_insert(rank);
        [first, rank].into_iter().for_each(|user| tallies[user].shares_device |= first != rank);
    }

    let mut blocks = Vec::from_iter(selection.blocks::<Work>(reader));
    blocks.sort_by_key(|block| block.extent.first_ns);
    for batch in blocks.chunks(rayon::current_num_threads()) {
        tallies.iter_mut().for_each(|tally| tally.sweep.settle(batch[0].extent.first_ns));
        lags.settle(batch[0].extent.first_ns);
        let rows: Vec<_> = batch.par_iter().map(|block| reader.rows::<Work>(block)).collect();
        for work in rows.iter().flatten().filter(|work| work.layer == Layer::COMMAND && selection.owns_work(work)) {
            let Some(&rank) = queues.get(&work.queue) else { continue };
            let span = work.start.zip(work.duration).and_then(|(at, ns)| selection.clip(at..at.saturating_add(ns)));
            let activity = if work.is_instrumented() { Activity::Instrumented } else { Activity::of(work.kind) };
            tallies[rank].sweep.add(span.clone().map(|span| (span, activity)));
            if selection.includes_work(work) {
                tallies[rank].count(work);
                span.filter(|_| work.kind == WorkKind::KERNEL).into_iter().for_each(|span| lags.add(rank, span));
            }
        }
    }
    tallies.iter_mut().for_each(|tally| tally.sweep.settle(u64::MAX));

    let row = |((&rank, process), tally): ((&u32, &&gpuscope_trace::Process), &Tally)| {
        let span_ns = tally.sweep.extent.as_ref().map(|extent| extent.end - extent.start);
        Rank {
            rank,
            host: names.host(process.host),
            pid: process.pid,
            complete: is_whole(&rank),
            straggler: false,
            kernels: tally.kernels,
            kernel_ns: tally.kernel_ns,
            transfer_bytes: tally.bytes.or((tally.copies == 0).then_some(0)),
            span_ns,
            busy_ns: span_ns.map(|_| tally.sweep.busy),
            idle_ns: span_ns.map(|span| span.saturating_sub(tally.sweep.busy)),
            instrumented_ns: span_ns.map(|_| tally.sweep.instrumented),
            split: tally.sweep.split(),
        }
    };
    let mut ranks: Vec<_> = firsts.iter().zip(&tallies).map(row).collect();
    let is_aligned = !definitions.notes.values().any(|note| note.kind == "unaligned");
    let straggler = straggler::find(&ranks, &tallies, lags.finish().filter(|_| is_aligned).as_deref());
    // All ranks may wait for one that instrumentation slows.
    let straggler = straggler.filter(|_| tallies.iter().all(|tally| tally.sweep.instrumented == 0));
    ranks.iter_mut().for_each(|row| row.straggler = straggler.as_ref().is_some_and(|it| it.delays[0].rank == row.rank));
    (ranks, straggler)
}
