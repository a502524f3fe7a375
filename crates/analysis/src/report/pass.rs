//! Reads calls and work once, in time order, for the report's tables and its findings alike.

use gpuscope_trace::{Allocation, Block, Call, Reader, Stall, Table, Work};
use rayon::prelude::*;

use super::{calls, work};
use crate::distribution::Capacity;
use crate::findings::{Run, Sieve, Watcher};
use crate::slowed::Slowed;
use crate::{Names, Selection};

/// Two batches are in memory at a time.
const BATCH_BLOCKS: usize = 8;

enum Part {
    Calls(calls::Tally),
    Work(work::Tally),
    StepsOnly,
}

pub fn read(
    reader: &Reader,
    selection: &Selection,
    names: &Names,
    slowed: &Slowed,
    mut watcher: Option<&mut Watcher>,
) -> (calls::Summary, work::Summary) {
    let sieve = watcher.is_some().then(|| Sieve::new(reader.definitions(), selection));
    let tables: &[_] =
        if sieve.is_some() { &[Call::ID, Work::ID, Allocation::ID, Stall::ID] } else { &[Call::ID, Work::ID] };
    let is_wanted = |block: &&Block| tables.contains(&block.table) && selection.may_include(block);
    let mut blocks = Vec::from_iter(reader.blocks().iter().filter(is_wanted));
    blocks.sort_by_key(|block| block.extent.first_ns);
    let for_calls = Capacity::for_table::<Call>(reader, selection);
    let for_work = Capacity::for_table::<Work>(reader, selection);
    let steps = |of: &dyn Fn(&Sieve) -> Run| sieve.as_ref().map(of).unwrap_or_default();
    let decode = |block: &&Block| match block.table {
        Call::ID => {
            let rows = reader.rows(block);
            (Part::Calls(calls::Tally::of(&rows, selection, for_calls)), steps(&|sieve| sieve.calls(&rows)))
        }
        Work::ID => {
            let rows = reader.rows(block);
            (Part::Work(work::Tally::of(&rows, selection, slowed, for_work)), steps(&|sieve| sieve.work(&rows)))
        }
        Allocation::ID => (Part::StepsOnly, steps(&|sieve| sieve.allocations(&reader.rows(block)))),
        _ => (Part::StepsOnly, steps(&|sieve| sieve.stalls(&reader.rows(block)))),
    };

    let (mut calls, mut work) = (calls::Tally::default(), work::Totals::default());
    let (mut parts, mut runs) = (Vec::<Part>::new(), Vec::<Run>::new());
    // Each batch is decoded while the one before it is added up and watched. The last one is empty.
    for batch in blocks.chunks(BATCH_BLOCKS).chain([&[][..]]) {
        let horizon = batch.first().map_or(u64::MAX, |block| block.extent.first_ns);
        let watch = || {
            if let Some(watcher) = &mut watcher {
                runs.into_iter().for_each(|run| watcher.add(run));
                watcher.settle(horizon);
            }
        };
        let add_up = || {
            for part in parts {
                match part {
                    Part::Calls(tally) => calls.merge(tally, for_calls),
                    Part::Work(tally) => work.add(tally, names, for_work),
                    Part::StepsOnly => {}
                }
            }
            work.settle(horizon);
        };
        let decode = || batch.par_iter().with_max_len(1).map(decode).unzip();
        (parts, runs) = rayon::join(watch, || rayon::join(add_up, decode).1).1;
    }
    rayon::join(|| calls.summarise(selection, names), || work.summarise(names, for_work))
}
