//! Development tasks, run as `cargo xtask`.

#![forbid(unsafe_code)]

mod bench;
mod generate;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed, size and memory against the targets
    Bench(bench::Options),
    /// Regenerate the bindings from the Khronos registries
    Generate(generate::Options),
}

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace");
    match Task::parse() {
        Task::Bench(options) => bench::run(root, &options),
        Task::Generate(options) => generate::run(root, &options),
    }
}
