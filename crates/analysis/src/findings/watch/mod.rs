//! Follows one process through time, and hands each stretch of wasted time to at most one rule.

mod clock;
mod contents;
mod host;
mod transfers;

use std::ops::Range;

use gpuscope_trace::{Class, WorkKind};

use self::clock::Clock;
use self::contents::Contents;
pub use self::contents::{Repeat, TELLING_BYTES};
pub use self::host::{Gap, Wait};
use self::host::{Host, Issue};
pub use self::transfers::Transfer;
use self::transfers::Transfers;
use super::Coverage;
use super::rules::Rules;
use super::steps::{Content, DeviceWork, HostCall, Step, What};
use crate::split::Activity;

/// Calls in progress beyond these are not followed.
const OPEN_CALLS: usize = 64;

/// A call that is not a launch, transfer or wait, and has not returned.
struct Open {
    span: Range<u64>,
    call: HostCall,
    /// The reading of `occupied` at its start.
    occupied: u64,
}

#[derive(Default)]
pub struct Watch {
    pub process: u32,
    pub rules: Rules,
    /// From the first launch, transfer or work to the last.
    pub extent: Option<Range<u64>>,
    /// The time that the devices set the pace: their work, and the short gaps in it.
    pub paced_ns: u64,
    pub compute: Clock,
    /// How many kernels, fills, draws and groups have started.
    pub kernels: u64,
    pub presents: bool,
    /// Whether any selected work was instrumented. Its time raises the bars, and is in no cost.
    pub has_instrumented: bool,
    /// Whether the latest stretch of work held any that was.
    is_slowed: bool,
    busy: Clock,
    /// When the devices last began to work after a gap.
    busy_since: u64,
    /// Commands and stalls: the time for which no call is to blame.
    occupied: Clock,
    /// Counts the work that may write to device memory without a hash.
    epoch: u64,
    /// When the latest work without times was issued, until later work has started.
    untimed: Option<u64>,
    open: Vec<Open>,
    host: Host,
    transfers: Transfers,
    contents: Contents,
}

impl Watch {
    pub fn new(process: u32) -> Self {
        Self { process, ..Self::default() }
    }

    #[inline]
    pub fn take(&mut self, &Step { start, end, ref what, .. }: &Step, contents: &[Content], coverage: &Coverage) {
        if !matches!(what, What::Allocated(_) | What::Released(_)) {
            self.advance(start);
        }
        match what {
            What::Allocated(memory) => self.rules.repeated_allocation.allocated(memory),
            What::Released(memory) => {
                self.rules.repeated_allocation.released(memory);
                self.contents.release(memory);
            }
            What::Stall => {
                self.host.stall(start, end);
                self.occupied.add(start, end);
            }
            What::Call(call) => self.call(start, end, call),
            What::Work(work) => self.work(start, end, work, work.content.map(|at| &contents[at as usize]), coverage),
        }
    }

    pub fn finish(&mut self) {
        self.advance(u64::MAX);
        self.rules.finish();
    }

    pub fn stalled_ns(&self) -> u64 {
        self.host.stalled.covered
    }

    /// Settles whatever has ended by `now`.
    #[inline]
    fn advance(&mut self, now: u64) {
        if self.busy.covered > 0 && self.busy.until <= now {
            self.host.devices_ran_dry(self.busy.until, self.busy.until - self.busy_since);
        }
        if !self.open.is_empty() {
            self.settle_calls(now);
        }
        self.transfers.settle(now, &self.compute, &mut self.rules);
    }

    fn settle_calls(&mut self, now: u64) {
        // The call that another is nested in comes first, and is the one to blame.
        let mut charged = None::<(u32, u64)>;
        let mut index = 0;
        while let Some(Open { span, call, occupied }) = self.open.get(index) {
            let is_inner = charged.is_some_and(|(thread, end)| thread == call.thread && span.end <= end);
            if !is_inner && self.rules.repeated_allocation.blames(call.id) {
                charged = Some((call.thread, span.end));
            }
            if span.end > now {
                index += 1;
                continue;
            }
            let idle_ns = (span.end - span.start).saturating_sub(self.occupied.at(span.end).saturating_sub(*occupied));
            let is_charged = !is_inner && self.rules.repeated_allocation.charge(span.start, call, idle_ns);
            if call.class == Class::COMPILE && !is_charged {
                self.rules.compile_in_loop.charge(call, idle_ns);
            }
            self.host.returned(call.function, idle_ns, is_charged);
            self.open.remove(index);
        }
    }

