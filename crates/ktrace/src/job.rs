//! What comes out of the decoder.

use std::rc::Rc;

/// The most that the events say about which device is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeviceHint<'a> {
    /// The kernel's name for it: a PCI address, or a platform device's name.
    Name(&'a str),
    /// The minor number of its primary DRM node: 0 for `card0`.
    Minor(u32),
    Driver(&'a str),
    Unknown,
}

pub trait Sink {
    /// The caller's id for a device. `thread` is the submitter, if known.
    ///
    /// Asked as soon as a job is first seen, while the submitter is still alive, and again if a later event says more
    /// about the device. So an id that was given out may never be used.
    fn device(&mut self, hint: DeviceHint, thread: Option<u32>) -> u32;
    fn job(&mut self, job: Job);
    fn vblank(&mut self, time: u64, crtc: u32, sequence: u64);
    /// A reading that a tracepoint carries, such as `clock_hz` when the clock changes.
    fn reading(&mut self, time: u64, device: u32, metric: &'static str, unit: &'static str, value: i64);
}

/// One submission to a GPU. `start`, `end` and `timing` are known together, and `start` is never after `end`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Job {
    pub device: u32,
    pub ring: Rc<str>,
    /// The thread that submitted it, never one that merely ran it.
    pub thread: Option<u32>,
    /// The `drm-client-id` of fdinfo.
    pub client: Option<u64>,
    /// When the kernel took it from the submitter.
    pub queued: Option<u64>,
    /// When it was handed to the hardware or the firmware.
    pub submitted: Option<u64>,
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub timing: Option<Timing>,
    /// Those of the fence that signals its end.
    pub context: Option<u64>,
    pub seqno: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// The device measured the duration.
    Device,
    /// Both ends are events that the kernel saw.
    Host,
    /// No event marks the start, so the duration may include waiting.
    Estimated,
}

/// Counts of jobs, but for `undecodable`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// All that went to the sink.
    pub jobs: u64,
    /// Their end was not seen.
    pub unfinished: u64,
    pub estimated: u64,
    /// Their queueing was not seen. Those of which only the end was seen did not go to the sink.
    pub without_beginning: u64,
    /// The driver ended them with an error, which says nothing about when they ran.
    pub failed: u64,
    /// Given out before their end, to bound memory.
    pub evicted: u64,
    /// Records that were too short, or whose format lacks a field that is needed.
    pub undecodable: u64,
}
