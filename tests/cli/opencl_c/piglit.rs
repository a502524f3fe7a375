//! piglit's programs check their own results, and between them use most of the language.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use super::oclgrind;
use crate::support::{FILE, Sandbox, rows};

fn programs(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).expect("piglit should be installed").map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { programs(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "cl" || ending == "program_test")).collect()
}

/// `None` if it does not pass untouched, or launches nothing. Otherwise, why it was not instrumented.
fn instrument(sandbox: &Sandbox, command: [&str; 2]) -> Option<Result<(), String>> {
    let passes = |output: &str| output.contains(r#"PIGLIT: {"result": "pass" }"#);
    let record = ["record", "-o", FILE, "--instrument", "counts,lanes,memory,latency", "--"];
    let ran = sandbox.gpuscope(&[&record[..], &command].concat());
    if !passes(&ran.stdout) {
        assert!(!passes(&sandbox.run(&command).stdout), "{} passes only untouched: {ran:#?}", command[1]);
        return None;
    }
    let report = sandbox.report();
    let kernels = Some(rows(&report, "kernels")).filter(|kernels| !kernels.is_empty())?;
    // A twin that does not build is tried again with `counts` alone, so each tool must have run in each launch.
    let counted = |kernel: &Value| {
        let profile = rows(&report, "kernel_profiles").iter().find(|profile| profile["name"] == kernel["name"]);
        let tools = profile.map_or(&[][..], |profile| rows(profile, "tools"));
        let ran = |name: &str| tools.iter().any(|tool| tool["name"] == name && tool["launches"] == kernel["count"]);
        ["counts", "lanes", "memory"].into_iter().all(ran)
    };
    let is_whole = kernels.iter().all(counted);
    Some(if is_whole { Ok(()) } else { Err(format!("{}: {}", command[1], report["notes"])) })
}

/// On Oclgrind, or on the driver whose `.icd` file `GPUSCOPE_TEST_ICD` names. PoCL takes ten times as long.
#[test]
#[ignore = "needs piglit and Oclgrind; scripts/test --heavy runs it"]
fn heavy_piglits_programs_are_instrumented_and_still_pass() {
    let piglit = PathBuf::from(format!("/usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH));
    let tester = piglit.join("bin/cl-program-tester");
    let mut files = programs(&piglit.join("tests/cl/program/execute"));
    // It overruns its own buffers.
    files.retain(|path| !path.ends_with("bswap.cl"));
    let sandbox =
        || std::env::var("GPUSCOPE_TEST_ICD").map_or(oclgrind(), |icd| Sandbox::new().with("OCL_ICD_VENDORS", &icd));
    let run = |path: &PathBuf| instrument(&sandbox(), [tester.to_str().unwrap(), path.to_str().unwrap()]);
    let outcomes: Vec<_> = files.par_iter().filter_map(run).collect();
    let left: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    println!("{} of {} files pass untouched, and these fell back: {left:#?}", outcomes.len(), files.len());
    assert!(outcomes.len() > 150 && left.len() * 50 <= outcomes.len());
}
