use std::io::Write;

use anyhow::{Context, Result, bail};
use gpuscope_analysis::report::Report;
use gpuscope_recorder::{Destination, Exit, Options, Progress};
use rustix::fs::Access;

use super::{record, report};
use crate::input::Input;
use crate::print::{self, units};

pub fn run() -> Result<()> {
    let is_writable = rustix::fs::access(".", Access::WRITE_OK).is_ok();
    let elsewhere = (!is_writable).then(tempfile::tempdir).transpose().context("cannot create a temporary folder")?;
    if let Some(folder) = &elsewhere {
        std::env::set_current_dir(folder)?;
    }
    let command = vec![std::env::current_exe()?.into(), "demo-workload".into()];
    let options = Options::new(command, Destination::NamedAfter("demo".into()), record::PROBE);
    print::status("recording a small heat simulation");
    let tell = |progress: Progress| {
        if let Progress::Failed(error) = progress {
            print::error(error);
        }
    };
    let outcome = gpuscope_recorder::record(&options, tell).map_err(|error| anyhow::anyhow!("{error}"))?;
    let path = outcome.recording.context("the demo could not be recorded")?;
    if outcome.exit != Exit::Code(0) {
        _ = std::fs::remove_file(&path);
        bail!("the demo's workload ended with status {}", outcome.exit.status());
    }

    let input = Input::whole(&path);
    let report = report::summarise(&input)?;
    print::to_stdout(|out| {
        print::report::write(out, &report, &gpuscope_analysis::Filter::default(), Some(report::TOP))?;
        lesson(&report).map_or(Ok(()), |lesson| writeln!(out, "\n{}", print::wrap(&lesson, "")))
    })?;
    if is_writable {
        print::status(format_args!("wrote {0}; to see each call, run: gpuscope dump {0}", path.display()));
    }
    Ok(())
}

fn lesson(report: &Report) -> Option<String> {
    let copies = report.transfers.iter().map(|transfer| &transfer.movement);
    let bytes = copies.clone().filter_map(|copy| copy.bytes).reduce(u64::saturating_add)?;
    let time = copies.filter_map(|copy| copy.total_ns).reduce(u64::saturating_add);
    let share = time.zip(report.devices.first()?.busy_ns).and_then(|(time, busy)| units::percent(time, busy));
    let share = share.map(|share| format!(", {share} of the device's busy time")).unwrap_or_default();
    Some(format!(
        "The simulation copies its grid to the host and back on every step: {}{share}. Only the last result is used, \
         so one copy each way would do.",
        units::bytes(bytes)
    ))
}
