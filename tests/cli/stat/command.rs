//! Running the command, and where the results go.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn the_command_keeps_its_stdout_and_its_status() {
    let sandbox = Sandbox::new();
    let ran = sandbox.gpuscope(&["stat", "--", "sh", "-c", "echo mine; exit 7"]);
    assert!(ran.code == Some(7) && ran.stdout == "mine\n" && ran.stderr.contains(" cpu-time"), "{ran:#?}");
    let ran = sandbox.gpuscope(&["stat", "--json", "sh", "-c", "kill -SEGV $$"]);
    assert_eq!((ran.code, &serde_json::from_str::<Value>(&ran.stderr).unwrap()["schema"]), (Some(139), &json!(1)));
    sandbox.gpuscope(&["stat", "no-such-program"]).failed(127, "command not found");
    sandbox.gpuscope(&["stat", "/"]).failed(126, "folder");
}

#[test]
fn a_mistake_is_told_before_the_command_runs() {
    let sandbox = Sandbox::new();
    fs::copy(source("recordings/version-1.scope"), sandbox.path(FILE)).unwrap();
    for (options, cause) in [
        (&["-e", "instructons"][..], "stat --list"),
        (&["-e", "i915/rcs0-busy"], "closing slash"),
        (&["-e", "no_such_pmu/x/"], "there is no PMU no_such_pmu"),
        (&["-r", "0"], "0"),
        (&["-I", "1"], "at least 10ms"),
        (&["-I", "100", "-r", "2"], "cannot be used with"),
        (&["-p", "1"], "cannot be used with"),
        (&["-o", "absent/out"], "cannot write absent/out"),
        (&["-o", FILE], "it is a recording"),
    ] {
        sandbox.gpuscope(&[&["stat"], options, &["--", "touch", "ran"]].concat()).failed(125, cause);
    }
    sandbox.gpuscope(&["stat"]).failed(125, "required");
    sandbox.gpuscope(&["stat", "-p", "4194304"]).failed(125, "no process with pid 4194304");
    assert_eq!(sandbox.files(), [FILE]);
    sandbox.gpuscope(&["stat", "-o", "/dev/full", "true"]).failed(125, "No space");
}

#[test]
fn an_earlier_result_is_replaced_only_by_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.write("stat.json", "earlier ".repeat(1000));
    sandbox.gpuscope(&["stat", "-o", "stat.json", "no-such-program"]).failed(127, "not found");
    assert_eq!(fs::read(sandbox.path("stat.json")).unwrap().len(), 8000);
    assert_eq!(stat(&sandbox, &["true"])["runs"], 1);
}

#[test]
fn cpu_time_is_that_of_the_whole_tree() {
    // One child is waited for, and the other is an orphan by the time that it ends.
    let script = format!("{0} 0 2 60; ({0} 0 1 80 &) | cat", faults());
    let tally = stat(&Sandbox::new(), &["sh", "-c", &script]);
    assert_between(value(&tally, "cpu-time"), 200e6, 260e6);
    assert_between(value(&tally, "user_time") + value(&tally, "system_time"), 180e6, 260e6);
    assert!(number(&tally["elapsed_ns"]) >= 140_000_000);
}

#[test]
fn processes_that_were_there_before_a_run_are_no_part_of_it() {
    let sandbox = Sandbox::new();
    // One ends during the run, and so is waited for by gpuscope.
    let command = "until [ -e done ]; do sleep 0.1; done; sleep 0.1";
    let script = format!("({} 0 1 300; touch done) & exec {GPUSCOPE} stat --json sh -c '{command}'", faults());
    let tally = serde_json::from_str(&sandbox.run(&["sh", "-c", &script]).stderr).unwrap();
    assert_between(value(&tally, "cpu-time"), 1.0, 100e6);
}

#[test]
#[ignore = "needs python3"]
fn children_that_nobody_waits_for_give_a_lower_bound() {
    let script = "import os, signal, sys, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
try: os.wait()
except ChildProcessError: pass";
    let tally = stat(&Sandbox::new(), &["/usr/bin/python3", "-c", script, faults(), "0", "1", "600"]);
    assert_between(value(&tally, "cpu-time"), 400e6, 700e6);
    assert_eq!(event(&tally, "cpu-time")["accuracy"], "lower_bound");
}

#[test]
fn intervals_hold_differences() {
    let lines = stat_lines(&Sandbox::new(), &["-I", "50", faults(), "0", "1", "300"]);
    assert!(lines.len() > 2);
    assert_between(lines.iter().map(|line| value(line, "cpu-time")).sum(), 300e6, 340e6);
    assert_eq!(lines.iter().map(|line| number(&line["elapsed_ns"])).sum::<u64>(), lines[lines.len() - 1]["time_ns"]);
}

#[test]
fn runs_are_averaged_and_a_failure_among_them_is_told() {
    let sandbox = Sandbox::new();
    let script = format!("echo >>runs; n=$(wc -l <runs); {} 0 1 $((n * 50)); [ $n != 2 ] || exit 9", faults());
    let ran = sandbox.gpuscope(&["stat", "--json", "-r", "3", "sh", "-c", &script]);
    let tally: Value = serde_json::from_str(&ran.stderr).unwrap();
    assert_eq!((ran.code, &tally["runs"], notes(&tally).last()), (Some(9), &json!(3), Some(&"failed_runs")));
    assert_between(value(&tally, "cpu-time"), 100e6, 130e6);
    assert_between(event(&tally, "cpu-time")["spread"]["stddev"].as_f64().unwrap(), 40e6, 60e6);
}

#[test]
fn a_signal_reaches_the_command_and_ends_the_runs() {
    let sandbox = Sandbox::new();
    let words = [GPUSCOPE, "stat", "--json", "-r", "5", "sh", "-c", "touch ready; exec sleep 60"];
    let stat = sandbox.command(&words).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the command runs", || sandbox.path("ready").exists());
    kill_process(Pid::from_child(&stat), Signal::TERM).unwrap();
    let ended = stat.wait_with_output().unwrap();
    let tally: Value = serde_json::from_slice(&ended.stderr).unwrap();
    assert_eq!((ended.status.code(), &tally["runs"]), (Some(143), &json!(1)));
}

#[test]
fn a_running_process_is_counted_from_then_on_until_it_ends() {
    let sandbox = Sandbox::new();
    let script = format!(
        "{0} 0 1 200; touch ready; until [ -s stat.json ]; do sleep 0.05; done; {0} 0 1 100; sleep 0.3",
        faults()
    );
    let mut process = sandbox.command(&["sh", "-c", &script]).spawn().unwrap();
    eventually("the first part is done", || sandbox.path("ready").exists());
    let lines = stat_lines(&sandbox, &["-I", "20", "-p", &process.id().to_string()]);
    assert_between(lines.iter().map(|line| value(line, "cpu-time")).sum(), 80e6, 180e6);
    assert!(process.wait().unwrap().success());
}
