//! Threads, forks, exits, crashes, and recordings that cover part of a run.

use rustix::process::Signal;

use super::*;

fn live(options: &[&str]) -> (Sandbox, Live) {
    let (toolkit, sandbox) = (newest(), newest().sandbox());
    let live = Live::run(&sandbox, &[&[GPUSCOPE, "record", "-o", FILE], options, &[toolkit.app, "obedient"]].concat());
    (sandbox, live)
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn many_threads_and_buffers_lose_nothing() {
    let sandbox = newest().record("threads", "", &[]);
    assert_whole(&sandbox.report());
    assert_eq!(launches(&sandbox.report()), [10_000; 2]);
    let calls = all::<gpuscope_trace::Work>(&sandbox).into_iter().map(|work| work.call.unwrap());
    assert_eq!(std::collections::BTreeSet::from_iter(calls).len(), 10_000);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_forked_child_does_not_report_its_parents_work() {
    let report = newest().record("family", "", &[]).report();
    assert_whole(&report);
    assert_eq!((launches(&report), rows(&report, "processes").len()), ([10; 2], 2));
    assert_eq!(calls_of(&report, "cudaGetLastError"), 1);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn exit_takes_the_finished_work_and_waits_for_no_other() {
    let report = newest().record("hasty", "", &[]).report();
    assert_eq!((launches(&report), notes(&report)), ([4, 3], vec!["no_device_times"]));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_crash_keeps_the_call_in_progress_and_the_work_before_it() {
    let (sandbox, mut live) = live(&[]);
    live.ask("launch", 20);
    eventually("the work is flushed", || launches(&sandbox.report()) == [20; 2]);
    live.tell("crash", 0);
    assert_eq!(live.wait(), Some(128 + 9));
    let calls = sandbox.dump("call");
    assert_eq!(figures(calls.last().unwrap(), "name unfinished"), json!(["cudaLaunchKernel", true]));

    assert_eq!(sandbox.record(&[newest().app, "killed"]).code, Some(128 + 9));
    let report = sandbox.report();
    assert!(note(&report, "unreported_work").contains("work of 2 of the CUDA calls") && report["lost_events"] == 2);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_delay_leaves_out_the_start_and_still_knows_devices_and_memory() {
    let (sandbox, mut live) = live(&["--delay", "2s"]);
    live.ask("launch", 7);
    let was_early = rows(&sandbox.report(), "windows").is_empty();
    eventually("recording begins", || !rows(&sandbox.report(), "windows").is_empty());
    live.ask("launch", 20);
    assert_eq!(live.exit(0), Some(0));
    let report = sandbox.report();
    assert_whole(&report);
    // On a loaded machine the first launches may miss the delay.
    assert!(launches(&report) == [20; 2] || !was_early, "{report:#}");
    assert_eq!(report["devices"][0]["id"], FIRST_DEVICE);
    assert_eq!(all::<gpuscope_trace::Allocation>(&sandbox).len(), 2);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn after_the_duration_cupti_is_switched_off() {
    let (sandbox, mut live) = live(&["--duration", "1s"]);
    // Some kernel is nearly always running, which keeps CUPTI from giving its buffer back.
    eventually("the probe lets go", || live.ask("queue", 21_000) > 0 && live.ask("traced", 0) == 0);
    eventually("the file is finished", || sandbox.report()["complete"] == true);
    assert_eq!((live.ask("launch", 20), live.exit(7)), (20, Some(7)));
    // On a loaded machine the records may come too late, and are then counted as lost.
    let report = sandbox.report();
    let calls = sandbox.dump("call").iter().filter(|call| call["name"] == "cudaLaunchKernel").count() as u64;
    assert_eq!(launches(&report)[1] + number(&report["lost_events"]), calls, "{report:#}");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn the_program_outlives_the_recorder() {
    let (_sandbox, mut live) = live(&[]);
    assert_eq!(live.ask("traced", 0), 1);
    live.signal_recorder(Signal::KILL);
    live.wait();
    live.ask("call", 600_000);
    eventually("the probe lets go", || live.ask("traced", 0) == 0);
    assert_eq!(live.ask("launch", 20), 20);
    live.tell("exit", 0);
}
