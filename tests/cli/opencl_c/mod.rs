//! What `--instrument` measures in OpenCL C. The kernels are in `tests/programs/opencl_c`.

mod counts;
mod generated;
mod lanes;
mod latency;
mod memory;
mod piglit;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{FILE, Sandbox, compile, number, source};

pub fn runner() -> &'static str {
    compile("opencl_c/run", "opencl_c_run", &["-lOpenCL"])
}

fn kernels(name: &str) -> PathBuf {
    source("programs/opencl_c").join(name)
}

/// It has neither 64-bit atomics nor a clock.
fn rusticl() -> Sandbox {
    let sandbox = Sandbox::new().with("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/rusticl.icd");
    sandbox.with("RUSTICL_ENABLE", "llvmpipe").with("LP_CL", "1")
}

/// An interpreter, which compiles far sooner than the others.
fn oclgrind() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("oclgrind.icd"), "/usr/lib/oclgrind/liboclgrind-rt-icd.so").unwrap();
    let icd = sandbox.path("oclgrind.icd");
    sandbox.with("OCL_ICD_VENDORS", icd.to_str().unwrap())
}

/// The lines of `oclgrind --inst-counts` for a launch of unoptimised code, as counts and what was counted.
fn instructions(file: &str, launch: &str) -> Vec<(u64, String)> {
    let path = kernels(file);
    let command = ["oclgrind", "--inst-counts", runner(), path.to_str().unwrap(), "-cl-opt-disable", launch];
    let counted =
        |line: &str| line.split_once(" - ").and_then(|(count, what)| Some((count.trim().parse().ok()?, what.into())));
    Sandbox::new().run(&command).succeeded().lines().filter_map(counted).collect()
}

struct Measured {
    sandbox: Sandbox,
    source: String,
    /// Of `kernel_lines`.
    rows: Vec<Value>,
    printed: String,
}

impl Measured {
    /// Also checks that the results are those of the untouched program. Lines are looked up in the first of `files`.
    fn new(sandbox: Sandbox, flags: &str, files: &[&Path], options: &str, launches: &[&str]) -> Self {
        let paths = files.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(",");
        let command = [&[runner(), &paths, options], launches].concat();
        let printed = sandbox.run(&command).succeeded();
        let flags: Vec<_> = flags.split(' ').collect();
        let ran = sandbox.gpuscope(&[&["record", "-o", FILE, "--instrument"], &flags[..], &["--"], &command].concat());
        assert!(ran.code == Some(0) && ran.stdout == printed, "{ran:#?}");
        let rows = sandbox.gpuscope(&["query", FILE, "--json", "--sql", "select * from kernel_lines"]).succeeded();
        let rows: Vec<Value> = rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let measured = rows.iter().filter(|row| row["name"] == "work_items").count();
        assert_eq!(measured, launches.len(), "{:#}", sandbox.report()["notes"]);
        Self { sandbox, source: std::fs::read_to_string(files[0]).unwrap(), rows, printed }
    }

    fn on_pocl(flags: &str, file: &str, launches: &[&str]) -> Self {
        Self::new(Sandbox::new(), flags, &[&kernels(file)], "", launches)
    }

    /// The rows of the first line that holds `text`.
    fn rows_at(&self, text: &str, metric: &str) -> Vec<&Value> {
        let line = 1 + self.source.lines().position(|line| line.contains(text)).expect(text);
        let is_there = |row: &&Value| row["file"] == "program-1.cl" && row["line"] == line && row["name"] == metric;
        self.rows.iter().filter(is_there).collect()
    }

    fn at(&self, text: &str, metric: &str) -> u64 {
        self.rows_at(text, metric).iter().map(|row| number(&row["value"])).sum()
    }

    fn total(&self, kernel: &str, metric: &str) -> u64 {
        let rows = self.rows.iter().filter(|row| row["kernel"] == kernel && row["name"] == metric);
        rows.map(|row| number(&row["value"])).sum()
    }

    /// Each of `expected` is the text of a line, a metric and its value there.
    #[track_caller]
    fn assert(&self, expected: &[(&str, &str, u64)]) {
        let found: Vec<_> = expected.iter().map(|&(text, metric, _)| (text, metric, self.at(text, metric))).collect();
        let wrong: Vec<_> = found.iter().zip(expected).filter(|(found, expected)| found != expected).collect();
        assert!(wrong.is_empty(), "found, and expected: {wrong:?}");
    }
}

/// Whether each step from `n` to 1 was from an odd number.
fn collatz(n: u64) -> Vec<bool> {
    let next = |&n: &u64| Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(n), next).take_while(|&n| n != 1).map(|n| n % 2 == 1).collect()
}