    #[inline]
    fn call(&mut self, start: u64, end: u64, call: &HostCall) {
        self.host.call(start, end, call);
        let is_followed = match call.class {
            Class::LAUNCH => {
                self.extend(start, end);
                self.rules.compile_in_loop.launched(call.thread);
                false
            }
            Class::TRANSFER | Class::SYNC => false,
            Class::PRESENT => {
                // What came before the first present was loading.
                if !std::mem::replace(&mut self.presents, true) {
                    self.rules = Rules::default();
                }
                self.rules.compile_in_loop.presented();
                self.rules.blocking_sync.presented();
                false
            }
            Class::COMPILE => self.rules.compile_in_loop.begins(start, end, call),
            _ => true,
        };
        if is_followed && self.open.len() < OPEN_CALLS {
            self.open.push(Open { span: start..end, call: *call, occupied: self.occupied.at(start) });
        }
    }

    #[inline]
    fn extend(&mut self, start: u64, end: u64) {
        let extent = self.extent.get_or_insert(start..end);
        extent.end = extent.end.max(end);
    }

    #[inline]
    fn work(&mut self, start: u64, end: u64, work: &DeviceWork, content: Option<&Content>, coverage: &Coverage) {
        let hashed = work.cargo.zip(content);
        let repeat = hashed.and_then(|(cargo, content)| self.contents.transfer(cargo, content, self.epoch));
        self.epoch += u64::from(hashed.is_none());
        if work.writes_mapping || (hashed.is_none() && work.cargo.is_some_and(|cargo| cargo.is_upload)) {
            self.contents.written_unseen();
        }
        if work.is_selected {
            self.extend(start, end);
            if let (WorkKind::KERNEL, Some(name)) = (work.kind, work.name) {
                self.rules.compile_in_loop.ran(name, work.issued.unwrap_or(start));
            }
        }
        if !work.is_timed {
            self.untimed = Some(start);
            return;
        }
        let issue = work.issued.and_then(|time| self.host.issue_at(time));
        let gap = self.host.end_gap(start, work.issued, issue);
        let gap = gap.filter(|gap| work.is_selected && self.untimed.is_none() && coverage.holds(gap.start..start));
        // A runtime runs deferred tasks on threads of its own, so the program may have queued this one long ago.
        let gap = gap.filter(|_| !(work.is_timed_by_host && issue.is_some_and(|issue| issue.is_off_main_thread)));
        // Instrumentation builds and prepares before its launches, and the program waits the longer after them.
        let gap = gap.filter(|_| !work.is_instrumented && !self.is_slowed);
        self.is_slowed = work.is_instrumented || (self.is_slowed && start <= self.busy.until);
        self.has_instrumented |= work.is_instrumented && work.is_selected;
        self.untimed.take_if(|&mut untimed| work.issued.is_none_or(|issued| issued > untimed));
        let activity = Activity::of(work.kind);
        if work.is_selected {
            let gap = self.short_gap(gap, work, issue);
            let alone_ns = end.saturating_sub(start.max(self.busy.until));
            let gap_ns = gap.map_or(0, |gap| gap.host_ns + gap.overhead_ns);
            self.paced_ns = self.paced_ns.saturating_add(alone_ns).saturating_add(gap_ns);
            let site = issue.and_then(|issue| issue.site);
            if work.cargo.is_some() || activity == Activity::Communication {
                let transfer = Transfer::new(start..end, work, self.kernels);
                self.transfers.start(
                    Transfer { content: content.copied(), site, gap, repeat, exposed_ns: alone_ns, ..transfer },
                    work,
                    &self.compute,
                );
            } else {
                self.transfers.interrupt();
            }
            // A copy's gap goes where the copy goes.
            if let Some(gap) = gap.filter(|_| work.cargo.is_none()) {
                match gap.wait {
                    Some(wait) => self.rules.blocking_sync.add(&gap, wait),
                    None => self.rules.launch_bound.add(&gap, work, site),
                }
            }
        }
        if start > self.busy.until {
            self.busy_since = start;
        }
        self.busy.add(start, end);
        if !work.is_group {
            self.occupied.add(start, end);
        }
        if matches!(activity, Activity::Compute | Activity::Unknown) {
            self.compute.add(start, end);
            self.kernels += 1;
            self.transfers.compute_queue = Some(work.queue);
        }
    }

    /// Gives a long gap to `idle_gap`, and a short one back if the device's own times bound it.
    #[inline]
    fn short_gap(&mut self, gap: Option<Gap>, work: &DeviceWork, issue: Option<Issue>) -> Option<Gap> {
        let caller = issue.map(|issue| (issue.thread, issue.site));
        if self.rules.idle_gap.takes(gap.as_ref(), work, caller, self.compute.covered) {
            self.transfers.interrupt();
            return None;
        }
        gap.filter(|_| work.issued.is_some() && !work.is_timed_by_host)
    }
}
