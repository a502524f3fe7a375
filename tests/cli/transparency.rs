//! A program behaves as it does untraced.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn same_traced(sandbox: &Sandbox, command: &[&str]) -> Ran {
    let (plain, traced) = (sandbox.run(command), sandbox.record(command));
    assert_eq!((plain.code, &plain.stdout), (traced.code, &traced.stdout), "{}", traced.stderr);
    traced
}

#[test]
fn profiling_is_hidden_from_queues_that_did_not_ask_for_it() {
    let sandbox = Sandbox::new();
    let printed = same_traced(&sandbox, &[program("queries")]).succeeded();
    assert_eq!(["status -7, untouched", "status 0, given"].map(|answer| printed.matches(answer).count()), [10, 4]);
    assert_eq!(launches(&sandbox.report()), [7; 2]);
}

#[test]
fn failed_calls_keep_their_status_errno_and_outputs() {
    let sandbox = Sandbox::new();
    assert_eq!(same_traced(&sandbox, &[program("mistakes")]).code, Some(3));
    let report = sandbox.report();
    let failures = rows(&report, "failures").iter().map(|row| json!([row["name"], row["error"], row["count"]]));
    let expected = [
        json!(["clSetKernelArg", "CL_INVALID_ARG_INDEX", 3]),
        json!(["clGetDeviceIDs", "CL_INVALID_VALUE", 1]),
        json!(["clCreateKernel", "CL_INVALID_KERNEL_NAME", 1]),
        json!(["clEnqueueReadBuffer", "CL_INVALID_VALUE", 1]),
        json!(["clEnqueueNDRangeKernel", "CL_INVALID_COMMAND_QUEUE", 1]),
    ];
    assert_eq!(failures.collect::<Vec<_>>(), expected);
    assert_eq!(named(rows(&report, "calls"), "clSetKernelArg")["errors"], 3);
    assert!(sandbox.dump("work").is_empty());
    assert!(sandbox.gpuscope(&["report"]).succeeded().contains("CL_INVALID_ARG_INDEX"));
    let dump = sandbox.gpuscope(&["dump"]).succeeded();
    assert!(dump.contains("[2Jsuch") && !dump.contains('\x1b'), "{dump}");
}

#[test]
fn descriptors_signal_masks_and_limits_are_the_commands_own() {
    let script = "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; umask; ulimit -a";
    same_traced(&Sandbox::new(), &["/bin/sh", "-c", script]).succeeded();
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let sandbox = Sandbox::new();
    let ignoring = |prefix: &[&str]| {
        let shell = ["sh", "-c", r#"trap '' HUP PIPE; exec "$@" grep SigIgn /proc/self/status"#, "sh"];
        sandbox.run(&[&shell, prefix].concat()).succeeded()
    };
    assert_eq!(ignoring(&[GPUSCOPE, "record", "--"]), ignoring(&[]));
}

#[test]
fn the_users_own_layer_is_still_loaded_after_exec() {
    let sandbox = Sandbox::new().with("OPENCL_LAYERS", compile("user_layer", "user_layer.so", &["-shared", "-fPIC"]));
    let ran = sandbox.record(&[program("family"), "exec"]);
    assert_eq!(ran.stderr.matches("user layer").count(), 2, "{ran:?}");
    assert_eq!(launches(&sandbox.report())[0], 25);
}

#[test]
fn api_none_leaves_the_environment_alone() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.gpuscope(&["record", "--api", "none", "env"]).succeeded(), sandbox.run(&["env"]).succeeded());
}

#[test]
fn a_recording_is_private_and_holds_no_environment() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new().with("TOKEN", "hunter2");
    sandbox.record(&[program("family"), "plain"]).succeeded();
    assert_eq!(sandbox.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let definitions = format!("{:?}", gpuscope_trace::Reader::open(&sandbox.path(FILE)).unwrap().definitions());
    assert!(definitions.contains("plain") && !definitions.contains("hunter2"));
}
