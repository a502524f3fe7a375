//! What tracing costs a graphics program, beside apitrace.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::rig::{Rig, ns_each, output};
use super::{FLOOR, Options, Row, Target, median, turns};

/// A mode of `gl.c`, its count, the function that it calls, and on how many threads.
pub type Mode = (&'static str, u64, &'static str, u64);

pub const CALLS: [(&str, Mode, bool); 3] = [
    ("`glUniform4f`", ("calls", 4_000_000, "glUniform4f", 1), true),
    ("`glUniform4f`, two threads", ("threads", 2_000_000, "glUniform4f", 2), true),
    ("`glUniformMatrix4fv`", ("matrices", 1_000_000, "glUniformMatrix4fv", 1), false),
];
/// apitrace gets this much fewer, or it would take most of the time.
const PEER_SHARE: u64 = 8;
/// A name, the API for apitrace, how many frames make a round, and the command with `{}` for those.
const RENDERERS: [(&str, Option<&str>, u32, &str); 2] = [
    ("glmark2", Some("gl"), 1500, "glmark2 --size=320x240 --benchmark=build:use-vbo=true:duration=1000:nframes={}"),
    ("vkcube", None, 1000, "vkcube --present_mode 0 --c {}"),
];
const RECORD: [&str; 4] = ["record", "--force", "-o", "run.scope"];
const PERF: &str = "perf record --quiet --no-buildid --no-bpf-event -F 999 --call-graph dwarf -o perf.data --";

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    None,
    Ours,
    Sampling,
    Capturing,
    Apitrace(&'static str),
    /// It samples as we do, but traces nothing and leaves the unwinding for later.
    Perf,
}

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    rig.compile("gl", &["-lEGL", "-lGL", "-pthread"])?;
    let floors = (0..options.rounds).map(|_| Ok(rig.untraced(FLOOR)?.ns_each));
    let floor = median(floors.collect::<Result<Vec<_>>>()?);
    row("Floor: two cycle-counter reads, ns", floor, Target::None, None);
    for (name, mode, has_target) in CALLS {
        let (ours, theirs) = added_ns(rig, options, Tool::Ours, mode)?;
        row(&format!("Added per {name}, ns"), ours, Target::None, theirs);
        let target = if has_target { Target::AtMost(1.5) } else { Target::None };
        row(&format!("Added per {name}, in floors"), ours / floor, target, theirs.map(|ns| ns / floor));
    }
    let (ours, theirs) = added_ns(rig, options, Tool::Ours, ("children", 400, "", 0))?;
    row("Added to the start of a child, ms", ours / 1e6, Target::AtMost(2.0), theirs.map(|ns| ns / 1e6));

    let xvfb = Xvfb::start()?;
    for (name, api, frames, command) in RENDERERS {
        // The second is the control: how far it lies from 100% is what the method cannot resolve.
        let mut tools = vec![Tool::None, Tool::None, Tool::Ours, Tool::Sampling];
        if !options.no_peer {
            tools.extend([Tool::Perf].into_iter().chain(api.map(Tool::Apitrace)));
        }
        let kept = frame_rates_kept(options.rounds.div_ceil(2), |frames_drawn| {
            let line = command.replace("{}", &(5 + frames_drawn * frames).to_string());
            let mut commands: Vec<_> = tools.iter().map(|&tool| run_with(rig, tool, line.split(' '))).collect();
            commands.iter_mut().for_each(|command| _ = command.env("DISPLAY", &xvfb.display));
            turns::seconds_each(commands)
        })?;
        row(&format!("{name}'s frame rate, untraced again, %"), kept[1], Target::None, None);
        row(&format!("{name}'s frame rate, %"), kept[2], Target::AtLeast(97.0), kept.get(5).copied());
        row(
            &format!("{name}'s frame rate with `--sample-cpu`, %"),
            kept[3],
            Target::AtLeast(93.0),
            kept.get(4).copied(),
        );
    }
    Ok(())
}

pub fn run_with<'a>(rig: &Rig, tool: Tool, words: impl IntoIterator<Item = &'a str>) -> Command {
    let gpuscope = rig.gpuscope.to_string_lossy();
    let mut all = match tool {
        Tool::None => Vec::new(),
        Tool::Ours => [&[&*gpuscope][..], &RECORD, &["--"]].concat(),
        Tool::Capturing => [&[&*gpuscope][..], &RECORD, &["--replayable", "--"]].concat(),
        Tool::Sampling => vec![&*gpuscope, "record", "--force", "-o", "sampled.scope", "--sample-cpu", "--"],
        Tool::Perf => PERF.split(' ').collect(),
        Tool::Apitrace(api) => vec!["apitrace", "trace", "-a", api, "-o", "run.trace"],
    };
    words.into_iter().for_each(|word| all.push(word));
    let mut command = rig.command(all[0].as_ref());
    command.args(&all[1..]);
    command
}

/// Ours and the peer's, each the median of rounds in which all run in turn.
pub fn added_ns(rig: &Rig, options: &Options, tool: Tool, mode: Mode) -> Result<(f64, Option<f64>)> {
    let (mode, count, function, threads) = mode;
    let run = |tool, count: u64| ns_each(&mut run_with(rig, tool, ["./gl", mode, &count.to_string()]));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..options.rounds {
        let plain = run(Tool::None, count)?;
        ours.push(run(tool, count)? - plain);
        ensure!(recorded_calls(rig, function)? == count * threads, "the recording lacks calls of {function}");
        if !options.no_peer {
            theirs.push(run(Tool::Apitrace("egl"), count / PEER_SHARE)? - plain);
        }
    }
    Ok((median(ours), (!theirs.is_empty()).then(|| median(theirs))))
}

pub fn recorded_calls(rig: &Rig, function: &str) -> Result<u64> {
    let report = output(rig.command(&rig.gpuscope).args(["report", "--json", "run.scope"]))?;
    let report: Value = serde_json::from_str(&report)?;
    let rows = report["calls"].as_array().into_iter().flatten();
    Ok(rows.filter(|row| row["name"] == function).filter_map(|row| row["timed_count"].as_u64()).sum())
}

/// For each tool, the median of its frame rate as a percentage of the first one's. `seconds` runs them all, with or
/// without the frames that count: starting and ending cost the same either way.
fn frame_rates_kept(rounds: u32, seconds: impl Fn(u32) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    // This also fills the driver's shader cache.
    let mut kept = vec![Vec::new(); seconds(0)?.len()];
    for _ in 0..rounds {
        let times: Vec<_> = seconds(1)?.into_iter().zip(seconds(0)?).map(|(whole, around)| whole - around).collect();
        kept.iter_mut().zip(&times).for_each(|(kept, time)| kept.push(100.0 * times[0] / time));
    }
    Ok(kept.into_iter().map(median).collect())
}

pub struct Xvfb {
    server: Child,
    pub display: String,
}

impl Xvfb {
    pub fn start() -> Result<Self> {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x1024x24"]);
        let server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().context("cannot run Xvfb")?;
        let mut xvfb = Self { server, display: ":".into() };
        BufReader::new(xvfb.server.stdout.take().context("Xvfb has no output")?).read_line(&mut xvfb.display)?;
        ensure!(xvfb.display.pop() == Some('\n'), "Xvfb did not start");
        Ok(xvfb)
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.server), Signal::TERM);
        _ = self.server.wait();
    }
}
