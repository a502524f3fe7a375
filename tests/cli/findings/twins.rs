//! For each finding, a real program that has the fault, and its repaired twin.

use serde_json::Value;

use super::{assert_tidy, finding, kinds};
use crate::support::{FILE, Sandbox, compile, number};

fn wasteful() -> &'static str {
    compile("wasteful", "wasteful", &["-g", "-lOpenCL"])
}

fn recorded(kind: &str, variant: &str, options: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&[&["record", "-o", FILE], options, &["--", wasteful(), kind, variant]].concat()).succeeded();
    sandbox.report()
}

/// A loaded machine can stretch the kernels until a fault is too small a share, so the program gets more than one run.
fn faulty(kind: &str, options: &[&str]) -> Value {
    let run = || recorded(kind, "faulty", options);
    let report = std::iter::repeat_with(run).take(3).find(|report| kinds(report).contains(&kind)).unwrap_or_else(run);
    finding(&report, kind).clone()
}

/// Checks the twin and the site, and returns the faulty program's finding.
fn found(kind: &str, options: &[&str], function: &str) -> Value {
    assert_tidy(&recorded(kind, "repaired", options));
    let found = faulty(kind, options);
    assert!(found["site"]["function"] == function && found["site"]["line"].is_u64(), "{found:#}");
    found
}

/// Load only ever adds time, so each figure is the least of its runs so far.
fn assert_saving_is_predicted(kind: &str, options: &[&str], first: &Value) {
    let untraced =
        |variant| Sandbox::new().run(&[wasteful(), kind, variant]).succeeded().trim().parse::<u64>().unwrap();
    let (mut predicted, mut faulty, mut repaired) = (number(&first["cost_ns"]), u64::MAX, u64::MAX);
    for _ in 0..15 {
        (faulty, repaired) = (faulty.min(untraced("faulty")), repaired.min(untraced("repaired")));
        let measured = faulty.saturating_sub(repaired);
        if (measured / 2..=measured * 2).contains(&predicted) {
            return println!("{kind}: predicted {predicted} ns, measured {measured} ns");
        }
        predicted = predicted.min(number(&self::faulty(kind, options)["cost_ns"]));
    }
    panic!("{kind}: predicted {predicted} ns, but the repair went from {faulty} to {repaired} ns");
}

fn transfer_twins(kind: &str, options: &[&str], count: u64) {
    let found = found(kind, options, kind);
    // A thread that loses its processor for a while ends a run of small transfers.
    assert!((count - count / 10..=count).contains(&number(&found["count"])), "{found:#}");
    assert_saving_is_predicted(kind, options, &found);
}

#[test]
fn duplicate_transfer() {
    transfer_twins("duplicate_transfer", &["--hash-transfers"], 9);
}

#[test]
fn round_trip() {
    transfer_twins("round_trip", &["--hash-transfers"], 7);
}

#[test]
fn small_transfers() {
    transfer_twins("small_transfers", &[], 4095);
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
    assert!(found["count"] == 5 && number(&found["cost_ns"]) >= 5 * 25_000_000, "{found:#}");
    assert!(found["message"].as_str().unwrap().contains("running prepare_input"), "{found:#}");
}

#[test]
fn no_overlap() {
    assert_eq!(found("no_overlap", &[], "no_overlap")["count"], 16);
}
