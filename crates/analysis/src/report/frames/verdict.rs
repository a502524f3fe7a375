//! Says what made a frame slow, from how each part of it grew over the median frame.

use std::collections::BTreeMap;

use gpuscope_trace::Class;
use serde::Serialize;

use super::functions::{self, Culprit};
use super::host::WAITS;
use super::profile::{Pair, Profile};
use super::running::{Periods, TELLING_SAMPLES};
use crate::Names;

/// A draw that grew by more than this many times the frame's compiles is not put down to them.
const MOST_PUT_OFF: f64 = 200.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Cpu,
    Driver,
    Gpu,
    Present,
    /// The thread waited for gpuscope.
    Recorder,
    /// The recording does not tell.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Running,
    NotRunning,
    Compile,
    Transfer,
    Allocate,
    Launch,
    /// Drivers put off much of a compile until the first draw that needs it.
    LaunchAfterCompile,
    Wait,
}

/// The times are growth over the median frame.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Evidence {
    pub cause: Option<Cause>,
    /// The leading thread's time, in three parts that add up.
    pub outside_calls_ns: Option<i64>,
    pub driver_calls_ns: Option<i64>,
    pub waiting_calls_ns: Option<i64>,
    pub gpu_ns: Option<i64>,
    /// Its samples outside calls.
    pub samples: Option<i64>,
    pub stalled_ns: Option<i64>,
    /// The call that grew most among those that the verdict blames.
    pub call: Option<String>,
    pub call_ns: Option<i64>,
    #[serde(flatten)]
    pub culprit: Culprit,
}

pub struct Judge<'a> {
    pub names: &'a Names<'a>,
    pub periods: &'a Periods,
    pub process: u32,
}

pub fn whole(ns: f64) -> i64 {
    ns.round() as i64
}

/// The growth of the leading thread's time in each function.
struct Calls(Vec<(u32, Class, f64)>);

impl Calls {
    fn new([slow, median]: Pair, names: &Names) -> Self {
        let mut growth: BTreeMap<u32, f64> = slow.in_calls.iter().map(|(function, ns)| (*function, *ns)).collect();
        median.in_calls.iter().for_each(|(function, ns)| *growth.entry(*function).or_default() -= ns);
        let class = |id| names.function(id).map_or(Class::OTHER, |function| function.class);
        Self(growth.into_iter().map(|(function, ns)| (function, class(function), ns)).collect())
    }

    fn sum(&self, is_wanted: impl Fn(Class) -> bool) -> f64 {
        self.0.iter().filter(|call| is_wanted(call.1)).map(|call| call.2).sum()
    }

    /// The wanted class that grew most, and the function that grew most in it. Those without a class stand alone.
    fn worst(&self, is_wanted: impl Fn(Class) -> bool) -> Option<(u32, Class, f64)> {
        let mut by_class = BTreeMap::<Class, f64>::new();
        self.0.iter().for_each(|&(_, class, ns)| *by_class.entry(class).or_default() += ns);
        let rank =
            |&(_, class, ns): &(u32, Class, f64)| [if class == Class::OTHER { ns } else { by_class[&class] }, ns];
        self.0.iter().copied().filter(|call| is_wanted(call.1)).max_by_key(|call| rank(call).map(whole))
    }
}

