//! Follows a process's calls, to tell why its devices had nothing to do.

use std::collections::VecDeque;

use gpuscope_trace::Class;

use super::clock::Clock;
use crate::findings::steps::HostCall;

/// A program that is further ahead of its device than this is not what holds the device up.
const KEPT_ISSUES: usize = 2048;
/// Waking a thread and starting work take tens of microseconds. More is a loaded machine, or a driver that compiles.
const LONGEST_OVERHEAD_NS: u64 = 100_000;

/// A launch or transfer call.
#[derive(Clone, Copy)]
pub struct Issue {
    start: u64,
    pub thread: u32,
    pub is_off_main_thread: bool,
    pub site: Option<u32>,
    /// The reading of [`Host::explained_at`] at its start.
    explained: u64,
}

/// A call that did not return before the device had run dry.
#[derive(Clone, Copy)]
pub struct Wait {
    pub start: u64,
    pub end: u64,
    pub function: u32,
    pub site: Option<u32>,
}

/// A time in which none of the process's work ran.
#[derive(Clone, Copy)]
pub struct Gap {
    pub start: u64,
    /// How long the devices had worked without a break before it.
    pub busy_ns: u64,
    /// When the work that ended it was issued, or `start` if that was earlier.
    pub issued: u64,
    /// The program's own time before it issued the work: outside launches, transfers and waits.
    pub host_ns: u64,
    /// The time in those calls, and from the last one until the work started.
    pub overhead_ns: u64,
    pub wait: Option<Wait>,
    /// The function of the call that took at least half of `host_ns`.
    pub call: Option<u32>,
}

/// The moment that the devices ran dry, and what has happened since.
struct Drain {
    time: u64,
    busy_ns: u64,
    explained: u64,
    discounted: u64,
    wait: Option<Wait>,
    longest_call: Option<(u64, u32)>,
}

#[derive(Default)]
pub struct Host {
    issues: VecDeque<Issue>,
    /// Where the next work's call is likely to be.
    next_issue: usize,
    /// Launches, transfers, waits and stalls. As a union, it counts nested calls once.
    driving: Clock,
    pub stalled: Clock,
    /// The time that another finding has been charged with.
    charged: u64,
    /// Of the calls that may block, the one that ends last.
    blocker: Option<Wait>,
    /// A gap that holds a present or a compile is not judged.
    excused_until: u64,
    drain: Option<Drain>,
}

impl Host {
    #[inline]
    pub fn call(&mut self, start: u64, end: u64, call: &HostCall) {
        let &HostCall { thread, is_off_main_thread, function, class, site, .. } = call;
        if let Class::LAUNCH | Class::TRANSFER = class {
            if self.issues.len() == KEPT_ISSUES {
                self.issues.pop_front();
                self.next_issue = self.next_issue.saturating_sub(1);
            }
            self.issues.push_back(Issue {
                start,
                thread,
                is_off_main_thread,
                site,
                explained: self.explained_at(start),
            });
        }
        let wait = Wait { start, end, function, site };
        if matches!(class, Class::SYNC | Class::TRANSFER) && self.blocker.is_none_or(|other| end > other.end) {
            self.blocker = Some(wait);
        }
        // Short work is over before the wait for it begins.
        if let (Class::SYNC, Some(drain)) = (class, &mut self.drain) {
            drain.wait.get_or_insert(wait);
        }
        match class {
            Class::LAUNCH | Class::TRANSFER | Class::SYNC => self.driving.add(start, end),
            Class::PRESENT | Class::COMPILE => self.excused_until = self.excused_until.max(end),
            _ => {}
        }
    }

    pub fn stall(&mut self, start: u64, end: u64) {
        self.driving.add(start, end);
        self.stalled.add(start, end);
    }

    /// Some other call has returned, for `idle_ns` of which the devices had nothing to do.
    pub fn returned(&mut self, function: u32, idle_ns: u64, is_charged: bool) {
        match &mut self.drain {
            _ if is_charged => self.charged = self.charged.saturating_add(idle_ns),
            Some(drain) => drain.longest_call = drain.longest_call.max(Some((idle_ns, function))),
            None => {}
        }
    }

    #[inline]
    fn explained_at(&self, time: u64) -> u64 {
        self.driving.at(time).saturating_add(self.charged)
    }

    #[inline]
    fn discounted_at(&self, time: u64) -> u64 {
        self.stalled.at(time).saturating_add(self.charged)
    }

    /// Must come before any call that starts at `time` or later.
    #[inline]
    pub fn devices_ran_dry(&mut self, time: u64, busy_ns: u64) {
        if self.drain.is_none() {
            let wait = self.blocker.filter(|call| call.start < time && time <= call.end);
            let (explained, discounted) = (self.explained_at(time), self.discounted_at(time));
            self.drain = Some(Drain { time, busy_ns, explained, discounted, wait, longest_call: None });
        }
    }

    #[inline]
    pub fn issue_at(&mut self, time: u64) -> Option<Issue> {
        if self.issues.get(self.next_issue).is_none_or(|issue| issue.start != time) {
            self.next_issue = self.issues.partition_point(|issue| issue.start < time);
        }
        let issue = *self.issues.get(self.next_issue).filter(|issue| issue.start == time)?;
        self.next_issue += 1;
        Some(issue)
    }

    /// Work starts now. Gives the gap before it, if there is one to judge.
    #[inline]
    pub fn end_gap(&mut self, now: u64, issued: Option<u64>, issue: Option<Issue>) -> Option<Gap> {
        let drain = self.drain.take().filter(|drain| drain.time < now && self.excused_until <= drain.time)?;
        let issued = issued.unwrap_or(now).clamp(drain.time, now);
        let explained = issue.map_or_else(|| self.explained_at(now), |issue| issue.explained);
        let host_ns = (issued - drain.time).saturating_sub(explained.saturating_sub(drain.explained));
        let discounted = self.discounted_at(now).saturating_sub(drain.discounted);
        Some(Gap {
            start: drain.time,
            busy_ns: drain.busy_ns,
            issued,
            host_ns,
            overhead_ns: (now - drain.time - host_ns).saturating_sub(discounted).min(LONGEST_OVERHEAD_NS),
            wait: drain.wait.filter(|wait| wait.end <= issued),
            call: drain.longest_call.filter(|&(ns, _)| ns >= host_ns / 2).map(|(_, function)| function),
        })
    }
}
