//! Builds the programs under test and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";

/// A mode of `workload.c`, and its count.
#[derive(Clone, Copy)]
pub struct Workload(pub &'static str, pub u64);

pub struct Run {
    pub ns_each: f64,
    pub file_bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

pub struct Rig {
    pub folder: TempDir,
    pub sources: PathBuf,
    pub gpuscope: PathBuf,
    pub nvtx_headers: String,
}

impl Rig {
    pub fn build(root: &Path, binary: Option<&Path>) -> Result<Self> {
        let gpuscope = binary.map_or_else(|| build_gpuscope(root), |binary| Ok(fs::canonicalize(binary)?))?;
        let installed = root.join("target/nvtx/nvidia/cu13/include").display().to_string();
        let nvtx_headers = env::var("GPUSCOPE_TEST_NVTX").unwrap_or(installed);
        let rig = Self { folder: tempfile::tempdir()?, sources: root.join("xtask/bench"), gpuscope, nvtx_headers };
        rig.compile("workload", &["-lOpenCL"])?;
        // Fills the driver's kernel cache.
        rig.untraced(Workload("floor", 1))?;
        Ok(rig)
    }

    pub fn compile(&self, name: &str, flags: &[&str]) -> Result<PathBuf> {
        let (source, target) = (self.sources.join(name).with_extension("c"), self.folder.path().join(name));
        let mut cc = Command::new("cc");
        output(
            cc.args(["-O2", "-Wall", "-Werror", "-I"])
                .arg(&self.sources)
                .arg(source)
                .arg("-o")
                .arg(&target)
                .args(flags),
        )?;
        Ok(target)
    }

    /// On PoCL, unless the user has chosen a driver.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("OCL_ICD_VENDORS", env::var_os("OCL_ICD_VENDORS").unwrap_or(POCL.into()));
        command
    }

    pub fn workload(&self, Workload(mode, count): Workload) -> Command {
        let mut command = self.command(&self.folder.path().join("workload"));
        command.args([mode, &count.to_string()]);
        command
    }

    fn record(&self, Workload(mode, count): Workload) -> Command {
        let mut command = self.command(&self.gpuscope);
        command.args(["record", "--force", "-o", "run.scope", "./workload", mode, &count.to_string()]);
        command
    }

    pub fn untraced(&self, workload: Workload) -> Result<Run> {
        Ok(Run { ns_each: ns_each(&mut self.workload(workload))?, file_bytes: 0 })
    }

    pub fn recorded(&self, workload: Workload) -> Result<Run> {
        let ns_each = ns_each(&mut self.record(workload))?;
        self.check_nothing_was_lost(workload)?;
        Ok(Run { ns_each, file_bytes: fs::metadata(self.folder.path().join("run.scope"))?.len() })
    }

    pub fn recorder_megabytes(&self, workload: Workload) -> Result<f64> {
        let peak = own_peak_megabytes(&mut self.record(workload))?;
        self.check_nothing_was_lost(workload)?;
        Ok(peak)
    }

    pub fn report_megabytes(&self) -> Result<f64> {
        Ok(self.with_peak(&self.gpuscope, |command| command.args(["report", "run.scope"]))?.1.megabytes)
    }

    /// What a program printed, and its wall time and peak memory.
    pub fn with_peak(
        &self,
        program: &Path,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<(String, Cost)> {
        let (mut time, start) = (self.command("time".as_ref()), Instant::now());
        let printed = output(arguments(time.args(["-f", "%M", "-o", "peak"]).arg(program)))?;
        let seconds = start.elapsed().as_secs_f64();
        let kib = fs::read_to_string(self.folder.path().join("peak"))?.trim().parse()?;
        Ok((printed, Cost { seconds, megabytes: megabytes(kib) }))
    }

    fn check_nothing_was_lost(&self, Workload(mode, count): Workload) -> Result<()> {
        let report = output(self.command(&self.gpuscope).args(["report", "--json", "run.scope"]))?;
        let report: Value = serde_json::from_str(&report)?;
        // The set-up adds two arguments and one launch.
        let (table, name, key, expected) = match mode {
            "calls" => ("calls", "clSetKernelArg", "timed_count", count + 2),
            "launches" => ("kernels", "increment", "timed_count", count + 1),
            _ => ("kernels", "increment", "count", count + 1),
        };
        let found = report[table].as_array().and_then(|rows| rows.iter().find(|row| row["name"] == name));
        let is_whole = report["complete"] == true && found.is_some_and(|row| row[key] == expected);
        ensure!(is_whole, "the recording should have {expected} of {name}: {report}");
        Ok(())
    }
}

fn build_gpuscope(root: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "--locked", "--package=gpuscope", "--message-format=json-render-diagnostics"]);
    let messages = output(cargo.current_dir(root).stderr(Stdio::inherit()))?;
    let executable = |line| serde_json::from_str::<Value>(line).ok()?["executable"].as_str().map(PathBuf::from);
    messages.lines().rev().find_map(executable).context("cargo built no executable")
}

/// What `wait` reports would be the larger of its own and its children's.
pub fn own_peak_megabytes(recorder: &mut Command) -> Result<f64> {
    let mut recorder = recorder.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    while recorder.try_wait()?.is_none() {
        peak = peak_megabytes(recorder.id()).or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    peak.context("the recorder's memory could not be read")
}

/// Of a process that is still running.
pub fn peak_megabytes(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok().map(megabytes)
}

pub fn megabytes(kib: u64) -> f64 {
    kib as f64 * 1024.0 / 1e6
}

pub fn ns_each(workload: &mut Command) -> Result<f64> {
    Ok(output(workload)?.trim().parse()?)
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}; see docs/performance.md"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