impl Judge<'_> {
    pub fn judge(&self, pair @ [slow, median]: Pair) -> (Verdict, Evidence) {
        let growth = |figure: &dyn Fn(&Profile) -> f64| figure(slow) - figure(median);
        let own_gpu = slow.gpu_time().zip(median.gpu_time()).map(|(slow, median)| slow - median);
        let mut evidence = Evidence { gpu_ns: own_gpu.map(whole), ..Evidence::default() };
        if !slow.has_thread || !median.has_thread {
            return (Verdict::Unknown, evidence);
        }
        let (calls, total) = (Calls::new(pair, self.names), growth(&|one| one.duration));
        let time_in = |one: &Profile, class| -> f64 {
            let is_of_class = |id: &u32| self.names.function(*id).is_some_and(|function| function.class == class);
            one.in_calls.iter().filter(|(id, _)| is_of_class(id)).map(|(_, ns)| ns).sum()
        };
        let compiling = time_in(slow, Class::COMPILE);
        let has_compiled = compiling > 2.0 * time_in(median, Class::COMPILE)
            && compiling * MOST_PUT_OFF >= calls.sum(|class| class == Class::LAUNCH);
        let is_wait = |class| WAITS.contains(&class) && !(has_compiled && class == Class::LAUNCH);
        let (waits, driver) = (calls.sum(is_wait), calls.sum(|class| !is_wait(class)));
        let (outside, stalled) = (total - waits - driver, growth(&|one| one.stalled));
        let samples = growth(&|one| one.own_samples.values().map(|amount| amount.count).sum());
        [evidence.outside_calls_ns, evidence.driver_calls_ns, evidence.waiting_calls_ns, evidence.stalled_ns] =
            [outside, driver, waits, stalled].map(|ns| Some(whole(ns)));
        evidence.samples = self.periods.has(self.process).then(|| whole(samples));
        if stalled >= total / 2.0 {
            return (Verdict::Recorder, evidence);
        }

        // A frame's own GPU time can hold the GPU's wait for a slow thread, so that much of its growth proves nothing.
        // And a thread that runs ahead waits for the work of an earlier frame, which shows in what ran meanwhile.
        let meanwhile = growth(&|one| one.waited_for_gpu).min(growth(&|one| one.gpu_busy));
        let gpu = own_gpu.map(|own| (own - (outside + driver).max(0.0)).max(meanwhile));
        let is_gpu_bound = gpu.is_some_and(|gpu| gpu >= waits / 2.0);
        let wait = calls.worst(is_wait);
        // A frame that misses its refresh waits for the next, often for longer than it was late.
        let was_late = !is_gpu_bound
            && wait.is_some_and(|(_, class, _)| class == Class::PRESENT)
            && slow.duration - time_in(slow, Class::PRESENT) > median.duration
            && outside + driver >= total / 8.0;
        let (verdict, call) = match wait.filter(|_| waits > outside.max(driver) && !was_late) {
            Some(call) if is_gpu_bound => (Verdict::Gpu, Some(call)),
            Some(call @ (_, Class::PRESENT, _)) => (Verdict::Present, Some(call)),
            Some(call @ (_, Class::SYNC, _)) if gpu.is_none() => (Verdict::Unknown, Some(call)),
            Some(call) => (Verdict::Driver, Some(call)),
            None if driver > outside => (Verdict::Driver, calls.worst(|class| !is_wait(class))),
            None => (Verdict::Cpu, None),
        };
        match (verdict, call) {
            (_, Some((function, class, ns))) => {
                (evidence.call, evidence.call_ns) = (Some(self.names.function_name(function).into()), Some(whole(ns)));
                evidence.cause = cause(verdict, class, has_compiled);
                if verdict == Verdict::Gpu {
                    evidence.gpu_ns = own_gpu.map(|own| whole(own.max(meanwhile)));
                }
            }
            (Verdict::Cpu, None) => self.blame_code(pair, outside, samples, &mut evidence),
            _ => {}
        }
        (verdict, evidence)
    }

    fn blame_code(&self, pair: Pair, outside: f64, samples: f64, evidence: &mut Evidence) {
        let has_rested = self.periods.show_rest(self.process, samples, outside);
        // On a crowded machine a busy function is mostly preempted, and still to be named.
        if !has_rested || samples >= TELLING_SAMPLES {
            let program = self.names.definitions.processes.get(&self.process).and_then(Names::program);
            evidence.culprit = functions::culprit(pair, &self.names.stacks, program.as_deref());
        }
        let running = evidence.culprit.function.as_ref().map(|_| Cause::Running);
        evidence.cause = if has_rested { Some(Cause::NotRunning) } else { running };
    }
}

fn cause(verdict: Verdict, class: Class, has_compiled: bool) -> Option<Cause> {
    match class {
        _ if verdict == Verdict::Gpu => Some(Cause::Wait),
        Class::COMPILE => Some(Cause::Compile),
        Class::TRANSFER => Some(Cause::Transfer),
        Class::ALLOCATE => Some(Cause::Allocate),
        Class::LAUNCH if has_compiled => Some(Cause::LaunchAfterCompile),
        Class::LAUNCH => Some(Cause::Launch),
        Class::SYNC | Class::PRESENT => Some(Cause::Wait),
        _ => None,
    }
}
