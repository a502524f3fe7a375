//! Carries the kernel's tracepoints through the decoder, and its jobs into rows.

use std::collections::BTreeMap;
use std::rc::Rc;

use gpuscope_ktrace::{ByteOrder, Decoder, DeviceHint, EVENTS, Format, Job, Sink, Timing, Totals, rows};
use gpuscope_ring::monotonic_ns;
use gpuscope_system::perf::{Need, Rights, Traced, Tracefs, Tracepoints};
use gpuscope_system::{Device, Node};
use gpuscope_trace::Queue;

use super::readings::Series;
use super::submitters::Submitters;
use crate::remark::Remark;
use crate::transcribe::Transcriber;

pub struct Jobs {
    tracepoints: Tracepoints,
    decoder: Decoder,
    tables: Tables,
}

struct Tables {
    submitters: Submitters,
    /// By device, ring and process.
    queues: BTreeMap<(u32, Rc<str>, Option<u32>), u32>,
    written: u64,
    estimated: u64,
}

struct Writer<'a> {
    tables: &'a mut Tables,
    series: &'a mut Series,
    rows: &'a mut Transcriber,
    /// The pid and tid in which the present event happened.
    task: (u32, u32),
}

impl Jobs {
    /// The error says why not, and what to type.
    pub fn open(root: &Node, devices: Vec<Device>) -> Result<Self, String> {
        let rights = Rights::ours();
        let tracefs = Tracefs::find(root).map_err(|problem| match rights.explain_lack(Need::Tracing) {
            Some(lack) => format!("{lack}. Besides, {problem}. {}", problem.fix()),
            None => format!("{problem}. {}", problem.fix()),
        })?;
        let formats =
            EVENTS.iter().filter_map(|(system, event)| Format::parse(system, &tracefs.format(system, event)?).ok());
        let decoder = Decoder::new(formats, ByteOrder::NATIVE);
        let wanted: Vec<_> = decoder.wanted().collect();
        if wanted.is_empty() {
            return Err("this kernel has no GPU driver with tracepoints".into());
        }
        let tracepoints = Tracepoints::open(&wanted).map_err(|error| rights.explain(Need::Tracing, &error))?;
        Ok(Self {
            tracepoints,
            decoder,
            tables: Tables {
                submitters: Submitters::new(root, devices),
                queues: BTreeMap::new(),
                written: 0,
                estimated: 0,
            },
        })
    }

    pub fn switch(&self, is_on: bool, rows: &mut Transcriber) {
        if let Err(error) = self.tracepoints.switch(is_on) {
            rows.journal.remark(Remark::NoKernelJobs { reason: error.to_string() }, 1);
        }
    }

    pub fn drain(&mut self, series: &mut Series, rows: &mut Transcriber) {
        let mut writer = Writer { tables: &mut self.tables, series, rows, task: (0, 0) };
        // Whatever led to an event before now has been published, on whichever CPU.
        self.tracepoints.drain(monotonic_ns(), |traced| match traced {
            Traced::Event { time, pid, tid, raw } => {
                writer.task = (pid, tid);
                self.decoder.feed(time, Some(tid), raw, &mut writer);
            }
            Traced::Gap => self.decoder.gap(&mut writer),
        });
    }

    /// Returns how many jobs there were.
    pub fn finish(mut self, series: &mut Series, rows: &mut Transcriber) -> u64 {
        self.switch(false, rows);
        self.drain(series, rows);
        let totals = self.decoder.finish(&mut Writer { tables: &mut self.tables, series, rows, task: (0, 0) });
        rows::notes(&Totals { estimated: self.tables.estimated, ..totals })
            .into_iter()
            .for_each(|(kind, message)| rows.journal.remark(Remark::Worded { kind, message }, 1));
        rows.journal.remark(Remark::KernelEventsLost, self.tracepoints.lost());
        self.tables.written
    }
}

impl Sink for Writer<'_> {
    fn device(&mut self, hint: DeviceHint, thread: Option<u32>) -> u32 {
        let (submitters, (pid, tid)) = (&mut self.tables.submitters, self.task);
        if thread == Some(tid) {
            submitters.meet(pid, tid, self.rows);
        }
        let (key, name) = submitters.device(hint, thread);
        self.rows.devices.id(key, name, &mut self.rows.journal)
    }

    fn job(&mut self, job: Job) {
        if job.queued.or(job.submitted).or(job.start).is_some_and(|time| !self.rows.schedule.is_on(time)) {
            return;
        }
        self.tables.written += 1;
        self.tables.estimated += u64::from(job.timing == Some(Timing::Estimated));
        let (process, rows) = (job.thread.and_then(|tid| self.tables.submitters.process_of(tid)), &mut *self.rows);
        let queue = self.tables.queues.entry((job.device, job.ring.clone(), process)).or_insert_with(|| {
            let queue = Queue { device: job.device, process, name: Some(job.ring.to_string()), ..Queue::default() };
            rows.devices.add_queue(queue, &mut rows.journal)
        });
        let work = rows::work(&job, rows.devices.next_work_id(), *queue, |text| rows.journal.intern(text));
        rows.journal.writer.push(&work);
    }

    fn vblank(&mut self, time: u64, crtc: u32, sequence: u64) {
        let mark = rows::vblank(time, crtc, sequence, |text| self.rows.journal.intern(text));
        if self.rows.schedule.is_on(time) {
            self.rows.journal.writer.push(&mark);
        }
    }

    fn reading(&mut self, time: u64, device: u32, metric: &'static str, unit: &'static str, value: i64) {
        let value = self.rows.schedule.is_on(time).then_some(value as f64);
        self.series.put((device, None), time, (metric, unit), value, &mut self.rows.journal);
    }
}
