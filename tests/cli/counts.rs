//! Programs whose totals are known. Each prints the number that its kernels computed.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

#[test]
fn every_call_of_a_simple_program_is_listed_in_order() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("family"), "plain"]).succeeded(), "15\n");
    let set_up = [
        "clGetPlatformIDs",
        "clGetDeviceIDs",
        "clCreateContext",
        "clCreateCommandQueue",
        "clCreateProgramWithSource",
        "clBuildProgram",
        "clCreateBuffer",
        "clCreateKernel",
        "clSetKernelArg",
    ];
    let launch = "clEnqueueNDRangeKernel";
    let expected = [&set_up[..], &[launch; 10], &["clFinish"], &[launch; 5], &["clEnqueueReadBuffer"]].concat();
    let calls = sandbox.dump("call");
    assert_eq!(column(&calls, "name"), json!(expected));
    assert_eq!(column(&calls, "id"), json!(Vec::from_iter(0..expected.len())));
    for pair in calls.windows(2) {
        assert!(number(&pair[0]["start_ns"]) + number(&pair[0]["duration_ns"]) <= number(&pair[1]["start_ns"]));
    }

    let (create, set) = (named(&calls, "clCreateBuffer"), named(&calls, "clSetKernelArg"));
    assert_eq!(create["arguments"]["flags"], "CL_MEM_COPY_HOST_PTR");
    assert_eq!(create["arguments"]["size"], 4096);
    assert_eq!(named(&calls, "clEnqueueReadBuffer")["arguments"]["buffer"], create["result"]);
    assert_eq!(named(&calls, "clCreateKernel")["arguments"]["kernel_name"], "increment");
    assert_eq!(named(&calls, "clCreateKernel")["result"], set["arguments"]["kernel"]);
    assert_eq!(named(&calls, "clGetPlatformIDs")["outputs"]["platforms"][0], calls[1]["arguments"]["platform"]);
    assert!(calls[4]["arguments"]["strings"][0].as_str().unwrap().starts_with("__kernel void increment("));
}

fn check_threads(threads: u64, at_once: u64, each: u64) {
    let sandbox = Sandbox::new();
    let [a, b, c] = [threads, at_once, each].map(|count| count.to_string());
    assert_eq!(sandbox.record(&[program("threads"), &a, &b, &c]).succeeded().trim(), (threads * each).to_string());
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(launches(&report), [threads * each; 2]);
    assert_eq!(calls_of(&report, "clEnqueueNDRangeKernel"), threads * each);
    assert_eq!([calls_of(&report, "clFinish"), calls_of(&report, "clReleaseKernel")], [threads; 2]);
    let tids: BTreeSet<_> = sandbox.dump("call").iter().map(|call| number(&call["tid"])).collect();
    assert_eq!(tids.len() as u64, threads + 1);
}

#[test]
fn threads() {
    check_threads(8, 8, 1000);
}

#[test]
fn two_hundred_and_fifty_six_threads_at_once() {
    check_threads(256, 256, 20);
}

#[test]
fn two_thousand_short_lived_threads() {
    check_threads(2000, 20, 2);
}

#[test]
fn forked_children_are_processes_of_their_own() {
    // PoCL's usual device has threads, which a forked child lacks.
    let sandbox = Sandbox::new().with("POCL_DEVICES", "basic");
    assert_eq!(sandbox.record(&[program("family"), "fork"]).succeeded(), "15\n");
    let report = sandbox.report();
    assert_whole(&report);
    let mut found = Vec::new();
    for process in rows(&report, "processes") {
        let own = sandbox.report_with(&["--pid", &process["pid"].to_string()]);
        assert_eq!(column(rows(&own, "kernels"), "name"), json!(["increment"]));
        found.push((number(&process["exit_code"]), launches(&own)));
    }
    found.sort();
    assert_eq!(found, [(0, [15; 2]), (1, [100; 2]), (2, [200; 2]), (3, [300; 2])]);
    assert_eq!(rows(&report, "devices").len(), 1);
}

#[test]
fn exec_keeps_both_images() {
    let (sandbox, family) = (Sandbox::new().with("POCL_DEVICES", "basic"), program("family"));
    assert_eq!(sandbox.record(&[family, "exec"]).succeeded(), "15\n");
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(launches(&report), [25; 2]);
    let processes = rows(&report, "processes");
    assert_eq!(column(processes, "command"), json!([[family, "exec"], [family, "plain"]]));
    assert_eq!(column(processes, "exit_code"), json!([null, 0]));
    assert_eq!(processes[0]["pid"], processes[1]["pid"]);
}

#[test]
fn several_processes_at_once() {
    let sandbox = Sandbox::new();
    let script = r#"for n in 100 200 300 400; do "$0" 2 2 $n & done; wait"#;
    sandbox.record(&["sh", "-c", script, program("threads")]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(launches(&report), [2000; 2]);
    assert_eq!(column(rows(&report, "transfers"), "bytes"), json!([4 * 4]));
    assert_eq!(rows(&report, "processes").len(), 5);
}

#[test]
fn a_program_may_close_every_descriptor() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("family"), "close"]).succeeded(), "15\n");
    assert_eq!(launches(&sandbox.report()), [15; 2]);
}

#[test]
fn a_loader_opened_with_dlopen() {
    let sandbox = Sandbox::new();
    sandbox.record(&[compile("dlopened", "dlopened", &["-ldl"])]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    let transfer = &report["transfers"][0];
    assert_eq!(
        json!([transfer["direction"], transfer["count"], transfer["bytes"]]),
        json!(["host_to_device", 7, 7000])
    );
}

#[test]
fn a_flood_of_calls_while_the_recorder_is_stopped_loses_none() {
    use rustix::process::Signal;
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[]);
    // With no descriptor to spare, it must still tell a stopped recorder from a dead one.
    assert_eq!(live.ask("descriptors", 0), 0);
    live.signal_recorder(Signal::STOP);
    // Several times what the ring holds.
    live.tell("call", 1_000_000);
    std::thread::sleep(std::time::Duration::from_millis(700));
    live.signal_recorder(Signal::CONT);
    assert_eq!(live.answer(), 1_000_000);
    assert_eq!(live.exit(0), Some(0));
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(calls_of(&report, "clSetKernelArg"), 1_000_002);
    assert_eq!(column(rows(&report, "notes"), "kind"), json!(["stalled"]));
}
