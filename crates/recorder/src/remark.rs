//! Everything that the recorder can have to say about a recording, and the words for it.

use std::rc::Rc;

use gpuscope_trace::Note;

/// A device is given by its name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    NothingTraced {
        reasons: String,
    },
    MadeUpTimes {
        device: Rc<str>,
    },
    ImpossibleTimes {
        device: Rc<str>,
    },
    NoTimes {
        device: Rc<str>,
    },
    FailedWork {
        device: Rc<str>,
    },
    UnreportedWork {
        device: Rc<str>,
    },
    Backlog {
        limit: usize,
    },
    CudaDropped,
    CudaUnreported {
        /// CUPTI had given up all that it had.
        was_drained: bool,
    },
    /// The amount is in nanoseconds.
    Stalled,
    /// So is this one.
    Hashing,
    /// And this.
    Copying,
    /// The reason follows the function's name in a sentence.
    Unfaithful {
        function: &'static str,
        reason: String,
    },
    AllocationLimit {
        limit: usize,
    },
    Corrupt,
    ThreadLimit {
        limit: u32,
    },
    ProcessesLost,
    Untraced(String),
    OpenRanges {
        pushed: usize,
        started: usize,
    },
    DeepRanges {
        limit: usize,
    },
    NoteLimit {
        limit: usize,
    },
    StoppedWaiting,
    NoKernelJobs {
        reason: String,
    },
    KernelEventsLost,
    NoGpu,
    /// The most frames that a process presented.
    FramesNotReached {
        presented: u64,
    },
    UnderCallgrind,
    EndedInDelay,
    HiddenProcesses,
    NoSamples {
        reason: String,
    },
    SamplesLost,
    SamplingThrottled,
    SamplingFault,
    /// The amount is in launches, if they are counted.
    NotInstrumented {
        kernel: String,
        reason: String,
        is_counted: bool,
    },
    ToolUnsupported {
        tool: &'static str,
        device: Rc<str>,
        reason: String,
    },
    CountsLost {
        kernel: Rc<str>,
        reason: String,
    },
    NothingChosen,
    /// The amount is in nanoseconds.
    Instrumenting,
    /// From the decoder of kernel events, or the naming of addresses.
    Worded {
        kind: &'static str,
        message: String,
    },
}

