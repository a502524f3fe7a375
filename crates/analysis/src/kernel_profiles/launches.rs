//! The instrumented launches that a question is about. Rows of `kernel_lines` have no time and no process but theirs.

use gpuscope_trace::{Block, KernelLine, Layer, Reader, Work};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Selection;

#[derive(Default)]
pub struct Launches<'a> {
    /// Their names, each once.
    pub kernels: Vec<&'a str>,
    /// By rising id.
    pub all: Vec<Launch>,
    /// How many more passed the filter, and ran as the program gave them.
    pub clean: u64,
}

pub struct Launch {
    pub work: u64,
    /// In `kernels`.
    pub kernel: u32,
    pub queue: u32,
    pub start: Option<u64>,
    pub duration: Option<u64>,
}

impl<'a> Launches<'a> {
    pub fn selected(reader: &'a Reader, selection: &Selection) -> Self {
        Self::read(reader, |block| selection.may_include(block), |work| selection.includes_work(work))
    }

    pub fn one(reader: &'a Reader, id: u64) -> Self {
        Self::read(reader, |_| true, |work| work.id == id)
    }

    fn read(reader: &'a Reader, may_hold: impl Fn(&Block) -> bool, is_wanted: impl Fn(&Work) -> bool + Sync) -> Self {
        let mut launches = Self::default();
        if reader.blocks_of::<KernelLine>().next().is_none() {
            return launches;
        }
        let mut indices = FxHashMap::default();
        let blocks = Vec::from_iter(reader.blocks_of::<Work>().filter(|block| may_hold(block)));
        let is_launch = |work: &Work| work.kind.is_kernel() && work.layer == Layer::COMMAND && is_wanted(work);
        for batch in blocks.chunks(rayon::current_num_threads()) {
            let decoded: Vec<_> = batch.par_iter().map(|block| reader.rows::<Work>(block)).collect();
            for work in decoded.iter().flatten().filter(|work| is_launch(work)) {
                // One that the device gave no times for may have counts all the same.
                if !work.is_instrumented() && work.timing.is_some() {
                    launches.clean += 1;
                    continue;
                }
                let name = work.name.and_then(|id| reader.definitions().strings.get(&id));
                let name = name.map_or("(unnamed kernel)", |name| &name.text);
                let kernel = *indices.entry(name).or_insert_with(|| {
                    launches.kernels.push(name);
                    launches.kernels.len() as u32 - 1
                });
                let &Work { id, queue, duration, .. } = work;
                launches.all.push(Launch { work: id, kernel, queue, start: work.time(), duration });
            }
        }
        launches.all.sort_by_key(|launch| launch.work);
        launches.all.dedup_by_key(|launch| launch.work);
        launches
    }

    /// Decodes the blocks of `kernel_lines` in parallel. `digest` gets a block's rows that are of these launches, in
    /// runs, each with its launch's place in `all`. `take` gets the results in the file's order.
    pub fn visit_lines<T: Send>(
        &self,
        reader: &Reader,
        digest: impl Fn(&mut dyn Iterator<Item = (usize, &[KernelLine])>) -> T + Sync,
        mut take: impl FnMut(T),
    ) {
        let place = |work| self.all.binary_search_by_key(&work, |launch| launch.work).ok();
        let decode = |block: &&Block| {
            let rows = reader.rows::<KernelLine>(block);
            digest(&mut rows.chunk_by(|a, b| a.work == b.work).filter_map(|run| Some((place(run[0].work)?, run))))
        };
        let blocks = Vec::from_iter(reader.blocks_of::<KernelLine>().filter(|_| !self.all.is_empty()));
        for batch in blocks.chunks(rayon::current_num_threads() * 2) {
            batch.par_iter().map(decode).collect::<Vec<_>>().into_iter().for_each(&mut take);
        }
    }
}
