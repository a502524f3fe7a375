//! Whom samples are taken of, when, and what happens if they cannot be.

use std::collections::{BTreeMap, BTreeSet};

use gpuscope_analysis::stacks::Stacks;
use gpuscope_trace::{Call, Reader, Sample};

use super::*;

fn open(sandbox: &Sandbox) -> Reader {
    Reader::open(&sandbox.path(FILE)).unwrap()
}

fn assert_family(sandbox: &Sandbox) {
    assert_callers(sandbox, &["in_thread", "helper"]);
    assert_callers(sandbox, &["in_child", "family", "main"]);
    assert_callers(sandbox, &["planted", "main"]);
    let [thread, child, other] = ["in_thread", "in_child", "planted"].map(|name| through(sandbox, name).remove(0));
    let report = sandbox.report();
    let process = |sample: &Value| rows(&report, "processes").iter().find(|row| row["pid"] == sample["pid"]).unwrap();
    assert!(thread["pid"] == report["processes"][0]["pid"] && thread["tid"] != thread["pid"]);
    assert_eq!(process(&child)["parent_pid"], thread["pid"]);
    assert_eq!(figures(process(&other), "parent_pid command"), json!([thread["pid"], [busy(), "planted"]]));
    let threads = open(sandbox).definitions().threads.clone();
    assert_eq!(threads.values().find(|row| row.tid == thread["tid"].as_u64()).unwrap().name.as_deref(), Some("helper"));

    let of_child = sandbox.report_with(&["--pid", &child["pid"].to_string()]);
    assert_eq!([total(&of_child, "in_child"), total(&of_child, "in_thread")], [total(&report, "in_child"), 0]);
}

#[test]
fn threads_and_children_are_sampled() {
    assert_family(&sample(&[busy(), "family"]));
}

#[test]
fn a_running_process_is_sampled_with_what_it_starts() {
    let sandbox = Sandbox::new();
    attach(&sandbox, Paused::start(&sandbox, &[busy(), "pause", "family"]));
    assert_family(&sandbox);
}

#[test]
fn a_threads_samples_and_calls_share_its_rows() {
    let sandbox = Sandbox::new();
    let program = compile("sampled", "sampled", &[&FLAGS[..], &["-lOpenCL"]].concat());
    sandbox.run(&[&RECORD[..], &["--", "sh", "-c", "\"$0\"; exec \"$0\"", program]].concat()).succeeded();
    let reader = open(&sandbox);
    let threads = &reader.definitions().threads;
    let calling: BTreeSet<_> =
        reader.blocks_of::<Call>().flat_map(|b| reader.rows::<Call>(b)).map(|c| c.thread).collect();
    let mut samples = BTreeMap::<u32, u32>::new();
    for sample in reader.blocks_of::<Sample>().flat_map(|block| reader.rows::<Sample>(block)) {
        *samples.entry(sample.thread).or_default() += 1;
    }
    assert!(calling.len() == 8 && calling.iter().all(|thread| samples[thread] >= 10), "{calling:?} {samples:?}");
    assert_eq!(threads.values().map(|thread| thread.tid).collect::<BTreeSet<_>>().len(), threads.len(), "{threads:#?}");
    assert_eq!(reader.definitions().processes.len(), 4, "{:#?}", reader.definitions().processes);
}

#[test]
fn stacks_pass_through_the_probe() {
    let sandbox = Sandbox::new();
    let command = format!("echo call 3000000 exit 0 | {}", program("obedient"));
    sandbox.run(&[&RECORD[..], &["--", "sh", "-c", &command]].concat()).succeeded();
    // `dump` would print millions of calls too.
    let reader = open(&sandbox);
    let stacks = Stacks::new(reader.definitions());
    let samples = reader.blocks_of::<Sample>().flat_map(|block| reader.rows::<Sample>(block));
    let is_probe = |function| stacks.module(function).is_some_and(|path| path.contains("libgpuscope-probe"));
    let in_probe: Vec<_> =
        samples.filter_map(|one| one.stack).filter(|&id| stacks.functions(id).any(is_probe)).collect();
    let whole = in_probe.iter().filter(|&&id| stacks.functions(id).any(|f| stacks.name(f) == "main")).count();
    // The driver's compiler can be deeper than the copy of the stack.
    assert!(whole * 2 > in_probe.len(), "{whole} of {}", in_probe.len());
}

