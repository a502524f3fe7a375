//! A few launches, with weights, that stand for all. The field names are the keys of `representative` in
//! `report --json`, and `docs/instrument.md` gives the method.

mod clusters;
mod vectors;

use std::collections::BTreeMap;

use gpuscope_trace::Reader;
use serde::Serialize;

use self::vectors::{Counted, FIGURES};
use crate::kernel_profiles::launches::Launches;
use crate::kernel_profiles::rounded;
use crate::{Names, Selection};

/// Unless the user says otherwise, one launch in this many is chosen at most, and no more than `MOST`.
const ONE_IN: usize = 10;
const MOST: usize = 1000;

#[derive(Debug, PartialEq, Serialize)]
pub struct Representative {
    /// How many the subset stands for. The weights add up to this.
    pub launches: u64,
    /// Those without counts, which it does not stand for.
    pub uncounted_launches: u64,
    /// Some counts were scaled up from a sample of the work-items.
    pub estimated: bool,
    /// A larger subset would fit better.
    pub limited: bool,
    /// All the operations, over those of the subset.
    pub reduction: Option<f64>,
    /// Of the total of operations.
    pub error_percent: Option<f64>,
    /// The same, with no cluster's error cancelling another's.
    pub absolute_error_percent: Option<f64>,
    pub checks: Vec<Check>,
    /// For `record --launches`.
    pub launches_option: Option<String>,
    /// In the order of the run.
    pub subset: Vec<Chosen>,
}

/// A total over all launches, beside the weighted sum over the subset.
#[derive(Debug, PartialEq, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub unit: &'static str,
    /// If not, the subset was chosen blind to it.
    pub fitted: bool,
    pub measured: u64,
    pub predicted: u64,
    pub error_percent: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Chosen {
    /// Its number in its process.
    pub launch: Option<u64>,
    pub kernel: String,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    /// Its id in the table `work`.
    pub work: u64,
    pub start_ns: Option<i64>,
    /// How many launches it stands for, itself among them.
    pub weight: u64,
    pub operations: u64,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "no launch that is selected has counts, so none can be chosen; record with: gpuscope record --instrument counts -- COMMAND"
)]
pub struct NoCounts;

impl Representative {
    /// Each kernel gets one launch, even if those are more than `most`.
    pub fn choose(reader: &Reader, selection: &Selection, most: Option<usize>) -> Result<Self, NoCounts> {
        let launches = Launches::selected(reader, selection);
        let vectors::Read { all, is_measured, estimated } = vectors::read(reader, &launches);
        let mut kernels = vec![Vec::new(); launches.kernels.len()];
        for (at, _) in all.iter().enumerate().filter(|(_, launch)| launch.has_counts) {
            kernels[launches.all[at].kernel as usize].push(at);
        }
        kernels.retain(|members| !members.is_empty());
        let counted =
            Some(kernels.iter().map(Vec::len).sum::<usize>()).filter(|&counted| counted > 0).ok_or(NoCounts)?;
        let most = most.unwrap_or(usize::min(counted / ONE_IN, MOST));
        let (mut clusters, limited) = clusters::divide(by_size(kernels, &all, most), |at| &all[at].vector, most);
        clusters.sort_by_key(|cluster| cluster.chosen);

        // For each cluster: its members' total, and what its chosen launch predicts.
        let pairs = |figure: usize| {
            let (all, of) = (&all, move |launch: &Counted| u128::from(launch.figures[figure]));
            clusters.iter().map(move |cluster| {
                let measured: u128 = cluster.members.iter().map(|&at| of(&all[at])).sum();
                (measured, of(&all[cluster.chosen]) * cluster.members.len() as u128)
            })
        };
        let check = |(figure, &(name, unit, fitted)): (usize, &(_, _, _))| {
            let (measured, predicted) = pairs(figure).fold((0, 0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
            let error_percent = percent(predicted as f64 - measured as f64, measured as f64);
            let [measured, predicted] = [measured, predicted].map(|sum| sum.try_into().unwrap_or(u64::MAX));
            Check { name, unit, fitted, measured, predicted, error_percent }
        };
        let checks = Vec::from_iter(FIGURES.iter().enumerate().filter(|&(figure, _)| is_measured[figure]).map(check));
        let missed: u128 = pairs(vectors::OPERATIONS).map(|(measured, predicted)| measured.abs_diff(predicted)).sum();
        let operations = pairs(vectors::OPERATIONS).map(|(measured, _)| measured).sum::<u128>() as f64;

        let names = Names::new(reader.definitions());
        let subset = Vec::from_iter(clusters.iter().map(|cluster| {
            let (launch, counted) = (&launches.all[cluster.chosen], &all[cluster.chosen]);
            let process = names.process_of_queue(launch.queue);
            Chosen {
                launch: counted.number,
                kernel: launches.kernels[launch.kernel as usize].into(),
                pid: process.and_then(|process| process.pid),
                rank: process.and_then(|process| process.rank),
                work: launch.work,
                start_ns: launch.start.map(|start| selection.relative(start)),
                weight: cluster.members.len() as u64,
                operations: counted.figures[vectors::OPERATIONS],
            }
        }));
        let in_subset: f64 = subset.iter().map(|chosen| chosen.operations as f64).sum();
        Ok(Self {
            launches: counted as u64,
            uncounted_launches: launches.clean + (all.len() - counted) as u64,
            estimated,
            limited,
            reduction: (in_subset > 0.0).then(|| rounded(operations / in_subset)),
            error_percent: checks[vectors::OPERATIONS].error_percent,
            absolute_error_percent: percent(missed as f64, operations),
            checks,
            launches_option: launches_option(&subset),
            subset,
        })
    }
}

/// Equal counts take different times on a large grid and on a small one. So a kernel's launches start apart by the power
/// of two of their work-items, unless that would take more than half of the subset.
fn by_size(kernels: Vec<Vec<usize>>, all: &[Counted], most: usize) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (kernel, members) in kernels.iter().enumerate() {
        for &at in members {
            groups.entry((kernel, all[at].figures[vectors::WORK_ITEMS].checked_ilog2())).or_default().push(at);
        }
    }
    if groups.len() <= most / 2 { groups.into_values().collect() } else { kernels }
}

fn percent(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| rounded(part * 100.0 / whole))
}

fn launches_option(subset: &[Chosen]) -> Option<String> {
    let mut numbers = subset.iter().map(|chosen| chosen.launch).collect::<Option<Vec<_>>>()?;
    numbers.sort_unstable();
    numbers.dedup();
    let spans = numbers.chunk_by(|a, b| b - a == 1).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Some(Vec::from_iter(spans).join(","))
}
