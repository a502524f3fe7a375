//! From a real program to the findings and the representative launches.

use serde_json::{Value, json};

use crate::support::{FILE, Sandbox, figures, named, number, program, rows};

/// What the program printed, and its report.
fn recorded(sandbox: &Sandbox, options: &[&str], arguments: &[&str]) -> (String, Value) {
    let command = [&["record", "--force", "-o", FILE], options, &["--", program("kernels")], arguments].concat();
    (sandbox.gpuscope(&command).succeeded(), sandbox.report())
}

/// Checks that the repaired twin gives the same result with no such finding, and returns the faulty one's.
fn found(kind: &str) -> Value {
    let options = ["--instrument", "counts,lanes,memory", "--launches", "1"];
    let [faulty, repaired] = ["faulty", "repaired"].map(|twin| recorded(&Sandbox::new(), &options, &[kind, twin]));
    let inside = |report: &Value| {
        let is_inside = |found: &&Value| ["divergence", "strided_access"].iter().any(|kind| found["kind"] == *kind);
        assert_eq!(rows(&report["kernel_profiles"][0], "tools").len(), 3, "{:#}", report["notes"]);
        Vec::from_iter(rows(report, "findings").iter().filter(is_inside).cloned())
    };
    assert_eq!((&faulty.0, inside(&repaired.1)), (&repaired.0, Vec::new()));
    let [found] = &inside(&faulty.1)[..] else { panic!("{:#}", faulty.1["findings"]) };
    assert!(found["kind"] == kind && number(&found["cost_ns"]) < number(&faulty.1["kernels"][0]["total_ns"]));
    found.clone()
}

#[test]
fn divergence() {
    assert_eq!(figures(&found("divergence")["site"], "function line"), json!(["walk", 3]));
}

#[test]
fn strided_access() {
    let found = found("strided_access");
    assert_eq!(figures(&found["site"], "function line"), json!(["pick", 11]));
    assert_eq!(found["worst"][0]["what"], "16,384 accesses, 512 B apart");
}

/// A column of `query`, as numbers.
fn queried(sandbox: &Sandbox, sql: &str) -> Vec<u64> {
    let lines = sandbox.gpuscope(&["query", FILE, "--csv", "--sql", sql]).succeeded();
    lines.lines().skip(1).map(|line| line.trim().parse().unwrap()).collect()
}

#[test]
fn a_tenth_of_the_launches_predicts_the_operations_and_another_runs_time() {
    // With one thread a kernel's time does not depend on how many cores are free.
    let sandbox = Sandbox::new().with("POCL_MAX_PTHREAD_COUNT", "1");
    recorded(&sandbox, &["--instrument", "counts"], &["phases"]);
    let chosen = sandbox.report_with(&["--representative"])["representative"].take();
    let subset = rows(&chosen, "subset");
    assert!(chosen["launches"] == 600 && subset.len() <= 60, "{chosen:#}");
    let error = |each: &[u64]| {
        let predicted: u64 =
            subset.iter().map(|one| number(&one["weight"]) * each[number(&one["launch"]) as usize]).sum();
        (predicted as f64 / each.iter().sum::<u64>() as f64 - 1.0) * 100.0
    };
    let sql = "SELECT sum(value) FROM kernel_lines JOIN (SELECT id, call FROM work) ON id = kernel_lines.work \
               WHERE name GLOB 'ops_*' GROUP BY call ORDER BY call";
    let operations = queried(&sandbox, sql);
    assert!(error(&operations).abs() < 1.0, "{chosen:#}");
    // Its grids are powers of two, and no launch stands for one of another size.
    assert_eq!(named(rows(&chosen, "checks"), "work_items")["error_percent"], 0.0);
    // The program is hard enough to tell: its first tenth is far off.
    assert!(operations[..60].iter().sum::<u64>() * 10 > operations.iter().sum::<u64>() * 5 / 4);

    recorded(
        &sandbox,
        &["--instrument", "counts", "--launches", chosen["launches_option"].as_str().unwrap()],
        &["phases"],
    );
    let picked = Vec::from_iter(subset.iter().map(|one| number(&one["operations"])));
    assert_eq!(queried(&sandbox, sql), picked);

    // Load only ever adds time, so each launch counts with its least so far, which nears that of a quiet machine.
    let (mut least, mut errors) = (vec![u64::MAX; 600], Vec::new());
    while errors.len() < 3 || errors.last().is_some_and(|error: &f64| error.abs() > 5.0) {
        assert!(errors.len() < 12, "the kernel time was missed by {errors:?}%");
        recorded(&sandbox, &[], &["phases"]);
        let times = queried(&sandbox, "SELECT duration_ns FROM work WHERE kind = 'kernel' ORDER BY call");
        least.iter_mut().zip(times).for_each(|(least, ns)| *least = ns.min(*least));
        errors.push(error(&least));
    }
    println!("{} launches; operations {:+.3}%, time {errors:+.2?}%", subset.len(), error(&operations));
}
