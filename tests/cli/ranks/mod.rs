//! Several files read as one job.

mod folders;
pub mod stragglers;

use serde_json::{Value, json};

use crate::support::*;

fn report(sandbox: &Sandbox, inputs: &[&str]) -> Value {
    sandbox.gpuscope(&[&["report", "--json"], inputs].concat()).json()
}

fn imbalance(report: &Value) -> Option<&Value> {
    rows(report, "findings").iter().find(|finding| finding["kind"] == "rank_imbalance")
}

fn stragglers(report: &Value) -> Vec<u64> {
    rows(report, "ranks").iter().filter(|rank| rank["straggler"] == true).map(|rank| number(&rank["rank"])).collect()
}

fn mpirun(ranks: &str, arguments: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new().with("HOME", CACHE).with("OMPI_MCA_mpi_yield_when_idle", "1");
    // On one machine, and so over shared memory and loopback alone.
    let mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl ^openib,tcp,ofi,uct \
                  --mca oob_tcp_if_include lo -n";
    let record = [
        ranks,
        GPUSCOPE,
        "record",
        "-o",
        "run/%h-%r.scope",
        "--",
        compile("steps", "steps", &["-lOpenCL", "-l:libmpi.so.40"]),
    ];
    sandbox.run(&[&Vec::from_iter(mpirun.split_whitespace()), &record[..], arguments].concat()).succeeded();
    sandbox
}

#[test]
#[ignore = "needs Open MPI; scripts/test runs it"]
fn under_mpirun_a_rank_that_is_slow_on_its_host_is_found() {
    let sandbox = mpirun("4", &["2"]);
    let report = report(&sandbox, &["run/"]);
    assert_whole(&report);
    let counts = rows(&report, "ranks").iter().map(|rank| figures(rank, "rank kernels transfer_bytes"));
    assert_eq!(Vec::from_iter(counts), Vec::from_iter((0..4).map(|rank| json!([rank, 20, 80]))));
    assert_eq!((stragglers(&report), launches(&report), rows(&report, "devices").len()), (vec![2], [80, 80], 1));
    // It is 60 ms late in each step, and the first does not count.
    let cost = number(&imbalance(&report).unwrap()["cost_ns"]);
    assert!((19 * 40_000_000..19 * 90_000_000).contains(&cost), "{cost}");
    let text = sandbox.gpuscope(&["report", "run"]).succeeded();
    assert!(text.contains("2 (straggler)") && text.contains("Rank 2 finishes the same kernels last"), "{text}");
}

#[test]
#[ignore = "needs Open MPI; scripts/test runs it"]
fn under_mpirun_a_slow_device_is_found_and_a_rank_without_events_is_reported() {
    let report = report(&mpirun("5", &["1", "device"]), &["run"]);
    assert_eq!((stragglers(&report), notes(&report)), (vec![1], vec!["nothing_traced"]));
    assert_eq!(figures(&report["ranks"][4], "kernels busy_ns complete"), json!([0, null, true]));
}

#[test]
#[ignore = "needs Open MPI; scripts/test runs it"]
fn under_mpirun_a_balanced_job_has_no_straggler() {
    let report = report(&mpirun("4", &["-1"]), &["run"]);
    assert_eq!((rows(&report, "ranks").len(), stragglers(&report), imbalance(&report)), (4, vec![], None));
}