impl Remark {
    pub fn note(&self, id: u32, count: u64) -> Note {
        let commands = if count == 1 { "1 command".into() } else { format!("{count} commands") };
        let launches = if count == 1 { "1 launch".into() } else { format!("{count} launches") };
        let (kind, message) = match self {
            Self::NothingTraced { reasons } => ("nothing_traced", format!("No GPU call was recorded. {reasons}")),
            Self::MadeUpTimes { device } => (
                "made_up_times",
                format!(
                    "The driver of {device} gave made-up timestamps for {commands}, so their device times are unknown."
                ),
            ),
            Self::ImpossibleTimes { device } => (
                "impossible_times",
                format!(
                    "The driver of {device} gave impossible timestamps for {commands} (reversed, or longer than the \
                     time that passed), which were dropped."
                ),
            ),
            Self::NoTimes { device } => {
                ("no_device_times", format!("The driver of {device} gave no timestamps for {commands}."))
            }
            Self::FailedWork { device } => {
                ("failed_work", format!("On {device}, {commands} ended with an error and no device times."))
            }
            Self::UnreportedWork { device } => (
                "unreported_work",
                format!(
                    "The driver of {device} had not reported {commands} when the process or the recording ended, so \
                     their device times are unknown."
                ),
            ),
            Self::Backlog { limit } => (
                "work_backlog",
                format!("More than {limit} commands were in flight at once, so {commands} got no device times."),
            ),
            Self::CudaDropped => (
                "dropped_records",
                format!("CUPTI dropped {count} of its records, so that many kernels or copies are missing."),
            ),
            Self::CudaUnreported { was_drained: false } => (
                "unreported_work",
                format!(
                    "CUPTI had not reported the work of {count} of the CUDA calls when the process or the recording \
                     ended, so it is missing."
                ),
            ),
            Self::CudaUnreported { was_drained: true } => (
                "unreported_work",
                format!(
                    "CUPTI gave no record for {count} of the kernel launches. Likely reasons: an earlier kernel \
                     crashed; a profiler within the program, such as PyTorch's, took the records; or this libcupti is \
                     too old for the GPU, and GPUSCOPE_CUPTI should name a newer one."
                ),
            ),
            Self::Stalled => (
                "stalled",
                format!(
                    "The program's threads waited {:.1} ms in all for the recorder to catch up. Nothing was lost, but \
                     times include those waits.",
                    count as f64 / 1e6
                ),
            ),
            Self::Hashing => (
                "hashed_transfers",
                format!(
                    "Hashing the transfers took the program's threads {:.1} ms in all, which times include.",
                    count as f64 / 1e6
                ),
            ),
            Self::Copying => (
                "copied_data",
                format!(
                    "Copying data for a replay took the program's threads at least {:.1} ms in all. The times of frames \
                     include that, and those of calls do not.",
                    count as f64 / 1e6
                ),
            ),
            Self::Unfaithful { function, reason } => {
                let calls = if count == 1 { "1 call".into() } else { format!("{count} calls") };
                ("not_replayable", format!("A replay may differ: {function} {reason} ({calls})."))
            }
            Self::AllocationLimit { limit } => (
                "allocation_limit",
                format!(
                    "A process held more than {limit} allocations at once, so {count} are missing from its memory."
                ),
            ),
            Self::Corrupt => (
                "corrupt_records",
                format!(
                    "The program overwrote the recorder's shared memory in {count} places, where calls are missing."
                ),
            ),
            Self::ThreadLimit { limit } => (
                "thread_limit",
                format!(
                    "More than {limit} threads made GPU calls at once, so {count} events of the others are missing."
                ),
            ),
            Self::ProcessesLost => (
                "tracing_stopped",
                format!("Tracing stopped early in {count} of the processes, after a fault in the probe."),
            ),
            Self::Untraced(reason) => ("untraced", format!("Not everything was traced: {reason}.")),
            Self::OpenRanges { pushed, started } => (
                "open_ranges",
                format!(
                    "More than {pushed} ranges were pushed on one thread, or {started} started in one process, without \
                     ending, so {count} have no duration."
                ),
            ),
            Self::DeepRanges { limit } => (
                "deep_ranges",
                format!(
                    "More than {limit} debug groups or queue labels were open on one thread, so {count} have no range. \
                     The program may not be ending them."
                ),
            ),
            Self::NoteLimit { limit } => (
                "note_limit",
                format!("There were more than {limit} different notes, so {count} further cases have none."),
            ),
            Self::StoppedWaiting => {
                ("interrupted", "The recording was interrupted while some of its processes still ran.".into())
            }
            Self::NoKernelJobs { reason } => {
                ("no_kernel_jobs", format!("The kernel's GPU jobs are not recorded: {reason}"))
            }
            Self::KernelEventsLost => (
                "kernel_events_lost",
                format!(
                    "The kernel dropped {count} events before they could be read, so jobs are missing or lack times."
                ),
            ),
            Self::NoGpu => {
                ("no_gpu", "No GPU was found, so there are no counters. To see why, run: gpuscope doctor".into())
            }
            Self::HiddenProcesses => (
                "hidden_processes",
                "Busy shares are summed over the processes that this user can see, and may be too low. Use sudo."
                    .into(),
            ),
            Self::NoSamples { reason } => ("no_samples", format!("The CPU is not sampled: {reason}")),
            Self::SamplesLost => (
                "samples_lost",
                format!(
                    "The kernel dropped {count} samples before they could be read. Lower --sample-rate, or raise \
                     `ulimit -l`, which limits the room for them."
                ),
            ),
            Self::SamplingThrottled => (
                "sampling_throttled",
                format!(
                    "The kernel paused sampling {count} times, so the samples stand for less time than was used. Lower \
                     --sample-rate, or raise kernel.perf_event_max_sample_rate."
                ),
            ),
            Self::SamplingFault => {
                ("sampling_stopped", "Sampling, or the naming of its addresses, stopped early after a fault.".into())
            }
            Self::FramesNotReached { presented: 0 } => {
                ("frames_not_reached", "No process presented a frame, so --frames has kept nothing.".into())
            }
            Self::FramesNotReached { presented } => (
                "frames_not_reached",
                format!("The last frame that was presented is number {}, so --frames has kept nothing.", presented - 1),
            ),
            Self::UnderCallgrind => (
                "under_callgrind",
                "The program ran under callgrind, many times slower than usual, so its times mean little.".into(),
            ),
            Self::EndedInDelay => {
                ("nothing_traced", "It ended before --delay was over, so nothing was recorded.".into())
            }
            Self::NotInstrumented { kernel, reason, is_counted } => {
                let when = if *is_counted { format!(" in {launches}") } else { String::new() };
                ("not_instrumented", format!("The kernel {kernel} ran as it was{when}, because {reason}."))
            }
            Self::ToolUnsupported { tool, device, reason } => {
                ("tool_unsupported", format!("The tool {tool} did not run on {device}, because {reason}."))
            }
            Self::CountsLost { kernel, reason } => {
                ("counts_lost", format!("The counts of {launches} of {kernel} are missing: {reason}."))
            }
            Self::NothingChosen => (
                "nothing_instrumented",
                "No launch was instrumented: --instrument serves OpenCL kernels and Vulkan compute shaders, and none \
                 that --kernel and --launches choose was launched. `gpuscope report` lists the kernels."
                    .into(),
            ),
            Self::Instrumenting => (
                "instrumented",
                format!(
                    "Building rewritten kernels and waiting for their counters took the program's threads {:.1} ms in \
                     all, which the times of calls include.",
                    count as f64 / 1e6
                ),
            ),
            Self::Worded { kind, message } => (*kind, message.clone()),
        };
        let loses_events =
            matches!(self, Self::Corrupt | Self::ThreadLimit { .. } | Self::KernelEventsLost | Self::SamplesLost)
                || matches!(self, Self::CudaDropped | Self::CudaUnreported { .. });
        Note { id, kind: kind.into(), message, process: None, lost_events: loses_events.then_some(count) }
    }
}
