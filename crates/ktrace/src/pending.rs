//! What is known of a job on its way. Each system of tracepoints knows it by a key of its own, so it has several.

use crate::ring::Ring;
use crate::{DeviceHint, Job, Sink};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    /// The address of a fence, which is used again once the fence is freed.
    Pointer(u64),
    /// A fence's context and seqno, cut to the 32 bits that `dma_fence` events have.
    Fence(u32, u32),
    Msm(u64),
    V3d {
        minor: u32,
        ring: &'static str,
        seqno: u64,
    },
}

impl Key {
    pub fn fence(context: u64, seqno: u64) -> Self {
        Self::Fence(context as u32, seqno as u32)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Located {
    #[default]
    Not,
    Blindly,
    Roughly,
    ByName,
}

#[derive(Default)]
pub struct Pending {
    /// Counts jobs in the order in which they were first seen.
    pub id: u64,
    pub job: Job,
    pub ring: Ring,
    pub keys: Vec<Key>,
    pub located: Located,
    /// The old scheduler's number for the job, and its address for the job's context.
    pub serial: Option<u64>,
    pub entity: Option<u64>,
    pub turn: Option<u64>,
    /// The scheduler said that the ring was empty when it handed the job over.
    pub is_alone: bool,
    /// The driver reports every switch of the engine, and none interrupted this job.
    pub has_engine: bool,
    /// The scheduler knows it, and will report its end even if the driver does so first.
    pub awaits_scheduler: bool,
    /// The driver will report its duration after its end.
    pub awaits_duration: bool,
    /// The driver's own event for the handing over was seen.
    pub is_run_by_driver: bool,
    /// Its ioctl may yet fail, and then it is no job.
    pub is_tentative: bool,
    /// Events were lost since it was last seen, so its addresses may be another job's by now.
    pub is_doubtful: bool,
    pub has_failed: bool,
    /// The device's clock when it was handed over.
    pub ticks: Option<u64>,
}

impl Pending {
    /// Asks for the device, unless it is known from as good a hint.
    pub fn locate(&mut self, hint: DeviceHint, sink: &mut dyn Sink) {
        let located = match hint {
            DeviceHint::Name(_) => Located::ByName,
            DeviceHint::Minor(_) | DeviceHint::Driver(_) => Located::Roughly,
            DeviceHint::Unknown => Located::Blindly,
        };
        if located > self.located {
            (self.job.device, self.located) = (sink.device(hint, self.job.thread), located);
        }
    }

    pub fn locate_by_driver(&mut self, sink: &mut dyn Sink) {
        self.locate(self.ring.driver.map_or(DeviceHint::Unknown, DeviceHint::Driver), sink);
    }
}
