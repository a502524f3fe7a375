//! Builds the probe, so that the binary can carry it: `cargo install` copies only executables.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Lets a packager supply the library, for instance one built against an older glibc.
const PREBUILT: &str = "GPUSCOPE_PROBE";

fn main() {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let library = env::var_os(PREBUILT).map_or_else(build_probe, |path| {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::canonicalize(path).expect("GPUSCOPE_PROBE should name a file")
    });
    println!("cargo::rustc-env=GPUSCOPE_PROBE_PATH={}", library.display());
}

fn build_probe() -> PathBuf {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo should set {name}"));
    let (target, nested) = (variable("TARGET"), Path::new(&variable("OUT_DIR")).join("nested"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--locked", "--package", "gpuscope-probe", "--profile", "inject", "--target", &target]);
    // The outer build holds the lock on its own folders.
    cargo.arg("--target-dir").arg(&nested).env("CARGO_BUILD_BUILD_DIR", &nested);
    // The outer flags may rule out a shared library, and under clippy a warning would look like a failed build.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    if let Some(linker) = env::var_os("RUSTC_LINKER") {
        cargo.env(format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace(['-', '.'], "_")), linker);
    }
    let status = cargo.stdout(io::stderr()).status().expect("cargo should run");
    assert!(status.success(), "the probe failed to build");

    for input in
        ["Cargo.toml", "Cargo.lock", "crates/probe", "crates/ring", "crates/api", "crates/instrument/src/plan.rs"]
    {
        println!("cargo::rerun-if-changed={input}");
    }
    nested.join(target).join("inject/libgpuscope_probe.so")
}
