//! What is left when the program, the recorder or the disk fails.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn kill_9_of_the_program_loses_no_completed_call() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[]);
    // Nothing can have been read from the ring when the program dies.
    live.signal_recorder(Signal::STOP);
    live.ask("launch", 500);
    live.ask("call", 20_000);
    live.signal_program(Signal::KILL);
    live.signal_recorder(Signal::CONT);
    assert_eq!(live.wait(), Some(128 + 9));
    let report = sandbox.report();
    assert_eq!((calls_of(&report, "clSetKernelArg"), launches(&report)), (20_002, [500; 2]));
    let process = &report["processes"][0];
    assert_eq!(json!([report["complete"], process["signal"], process["exit_code"]]), json!([true, 9, null]));
}

#[test]
fn a_death_inside_a_call_names_that_call() {
    for (signal, name) in [(11, "SIGSEGV"), (6, "SIGABRT"), (9, "SIGKILL")] {
        let sandbox = Sandbox::new();
        let mut live = Live::start(&sandbox, &[]);
        live.ask("call", 1000);
        live.tell("die", signal);
        assert_eq!(live.wait(), Some(128 + signal));
        let report = sandbox.report();
        assert_eq!(calls_of(&report, "clSetKernelArg"), 1002);
        assert_eq!(column(rows(&report, "unfinished_calls"), "name"), json!(["clBuildProgram"]));
        let text = sandbox.gpuscope(&["report"]).succeeded();
        assert!(text.contains(&format!("was killed by {name}: clBuildProgram")), "{text}");
        assert_eq!(sandbox.dump("call").pop().unwrap()["duration_ns"], json!(null));
    }
}

#[test]
fn kill_9_of_the_recorder_leaves_the_program_running_and_the_file_readable() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[]);
    live.ask("launch", 100);
    eventually("the launches are in the file", || launches(&sandbox.report()) == [100; 2]);
    live.signal_recorder(Signal::KILL);
    assert_eq!(live.wait(), None);
    // More than the ring holds, so the probe has to notice that nobody is reading.
    assert_eq!(live.ask("call", 1_000_000), 1_000_000);
    assert_eq!(live.ask("launch", 50), 150);
    let report = sandbox.report();
    assert_eq!((launches(&report), notes(&report), &report["complete"]), ([100; 2], vec!["cut_short"], &json!(false)));
}

#[test]
fn a_program_that_overwrites_the_ring_is_told_of_and_the_rest_is_recorded() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("scribbler")]).succeeded(), "3\n");
    let report = sandbox.report();
    assert_eq!(
        (notes(&report), launches(&report), &report["complete"]),
        (vec!["corrupt_records"], [3; 2], &json!(false))
    );
}

/// `script` runs its arguments where [`FILE`] cannot grow past 2 MB, and leaves that file in the sandbox.
fn check_full_disk(launcher: &[&str], script: &str, cause: &str) {
    let sandbox = Sandbox::new();
    // The driver cannot fill its cache under a limit on file size.
    sandbox.run(&["sh", "-c", r#"echo launch 1 | "$0""#, program("obedient")]).succeeded();
    let record = ["sh", "-c", script, "sh", GPUSCOPE, "record", "-o", FILE, program("obedient")];
    let mut live = Live::run(&sandbox, &[launcher, &record].concat());
    live.ask("launch", 10);
    let stderr = || fs::read_to_string(sandbox.path("stderr")).unwrap();
    eventually("the recorder complains", || live.ask("call", 50_000) == 50_000 && stderr().contains(cause));
    assert_eq!(live.ask("call", 1_000_000), 1_000_000);
    assert_eq!(live.ask("launch", 5), 15);
    assert_eq!(live.exit(0), Some(125));
    assert!(stderr().contains("cannot write run.scope"), "{}", stderr());
    let report = sandbox.report();
    assert_eq!(notes(&report)[0], "cut_short");
    assert_eq!(calls_of(&report, "clEnqueueNDRangeKernel"), 10);
}

#[test]
fn a_file_size_limit_gives_an_error_a_readable_file_and_an_unharmed_program() {
    check_full_disk(&[], r#"ulimit -f 4000; exec "$@""#, "File too large");
}

#[test]
#[ignore = "mounts a small file system in a namespace of its own; scripts/test --heavy runs it"]
fn heavy_a_full_disk_gives_an_error_a_readable_file_and_an_unharmed_program() {
    let script = r#"mkdir disk; mount -t tmpfs -o size=2m none disk; (cd disk; "$@"); s=$?; cp disk/* .; exit $s"#;
    check_full_disk(&["unshare", "--map-root-user", "--mount"], script, "No space left on device");
}

#[test]
fn a_disk_that_is_full_from_the_start_is_refused_before_the_command_runs() {
    Sandbox::new().gpuscope(&["record", "-o", "/dev/full", "echo", "ran"]).failed(125, "No space left on device");
}
