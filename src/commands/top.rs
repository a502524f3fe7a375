use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use gpuscope_monitor::{NO_GPU, Snapshot};
use gpuscope_system::Node;
use gpuscope_system::processes::Running;

use crate::screen::{self, Event};
use crate::watch::{Schedule, Sources};
use crate::{print, time};

/// The screen should not stay empty for a whole interval.
const FIRST_SCREEN: Duration = Duration::from_millis(300);
const HIDDEN: &str = "some processes are hidden, so they and their load may be missing; `gpuscope doctor` says why";
const FAILED: &str = "sampling failed";

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each sample
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print rows of CSV
    #[arg(long)]
    csv: bool,
    /// Stop after this many samples
    #[arg(short = 'n', long, value_name = "COUNT", value_parser = time::parse_count::<u64>)]
    count: Option<u64>,
    /// The time between samples, in seconds or such as 500ms
    #[arg(short = 'd', long, value_name = "SECONDS", default_value = "1", value_parser = time::parse_interval)]
    interval: Duration,
    /// List only this process. The devices' figures stay whole
    #[arg(short, long)]
    pid: Option<u32>,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_text = !arguments.json && !arguments.csv;
    let is_screen = is_text && io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    let first = if is_screen { arguments.interval.min(FIRST_SCREEN) } else { arguments.interval };
    let (sender, events) = mpsc::sync_channel(16);
    let (keys, pid, mut left) = (sender.clone(), arguments.pid, arguments.count.unwrap_or(u64::MAX));
    let deliver = move |snapshot: Option<Snapshot>| {
        let Some(mut snapshot) = snapshot else { return sender.send(Event::Failed).is_ok() };
        snapshot.processes.retain(|p| pid.is_none_or(|pid| p.pid == pid || p.shared_with.contains(&pid)));
        left -= 1;
        let is_heard = sender.send(Event::Snapshot(snapshot)).is_ok();
        if left == 0 {
            _ = sender.send(Event::End);
        }
        is_heard && left > 0
    };
    // It is no error, since a driver may know a process that this pid namespace does not.
    let root = Node::root(arguments.sources.root.path()?);
    let absence = pid.and_then(|pid| Running::find(&root, pid).err()).map(|error| error.to_string());
    absence.iter().for_each(print::warning);
    let _watch = arguments.sources.watch(Schedule { first, then: arguments.interval }, deliver, screen::restore)?;
    let mut view = screen::View::new(arguments.interval, absence);
    if is_screen {
        let ended_well = screen::run(&mut view, keys, &events).context("cannot use the terminal")?;
        anyhow::ensure!(ended_well, FAILED);
        // The screen is gone, and with -n the last sample is the result.
        if arguments.count.is_some() || view.has_no_gpu() {
            print::to_stdout(|out| out.write_all(view.as_text().as_bytes()))?;
        }
        return Ok(());
    }
    for (index, event) in events.iter().enumerate() {
        let Event::Snapshot(snapshot) = event else {
            anyhow::ensure!(matches!(event, Event::End), FAILED);
            break;
        };
        if index == 0 && snapshot.devices.is_empty() {
            print::status(NO_GPU);
            if is_text {
                break;
            }
        } else if index == 0 && !snapshot.processes_complete && !arguments.json {
            print::warning(HIDDEN);
        }
        print::to_stdout(|out| match (arguments.json, arguments.csv) {
            (true, _) => print::json::line(out, &snapshot),
            (_, true) => print::csv::write(out, &snapshot, index == 0),
            _ => writeln!(out, "{}", view.show(snapshot).as_text()),
        })?;
    }
    Ok(())
}
