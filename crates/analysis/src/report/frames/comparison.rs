//! What `--frames` or `--range` chose, beside the median.

use gpuscope_trace::Range;
use serde::Serialize;

use super::growth::{self, CallGrowth, FunctionGrowth, WorkGrowth};
use super::hitches::Baseline;
use super::plan::{Lead, Plan, Slot};
use super::profile::Profile;
use super::series::Series;
use super::verdict::{Evidence, Judge, Verdict, whole};
use crate::slowed::Slowed;
use crate::spans::span;
use crate::{Names, Selection};

/// What is less than this much slower than the median needs no explaining.
const NOTABLE: f64 = 0.1;

/// Of several frames, each figure is the mean.
#[derive(Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub subject: Subject,
    pub pid: Option<u32>,
    /// The first frame's number, or for a range, the place of its slowest instance among them all, from 0.
    pub index: u64,
    /// How many frames or instances were chosen.
    pub count: u64,
    pub start_ns: i64,
    pub duration_ns: u64,
    pub baseline: Against,
    /// How many frames or instances near the median the lists' median figures are the mean of.
    pub baseline_count: u64,
    pub median_ns: u64,
    pub growth_ns: i64,
    pub gpu_ns: Option<u64>,
    pub median_gpu_ns: Option<u64>,
    pub verdict: Option<Verdict>,
    pub evidence: Option<Evidence>,
    pub functions: Vec<FunctionGrowth>,
    pub calls: Vec<CallGrowth>,
    pub gpu_work: Vec<WorkGrowth>,
    /// When what was chosen lies, and then what stands for the median.
    #[serde(skip)]
    pub times: [Vec<std::ops::Range<u64>>; 2],
}

impl Comparison {
    /// Whether it covers all that was chosen, and not only the slowest instance.
    pub fn is_of_all(&self) -> bool {
        self.subject == Subject::Frames || self.count == 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Frames,
    Range,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    MedianFrame,
    /// A hitch is explained as it was found: among its neighbours.
    NearbyFrames,
    MedianInstance,
}

/// A comparison whose profiles are still to be measured.
pub struct Planned {
    pub first: Slot,
    index: u64,
    count: usize,
    against: Against,
    median: u64,
    groups: [usize; 2],
}

impl Planned {
    pub fn of_frames(series: &Series, plan: &mut Plan) -> Option<Self> {
        let (&first, count) = (series.rated.first()?, series.rated.len());
        let hitch = series.hitch(first).filter(|_| count == 1).map(|baseline| (Against::NearbyFrames, baseline));
        let (against, baseline) = hitch.or_else(|| Some((Against::MedianFrame, series.baseline()?)))?;
        // A lone frame would be its own median.
        (series.durations.len() > 1).then_some(())?;
        let groups = [series.group(&series.rated, plan), series.group(&baseline.typical, plan)];
        let (index, first) = (series.indices[first], plan.slots[series.first_slot + first].clone());
        Some(Self { first, index, count, against, median: baseline.median, groups })
    }

    /// The mean of all instances would differ little from their median, so it takes the slowest that is selected.
    pub fn of_range(
        all: &[Range],
        frames: &[Series],
        selection: &Selection,
        names: &Names,
        slowed: &Slowed,
        plan: &mut Plan,
    ) -> Option<Self> {
        let slot = |range: &Range| {
            let (process, lead) = match (range.queue, range.thread) {
                (Some(queue), _) => (names.process_of_queue(queue)?, Lead::Queue(queue)),
                (None, thread) => (names.process_of_thread(thread?)?, Lead::Thread(thread?)),
            };
            Some((
                Slot { process: process.id, times: span(range.start, range.duration)?, lead },
                selection.includes_range(range),
            ))
        };
        let timed = all.iter().filter_map(|range| Some((slot(range)?, range))).enumerate();
        let clean = timed.filter(|(_, (_, range))| !slowed.holds_up_range(range));
        let (places, slots): (Vec<_>, Vec<_>) = clean.map(|(place, (slot, _))| (place, slot)).unzip();
        let selected = || slots.iter().enumerate().filter(|(_, (_, is_selected))| *is_selected);
        let (index, (first, _)) = selected().rev().max_by_key(|(_, (slot, _))| slot.duration())?;
        let (against, median, typical) = if slots.len() > 1 {
            let durations: Vec<_> = slots.iter().map(|(slot, _)| slot.duration()).collect();
            let Baseline { median, typical } = Baseline::of(&durations, 0..durations.len())?;
            let typical: Vec<_> = typical.into_iter().map(|at| plan.add(slots[at].0.clone())).collect();
            (Against::MedianInstance, median, plan.group(typical))
        } else {
            let is_on_host = matches!(first.lead, Lead::Thread(_));
            let series = frames.iter().find(|series| is_on_host && series.process == first.process)?;
            // A level or a cutscene is better told by its frames.
            if series.rated.len() > 1 {
                return Self::of_frames(series, plan);
            }
            let baseline = series.baseline()?;
            (Against::MedianFrame, baseline.median, series.group(&baseline.typical, plan))
        };
        let (slowest, count) = (plan.add(first.clone()), selected().count());
        let groups = [plan.group([slowest]), typical];
        Some(Self { first: first.clone(), index: places[index] as u64, count, against, median, groups })
    }

    pub fn finish(self, plan: &Plan, profiles: &[Profile], judge: &Judge, selection: &Selection) -> Comparison {
        let (pair @ [slow, median], names) = (self.groups.map(|group| &profiles[group]), judge.names);
        let (growth, is_on_host) = (slow.duration - self.median as f64, !matches!(self.first.lead, Lead::Queue(_)));
        let is_notable = is_on_host && growth > self.median as f64 * NOTABLE;
        let (verdict, evidence) = is_notable.then(|| judge.judge(pair)).unzip();
        let [gpu_ns, median_gpu_ns] = pair.map(|profile| profile.gpu_time().map(|ns| ns.round() as u64));
        Comparison {
            subject: if self.first.lead == Lead::Presenter { Subject::Frames } else { Subject::Range },
            pid: names.definitions.processes.get(&self.first.process).and_then(|process| process.pid),
            index: self.index,
            count: self.count as u64,
            start_ns: selection.relative(self.first.times.start),
            duration_ns: slow.duration.round() as u64,
            baseline: self.against,
            baseline_count: median.slots as u64,
            median_ns: self.median,
            growth_ns: whole(growth),
            gpu_ns,
            median_gpu_ns,
            verdict,
            evidence,
            functions: growth::of_functions(pair, names),
            calls: growth::of_calls(pair, names),
            gpu_work: growth::of_work(pair, names),
            times: self.groups.map(|group| plan.times_of(group)),
        }
    }
}
