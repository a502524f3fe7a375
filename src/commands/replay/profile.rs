//! `replay --profile`: the recorder, with a replay as its command.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use gpuscope_recorder::{Api, Destination, Error, Options, Progress, SampleSettings};
use gpuscope_trace::Reader;

use super::Arguments;
use crate::commands::record;
use crate::print;

pub fn run(arguments: &Arguments, input: &Path, output: &Path) -> Result<ExitCode> {
    // Converting here keeps that work out of the profile.
    let converted = gpuscope_formats::import(input).with_context(|| format!("cannot read {}", input.display()))?;
    let source = match &converted {
        Some(file) => format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into(),
        None => input.to_owned(),
    };
    let reader = Reader::open(&source).with_context(|| format!("cannot read {}", input.display()))?;
    gpuscope_replay::check(&reader, arguments.pid).with_context(|| format!("cannot replay {}", input.display()))?;

    let frames = arguments.frames.as_ref().map(|frames| match *frames.end() {
        u64::MAX => format!("--frames={}-", frames.start()),
        last => format!("--frames={}-{last}", frames.start()),
    });
    let passes = (arguments.passes > 1).then(|| format!("--loop={}", arguments.passes));
    let (samples, pid) =
        (arguments.samples.map(|n| format!("--samples={n}")), arguments.pid.map(|n| format!("--pid={n}")));
    let given = Vec::from_iter([frames, passes, samples, pid].into_iter().flatten());
    let title = [&["gpuscope".into(), "replay".into(), input.to_string_lossy().into()][..], &given].concat();
    let mut command = vec![std::env::current_exe()?.into(), "replay".into()];
    command.extend(given.into_iter().chain(arguments.json.then(|| "--json".into())).map(OsString::from));
    command.extend([["--profiled=".as_ref(), source.as_os_str()].join("".as_ref()), "--".into(), input.into()]);
    let options = Options {
        title: Some(title),
        apis: vec![Api::Gl],
        // The replay ends with the last of them, and their numbers go on through a loop.
        frames: arguments.frames.as_ref().map(|frames| *frames.start()..=u64::MAX),
        sampling: arguments.sample_cpu.then_some(SampleSettings { rate: record::SAMPLE_RATE, trigger: None }),
        call_sites: false,
        ..Options::new(command, Destination::Pattern { pattern: output.into(), force: arguments.force }, record::PROBE)
    };
    let tell = |progress: Progress| match progress {
        Progress::Failed(error) => print::error(with_our_flag(error)),
        other => record::tell(other),
    };
    let outcome = gpuscope_recorder::record(&options, tell).map_err(|error| anyhow!(with_our_flag(&error)))?;
    match (outcome.recording, outcome.exit.status()) {
        (Some(path), 0) => {
            if arguments.passes > 1 {
                print::status("note: the numbers of its frames count on through the passes; a draw's is the input's");
            }
            print::status(format_args!("to rank its draws, run: gpuscope report {}", path.display()));
            Ok(ExitCode::SUCCESS)
        }
        _ => Ok(ExitCode::FAILURE),
    }
}

/// The recorder's advice is worded for `record`.
fn with_our_flag(error: &Error) -> String {
    error.to_string().replace(" with -o", " with --profile").replace(" give -o ", " give --profile ")
}
