//! Builds what a release offers: for each processor an archive and a Debian package.

mod deb;
mod elf;
mod licences;
mod tree;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::Architecture;
use serde_json::Value;

use self::tree::Tree;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The oldest that Rust supports, and the one that `scripts/cross` links against.
const GLIBC: &str = "2.17";
const DOCUMENTS: &str = "share/doc/gpuscope";

struct Target {
    processor: &'static str,
    debian: &'static str,
    machine: Architecture,
}

const TARGETS: [Target; 2] = [
    Target { processor: "x86_64", debian: "amd64", machine: Architecture::X86_64 },
    Target { processor: "aarch64", debian: "arm64", machine: Architecture::Aarch64 },
];

impl Target {
    fn triple(&self) -> String {
        format!("{}-unknown-linux-gnu", self.processor)
    }
}

pub fn run(root: &Path) -> Result<()> {
    let native = TARGETS.iter().position(|target| target.processor == env::consts::ARCH);
    let native = native.context("the manual is written by the built program, so build on x86-64 or aarch64")?;
    let binaries = build(root)?;
    let common = common_files(root, &binaries[native])?;

    let folder = root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join("dist");
    // Older versions' files would be published with these.
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut names = Vec::new();
    for (target, path) in TARGETS.iter().zip(&binaries) {
        let binary = fs::read(path)?;
        let found = elf::verify(&binary, target.machine).with_context(|| format!("{} is unfit", path.display()))?;
        println!("{}: {found}", target.processor);
        let mut tree = common.clone();
        tree.add_program("bin/gpuscope", binary);
        let stem = format!("gpuscope-{VERSION}-{}-linux", target.processor);
        for (name, content) in [
            (format!("{stem}.tar.gz"), tree.clone().under(&stem).archive(&stem)?),
            (format!("gpuscope_{VERSION}_{}.deb", target.debian), deb::package(root, tree, target.debian)?),
        ] {
            fs::write(folder.join(&name), &content).with_context(|| format!("cannot write {name}"))?;
            println!("  {} ({:.1} MB)", folder.join(&name).display(), content.len() as f64 / 1e6);
            names.push(name);
        }
    }
    Ok(fs::write(folder.join("SHA256SUMS"), output(Command::new("sha256sum").args(names).current_dir(&folder))?)?)
}

/// The binaries, in the order of [`TARGETS`].
fn build(root: &Path) -> Result<Vec<PathBuf>> {
    let mut cargo = Command::new(root.join("scripts/cross"));
    cargo.args(["build", "--release", "--locked", "--package=gpuscope", "--message-format=json-render-diagnostics"]);
    cargo.args(TARGETS.map(|target| format!("--target={}", target.triple())));
    // It may ask before it downloads.
    let messages = String::from_utf8(output(cargo.current_dir(root).stdin(Stdio::inherit()))?)?;
    let executable = |line| serde_json::from_str::<Value>(line).ok()?["executable"].as_str().map(PathBuf::from);
    let built = Vec::from_iter(messages.lines().filter_map(executable));
    let find = |target: &Target| {
        let found = built.iter().find(|path| path.ends_with(format!("{}/release/gpuscope", target.triple())));
        found.cloned().with_context(|| format!("cargo built no executable for {}", target.processor))
    };
    TARGETS.iter().map(find).collect()
}

/// All but the binary, laid out as under `/usr/local`.
fn common_files(root: &Path, gpuscope: &Path) -> Result<Tree> {
    let (mut tree, share) = (Tree::default(), tempfile::tempdir()?);
    output(Command::new(gpuscope).arg("manual").arg(share.path()))?;
    tree.copy(share.path(), "share")?;
    // The README's links lead to the others.
    let readme = ["README.md", "ARCHITECTURE.md", "CONTRIBUTING.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];
    let packaging = ["Containerfile", "gpuscope.service", "grafana-dashboard.json", "spark_report.py"];
    for name in readme.map(String::from).into_iter().chain(packaging.map(|name| format!("packaging/{name}"))) {
        tree.copy(&root.join(&name), &format!("{DOCUMENTS}/{name}"))?;
    }
    tree.add(&format!("{DOCUMENTS}/LICENSE-THIRD-PARTY"), licences::of_dependencies(root)?);
    Ok(tree)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed with {}", output.status);
    Ok(output.stdout)
}