#[test]
fn samples_keep_to_the_window_and_adjacent_spans_add_up() {
    let sandbox = Sandbox::new();
    let command = words(&["--delay=100ms", "--duration=1s"], &[busy(), "pause", "parts", "parts", "pause"]);
    let mut recording = Paused::start(&sandbox, &command);
    recording.go_on();
    recording.finish();
    let (report, samples) = (sandbox.report(), sandbox.dump("sample"));
    let [start, end] = ["start_ns", "end_ns"].map(|key| number(&report["windows"][0][key]));
    assert!(!samples.is_empty() && samples.iter().all(|sample| (start..end).contains(&number(&sample["start_ns"]))));
    assert!(total(&report, "main") > 0, "{report:#}");
    let middle = format!("{}ns", samples[samples.len() / 2]["start_ns"]);
    let halves =
        ["--to", "--from"].map(|side| number(&sandbox.report_with(&[side, &middle])["cpu"]["samples"]) as usize);
    assert_eq!(halves, [samples.len() / 2, samples.len().div_ceil(2)]);
}

#[test]
fn samples_that_find_no_room_are_counted() {
    let sandbox = Sandbox::new();
    let command = words(&["--sample-rate=5000"], &[busy(), "pause", "parts", "pause", "planted"]);
    let mut recording = Paused::start(&sandbox, &command);
    recording.while_stopped(|recording| {
        recording.go_on();
        recording.await_pause();
    });
    recording.finish();
    let report = sandbox.report();
    assert!(report["complete"] == false && notes(&report).contains(&"samples_lost"), "{report:#}");
    let all = number(&report["lost_events"]) + number(&report["cpu"]["samples"]);
    assert!((3000..7000).contains(&all), "{all} of about 4,500");
}

#[test]
fn a_killed_recorder_leaves_names() {
    let sandbox = Sandbox::new();
    let mut recording = Paused::start(&sandbox, &words(&[], &[busy(), "planted", "pause"]));
    eventually("names are written", || total(&sandbox.report(), "planted") > 0);
    recording.0.kill().unwrap();
    recording.0.wait().unwrap();
    let report = sandbox.report();
    assert!(total(&report, "planted") > 0 && notes(&report).contains(&"cut_short"), "{report:#}");
}

#[test]
fn when_perf_events_are_refused_the_recording_goes_on_and_says_how_to_allow_them() {
    let sandbox = Sandbox::new();
    let command = ["--", "sh", "-c", "echo began >&2; exec \"$0\"", program("transfers")];
    let ran = sandbox.run(&[&[compile("no_perf", "no_perf", &[])], &RECORD[..], &command].concat());
    let (before, after) = ran.stderr.split_once("began").unwrap();
    assert!(before.contains("not sampled: permission denied") && before.contains("CAP_PERFMON"), "{ran:#?}");
    assert!(ran.code == Some(0) && !after.contains("not sampled"), "{ran:#?}");
    let report = sandbox.report();
    assert!(notes(&report) == ["no_samples"] && report["cpu"]["samples"].is_null(), "{report:#}");
    assert!(calls_of(&report, "clCreateContext") > 0);
}

#[test]
fn sampling_that_finds_nothing_is_not_sampling_that_was_off() {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&["record", "-o", FILE, "--api=none", "--sample-cpu", "--sample-rate=1", "true"]).succeeded();
    assert_eq!(figures(&sandbox.report()["cpu"], "samples functions"), json!([0, []]));
    sandbox.gpuscope(&["record", "--sample-cpu", "--system"]).failed(125, "--pid");
    sandbox.gpuscope(&["record", "--sample-rate=100", "true"]).failed(125, "--sample-cpu");
    sandbox.gpuscope(&["record", "--sample-cpu", "--sample-rate=0", "true"]).failed(125, "--sample-rate");
}
