//! `demo`, and the hidden commands that are its workloads.

use std::ffi::OsString;
use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gpuscope_analysis::Filter;
use gpuscope_demo::{drawing, simulation};
use gpuscope_recorder::{Api, Destination, Exit, Options, Progress};
use rustix::fs::Access;

use super::{record, report};
use crate::child::Logged;
use crate::input::Input;
use crate::print;

/// Drivers print things too.
const PLACE: &str = "gpuscope place: ";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Simulation,
    Drawing,
}

/// Each part that is to run has the place that [`find`] gave. With neither, the simulation finds its own.
#[derive(clap::Args)]
pub struct Workload {
    #[arg(long)]
    simulation: Option<usize>,
    #[arg(long)]
    drawing: Option<usize>,
}

pub fn run() -> Result<()> {
    let is_writable = rustix::fs::access(".", Access::WRITE_OK).is_ok();
    let elsewhere = (!is_writable).then(tempfile::tempdir).transpose().context("cannot create a temporary folder")?;
    if let Some(folder) = &elsewhere {
        std::env::set_current_dir(folder)?;
    }
    let options = Options {
        apis: vec![Api::Opencl, Api::Gl],
        hash_transfers: true,
        title: Some(vec!["gpuscope".into(), "demo".into()]),
        ..Options::new(command()?, Destination::NamedAfter("demo".into()), record::PROBE)
    };
    let tell = |progress: Progress| {
        if let Progress::Failed(error) = progress {
            print::error(error);
        }
    };
    let outcome = gpuscope_recorder::record(&options, tell).map_err(|error| anyhow!("{error}"))?;
    let path = outcome.recording.context("the demo could not be recorded")?;
    if outcome.exit != Exit::Code(0) {
        _ = std::fs::remove_file(&path);
        bail!("the demo's workload ended with status {}", outcome.exit.status());
    }

    let mut report = report::summarise(&Input::whole(&path))?;
    // All have ended well, so their table would only take rows from the others.
    report.processes.truncate(1);
    print::to_stdout(|out| print::report::write(out, &report, &Filter::default(), Some(report::TOP)))?;
    if is_writable {
        print::status(format_args!("wrote {0}; to see its timeline, run: gpuscope view {0}", path.display()));
    }
    Ok(())
}

/// The workload, with the parts that can run here.
fn command() -> Result<Vec<OsString>> {
    let parts = [
        ("simulation", "an OpenCL simulation that wastes copies", "the OpenCL simulation, which shows a finding"),
        ("drawing", "an OpenGL animation with a slow frame", "the OpenGL animation, which shows a slow frame"),
    ];
    let (mut command, mut chosen) = (vec![std::env::current_exe()?.into(), "demo-workload".into()], Vec::new());
    for (part, what, lack) in parts {
        match place_of(part) {
            Ok(place) => {
                command.push(format!("--{part}={place}").into());
                chosen.push(what);
            }
            Err(error) => print::warning(format_args!("leaving out {lack}: {error:#}")),
        }
    }
    ensure!(!chosen.is_empty(), "the demo needs OpenCL or OpenGL, and neither works here");
    print::status(format_args!("recording {}", chosen.join(", and ")));
    Ok(command)
}

/// It is found before the recording, so that the report has no failed calls to drivers without a device. A broken driver
/// takes only the child.
fn place_of(part: &str) -> Result<String> {
    let ran = Logged::run(Command::new(std::env::current_exe()?).args(["demo-find", part]), "its driver")?;
    let failure = || ran.error().unwrap_or(format!("its driver failed ({})", ran.status));
    ran.lines(PLACE).first().map(|&place| place.into()).with_context(failure)
}

pub fn find(part: Part) -> Result<()> {
    let place = match part {
        Part::Simulation => simulation::find()?,
        Part::Drawing => drawing::find()?,
    };
    print::to_stdout(|out| writeln!(out, "{PLACE}{place}"))
}

pub fn work(workload: &Workload) -> Result<()> {
    workload.simulation.map(simulation::run).transpose()?;
    match workload.drawing {
        // In a process of its own, since the two drivers may bring different releases of LLVM.
        Some(display) if workload.simulation.is_some() => {
            let mut child = Command::new(std::env::current_exe()?);
            let status = child.args(["demo-workload", &format!("--drawing={display}")]).status()?;
            if !status.success() {
                print::warning(format_args!("the OpenGL animation failed ({status})"));
            }
        }
        Some(display) => drawing::run(display)?,
        None if workload.simulation.is_none() => simulation::run(simulation::find()?)?,
        None => {}
    }
    Ok(())
}
