mod profile;

use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::error::ErrorKind;
use gpuscope_replay::{Comparison, Driver, Event, Options, watch};

use super::TRIPPED;
use crate::print::{self, replay::spans, units::plural};
use crate::{input, time};

/// Notes about a recording's times, which do not matter to a replay.
const OF_TIMES: [&str; 7] =
    ["imported", "copied_data", "stalled", "made_up_times", "impossible_times", "no_device_times", "unreported_work"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A recording made with --replayable, or an apitrace file [default: the newest .scope file here]
    input: Option<PathBuf>,
    /// Time, save, compare and loop only these frames: 41, 40-49 or 100-. Those before them are played too
    #[arg(long, value_name = "SPAN", value_parser = time::parse_span)]
    frames: Option<RangeInclusive<u64>>,
    /// Play the chosen frames this many times
    #[arg(long = "loop", value_name = "N", default_value_t = 1, value_parser = time::parse_count::<u64>)]
    passes: u64,
    /// Save each frame in this folder, as 000000.png and so on
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,
    /// Name the frames that differ from the snapshots in this folder, write difference images, and exit with 3
    #[arg(long, value_name = "DIR")]
    compare: Option<PathBuf>,
    /// Record the replay in this file, with each draw's CPU time, GPU time and pixels, for `report`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["snapshots", "compare"])]
    profile: Option<PathBuf>,
    /// Sample the CPU stacks of the driver too
    #[arg(long, requires = "profile")]
    sample_cpu: bool,
    /// Replace the file given with --profile if it exists
    #[arg(long, requires = "profile")]
    force: bool,
    /// What --profile runs: this is the input as a recording.
    #[arg(long, hide = true)]
    profiled: Option<PathBuf>,
    /// Samples for each pixel of a window [default: as recorded]
    #[arg(long, value_name = "N", value_parser = time::parse_count::<u8>)]
    samples: Option<u8>,
    /// The process to replay, if several drew
    #[arg(short, long)]
    pid: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = arguments.input.clone().map_or_else(input::newest_recording, Ok)?;
    keep_apart(
        [&arguments.snapshots, &arguments.compare],
        "--snapshots would replace what --compare reads; give it another folder",
    )?;
    keep_apart([&arguments.profile, &Some(path.clone())], "--profile would replace the input; give it another file")?;
    if let Some(output) = &arguments.profile {
        return profile::run(&arguments, &path, output);
    }
    if let Some(ending) = watch::fork().context("cannot start a process for the replay")? {
        if let Some(failure) = ending.failure() {
            bail!(failure);
        }
        return Ok(ExitCode::from(ending.status.code().unwrap_or(1) as u8));
    }
    let (reader, driver) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| input::read(arguments.profiled.as_ref().unwrap_or(&path)));
        let driver = Driver::load(arguments.profiled.is_some());
        (reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), driver)
    });
    let (reader, Arguments { frames, passes, snapshots, compare, samples, pid, json, .. }) = (reader?, arguments);
    let options = Options { pid, frames: frames.unwrap_or(0..=u64::MAX), passes, samples, snapshots, compare };
    let mut differences = Vec::new();
    // A closed pipe must not open the gate, so what cannot be printed is dropped.
    let outcome = gpuscope_replay::replay(driver, &reader, &options, |event| match event {
        Event::Warning { call, function, message } => {
            print::warning(format_args!("call {call}, {function}: {message}"))
        }
        Event::Differs(difference) if json => differences.push(print::replay::difference_as_json(difference)),
        Event::Differs(difference) => _ = print::to_stdout(|out| print::replay::difference(out, difference)),
    });
    let notes = gpuscope_analysis::notes(&reader);
    let is_whole = gpuscope_analysis::is_complete(&reader);
    notes
        .iter()
        .filter(|note| !OF_TIMES.contains(&&*note.kind))
        .for_each(|note| print::note(&note.kind, &note.message));
    let outcome = outcome.with_context(|| format!("cannot replay {}", path.display()))?;
    print::replay::omissions(&outcome);
    _ = print::to_stdout(|out| match json {
        true => print::replay::json(out, &outcome, is_whole, options.compare.as_ref().map(|_| &differences[..])),
        false => print::replay::rate(out, &outcome),
    });
    options
        .compare
        .map_or(Ok(ExitCode::SUCCESS), |folder| gate(&outcome.comparison, &folder.display().to_string(), is_whole))
}

fn keep_apart(paths: [&Option<PathBuf>; 2], message: &str) -> Result<(), clap::Error> {
    let [one, other] = paths.map(|path| path.as_ref()?.metadata().ok().map(|file| (file.dev(), file.ino())));
    if one.is_some() && one == other { Err(clap::Error::raw(ErrorKind::ArgumentConflict, message)) } else { Ok(()) }
}

fn gate(comparison: &Comparison, folder: &str, is_whole: bool) -> Result<ExitCode> {
    let Comparison { compared, differing, not_compared, not_saved } = comparison;
    if !is_whole {
        bail!("cannot tell whether the frames are as in {folder}: the recording could be read only in part");
    }
    if !not_compared.is_empty() {
        print::status(format_args!("{folder} has frames that this replay lacks: {}", spans(not_compared)));
    }
    if !differing.is_empty() {
        let (count, all) = (differing.len(), plural(*compared, "frame"));
        print::status(format_args!("{count} of {all} differ from {folder}: {}", spans(differing)));
    }
    if !differing.is_empty() || !not_compared.is_empty() {
        return Ok(TRIPPED.into());
    }
    if !not_saved.is_empty() {
        let frames = spans(not_saved);
        bail!(
            "{folder} has no snapshot of frames {frames}; save them with --snapshots, or choose others with --frames"
        );
    }
    print::status(format_args!("{} compared, and none differs from {folder}", plural(*compared, "frame")));
    Ok(ExitCode::SUCCESS)
}
