//! Many processes at once, and deaths at any moment.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const CALL: &str = "clGetPlatformInfo";

/// The loader may make the same call as it starts.
fn calls_at_start() -> u64 {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("stress"), "crowd", "1", "1"]).succeeded();
    calls_of(&sandbox.report(), CALL) - 1
}

#[test]
fn two_hundred_processes_at_once() {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("stress"), "crowd", "200", "1000"]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(calls_of(&report, CALL), calls_at_start() + 200 * 1000);
    assert_eq!(
        BTreeSet::from_iter(rows(&report, "processes").iter().map(|process| number(&process["pid"]))).len(),
        201
    );
}

#[test]
#[ignore = "takes some seconds"]
fn a_hundred_kills_at_random_moments_lose_no_completed_call() {
    let (at_start, mut random) = (calls_at_start(), fastrand::Rng::with_seed(1));
    for run in 0..100 {
        let sandbox = Sandbox::new();
        sandbox.write("progress", [0; 16]);
        let progress = || {
            let bytes = std::fs::read(sandbox.path("progress")).unwrap();
            [0, 1].map(|word| u64::from_ne_bytes(bytes.as_chunks().0[word]))
        };
        let command = [GPUSCOPE, "record", "-o", FILE, "--", program("stress"), "endless", "progress"];
        let mut recorder = sandbox.command(&command).stderr(Stdio::null()).spawn().unwrap();
        eventually("the calls have begun", || progress()[1] > 0);
        std::thread::sleep(Duration::from_micros(random.u64(..4096)));
        kill_process(Pid::from_raw(progress()[0] as i32).unwrap(), Signal::KILL).unwrap();
        assert_eq!(recorder.wait().unwrap().code(), Some(128 + 9));

        // One more may have returned before it could be counted.
        let (report, counted) = (sandbox.report(), at_start + progress()[1]);
        let recorded = number(&named(rows(&report, "calls"), CALL)["timed_count"]);
        assert!((counted..=counted + 1).contains(&recorded), "run {run} made {counted} calls, and has {recorded}");
        assert!(report["complete"] == true && report["lost_events"] == 0, "{report:#}");
    }
}
