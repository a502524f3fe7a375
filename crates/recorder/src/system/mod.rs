//! `--system`: the kernel's GPU jobs and the devices' counters, whichever process they are of.

mod jobs;
mod readings;
mod submitters;

use gpuscope_monitor::Monitor;
use gpuscope_system::{Device, Extras, Node};

use self::jobs::Jobs;
use self::readings::{Sampler, Series};
use crate::launch;
use crate::remark::Remark;
use crate::transcribe::Transcriber;

/// Everything that needs a capability is open, and no thread has been started.
pub struct Opened {
    monitor: Monitor,
    jobs: Option<Jobs>,
    /// What will be missing.
    pub remarks: Vec<Remark>,
}

impl Opened {
    pub fn new() -> Self {
        let root = Node::root("/");
        let (mut monitor, devices) = (Monitor::new(&root, Extras::default()), Device::in_sysfs(&root));
        let (silent, traced): (Vec<_>, Vec<_>) = devices.into_iter().partition(Device::lacks_tracepoints);
        let mut reasons: Vec<_> =
            silent.iter().map(|gpu| format!("{}'s driver has no tracepoints", gpu.driver)).collect();
        reasons.dedup();
        launch::allow_many_descriptors();
        monitor.open_counters();
        let jobs = (silent.is_empty() || !traced.is_empty()).then(|| Jobs::open(&root, traced));
        let jobs = jobs.and_then(|jobs| jobs.map_err(|reason| reasons.push(reason)).ok());
        Self { monitor, jobs, remarks: reasons.into_iter().map(|reason| Remark::NoKernelJobs { reason }).collect() }
    }

    pub fn start(self) -> System {
        let Self { monitor, jobs, remarks } = self;
        System { sampler: Sampler::start(monitor), series: Series::default(), jobs, remarks }
    }
}

pub struct System {
    sampler: Sampler,
    series: Series,
    jobs: Option<Jobs>,
    remarks: Vec<Remark>,
}

impl System {
    pub fn switch_on(&mut self, rows: &mut Transcriber) {
        self.remarks.drain(..).for_each(|remark| rows.journal.remark(remark, 1));
        self.jobs.iter().for_each(|jobs| jobs.switch(true, rows));
    }

    pub fn drain(&mut self, rows: &mut Transcriber) {
        self.sampler.ready().for_each(|sample| self.series.write(&sample, rows));
        self.jobs.iter_mut().for_each(|jobs| jobs.drain(&mut self.series, rows));
    }

    /// Returns how many jobs and readings were written.
    pub fn finish(mut self, rows: &mut Transcriber) -> [u64; 2] {
        let jobs = self.jobs.take().map_or(0, |jobs| jobs.finish(&mut self.series, rows));
        self.sampler.finish().iter().for_each(|sample| self.series.write(sample, rows));
        [jobs, self.series.written]
    }
}
