//! What happened inside instrumented kernels, line by line. The field names are the keys of `report --json`, and
//! `docs/instrument.md` explains them. A figure is `None` if its tool did not run.

mod figures;
pub(crate) mod launches;
mod sites;
mod sources;
mod sums;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Reader, kernel_metrics as metric};
use serde::Serialize;

pub(crate) use self::figures::rounded;
pub use self::figures::{Class, Figures, Strides, Traffic};
use self::figures::{Known, ratio};
use self::launches::Launches;
pub use self::sites::{Block, Branch, Loop, Region, Sites};
pub use self::sources::File;
use self::sources::Sources;
use self::sums::Sums;
use crate::Selection;

/// The instrumented launches of the kernels with one name, added up.
#[derive(Debug, PartialEq, Serialize)]
pub struct KernelProfile {
    pub name: String,
    /// Whether the counts were scaled up from a sample of the work-items; without counts, whether anything was.
    pub estimated: bool,
    pub launches: u64,
    pub work_items: Option<u64>,
    pub level: Option<Level>,
    pub tools: Vec<Tool>,
    #[serde(flatten)]
    pub totals: Figures,
    pub simd_width: Option<u64>,
    /// The subgroups are those of a model, and not the device's.
    pub simd_width_assumed: bool,
    /// The true efficiency may be lower, and the divergent branches more.
    pub simd_efficiency_is_upper_bound: bool,
    pub divergent_branches_is_lower_bound: bool,
    /// Arithmetic for each byte that was loaded or stored outside local and private memory.
    pub operations_per_byte: Option<f64>,
    pub flops_per_byte: Option<f64>,
    /// From entry to exit, summed over the work-items that were timed.
    pub cycles: Option<u64>,
    pub cycles_per_work_item: Option<f64>,
    pub files: Vec<File>,
    /// In the order of the source. Only lines with code are here.
    pub lines: Vec<Line>,
    /// What belongs to no line.
    pub unplaced: Option<Code>,
}

/// What was counted as an operation. It is never a machine instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Source,
    Ir,
    Mixed,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Tool {
    pub name: &'static str,
    /// In how many it ran.
    pub launches: u64,
    pub estimated: bool,
    /// The smallest share of the work-items that one of its figures was scaled up from.
    pub sampled_share: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Line {
    pub file: String,
    /// In `files`, where two may have one name.
    pub file_index: usize,
    pub line: u32,
    pub text: Option<String>,
    /// How often work-items ran its first statement.
    pub count: Option<u64>,
    #[serde(flatten)]
    pub code: Code,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Code {
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(flatten)]
    pub sites: Sites,
}

/// The hottest first.
pub fn kernel_profiles(reader: &Reader, selection: &Selection) -> Vec<KernelProfile> {
    profiles(reader, &Launches::selected(reader, selection))
}

/// Of the launch whose row of `work` has this id.
pub fn launch_profile(reader: &Reader, work: u64) -> Option<KernelProfile> {
    profiles(reader, &Launches::one(reader, work)).pop()
}

fn profiles(reader: &Reader, launches: &Launches) -> Vec<KernelProfile> {
    let kernels = sums::read(reader, launches);
    let used = kernels.iter().flat_map(|kernel| kernel.places.keys()).flatten().map(|&(source, _)| source);
    let sources = Sources::read(reader, used.collect());
    let named = launches.kernels.iter().zip(kernels).filter(|(_, kernel)| kernel.launches > 0);
    let mut profiles: Vec<_> = named.map(|(name, kernel)| KernelProfile::new(name, kernel, &sources)).collect();
    profiles.sort_by_cached_key(|profile| (Reverse((profile.totals.heat(), profile.cycles)), profile.name.clone()));
    profiles
}

impl KernelProfile {
    fn new(name: &str, kernel: sums::Kernel, sources: &Sources) -> Self {
        let (mut all, mut placed, mut unplaced) = (Sums::default(), BTreeMap::<_, Sums>::new(), None);
        for (place, sums) in kernel.places {
            all.merge(&sums);
            match place {
                Some((source, line)) => placed.entry((sources.first_like(source), line)).or_default().merge(&sums),
                None => unplaced = Some(sums),
            }
        }
        let (known, tools) = (Known::of(&all), all.tools());
        let code = |sums: &Sums| Code { figures: Figures::new(sums, known), sites: Sites::new(sums, known) };
        let mut used = Vec::from_iter(placed.keys().map(|&(source, _)| source));
        used.dedup();
        let line = |(&(source, line), sums): (&(u32, u32), &Sums)| Line {
            file: sources.name(source),
            file_index: used.partition_point(|&other| other < source),
            line,
            text: sources.line(source, line).map(String::from),
            count: sums.total(metric::EXECUTIONS),
            code: code(sums),
        };
        let totals = Figures::new(&all, known);
        // A ratio of two tools' figures needs both to be of the same launches.
        let is_matched = all.total(metric::TOOL_COUNTS) == all.total(metric::TOOL_MEMORY);
        let per_byte = |figure: Option<u64>| ratio(figure.filter(|_| is_matched)?, totals.device_bytes()?);
        Self {
            name: name.into(),
            estimated: tools.iter().any(|tool| tool.estimated && (tool.name == "counts" || !known.counts)),
            launches: kernel.launches,
            work_items: all.total(metric::WORK_ITEMS),
            level: match [metric::LEVEL_SOURCE, metric::LEVEL_IR].map(|level| all.has(level)) {
                [true, true] => Some(Level::Mixed),
                [true, false] => Some(Level::Source),
                [false, true] => Some(Level::Ir),
                [false, false] => None,
            },
            tools,
            simd_width: all.property(metric::SIMD_WIDTH).max(all.property(metric::SIMD_WIDTH_ASSUMED)),
            simd_width_assumed: all.has(metric::SIMD_WIDTH_ASSUMED),
            simd_efficiency_is_upper_bound: all.has(metric::ISSUED_LANES_MIN),
            divergent_branches_is_lower_bound: all.has(metric::DIVERGENT_BRANCHES_MIN),
            operations_per_byte: per_byte(Some(all.sum(&metric::ARITHMETIC))),
            flops_per_byte: per_byte(totals.flops),
            cycles: all.total(metric::KERNEL_CYCLES),
            cycles_per_work_item: ratio(all.sum(&[metric::KERNEL_CYCLES]), all.sum(&[metric::KERNEL_TIMINGS])),
            files: used.iter().map(|&source| sources.file(source)).collect(),
            lines: placed.iter().map(line).collect(),
            unplaced: unplaced.as_ref().map(code).filter(|code| code.heat() != Default::default()),
            totals,
        }
    }

    /// What ran, the hottest first.
    pub fn hot_code(&self) -> Vec<(Option<&Line>, &Code)> {
        let heat =
            |&(line, code): &(Option<&Line>, &Code)| (code.heat(), line.and_then(|line| line.count).unwrap_or(0));
        let mut all = Vec::from_iter(self.code().filter(|code| heat(code) != Default::default()));
        all.sort_by_cached_key(|code| Reverse(heat(code)));
        all
    }

    /// The lines, and what belongs to none.
    pub fn code(&self) -> impl Iterator<Item = (Option<&Line>, &Code)> {
        self.lines.iter().map(|line| (Some(line), &line.code)).chain(self.unplaced.iter().map(|code| (None, code)))
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl Code {
    fn heat(&self) -> ([u64; 4], u64) {
        (self.figures.heat(), self.sites.regions.iter().map(|region| region.cycles).max().unwrap_or(0))
    }
}
