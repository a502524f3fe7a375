//! Writes what the decoder finds, and the notes that go with it.

use std::cmp::Reverse;
use std::rc::Rc;

use gpuscope_ktrace::{DeviceHint, Job, Sink, Totals};
use gpuscope_trace::{Counter, Device, Host, Metric, Note, Process, Queue, Recording, Text, Thread};

use super::header::Header;
use super::ids::Ids;
use super::stream::Losses;
use crate::Output;

pub struct Rows<'a, 'f> {
    writer: &'a mut Output<'f>,
    header: &'a Header,
    host: Option<u32>,
    strings: Ids<String>,
    devices: Ids<String>,
    /// By pid, and by tid.
    processes: Ids<u32>,
    threads: Ids<u32>,
    queues: Ids<(u32, Rc<str>, Option<u32>)>,
    metrics: Ids<(u32, &'static str)>,
    work: u64,
    threads_without_process: u64,
}

impl<'a, 'f> Rows<'a, 'f> {
    pub fn new(writer: &'a mut Output<'f>, header: &'a Header) -> Self {
        let uname: Vec<_> = header.uname.iter().flat_map(|uname| uname.split(' ')).map(String::from).collect();
        let host = <[_; 4]>::try_from(uname).ok().map(|[_system, name, kernel, architecture]| {
            writer.define(&Host { id: 0, name, boot_id: None, kernel: Some(kernel), architecture: Some(architecture) });
            0
        });
        Self {
            writer,
            header,
            host,
            strings: Ids::default(),
            devices: Ids::default(),
            processes: Ids::default(),
            threads: Ids::default(),
            queues: Ids::default(),
            metrics: Ids::default(),
            work: 0,
            threads_without_process: 0,
        }
    }

    fn intern(&mut self, text: &str) -> u32 {
        let known = self.strings.known.get(text).copied();
        known.unwrap_or_else(|| self.strings.get(text.into(), |id| self.writer.define(&Text { id, text: text.into() })))
    }

    fn process(&mut self, tid: u32) -> u32 {
        let known_pid = self.header.process_of_thread.get(&tid).copied();
        let (pid, name) = (known_pid.unwrap_or(tid), |thread| self.header.thread_names.get(&thread).cloned());
        let process = self.processes.get(pid, |id| {
            let command = name(pid).or_else(|| name(tid)).map(|name| vec![name]);
            self.writer.define(&Process { id, host: self.host, pid: Some(pid), command, ..Process::default() });
        });
        self.threads.get(tid, |id| {
            self.threads_without_process += u64::from(known_pid.is_none());
            self.writer.define(&Thread { id, process, tid: Some(tid.into()), name: name(tid) });
        });
        process
    }

    /// `span` is the time of the first and the last event, and `counts` has the number of events of each id.
    pub fn finish(
        self,
        span: Option<(u64, u64)>,
        counts: impl Iterator<Item = (u16, u64)>,
        losses: &Losses,
        totals: &Totals,
    ) {
        let (start, end) = span.unzip();
        let producer = crate::producer("trace-cmd");
        self.writer.define(&Recording { id: 0, start: start.unwrap_or(0), end, producer, command: None });

        let mut notes = vec![("imported", self.contents(counts), None)];
        if losses.lost > 0 {
            let (count, least) = (losses.lost, if losses.is_lower_bound { "at least " } else { "" });
            let message = format!(
                "The kernel lost {least}{count} of the events when its buffers were full, so jobs may be missing or \
                 lack times. Record with larger ones: trace-cmd record -b 16384"
            );
            notes.push(("kernel_events_lost", message, Some(count)));
        }
        if losses.damaged > 0 {
            let count = losses.damaged;
            let message =
                format!("The file is damaged: {count} of its pages or chunks of events cannot be read whole.");
            // Each held at least one event.
            notes.push(("damaged", message, Some(count)));
        }
        if totals.jobs == 0 {
            let message = "The file shows no GPU job. Record the driver's events, for most with: trace-cmd record -e \
                           gpu_scheduler";
            notes.push(("no_gpu_jobs", message.into(), None));
        }
        if self.threads_without_process > 0 {
            let message = format!(
                "The file does not give the process of {} of the threads that submitted jobs. Each stands as a \
                 process, with its thread id for a pid.",
                self.threads_without_process
            );
            notes.push(("threads_as_processes", message, None));
        }
        notes.extend(gpuscope_ktrace::rows::notes(totals).into_iter().map(|(kind, message)| (kind, message, None)));
        for ((kind, message, lost_events), id) in notes.into_iter().zip(0..) {
            self.writer.define(&Note { id, kind: kind.into(), message, process: None, lost_events });
        }
    }

    fn contents(&self, counts: impl Iterator<Item = (u16, u64)>) -> String {
        let name = |id| self.header.event_names.get(&id).cloned().unwrap_or_else(|| format!("(id {id})"));
        let mut counts: Vec<_> = counts.map(|(id, count)| (Reverse(count), name(id))).collect();
        counts.sort();
        let total: u64 = counts.iter().map(|(count, _)| count.0).sum();
        let list: Vec<_> = counts.iter().map(|(count, name)| format!("{name} {}", count.0)).collect();
        let list = if list.is_empty() { String::new() } else { format!(": {}", list.join(", ")) };
        format!("Imported from a trace-cmd file of version {}, with {total} events{list}.", self.header.version)
    }
}

impl Sink for Rows<'_, '_> {
    fn device(&mut self, hint: DeviceHint, _: Option<u32>) -> u32 {
        let key = match hint {
            DeviceHint::Name(name) | DeviceHint::Driver(name) => name.into(),
            DeviceHint::Minor(minor) => format!("card{minor}"),
            DeviceHint::Unknown => "unknown".into(),
        };
        let define =
            |id| self.writer.define(&Device { id, host: self.host, key: key.clone(), name: None, attributes: None });
        self.devices.get(key.clone(), define)
    }

    fn job(&mut self, job: Job) {
        let (device, process) = (job.device, job.thread.map(|thread| self.process(thread)));
        let queue = self.queues.get((device, job.ring.clone(), process), |id| {
            self.writer.define(&Queue { id, device, process, handle: None, name: Some(job.ring.to_string()) });
        });
        let work = gpuscope_ktrace::rows::work(&job, self.work, queue, |text| self.intern(text));
        self.writer.push(&work);
        self.work += 1;
    }

    fn vblank(&mut self, time: u64, crtc: u32, sequence: u64) {
        let mark = gpuscope_ktrace::rows::vblank(time, crtc, sequence, |text| self.intern(text));
        self.writer.push(&mark);
    }

    fn reading(&mut self, time: u64, device: u32, name: &'static str, unit: &'static str, value: i64) {
        let metric = self.metrics.get((device, name), |id| {
            let (name, unit) = (name.into(), Some(unit.into()));
            self.writer.define(&Metric { id, name, unit, device: Some(device), process: None });
        });
        self.writer.push(&Counter { metric, time, integer: Some(value), real: None });
    }
}
