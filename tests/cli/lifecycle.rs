//! How `record` starts, signals, waits for and ends with its command.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const LEAVES_ONE_BEHIND: &str = r#"exec 3<&0; "$0" <&3 & until [ -e go ]; do sleep 0.05; done; exit 4"#;

#[test]
fn the_commands_status_is_passed_on() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&["sh", "-c", "exit 42"]).code, Some(42));
    assert_eq!(sandbox.report()["processes"][0]["exit_code"], 42);
    assert_eq!(sandbox.record(&["sh", "-c", "kill -TERM $$"]).code, Some(128 + 15));
}

#[test]
fn a_command_that_cannot_run_is_named_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("text"), "").unwrap();
    sandbox.record(&["no-such-program"]).failed(127, "no-such-program: command not found");
    sandbox.record(&["text"]).failed(127, "did you mean ./text?");
    sandbox.record(&["./text"]).failed(126, "is it executable?");
    sandbox.record(&["/"]).failed(126, "it is a folder");
    assert_eq!(sandbox.files(), ["text"]);
}

#[test]
fn wrong_usage_has_its_own_exit_codes() {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&["record"]).failed(125, "<COMMAND|");
    sandbox.gpuscope(&["record", "--api", "metal", "true"]).failed(125, "opencl");
    sandbox.gpuscope(&["record", "--delay", "5", "true"]).failed(125, "a number and a unit");
    sandbox.gpuscope(&["record", "--duration", "0s", "true"]).failed(125, "more than zero");
    sandbox.gpuscope(&["report", "--from", "2s", "--to", "1s"]).failed(2, "--from must not be later");
    sandbox.gpuscope(&["report", "--from", "2s", "--to", "1s"]).failed(2, "Usage: gpuscope report");
    sandbox.gpuscope(&["dump", "--frobnicate"]).failed(2, "--frobnicate");
}

#[test]
fn a_signal_reaches_the_program_once() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::USR1] {
        let sandbox = Sandbox::new();
        let mut live = Live::start(&sandbox, &[]);
        live.ask("catch", signal.as_raw());
        for (expected, send) in [(1, Live::signal_recorder as fn(&Live, Signal)), (2, Live::signal_both)] {
            send(&live, signal);
            eventually("the signal arrives", || live.ask("signals", 0) >= expected);
            std::thread::sleep(Duration::from_millis(150));
            assert_eq!(live.ask("signals", 0), expected, "{signal:?}");
        }
        assert_eq!(live.exit(0), Some(0));
    }
}

#[test]
fn ctrl_c_ends_the_program_and_finishes_the_file() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[]);
    live.ask("call", 100);
    live.signal_both(Signal::TERM);
    assert_eq!(live.wait(), Some(128 + 15));
    assert_whole(&sandbox.report());
    assert_eq!(calls_of(&sandbox.report(), "clSetKernelArg"), 102);
}

#[test]
fn a_delay_leaves_out_the_start_and_still_knows_its_queues_and_kernels() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &["--delay", "1s"]);
    eventually("recording begins", || !rows(&sandbox.report(), "windows").is_empty());
    live.ask("launch", 20);
    assert_eq!(live.exit(0), Some(0));
    let report = sandbox.report();
    assert_eq!(named(rows(&report, "kernels"), "increment")["timed_count"], 20);
    assert!(number(&report["windows"][0]["start_ns"]) >= 1_000_000_000);
    assert!(sandbox.dump("call").iter().all(|call| number(&call["start_ns"]) >= 1_000_000_000));
}

#[test]
fn after_the_duration_the_file_is_finished_and_the_program_runs_on() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &["--duration", "300ms"]);
    eventually("the file is finished", || sandbox.report()["complete"] == true);
    let finished = fs::read(sandbox.path(FILE)).unwrap();
    assert_eq!(live.ask("call", 1_000_000), 1_000_000);
    assert_eq!(live.ask("launch", 20), 20);
    assert_eq!(live.exit(7), Some(7));
    assert_eq!(fs::read(sandbox.path(FILE)).unwrap(), finished);
    assert!(number(&sandbox.report()["windows"][0]["end_ns"]) >= 300_000_000);
    assert!(sandbox.gpuscope(&["report"]).succeeded().contains("recorded from 0 ns to "));
}

#[test]
fn a_window_that_misses_every_call_is_named_as_the_reason() {
    let (sandbox, late) = (Sandbox::new(), r#"sleep 0.3; "$0" plain"#);
    for (option, time, reason) in
        [("--duration", "50ms", "--duration was over before"), ("--delay", "1h", "before --delay was over")]
    {
        let ran = sandbox.gpuscope(&["record", option, time, "sh", "-c", late, program("family")]);
        assert!(ran.stderr.contains(reason), "{ran:?}");
    }
    assert!(sandbox.record(&[GPUSCOPE, "record", "true"]).stderr.contains("inside another recording"));
}

#[test]
fn a_signal_ends_the_wait_for_survivors() {
    let sandbox = Sandbox::new();
    let mut live =
        Live::run(&sandbox, &[GPUSCOPE, "record", "-o", FILE, "sh", "-c", LEAVES_ONE_BEHIND, program("obedient")]);
    fs::write(sandbox.path("go"), "").unwrap();
    eventually("it waits", || fs::read_to_string(sandbox.path("stderr")).unwrap().contains("waiting"));
    live.signal_recorder(Signal::TERM);
    assert_eq!((live.wait(), live.ask("launch", 2)), (Some(4), 2));
    assert_eq!(notes(&sandbox.report()), ["interrupted"]);
}

#[test]
fn a_traced_process_is_waited_for_after_the_command_has_ended() {
    let sandbox = Sandbox::new();
    let mut live =
        Live::run(&sandbox, &[GPUSCOPE, "record", "-o", FILE, "sh", "-c", LEAVES_ONE_BEHIND, program("obedient")]);
    fs::write(sandbox.path("go"), "").unwrap();
    eventually("it says why it waits", || fs::read_to_string(sandbox.path("stderr")).unwrap().contains("waiting"));
    live.ask("launch", 9);
    assert_eq!(live.exit(0), Some(4));
    assert_eq!(launches(&sandbox.report()), [9; 2]);
}

#[test]
fn wait_all_waits_for_descendants_that_have_not_begun() {
    let sandbox = Sandbox::new();
    let script = r#"(sleep 0.3; "$0" plain) > /dev/null 2>&1 &"#;
    sandbox.gpuscope(&["record", "-o", FILE, "--wait", "all", "sh", "-c", script, program("family")]).succeeded();
    assert_eq!(launches(&sandbox.report()), [15; 2]);
}

#[test]
fn a_program_without_gpu_calls_is_reported_with_the_likely_reasons() {
    let sandbox = Sandbox::new().with("OCL_ICD_VENDORS", ".");
    fs::write(sandbox.path("static.c"), "int main(void) { return 0; }").unwrap();
    sandbox.run(&["cc", "-static", "-Wall", "-Werror", "static.c", "-o", "static"]).succeeded();
    for (command, reason) in [
        (&["true"][..], "uses none of the APIs"),
        (&["./static"], "statically linked"),
        (&[program("family"), "plain"], "no OpenCL driver is installed"),
    ] {
        let said = sandbox.record(command).stderr;
        let report = sandbox.report();
        assert_eq!((notes(&report), &report["calls"]), (vec!["nothing_traced"], &json!([])));
        let noted = report["notes"][0]["message"].as_str().unwrap();
        assert!(noted.contains(reason) && said.contains("No GPU call was recorded"), "{noted}");
    }
}
