use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::Duration;

use gpuscope_recorder::{self as recorder, Destination, Detail, Options, Progress, SampleSettings, Trigger};

use crate::print::{self, units};
use crate::time;

pub const OWN_FAILURE: u8 = 125;
/// It is prime, so that it does not keep step with a program's timers.
pub const SAMPLE_RATE: u32 = 997;
pub static PROBE: &[u8] = include_bytes!(env!("GPUSCOPE_PROBE_PATH"));

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true).args(["command", "pid", "system"]))]
#[command(group = clap::ArgGroup::new("process").args(["command", "pid"]))]
pub struct Arguments {
    /// Where to write; %h, %p, %r, %q{VAR} and %% are host, pid, rank, a variable and % [default: PROGRAM.scope]
    #[arg(short, long, value_name = "FILE", value_parser = clap::value_parser!(std::path::PathBuf))]
    output: Option<std::path::PathBuf>,
    /// Replace the file given with -o if it exists
    #[arg(long)]
    force: bool,
    /// The APIs to trace, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "opencl,gl,vulkan,cuda,openmp,nvtx")]
    api: Vec<Api>,
    /// Start recording this long after the command starts, such as 500ms
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    delay: Option<Duration>,
    /// Finish the file after recording this long, and let the command run on
    #[arg(long, value_name = "TIME", value_parser = time::parse_positive)]
    duration: Option<Duration>,
    /// Record only these frames of each process, such as 41, 40-49 or 100-
    #[arg(long, value_name = "SPAN", value_parser = time::parse_span, requires = "command", conflicts_with_all = ["delay", "duration"])]
    frames: Option<RangeInclusive<u64>>,
    /// What OpenGL and Vulkan time on the GPU. Each includes those before it
    #[arg(long, value_name = "WHAT", default_value = "frames")]
    gpu_times: GpuTimes,
    /// Run the command under Valgrind's callgrind, which counts instructions in those frames only
    #[arg(long, requires = "frames")]
    callgrind: bool,
    /// Hash what is copied between host and device, so that `report` finds duplicates and round trips
    #[arg(long, requires = "command")]
    hash_transfers: bool,
    #[command(flatten)]
    instrument: super::instrument::Arguments,
    /// Keep the data that OpenGL calls point to, so that `replay` and apitrace can run them again
    #[arg(long, requires = "command")]
    replayable: bool,
    /// Do not look at the program's stack for where calls were made
    #[arg(long)]
    no_call_sites: bool,
    /// Wait for all of the command's descendants, not only for those being traced
    #[arg(long, value_name = "WHOM")]
    wait: Option<Wait>,
    /// Sample the CPU stacks of the command or of -p, with their threads and children
    #[arg(long, requires = "process")]
    sample_cpu: bool,
    /// Samples in a second of a thread's CPU time
    #[arg(long, value_name = "HZ", default_value_t = SAMPLE_RATE, value_parser = clap::value_parser!(u32).range(1..=20_000))]
    #[arg(requires = "sample_cpu")]
    sample_rate: u32,
    /// What spaces the samples [default: cycles where the machine counts them, else cpu-clock]
    #[arg(long, value_name = "EVENT", requires = "sample_cpu")]
    sample_event: Option<SampleEvent>,
    /// Record the kernel's GPU jobs and the devices' counters too, for every process. It needs no command
    #[arg(long)]
    system: bool,
    /// Record as --system does, until this running process ends or Ctrl-C
    #[arg(short, long, conflicts_with_all = ["command", "wait", "instrument", "replayable"])]
    pid: Option<u32>,
    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Api {
    Opencl,
    Gl,
    Vulkan,
    Cuda,
    Openmp,
    Nvtx,
    None,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GpuTimes {
    None,
    Frames,
    Passes,
    Draws,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SampleEvent {
    Cycles,
    CpuClock,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wait {
    All,
}

impl Api {
    fn traced(&self) -> Option<recorder::Api> {
        match self {
            Self::Opencl => Some(recorder::Api::Opencl),
            Self::Gl => Some(recorder::Api::Gl),
            Self::Vulkan => Some(recorder::Api::Vulkan),
            Self::Cuda => Some(recorder::Api::Cuda),
            Self::Openmp => Some(recorder::Api::Openmp),
            Self::Nvtx => Some(recorder::Api::Nvtx),
            Self::None => None,
        }
    }
}

pub fn run(arguments: Arguments) -> ExitCode {
    if arguments.replayable && !arguments.api.contains(&Api::Gl) {
        print::error("--replayable keeps OpenGL's calls, which --api leaves out; add gl to it");
        return OWN_FAILURE.into();
    }
    warn_of_idle_options(&arguments);
    let options = Options {
        output: match arguments.output {
            Some(pattern) => Destination::Pattern { pattern: pattern.into(), force: arguments.force },
            None => Destination::NamedAfter(arguments.command.first().cloned().unwrap_or_else(|| stem(arguments.pid))),
        },
        command: arguments.command,
        title: None,
        pid: arguments.pid,
        system: arguments.system,
        sampling: arguments.sample_cpu.then(|| SampleSettings {
            rate: arguments.sample_rate,
            trigger: arguments.sample_event.map(|event| match event {
                SampleEvent::Cycles => Trigger::Cycles,
                SampleEvent::CpuClock => Trigger::CpuClock,
            }),
        }),
        probe: PROBE,
        apis: arguments.api.iter().filter_map(Api::traced).collect(),
        detail: match arguments.gpu_times {
            GpuTimes::None => Detail::Nothing,
            GpuTimes::Frames => Detail::Frames,
            GpuTimes::Passes => Detail::Passes,
            GpuTimes::Draws => Detail::Draws,
        },
        frames: arguments.frames,
        callgrind: arguments.callgrind,
        call_sites: !arguments.no_call_sites,
        hash_transfers: arguments.hash_transfers,
        replayable: arguments.replayable,
        instrument: arguments.instrument.settings(),
        delay: arguments.delay.unwrap_or_default(),
        duration: arguments.duration,
        wait_for_all: arguments.wait.is_some(),
    };
    if options.instrument.is_some() && !arguments.api.iter().any(|api| [Api::Opencl, Api::Vulkan].contains(api)) {
        print::error("--instrument rewrites the kernels of OpenCL and Vulkan, which --api leaves out. Add one to it");
        return OWN_FAILURE.into();
    }
    match recorder::record(&options, tell) {
        Ok(outcome) => outcome.recording.map_or(OWN_FAILURE, |_| outcome.exit.status()).into(),
        Err(error) => fail(&error),
    }
}

/// Its message has its cause already.
pub fn fail(error: &recorder::Error) -> ExitCode {
    print::error(error);
    error.exit_status().into()
}

fn warn_of_idle_options(arguments: &Arguments) {
    let given = [
        ("--frames", arguments.frames.is_some()),
        ("--callgrind", arguments.callgrind),
        ("--hash-transfers", arguments.hash_transfers),
        ("--gpu-times", matches!(arguments.gpu_times, GpuTimes::Passes | GpuTimes::Draws)),
    ];
    for (option, _) in given.into_iter().filter(|&(_, is_given)| is_given && arguments.command.is_empty()) {
        print::warning(format_args!("{option} has no effect: calls are traced only in a command that record starts"));
    }
}

/// What a recording without a command is named after.
fn stem(pid: Option<u32>) -> OsString {
    let name = pid.and_then(|pid| std::fs::read_to_string(format!("/proc/{pid}/comm")).ok());
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    name.map_or("system".into(), |name| name.trim_end().replace(|c| !is_plain(c), "_")).into()
}

pub fn tell(progress: Progress) {
    match progress {
        Progress::Finished(path, totals) => {
            // The first two were told at the start. Every capture has the last, which is left to the report.
            let quiet = ["no_kernel_jobs", "no_samples", "copied_data"];
            let notes = totals.notes.iter().filter(|note| !quiet.contains(&&*note.kind));
            notes.for_each(|note| print::note(&note.kind, &note.message));
            let named = [(totals.ranges, "range"), (totals.marks, "mark")].into_iter().filter(|&(count, _)| count > 0);
            let is_empty = totals.calls + totals.ranges + totals.marks == 0;
            let traced = [(totals.calls, "call"), (totals.commands, "device command")].into_iter();
            let traced = traced
                .filter(|&(count, _)| count > 0 || is_empty)
                .filter(|_| totals.calls > 0 || (totals.system, totals.samples) == (None, None));
            let traced = traced.chain(named).chain(totals.samples.map(|samples| (samples, "sample")));
            let system =
                totals.system.into_iter().flat_map(|[jobs, readings]| [(jobs, "GPU job"), (readings, "reading")]);
            let counts = traced.chain(system).map(|(count, noun)| units::plural(count, noun));
            let counts: Vec<_> =
                counts.chain(totals.instrumented.map(|count| format!("{count} instrumented"))).collect();
            print::status(format_args!(
                "wrote {} ({}, {})",
                path.display(),
                counts.join(", "),
                units::bytes(totals.bytes)
            ));
        }
        Progress::Failed(error) => print::error(error),
        Progress::Lacking(message) => print::warning(message),
        Progress::Watching(options) => print::status(match options.pid {
            Some(pid) => format!("recording until pid {pid} ends, or Ctrl-C"),
            None if options.duration.is_some() => "recording until the time is up, or Ctrl-C".into(),
            None => "recording until Ctrl-C".into(),
        }),
        Progress::Profiled(files) if files.is_empty() => print::warning("callgrind has counted nothing"),
        Progress::Profiled(files) => files.iter().for_each(|file| {
            print::status(format_args!("wrote {}; open it with kcachegrind or callgrind_annotate", file.display()));
        }),
        Progress::Nested => print::warning("this runs inside another recording, which will lack this command's calls"),
        Progress::Waiting(pids) => {
            let pids: Vec<_> = pids.iter().map(u32::to_string).collect();
            let known = if pids.is_empty() { String::new() } else { format!(" (pid {})", pids.join(", ")) };
            print::status(format_args!("the command has ended; waiting for its descendants{known}, or for Ctrl-C"));
        }
    }
}
