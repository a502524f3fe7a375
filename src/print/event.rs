//! One line of `dump`. The field names are the keys of `dump --json`.

use std::fmt::{self, Display};
use std::io::{self, Write};

use gpuscope_analysis::rows::Event;
use gpuscope_analysis::values::Fields;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Range, Sample, Work};
use serde::Serialize;
use serde_json::Number;

use super::Escaped;
use super::allocation::AllocationLine;
use super::call::CallLine;
use super::cpu::Stack;
use super::signature;
use super::units::{self, or_unknown};
use super::value::Listed;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line<'a> {
    Call(CallLine<'a>),
    Work(WorkLine<'a>),
    Allocation(AllocationLine<'a>),
    Stall {
        pid: Option<u32>,
        tid: Option<u64>,
        start_ns: i64,
        duration_ns: u64,
    },
    Mark {
        pid: Option<u32>,
        tid: Option<u64>,
        start_ns: Option<i64>,
        name: Option<&'a str>,
        domain: Option<&'a str>,
        attributes: Fields<'a>,
    },
    Counter {
        pid: Option<u32>,
        device: Option<&'a str>,
        start_ns: i64,
        name: Option<&'a str>,
        value: Option<Number>,
        unit: Option<&'a str>,
    },
    Frame {
        pid: Option<u32>,
        index: u64,
        start_ns: Option<i64>,
        duration_ns: Option<u64>,
    },
    Range {
        pid: Option<u32>,
        tid: Option<u64>,
        queue: Option<u32>,
        start_ns: Option<i64>,
        duration_ns: Option<u64>,
        name: Option<&'a str>,
        domain: Option<&'a str>,
        attributes: Fields<'a>,
    },
    Sample {
        pid: Option<u32>,
        tid: Option<u64>,
        start_ns: i64,
        cpu: Option<u32>,
        weight: Option<u64>,
        unit: Option<&'a str>,
        stack: Stack<'a>,
    },
}

#[derive(Serialize)]
pub struct WorkLine<'a> {
    id: u64,
    pid: Option<u32>,
    device: Option<&'a str>,
    queue: u32,
    /// The id of the call that caused it.
    call: Option<u64>,
    kind: &'static str,
    layer: &'static str,
    /// The id of the work, in another layer, that it is part of.
    parent: Option<u64>,
    name: Option<&'a str>,
    issued_ns: Option<i64>,
    queued_ns: Option<i64>,
    submitted_ns: Option<i64>,
    start_ns: Option<i64>,
    duration_ns: Option<u64>,
    timing: Option<&'static str>,
    bytes: Option<u64>,
    direction: Option<&'static str>,
    attributes: Fields<'a>,
}

impl<'a> Line<'a> {
    pub fn new(event: Event, names: &'a Names<'a>, selection: &Selection) -> Self {
        match event {
            Event::Call(call, arguments) => {
                Self::Call(CallLine::new(call, arguments.decode().unwrap_or_default(), names, selection))
            }
            Event::Work(work) => Self::Work(WorkLine::new(work, names, selection)),
            Event::Allocation(allocation) => Self::Allocation(AllocationLine::new(allocation, names, selection)),
            Event::Stall(stall) => {
                let (pid, tid) = thread_ids(stall.thread, names);
                Self::Stall { pid, tid, start_ns: selection.relative(stall.start), duration_ns: stall.duration }
            }
            Event::Mark(mark) => {
                let (pid, tid) = mark.thread.map(|thread| thread_ids(thread, names)).unwrap_or_default();
                let members = mark.attributes.as_ref().and_then(|attributes| attributes.decode());
                let (name, attributes) =
                    (names.string(mark.name), Fields::of_members(members.unwrap_or_default(), names));
                let (start_ns, domain) =
                    (mark.time.map(|at| selection.relative(at)), mark.domain.and_then(|id| names.string(id)));
                Self::Mark { pid, tid, start_ns, name, domain, attributes }
            }
            Event::Frame(frame) => Self::Frame {
                pid: names.definitions.processes.get(&frame.process).and_then(|process| process.pid),
                index: frame.index,
                start_ns: frame.start.map(|start| selection.relative(start)),
                duration_ns: frame.duration,
            },
            Event::Range(&Range { thread, queue, name, domain, start, duration, ref attributes, .. }) => {
                let (pid, tid) = thread.map(|thread| thread_ids(thread, names)).unwrap_or_default();
                let pid = pid.or_else(|| names.process_of_queue(queue?)?.pid);
                let start_ns = start.map(|start| selection.relative(start));
                let members = attributes.as_ref().and_then(|attributes| attributes.decode());
                let (name, domain) = (names.string(name), domain.and_then(|id| names.string(id)));
                let attributes = Fields::of_members(members.unwrap_or_default(), names);
                Self::Range { pid, tid, queue, start_ns, duration_ns: duration, name, domain, attributes }
            }
            Event::Sample(&Sample { thread, time, stack, weight, metric, cpu }) => {
                let ((pid, tid), stack) = (thread_ids(thread, names), Stack::new(stack, &names.stacks));
                let unit = metric.and_then(|id| names.definitions.metrics.get(&id)?.unit.as_deref());
                Self::Sample { pid, tid, start_ns: selection.relative(time), cpu, weight, unit, stack }
            }
            Event::Counter(counter) => {
                let metric = names.definitions.metrics.get(&counter.metric);
                let (device, process) = metric.map(|metric| names.owners(metric)).unwrap_or_default();
                Self::Counter {
                    pid: process.and_then(|process| process.pid),
                    device: device.map(|device| device.key.as_str()),
                    start_ns: selection.relative(counter.time),
                    name: metric.map(|metric| metric.name.as_str()),
                    value: counter.integer.map(Number::from).or(counter.real.and_then(Number::from_f64)),
                    unit: metric.and_then(|metric| metric.unit.as_deref()),
                }
            }
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let number = |id: Option<u64>| or_unknown(id, |id| id.to_string());
        let thread = |pid: Option<u32>, tid| format!("{}/{}", number(pid.map(u64::from)), number(tid));
        let text = |text: Option<&str>| or_unknown(text, |text| Escaped(text).to_string());
        let within = |domain: Option<&str>| domain.map(|name| format!(" in {}", Escaped(name))).unwrap_or_default();
        let (start, duration, place, what): (_, _, _, &dyn Display) = match self {
            Self::Call(call) => (call.start_ns, call.duration_ns, thread(call.pid, call.tid), call),
            Self::Work(work) => {
                (work.start_ns.or(work.issued_ns), work.duration_ns, format!("queue {}", work.queue), work)
            }
            Self::Allocation(one) => (one.start_ns, one.duration_ns, number(one.pid.map(u64::from)), one),
            &Self::Stall { pid, tid, start_ns, duration_ns } => {
                (Some(start_ns), Some(duration_ns), thread(pid, tid), &"held up by recording")
            }
            Self::Mark { pid, tid, start_ns, name, domain, attributes } => (
                *start_ns,
                None,
                thread(*pid, *tid),
                &format!("mark {}{} ({})", text(*name), within(*domain), Listed(attributes)),
            ),
            &Self::Frame { pid, index, start_ns, duration_ns } => {
                (start_ns, duration_ns, number(pid.map(u64::from)), &format!("frame {index}"))
            }
            &Self::Range { pid, tid, queue, start_ns, duration_ns, name, domain, ref attributes } => {
                let place = queue.map_or_else(|| thread(pid, tid), |queue| format!("queue {queue}"));
                let extra =
                    if attributes.entries.is_empty() { String::new() } else { format!(" ({})", Listed(attributes)) };
                (start_ns, duration_ns, place, &format!("range {}{}{extra}", text(name), within(domain)))
            }
            Self::Sample { pid, tid, start_ns, stack, .. } => (Some(*start_ns), None, thread(*pid, *tid), stack),
            Self::Counter { pid, device, start_ns, name, value, .. } => {
                let value = or_unknown(value.as_ref(), Number::to_string);
                let owner = pid.map(|pid| format!(" of pid {pid}")).unwrap_or_default();
                (Some(*start_ns), None, text(*device), &format!("counter {}{owner} = {value}", text(*name)))
            }
        };
        writeln!(out, "{:>13} {:>8}  {place:<15} {what}", or_unknown(start, seconds), or_unknown(duration, units::time))
    }
}

impl<'a> WorkLine<'a> {
    fn new(work: &Work, names: &'a Names<'a>, selection: &Selection) -> Self {
        let relative = |time: Option<u64>| time.map(|time| selection.relative(time));
        let attributes = work.attributes.as_ref().and_then(|attributes| attributes.decode());
        Self {
            id: work.id,
            pid: names.process_of_queue(work.queue).and_then(|process| process.pid),
            device: names.device_of_queue(work.queue).map(|device| device.key.as_str()),
            queue: work.queue,
            call: work.call,
            kind: work.kind.name(),
            layer: work.layer.name(),
            parent: work.parent,
            name: work.name.and_then(|name| names.string(name)),
            issued_ns: relative(work.issued),
            queued_ns: relative(work.queued),
            submitted_ns: relative(work.submitted),
            start_ns: relative(work.start),
            duration_ns: work.duration,
            timing: work.timing.map(|timing| timing.name()),
            bytes: work.bytes,
            direction: work.direction.map(|direction| direction.name()),
            attributes: Fields::of_members(attributes.unwrap_or_default(), names),
        }
    }
}

impl Display for WorkLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            Some(self.kind.into()),
            self.name.map(|name| Escaped(&signature::brief(name)).to_string()),
            self.bytes.map(|bytes| format!("{bytes} bytes")),
            self.direction.map(String::from),
            (!self.attributes.entries.is_empty()).then(|| format!("({})", Listed(&self.attributes))),
            self.call.map(|call| format!("from #{call}")),
            self.pid.filter(|_| self.call.is_none()).map(|pid| format!("from pid {pid}")),
        ];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

pub fn thread_ids(thread: u32, names: &Names) -> (Option<u32>, Option<u64>) {
    (names.process_of_thread(thread).and_then(|process| process.pid), names.thread(thread).and_then(|t| t.tid))
}

fn seconds(ns: i64) -> String {
    let (sign, ns) = (if ns < 0 { "-" } else { "" }, ns.unsigned_abs());
    format!("{sign}{}.{:09}", ns / 1_000_000_000, ns % 1_000_000_000)
}
