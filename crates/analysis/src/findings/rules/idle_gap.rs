//! Long gaps in which the devices wait for the host.

use gpuscope_trace::WorkKind;
use rustc_hash::FxHashMap;

use crate::findings::doing::{Doing, Interval};
use crate::findings::steps::DeviceWork;
use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::{Gap, Watch};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{plural, time};

const ADVICE: &str = "Queue the device's next work before this host work, or move the host work to another thread.";
const BAR: Bar = Bar { count: 1, ns: 20 * MS, percent_of_span: 10, percent_of_paced: 0 };
const MS: u64 = 1_000_000;
const SHORTEST_NS: u64 = MS;
/// Up to this, host work that would have fitted in the wait before it is the wait's fault.
const LONGEST_AFTER_WAIT_NS: u64 = 5 * MS;
/// A busy machine takes the processor away now and then, for up to about this long.
const PREEMPTION_NS: u64 = 30 * MS;
/// One gap of this length is no accident.
const SINGLE_NS: u64 = 100 * MS;
const REPEATS: u64 = 3;
/// Gaps that come before one launch in this many are the program's habit.
const HABIT: u64 = 10;
/// Start-up lasts until this share of the compute is done, and shutdown begins when as much is left.
const EDGE_PERCENT: u64 = 5;

/// The gaps before work of one kind and name.
#[derive(Default)]
struct Group {
    launches: u64,
    tally: Tally<Interval>,
    /// How much compute was done before the first gap, and before the last.
    computed: Option<(u64, u64)>,
}

#[derive(Default)]
pub struct Gaps(FxHashMap<(WorkKind, Option<u32>, Option<bool>), Group>);

impl Gaps {
    /// Sees all work, and returns whether the gap before it is a long one. `caller` is its call's thread and site.
    #[inline]
    pub fn takes(
        &mut self,
        gap: Option<&Gap>,
        next: &DeviceWork,
        caller: Option<(u32, Option<u32>)>,
        computed: u64,
    ) -> bool {
        let group = self.0.entry((next.kind, next.name, next.cargo.map(|cargo| cargo.is_upload))).or_default();
        group.launches += 1;
        let Some(gap) = gap.filter(|gap| is_long(gap)) else { return false };
        if computed > 0 {
            let (thread, site) = caller.unzip();
            let detail = Interval { start: gap.start, end: gap.issued, thread, call: gap.call };
            group.tally.add(Instance { start: gap.start, cost: gap.host_ns, site: site.flatten(), detail }, 0);
            group.computed = Some((group.computed.map_or(computed, |(first, _)| first), computed));
        }
        true
    }
}

#[inline]
fn is_long(gap: &Gap) -> bool {
    let hideable = gap.wait.map_or(0, |wait| (wait.end - wait.start).saturating_mul(2).min(LONGEST_AFTER_WAIT_NS));
    gap.host_ns >= SHORTEST_NS.max(hideable)
}

impl Group {
    fn counts(&self, all_compute: u64) -> bool {
        let Some((first, last)) = self.computed else { return false };
        let (count, mean, edge) =
            (self.tally.count, self.tally.cost / self.tally.count, all_compute / 100 * EDGE_PERCENT);
        let is_habit = count >= REPEATS && (count * HABIT >= self.launches || mean >= PREEMPTION_NS);
        (is_habit || mean >= SINGLE_NS) && last >= edge && first < all_compute - edge
    }
}

/// A program that presents idles by design, and the report's frames say when that makes it late.
fn of(watch: &Watch) -> Option<Tally<Interval>> {
    let mut groups = Vec::from_iter(&watch.rules.idle_gap.0);
    groups.sort_by_key(|&(key, _)| key);
    let mut tally = Tally::default();
    groups
        .iter()
        .filter(|(_, group)| group.counts(watch.compute.covered))
        .for_each(|(_, group)| tally.merge(&group.tally));
    (!watch.presents).then_some(tally)
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    // Lost work would look like a gap.
    let tally = evidence.gather(BAR, of).filter(|_| evidence.reader.integrity().lost_events == 0)?;
    let doing = Doing::during(tally.worst.iter().map(|(case, _)| case.detail), evidence);
    let (longest, _) = tally.worst.first()?;
    let message = format!(
        "The device sat idle {} {}, while the host was {}",
        if tally.count > 1 { plural(tally.count, "time") + ", the longest for" } else { "for".into() },
        time(longest.cost),
        doing.describe(&longest.detail),
    );
    Some(tally.finding(evidence, ("idle_gap", ADVICE), message, |case| doing.describe(&case.detail)))
}
