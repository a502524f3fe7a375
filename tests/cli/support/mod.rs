mod display;
mod guest;
mod initramfs;
mod live;
pub mod pixels;
mod programs;
mod tree;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub use self::display::Xvfb;
pub use self::guest::{Guest, Kernel};
pub use self::live::{Live, eventually};
pub use self::programs::{compile, compile_with, program};
pub use self::tree::{Sampled, corpus};

pub const GPUSCOPE: &str = env!("CARGO_BIN_EXE_gpuscope");
/// Outlasts the run, for whatever is slow to make.
pub const CACHE: &str = env!("CARGO_TARGET_TMPDIR");
pub const FILE: &str = "run.scope";

/// An empty folder to run commands in, with PoCL as the only driver.
pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
            .with("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
            .with("POCL_CACHE_DIR", &format!("{CACHE}/pocl"))
            .with("XDG_CACHE_HOME", CACHE)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, words: &[&str]) -> Ran {
        let output = self.command(words).output();
        let output = output.unwrap_or_else(|error| panic!("{}: {error}; scripts/test installs it", words[0]));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn gpuscope(&self, arguments: &[&str]) -> Ran {
        self.run(&[&[GPUSCOPE], arguments].concat())
    }

    /// Records into [`FILE`].
    pub fn record(&self, command: &[&str]) -> Ran {
        self.record_with(&[], command)
    }

    pub fn record_with(&self, options: &[&str], command: &[&str]) -> Ran {
        self.gpuscope(&[&["record", "--force", "-o", FILE], options, &["--"], command].concat())
    }

    pub fn report(&self) -> Value {
        self.report_with(&[])
    }

    pub fn report_with(&self, filter: &[&str]) -> Value {
        self.gpuscope(&[&["report", "--json", FILE], filter].concat()).json()
    }

    /// The lines of `dump --json` that have this type.
    pub fn dump(&self, line_type: &str) -> Vec<Value> {
        let lines = self.gpuscope(&["dump", "--json", FILE]).succeeded();
        let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["type"] == line_type).collect()
    }
}

impl Ran {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// What a command that succeeded has printed.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeded()).unwrap()
    }

    #[track_caller]
    pub fn failed(self, code: i32, cause: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(cause) && self.stdout.is_empty(), "{self:#?}");
    }
}

pub fn rows<'a>(report: &'a Value, table: &str) -> &'a [Value] {
    report[table].as_array().unwrap()
}

/// The values under `keys`, which are apart by blanks.
pub fn figures(row: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| row.get(key).unwrap_or_else(|| panic!("no {key} in {row}")).clone()).collect()
}

pub fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

#[track_caller]
pub fn named<'a>(rows: &'a [Value], name: &str) -> &'a Value {
    rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows:#?}"))
}

#[track_caller]
pub fn calls_of(report: &Value, function: &str) -> u64 {
    number(&named(rows(report, "calls"), function)["count"])
}

/// How many kernels were launched, and how many of them have device times.
pub fn launches(report: &Value) -> [u64; 2] {
    ["count", "timed_count"].map(|key| rows(report, "kernels").iter().map(|kernel| number(&kernel[key])).sum())
}

/// The kinds of a report's notes. Stalls and the time of copying depend on the machine's load, and lose nothing.
pub fn notes(report: &Value) -> Vec<&str> {
    let kinds = rows(report, "notes").iter().map(|note| note["kind"].as_str().unwrap());
    kinds.filter(|kind| !["stalled", "copied_data"].contains(kind)).collect()
}

#[track_caller]
pub fn assert_whole(report: &Value) {
    assert!(report["complete"] == true && report["lost_events"] == 0 && notes(report).is_empty(), "{report:#}");
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}
