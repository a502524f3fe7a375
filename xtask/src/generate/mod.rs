//! Turns the Khronos registries into the committed `generated/` modules.

mod opencl;
mod opencl_rules;
mod registry;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that holds cl.xml
    registries: PathBuf,
    /// Change nothing, and fail if the committed code differs
    #[arg(long)]
    check: bool,
}

pub fn run(root: &Path, options: &Options) -> Result<()> {
    let path = options.registries.join("cl.xml");
    let xml = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    for (file, code) in opencl::generate(&registry::Registry::parse(&xml)?)? {
        if options.check {
            let current = fs::read_to_string(root.join(file)).is_ok_and(|committed| committed == code);
            ensure!(current, "{file} is out of date; run: cargo xtask generate {}", options.registries.display());
        } else {
            fs::write(root.join(file), code).with_context(|| format!("cannot write {file}"))?;
        }
    }
    Ok(())
}
