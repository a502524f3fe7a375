//! Adds up the rows of `kernel_lines` over launches, so that memory follows the size of the kernels.

use std::collections::BTreeMap;

use gpuscope_trace::{KernelLine, Reader, kernel_metrics as metric};
use rustc_hash::FxHashMap;

use super::launches::Launches;
use super::{Tool, rounded};

#[derive(Default)]
pub struct Kernel<'a> {
    /// Those that have rows.
    pub launches: u64,
    /// By source and line.
    pub places: BTreeMap<Option<(u32, u32)>, Sums<'a>>,
}

/// By the metric's name, and the site.
#[derive(Default)]
pub struct Sums<'a>(BTreeMap<(&'a str, Option<u32>), Cell>);

#[derive(Clone, Copy)]
struct Cell {
    sum: u64,
    max: u64,
    least_share: f64,
}

impl Cell {
    fn of(row: &KernelLine) -> Self {
        let least_share = row.sampled_share.filter(|share| (0.0..1.0).contains(share)).unwrap_or(1.0);
        Self { sum: row.value, max: row.value, least_share }
    }

    fn add(&mut self, other: Self) {
        self.sum = self.sum.saturating_add(other.sum);
        (self.max, self.least_share) = (self.max.max(other.max), self.least_share.min(other.least_share));
    }
}

/// In the order of `launches.kernels`.
pub fn read<'a>(reader: &'a Reader, launches: &Launches) -> Vec<Kernel<'a>> {
    let mut kernels = Vec::from_iter(launches.kernels.iter().map(|_| Kernel::default()));
    let mut has_rows = vec![false; launches.all.len()];
    let digest = |runs: &mut dyn Iterator<Item = (usize, &[KernelLine])>| {
        let (mut seen, mut cells) = (Vec::new(), FxHashMap::<_, Cell>::default());
        for (launch, rows) in runs {
            seen.push(launch);
            for row in rows {
                let place = row.source.zip(row.line.filter(|&line| line > 0));
                let (key, cell) = ((launches.all[launch].kernel, place, row.site, row.metric), Cell::of(row));
                cells.entry(key).and_modify(|sum| sum.add(cell)).or_insert(cell);
            }
        }
        (seen, cells)
    };
    launches.visit_lines(reader, digest, |(seen, cells)| {
        for launch in seen {
            let is_new = !std::mem::replace(&mut has_rows[launch], true);
            kernels[launches.all[launch].kernel as usize].launches += u64::from(is_new);
        }
        for ((kernel, place, site, metric), cell) in cells {
            if let Some(metric) = reader.definitions().metrics.get(&metric) {
                kernels[kernel as usize].places.entry(place).or_default().add((&metric.name, site), cell);
            }
        }
    });
    kernels
}

impl<'a> Sums<'a> {
    fn add(&mut self, key: (&'a str, Option<u32>), cell: Cell) {
        self.0.entry(key).and_modify(|sum| sum.add(cell)).or_insert(cell);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, &cell)| self.add(key, cell));
    }

    fn cells(&self, name: &'a str) -> impl Iterator<Item = (Option<u32>, Cell)> {
        self.0.range((name, None)..=(name, Some(u32::MAX))).map(|(&(_, site), &cell)| (site, cell))
    }

    pub fn has(&self, name: &'a str) -> bool {
        self.cells(name).next().is_some()
    }

    /// Over all sites. `None` if there is no such row.
    pub fn total(&self, name: &'a str) -> Option<u64> {
        self.cells(name).map(|(_, cell)| cell.sum).reduce(u64::saturating_add)
    }

    /// For metrics whose tool is known to have run.
    pub fn sum(&self, names: &[&'a str]) -> u64 {
        names.iter().filter_map(|name| self.total(name)).fold(0, u64::saturating_add)
    }

    /// The largest, where launches or sites differ.
    pub fn property(&self, name: &'a str) -> Option<u64> {
        self.cells(name).map(|(_, cell)| cell.max).max()
    }

    /// Each site that has one of these metrics, with its rows of them all.
    pub fn sites(&self, names: &[&'a str]) -> impl Iterator<Item = (Option<u32>, Self)> {
        let mut sites = BTreeMap::<_, Self>::new();
        for &name in names {
            self.cells(name).for_each(|(site, cell)| sites.entry(site).or_default().add((name, site), cell));
        }
        sites.into_iter()
    }

    /// The names of the classes of operations, without their prefix, and their totals.
    pub fn classes(&self) -> impl Iterator<Item = (&'a str, u64)> {
        let mut names = Vec::from_iter(self.0.keys().map(|&(name, _)| name));
        names.dedup();
        names.into_iter().filter_map(|name| Some((name.strip_prefix(metric::OPS)?, self.total(name)?)))
    }

    /// Strides are always judged from some of the accesses, which makes no count an estimate.
    fn scaled(&self) -> impl Iterator<Item = (&'a str, f64)> {
        let shares = self.0.iter().map(|(&(name, _), cell)| (name, cell.least_share));
        shares.filter(|&(name, share)| share < 1.0 && !metric::STRIDES.contains(&name))
    }

    /// Those that ran.
    pub fn tools(&self) -> Vec<Tool> {
        let tool = |flag: &'static str| {
            let shares = self.scaled().filter(|(name, _)| metric::tool(name) == flag).map(|(_, share)| share);
            let (name, sampled_share) = (flag.strip_prefix("tool_")?, shares.reduce(f64::min).map(rounded));
            Some(Tool { name, launches: self.total(flag)?, estimated: sampled_share.is_some(), sampled_share })
        };
        metric::TOOLS.into_iter().filter_map(tool).collect()
    }
}
