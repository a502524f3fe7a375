//! Runs a command under the probe, and writes what the probe sends, and what the kernel says, to a recording.

mod cache;
mod callgrind;
mod capture;
mod clock;
mod code;
mod diagnose;
mod error;
mod host;
mod inject;
mod journal;
#[allow(unsafe_code)]
pub mod launch;
mod linkage;
mod offload;
mod onlook;
mod output;
mod preload;
mod remark;
mod rewriting;
mod sampling;
mod session;
mod system;
mod transcribe;
mod vulkan_layer;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use capture::Totals;
pub use error::Error;
pub use gpuscope_instrument::Tool;
pub use gpuscope_ring::Detail;
pub use gpuscope_system::perf::Trigger;
pub use launch::Exit;
pub use regex_lite::Regex;
pub use rewriting::Settings as InstrumentSettings;
pub use sampling::Settings as SampleSettings;

/// An error means that nothing was recorded, and no command started. The calling process must have only one thread.
pub fn record(options: &Options, progress: impl FnMut(Progress)) -> Result<Outcome, Error> {
    if options.command.is_empty() { onlook::record(options, progress) } else { session::record(options, progress) }
}

pub struct Options {
    /// The program and its arguments. Without one, only the system's data is recorded.
    pub command: Vec<OsString>,
    /// What the recording calls a command that is gpuscope's own, in place of its hidden arguments.
    pub title: Option<Vec<String>>,
    /// Without a command, a process whose end is the recording's.
    pub pid: Option<u32>,
    /// Record the kernel's GPU jobs and the devices' counters too.
    pub system: bool,
    /// Sample the stacks of the command, or of `pid`.
    pub sampling: Option<SampleSettings>,
    pub output: Destination,
    /// The probe's shared library.
    pub probe: &'static [u8],
    pub apis: Vec<Api>,
    /// What the graphics APIs time on the device.
    pub detail: Detail,
    /// Record only these frames of each process.
    pub frames: Option<RangeInclusive<u64>>,
    /// Run the command under callgrind, which counts in those frames.
    pub callgrind: bool,
    /// Walk the stack at some of the calls.
    pub call_sites: bool,
    pub hash_transfers: bool,
    /// Keep the data that GL calls point to, and the calls from before recording is on.
    pub replayable: bool,
    /// Rewrite kernels, so that they count what they do.
    pub instrument: Option<InstrumentSettings>,
    pub delay: Duration,
    pub duration: Option<Duration>,
    /// Wait for every descendant, not only for those being traced.
    pub wait_for_all: bool,
}

impl Options {
    /// Records the whole of a command's OpenCL calls, and nothing else.
    pub fn new(command: Vec<OsString>, output: Destination, probe: &'static [u8]) -> Self {
        Self {
            command,
            title: None,
            pid: None,
            system: false,
            sampling: None,
            output,
            probe,
            apis: vec![Api::Opencl],
            detail: Detail::Frames,
            frames: None,
            callgrind: false,
            call_sites: true,
            hash_transfers: false,
            replayable: false,
            instrument: None,
            delay: Duration::ZERO,
            duration: None,
            wait_for_all: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Opencl,
    Gl,
    Vulkan,
    Cuda,
    Openmp,
    Nvtx,
}

impl Api {
    fn name(self) -> &'static str {
        match self {
            Self::Opencl => "OpenCL",
            Self::Gl => "OpenGL",
            Self::Vulkan => "Vulkan",
            Self::Cuda => "CUDA",
            Self::Openmp => "OpenMP",
            Self::Nvtx => "NVTX",
        }
    }
}

pub enum Destination {
    /// The first free name made from this one.
    NamedAfter(OsString),
    /// A path with `%` fields.
    Pattern { pattern: OsString, force: bool },
}

/// What the user should hear of while the command may still be running.
pub enum Progress<'a> {
    Finished(&'a Path, &'a Totals),
    Failed(&'a Error),
    /// Something that was asked for will not be recorded.
    Lacking(&'a str),
    /// A recording without a command has begun.
    Watching(&'a Options),
    /// The files that callgrind has written.
    Profiled(Vec<PathBuf>),
    /// Another recording is in progress around this one, and will not see the command.
    Nested,
    /// The command has ended, and others have not. These are the traced ones among them.
    Waiting(Vec<u32>),
}

pub struct Outcome {
    pub exit: Exit,
    /// `None` if the file could not be finished.
    pub recording: Option<PathBuf>,
}
