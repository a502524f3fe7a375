//! Development tasks, run as `cargo xtask`.

#![forbid(unsafe_code)]

mod bench;
mod dist;
mod generate;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed, size and memory against the targets
    Bench(bench::Options),
    /// Build the archives and Debian packages for x86-64 and aarch64, into target/dist
    Dist,
    /// Regenerate the bindings from the Khronos registries
    Generate(generate::Options),
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace");
    let result = match Task::parse() {
        Task::Bench(options) => bench::run(root, &options),
        Task::Dist => dist::run(root),
        Task::Generate(options) => generate::run(root, &options),
    };
    result.map_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
