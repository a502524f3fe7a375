//! Cuts each launch's rows down to a short vector, so that memory does not grow with the size of the kernels.

use std::hash::BuildHasher;

use gpuscope_trace::{KernelLine, Reader, kernel_metrics as metric};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::clusters::{DIMENSIONS, Vector};
use crate::diff::scramble;
use crate::kernel_profiles::launches::Launches;

/// The totals that a subset is checked by: their names and units, and whether they help to choose it.
pub const FIGURES: [(&str, &str, bool); 5] = [
    ("operations", "count", true),
    ("work_items", "count", true),
    ("memory_bytes", "bytes", false),
    ("cycles", "cycles", false),
    ("instrumented_time", "ns", false),
];
pub const OPERATIONS: usize = 0;
pub const WORK_ITEMS: usize = 1;
const BYTES: usize = 2;
const CYCLES: usize = 3;
const TIME: usize = 4;

#[derive(Clone, Default)]
pub struct Counted {
    pub has_counts: bool,
    pub number: Option<u64>,
    /// Its operations, then the counts of its lines and blocks, projected on random directions. Distances between
    /// such projections are close to those between the counts.
    pub vector: Vector,
    pub figures: [u64; FIGURES.len()],
    has_figure: [bool; FIGURES.len()],
    is_scaled: bool,
}

pub struct Read {
    /// In the order of the launches.
    pub all: Vec<Counted>,
    /// By figure: whether every launch with counts has it.
    pub is_measured: [bool; FIGURES.len()],
    pub estimated: bool,
}

#[derive(Clone, Copy)]
enum Role {
    /// With the hash of its name.
    Operations(u64),
    Executions(u64),
    Adds(usize),
    /// A tool ran, so its figure is known even without rows.
    Vouches(usize),
    Number,
}

fn role(name: &str) -> Option<Role> {
    Some(match name {
        metric::TOOL_COUNTS => Role::Vouches(OPERATIONS),
        metric::TOOL_MEMORY => Role::Vouches(BYTES),
        metric::LAUNCH_NUMBER => Role::Number,
        metric::WORK_ITEMS => Role::Adds(WORK_ITEMS),
        metric::KERNEL_CYCLES => Role::Adds(CYCLES),
        metric::BLOCK_EXECUTIONS => Role::Executions(FxBuildHasher.hash_one(name)),
        _ if name.starts_with(metric::OPS) => Role::Operations(FxBuildHasher.hash_one(name)),
        _ if metric::SPACES.iter().any(|space| [space.load_bytes, space.store_bytes].contains(&name)) => {
            Role::Adds(BYTES)
        }
        _ => return None,
    })
}

pub fn read(reader: &Reader, launches: &Launches) -> Read {
    let definitions = reader.definitions();
    // By name, since each rank has ids of its own.
    let roles = FxHashMap::from_iter(definitions.metrics.values().filter_map(|it| Some((it.id, role(&it.name)?))));
    let files = FxHashMap::from_iter(definitions.sources.values().map(|it| (it.id, FxBuildHasher.hash_one(&it.name))));
    let of_rows = |rows: &[KernelLine]| {
        let (mut launch, mut vector) = (Counted::default(), [0.0; DIMENSIONS]);
        for (row, &role) in rows.iter().filter_map(|row| Some((row, roles.get(&row.metric)?))) {
            match role {
                Role::Vouches(figure) => launch.add(figure, 0),
                Role::Adds(figure) => launch.add(figure, row.value),
                Role::Number => launch.number = Some(row.value),
                Role::Operations(name) | Role::Executions(name) => {
                    let file = row.source.and_then(|id| files.get(&id));
                    let signs = scramble(FxBuildHasher.hash_one((name, file, row.line, row.site)));
                    let step = row.value as f64 / ((DIMENSIONS - 1) as f64).sqrt();
                    for (bit, sum) in vector.iter_mut().enumerate().skip(1) {
                        *sum += if signs >> bit & 1 == 0 { step } else { -step };
                    }
                    launch.is_scaled |= row.sampled_share.is_some_and(|share| share < 1.0);
                }
            }
            if let Role::Operations(_) = role {
                launch.figures[OPERATIONS] = launch.figures[OPERATIONS].saturating_add(row.value);
            }
        }
        vector[0] = launch.figures[OPERATIONS] as f64;
        Counted { vector: vector.map(|sum| sum as f32), ..launch }
    };
    let timed = |duration: Option<u64>| {
        let mut launch = Counted::default();
        duration.into_iter().for_each(|ns| launch.add(TIME, ns));
        launch
    };
    let mut all = Vec::from_iter(launches.all.iter().map(|launch| timed(launch.duration)));
    launches.visit_lines(
        reader,
        |runs| Vec::from_iter(runs.map(|(at, rows)| (at, of_rows(rows)))),
        |parts| parts.into_iter().for_each(|(at, part)| all[at].merge(&part)),
    );
    let counted = || all.iter().filter(|launch| launch.has_counts);
    let is_measured = std::array::from_fn(|figure| counted().all(|launch| launch.has_figure[figure]));
    Read { is_measured, estimated: counted().any(|launch| launch.is_scaled), all }
}

impl Counted {
    fn add(&mut self, figure: usize, value: u64) {
        (self.figures[figure], self.has_figure[figure]) = (self.figures[figure].saturating_add(value), true);
    }

    /// A launch's rows may lie in several blocks.
    fn merge(&mut self, part: &Self) {
        for figure in 0..FIGURES.len() {
            self.figures[figure] = self.figures[figure].saturating_add(part.figures[figure]);
            self.has_figure[figure] |= part.has_figure[figure];
        }
        self.vector.iter_mut().zip(part.vector).for_each(|(sum, more)| *sum += more);
        (self.number, self.has_counts) = (self.number.or(part.number), self.has_figure[OPERATIONS]);
        self.is_scaled |= part.is_scaled;
    }
}
