//! Turns the Khronos registries into the committed `generated/` modules.

mod gl;
mod opencl;
mod vulkan;
mod xml;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that holds the registries
    registries: PathBuf,
    /// Change nothing, and fail if the committed code differs
    #[arg(long)]
    check: bool,
}

pub fn run(root: &Path, options: &Options) -> Result<()> {
    let read = |name: &str| {
        let path = options.registries.join(name);
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let mut files = Vec::from(opencl::generate(&read("cl.xml")?)?);
    files.extend(gl::generate(&[read("gl.xml")?, read("glx.xml")?, read("egl.xml")?])?);
    files.extend(vulkan::generate(&read("vk.xml")?)?);
    for (file, code) in files {
        if options.check {
            let current = fs::read_to_string(root.join(file)).is_ok_and(|committed| committed == code);
            ensure!(current, "{file} is out of date; run: cargo xtask generate {}", options.registries.display());
        } else {
            fs::write(root.join(file), code).with_context(|| format!("cannot write {file}"))?;
        }
    }
    Ok(())
}
