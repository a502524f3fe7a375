mod cuda;
mod graphics;
mod opencl;
mod trial;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::{self, Check, Status};
use gpuscope_system::Node;
use serde_json::json;

pub use self::trial::{Api, list_devices};
use crate::print::{self, Escaped, units};
use crate::watch::Root;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Keep the files that were read in this new folder, for a bug report. --root reads it back
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Try the APIs even if that wakes a sleeping GPU
    #[arg(long)]
    wake: bool,
    #[command(flatten)]
    root: Root,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let root = Node::remembering_root(arguments.root.path()?);
    if let Some(folder) = &arguments.save {
        let is_free = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{} exists and is not an empty folder; give --save a new name", folder.display());
    }
    let (mut checks, snapshot) = health::examine(&root);
    checks.extend(opencl::checks(&root, &snapshot, arguments.wake));
    checks.extend(cuda::check(&root, &snapshot, arguments.wake));
    checks.extend(graphics::checks(&root, &snapshot, arguments.wake));
    if let Some(folder) = &arguments.save {
        save(&root, folder, &checks, &snapshot).with_context(|| format!("cannot save to {}", folder.display()))?;
    }
    print::to_stdout(|out| match arguments.json {
        true => print::json::line(out, &json!({"schema": 1, "checks": checks})),
        false => checks.iter().try_for_each(|check| write(out, check)),
    })
}

fn save(root: &Node, folder: &Path, checks: &[Check], snapshot: &Snapshot) -> Result<()> {
    let summary = json!({"schema": 1, "version": env!("CARGO_PKG_VERSION"), "checks": checks, "top": snapshot});
    let files = root.save(folder, &serde_json::to_vec_pretty(&summary)?)?;
    print::status(format_args!(
        "saved {} in {}. They name the processes that use a GPU, and hold no command line or serial number",
        units::plural(files as u64, "file"),
        folder.display()
    ));
    Ok(())
}

fn write(out: &mut impl Write, check: &Check) -> io::Result<()> {
    const INDENT: &str = "         ";
    let status = match check.status {
        Status::Ok => "ok      ".into(),
        Status::Limited => print::bold("limited "),
        Status::Missing => print::bold("missing "),
    };
    let line = print::wrap(&format!("{INDENT}{}: {}", Escaped(&check.id), check.found), INDENT);
    writeln!(out, "{status} {}", line.trim_start())?;
    check.fix.iter().try_for_each(|fix| writeln!(out, "{}", print::wrap(&format!("{INDENT}fix: {fix}"), INDENT)))
}
