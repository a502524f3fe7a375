//! For each finding, a real program that has the fault, and its repaired twin.

use serde_json::Value;

use super::{assert_tidy, finding, kinds};
use crate::support::{FILE, Sandbox, compile, number, rows};

fn wasteful() -> &'static str {
    compile("wasteful", "wasteful", &["-g", "-lOpenCL"])
}

fn recorded(kind: &str, variant: &str, options: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&[&["record", "-o", FILE], options, &["--", wasteful(), kind, variant]].concat()).succeeded();
    sandbox.report()
}

/// A loaded machine can stretch the kernels until a fault is too small a share, so the program gets more than one run.
fn caught(kind: &str, options: &[&str]) -> Value {
    let run = || recorded(kind, "faulty", options);
    let report = std::iter::repeat_with(run).take(3).find(|report| kinds(report).contains(&kind)).unwrap_or_else(run);
    finding(&report, kind).clone()
}

/// Checks the twin and the site, and returns the faulty program's finding.
fn found(kind: &str, options: &[&str], function: &str) -> Value {
    assert_tidy(&recorded(kind, "repaired", options));
    let found = caught(kind, options);
    assert!(found["site"]["function"] == function && found["site"]["line"].is_u64(), "{found:#}");
    found
}

/// When each round began and ended, and the time that it took.
fn rounds(printed: &str) -> impl Iterator<Item = [u64; 3]> {
    printed.lines().map(|line| Vec::from_iter(line.split(' ').map(|ns| ns.parse().unwrap())).try_into().unwrap())
}

/// The least cost that the report gives to one round of a recording.
fn predicted(kind: &str, options: &[&str], count: u64, recorded_rounds: &str) -> Option<u64> {
    let (sandbox, command) = (Sandbox::new(), ["--", wasteful(), kind, "faulty", recorded_rounds]);
    let printed = sandbox.gpuscope(&[&["record", "-o", FILE], options, &command].concat()).succeeded();
    let origin = number(&sandbox.report()["start_monotonic_ns"]);
    let cost = |[start, end, _]: [u64; 3]| {
        let [from, to] = [start, end].map(|ns| format!("{}ns", ns - origin));
        let report = sandbox.report_with(&["--from", &from, "--to", &to]);
        // A thread that loses its processor for a while ends a run of small transfers.
        let whole = rows(&report, "findings").iter().find(|found| found["kind"] == kind && found["count"] == count);
        whole.map(|found| number(&found["cost_ns"]))
    };
    rounds(&printed).filter_map(cost).min()
}

/// The saving is measured by the wall clock, with no tracing. Load only ever adds time, so each of the three figures is
/// the least of all its rounds so far, and more rounds only bring it nearer to that of a quiet machine.
fn transfer_twins(kind: &str, options: &[&str], count: u64, [recorded_rounds, timed_rounds]: [&str; 2]) {
    found(kind, options, kind);
    let (mut cost, mut times) = (u64::MAX, [u64::MAX; 2]);
    for _ in 0..10 {
        cost = cost.min(predicted(kind, options, count, recorded_rounds).unwrap_or(u64::MAX));
        for (variant, least) in ["faulty", "repaired"].into_iter().zip(&mut times) {
            let printed = Sandbox::new().run(&[wasteful(), kind, variant, timed_rounds]).succeeded();
            *least = rounds(&printed).map(|[.., ns]| ns).fold(*least, u64::min);
        }
        let saved = times[0].saturating_sub(times[1]);
        if (saved / 2..=saved * 2).contains(&cost) {
            return println!("{kind}: predicted {cost} ns, measured {saved} ns");
        }
    }
    panic!("{kind}: predicted {cost} ns, but the times before and after the repair are {times:?}");
}

#[test]
fn duplicate_transfer() {
    transfer_twins("duplicate_transfer", &["--hash-transfers"], 3, ["3", "8"]);
}

#[test]
fn round_trip() {
    transfer_twins("round_trip", &["--hash-transfers"], 2, ["3", "8"]);
}

#[test]
fn small_transfers() {
    transfer_twins("small_transfers", &[], 255, ["10", "100"]);
}

#[test]
fn repeated_allocation() {
    assert_eq!(found("repeated_allocation", &[], "repeated_allocation")["count"], 11);
}

#[test]
fn blocking_sync() {
    assert!(found("blocking_sync", &[], "blocking_sync")["message"].as_str().unwrap().contains("in clFinish"));
}

#[test]
fn launch_bound() {
    assert_eq!(found("launch_bound", &[], "launch")["worst"][0]["what"], "before churn");
}

#[test]
fn compile_in_loop() {
    assert_eq!(found("compile_in_loop", &[], "build")["count"], 5);
}

#[test]
fn idle_gap() {
    let found = found("idle_gap", &["--sample-cpu"], "launch");
    // On a busy machine there may be one before the loop too.
    assert!((5..=6).contains(&number(&found["count"])) && number(&found["cost_ns"]) >= 5 * 25_000_000, "{found:#}");
    assert!(found["message"].as_str().unwrap().contains("running prepare_input"), "{found:#}");
}

#[test]
fn no_overlap() {
    assert_eq!(found("no_overlap", &[], "no_overlap")["count"], 16);
}
