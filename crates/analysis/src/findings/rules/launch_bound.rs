//! Kernels so short that launching them sets the pace.

use gpuscope_trace::WorkKind;

use crate::findings::steps::DeviceWork;
use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::Gap;
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{plural, time};

const ADVICE: &str = "Give each launch more work, fuse kernels, or record them once as a graph or command buffer.";
const BAR: Bar = Bar { count: 32, percent_of_paced: 25, ..Bar::LIKELY };
/// Longer work leaves any host the time to launch the next.
const SHORT_NS: u64 = 100_000;

/// The detail is the kernel's name.
#[derive(Default)]
pub struct Launches(Tally<Option<u32>>);

pub fn follows_short_work(gap: &Gap) -> bool {
    gap.busy_ns <= SHORT_NS
}

impl Launches {
    /// `next` is no copy between host and device.
    #[inline]
    pub fn add(&mut self, gap: &Gap, next: &DeviceWork, site: Option<u32>) {
        // A group's call only begins it, so the gap before one tells nothing unless the call came late.
        let is_launch = match next.is_group {
            true => gap.issued > gap.start,
            false => next.kind.is_kernel() || [WorkKind::FILL, WorkKind::COPY].contains(&next.kind),
        };
        if is_launch && follows_short_work(gap) {
            self.0.add(Instance { start: gap.start, cost: gap.host_ns + gap.overhead_ns, site, detail: next.name }, 0);
        }
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, |watch| (!watch.presents).then(|| watch.rules.launch_bound.0.clone()))?;
    let (count, mean) = (plural(tally.count, "short kernel"), time(tally.cost / tally.count));
    let message = format!("After {count} the device waited {mean} on average for the next launch");
    let describe = |case: &Instance<Option<u32>>| {
        format!("before {}", case.detail.and_then(|name| evidence.names.string(name)).unwrap_or("unnamed work"))
    };
    Some(tally.finding(evidence, ("launch_bound", ADVICE), message, describe))
}
