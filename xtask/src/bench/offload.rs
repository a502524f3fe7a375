//! What NVTX's ranges and OMPT's callbacks cost.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::rig::{Rig, ns_each, output};
use super::{FLOOR, Options, Row, Target, median};

const LLVM_LIBRARIES: &str = "/usr/lib/llvm-19/lib";
/// Lets a run be tried at a small size.
const COUNT_VARIABLE: &str = "GPUSCOPE_BENCH_COUNT";

struct Case {
    title: &'static str,
    program: &'static str,
    mode: &'static str,
    count: u64,
    /// The report's tables that get a row for each time round, and so the pairs of calls or callbacks in it.
    tables: &'static [&'static str],
}

const CASES: [Case; 5] = [
    Case { title: "NVTX push and pop", program: "./offload", mode: "ranges", count: 10_000_000, tables: &["ranges"] },
    Case {
        title: "OMPT pair, parallel regions",
        program: "./offload",
        mode: "parallel",
        count: 10_000_000,
        tables: &["ranges"],
    },
    Case {
        title: "OMPT pair, target regions with a kernel",
        program: "./offload",
        mode: "kernels",
        count: 3_000_000,
        tables: &["ranges", "kernels"],
    },
    Case {
        title: "OMPT pair, target regions with a copy",
        program: "./offload",
        mode: "copies",
        count: 3_000_000,
        tables: &["ranges", "transfers"],
    },
    Case {
        title: "OMPT pair, `target update` on LLVM's runtime",
        program: "./offload-llvm",
        mode: "real",
        count: 1_000_000,
        tables: &["ranges", "transfers"],
    },
];

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    build(rig)?;
    for case in &CASES {
        let count = env::var(COUNT_VARIABLE).map_or(Ok(case.count), |count| count.parse())?;
        let (mut floors, mut plain, mut traced) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..options.rounds {
            floors.push(rig.untraced(FLOOR)?.ns_each);
            plain.push(ns_each(rig.command(case.program.as_ref()).args([case.mode, &count.to_string()]))?);
            let mut record = rig.command(&rig.gpuscope);
            record.args(["record", "--force", "-o", "run.scope", case.program, case.mode, &count.to_string()]);
            traced.push(ns_each(&mut record)?);
            check_counts(rig, case, count)?;
        }
        let added = (median(traced) - median(plain)) / case.tables.len() as f64;
        row(&format!("Added per {}, ns", case.title), added, Target::None, None);
        // The real runtime does work of its own for any tool, which is not ours to save.
        let target = if case.mode == "real" { Target::None } else { Target::AtMost(2.0) };
        row("The same in floors", added / median(floors), target, None);
    }
    Ok(())
}

fn build(rig: &Rig) -> Result<()> {
    let ompt_headers = format!("{LLVM_LIBRARIES}/clang/19/include");
    rig.compile("offload", &["-isystem", &rig.nvtx_headers, "-idirafter", &ompt_headers, "-ldl"])?;
    let mut clang = Command::new("clang-19");
    clang.args(["-O2", "-Wall", "-Werror", "-fopenmp", &format!("-Wl,-rpath,{LLVM_LIBRARIES}")]);
    clang.arg(format!("-fopenmp-targets={}-pc-linux-gnu", env::consts::ARCH)).arg(rig.sources.join("offload.c"));
    output(clang.arg("-o").arg(rig.folder.path().join("offload-llvm"))).map(drop)
}

fn check_counts(rig: &Rig, case: &Case, count: u64) -> Result<()> {
    let report = output(rig.command(&rig.gpuscope).args(["report", "--json", "run.scope"]))?;
    let report: Value = serde_json::from_str(&report)?;
    // The set-up's one region.
    let is_of_loop = |row: &&Value| !row["name"].as_str().is_some_and(|name| name.contains("enter data"));
    for &table in case.tables {
        let rows = report[table].as_array().into_iter().flatten().filter(is_of_loop);
        let found: u64 = rows.filter_map(|row| row["timed_count"].as_u64()).sum();
        ensure!(report["complete"] == true && found == count, "the recording should have {count} {table}: {report}");
    }
    Ok(())
}
