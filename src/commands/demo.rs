use anyhow::{Context, Result, bail};
use gpuscope_analysis::Filter;
use gpuscope_recorder::{Destination, Exit, Options, Progress};
use rustix::fs::Access;

use super::{record, report};
use crate::input::Input;
use crate::print;

pub fn run() -> Result<()> {
    let is_writable = rustix::fs::access(".", Access::WRITE_OK).is_ok();
    let elsewhere = (!is_writable).then(tempfile::tempdir).transpose().context("cannot create a temporary folder")?;
    if let Some(folder) = &elsewhere {
        std::env::set_current_dir(folder)?;
    }
    let command = vec![std::env::current_exe()?.into(), "demo-workload".into()];
    let options = Options {
        hash_transfers: true,
        ..Options::new(command, Destination::NamedAfter("demo".into()), record::PROBE)
    };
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
    print::to_stdout(|out| print::report::write(out, &report, &Filter::default(), Some(report::TOP)))?;
    if is_writable {
        print::status(format_args!("wrote {0}; to see each call, run: gpuscope dump {0}", path.display()));
    }
    Ok(())
}
