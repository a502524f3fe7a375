//! What the device did, how much it moved, and when.

use serde_json::{Value, json};

use crate::support::*;

fn end(event: &Value) -> u64 {
    number(&event["start_ns"]) + number(&event["duration_ns"])
}

#[test]
fn every_kind_of_transfer_has_its_bytes_direction_and_call() {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("transfers")]).succeeded();
    let (calls, work) = (sandbox.dump("call"), sandbox.dump("work"));
    let describe = |work: &Value| {
        let call = &calls[number(&work["call"]) as usize];
        assert!(number(&call["start_ns"]) <= number(&work["start_ns"]), "{work} starts before {call}");
        json!([call["name"], work["kind"], work["bytes"], work["direction"]])
    };
    let (up, down, across) = ("host_to_device", "device_to_host", "device_to_device");
    let expected = [
        json!(["clEnqueueWriteBuffer", "copy", 100, up]),
        json!(["clEnqueueReadBuffer", "copy", 200, down]),
        json!(["clEnqueueCopyBuffer", "copy", 300, across]),
        json!(["clEnqueueFillBuffer", "fill", 400, null]),
        json!(["clEnqueueWriteBufferRect", "copy", 5 * 3 * 2, up]),
        json!(["clEnqueueMapBuffer", "map", 500, down]),
        json!(["clEnqueueUnmapMemObject", "unmap", 500, null]),
        json!(["clEnqueueMapBuffer", "map", 600, null]),
        json!(["clEnqueueUnmapMemObject", "unmap", 600, up]),
        json!(["clEnqueueWriteImage", "copy", 8 * 7 * 16, up]),
        json!(["clEnqueueCopyImageToBuffer", "copy", 3 * 3 * 16, across]),
        json!(["clEnqueueSVMMemcpy", "copy", 700, up]),
        json!(["clEnqueueSVMMemcpy", "copy", 800, down]),
        json!(["clEnqueueSVMMemcpy", "copy", 900, "host_to_host"]),
        json!(["clEnqueueNDRangeKernel", "kernel", null, null]),
    ];
    assert_eq!(work.iter().map(describe).collect::<Vec<_>>(), expected);
    let sizes = json!({"global_size": [8, 6], "local_size": [4, 3], "offset": [1, 2]});
    assert_eq!(named(&work, "increment")["attributes"], sizes);

    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(column(rows(&report, "transfers"), "bytes"), json!([100 + 30 + 896 + 700, 200 + 800, 300 + 144, 900]));
}

#[test]
fn durations_are_the_ones_that_the_driver_gives_the_program() {
    let sandbox = Sandbox::new();
    let printed = sandbox.record(&[program("self_timed")]).succeeded();
    let own: Vec<u64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    let work = sandbox.dump("work");
    assert_eq!(column(&work, "duration_ns"), json!(own));
    assert_eq!(sandbox.report()["kernels"][0]["total_ns"], own.iter().sum::<u64>());

    // The device's clock is another one. Each kernel must come to lie between its launch and the end of the wait.
    let calls = sandbox.dump("call");
    for work in &work {
        let [launch, wait] = [0, 1].map(|later| &calls[number(&work["call"]) as usize + later]);
        assert!(number(&launch["start_ns"]) <= number(&work["start_ns"]) && end(work) <= end(wait), "{work}\n{wait}");
    }
}

#[test]
fn an_out_of_order_queue_shows_the_order_of_execution() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("ordering"), "out-of-order"]).succeeded(), "40\n");
    let work = sandbox.dump("work");
    assert_eq!(column(&work[..21], "name"), json!([&["increment"; 20][..], &["twice"]].concat()));
    assert!(number(&work[20]["call"]) < number(&work[0]["call"]));
    assert_whole(&sandbox.report());
}

#[test]
fn work_behind_a_user_event_starts_after_it() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("ordering"), "user-event"]).succeeded(), "30\n");
    assert_eq!(launches(&sandbox.report()), [30; 2]);
    let opened = number(&named(&sandbox.dump("call"), "clSetUserEventStatus")["start_ns"]);
    let first = &sandbox.dump("work")[0];
    assert!(number(&first["queued_ns"]) + 20_000_000 <= opened && opened <= number(&first["start_ns"]), "{first}");
}

#[test]
fn without_a_final_finish_unreported_work_is_counted_and_has_no_time() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[program("ordering"), "no-finish"]).succeeded(), "30\n");
    let report = sandbox.report();
    assert_eq!(launches(&report), [34, 30]);
    assert_eq!(notes(&report), ["unreported_work"]);
    assert!(report["notes"][0]["message"].as_str().unwrap().contains("4 commands"));
    assert!(sandbox.gpuscope(&["report"]).succeeded().contains("34 (30 timed)"));
}

#[test]
fn work_past_the_limit_in_flight_is_still_counted() {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("ordering"), "backlog"]).succeeded();
    let report = sandbox.report();
    assert_eq!((launches(&report), notes(&report)), ([250_010, 0], vec!["work_backlog", "unreported_work"]));
}

#[test]
#[ignore = "needs Mesa's OpenCL; scripts/test runs it"]
fn clover_is_timed_without_callbacks_which_would_block_it() {
    let sandbox = Sandbox::new().with("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/mesa.icd").with("LP_CL", "1");
    // Later releases of Mesa have no such device.
    if sandbox.run(&[program("family"), "plain"]).code != Some(0) {
        return assert!(std::env::var_os("CI").is_none(), "Clover should have a device");
    }
    sandbox.record(&[program("threads"), "4", "1", "50"]).succeeded();
    assert_whole(&sandbox.report());
    assert_eq!(launches(&sandbox.report()), [200; 2]);
    let cancelled = ["timeout", "20", program("ordering"), "cancelled"];
    assert_eq!(sandbox.record(&cancelled).succeeded(), sandbox.run(&cancelled).succeeded());
    assert!(notes(&sandbox.report()).contains(&"failed_work"), "{:#}", sandbox.report());
}

#[test]
fn extension_functions_are_traced() {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("extension")]).succeeded();
    let report = sandbox.report();
    let counts = ["clCreateCommandBufferKHR", "clEnqueueCommandBufferKHR"].map(|name| calls_of(&report, name));
    assert_eq!(counts, [1, 3]);
    assert_eq!(column(&sandbox.dump("work"), "kind"), json!(["batch", "batch", "batch"]));
}

/// Mesa 22.3's rusticl gives 0, 1, 2 and 3 for every event. Later ones measure.
#[test]
#[ignore = "needs Mesa's OpenCL; scripts/test runs it"]
fn made_up_driver_times_become_a_note() {
    let rusticl = "/etc/OpenCL/vendors/rusticl.icd";
    let sandbox = Sandbox::new().with("OCL_ICD_VENDORS", rusticl).with("RUSTICL_ENABLE", "llvmpipe");
    let printed = sandbox.record(&[program("self_timed")]).succeeded();
    let report = sandbox.report();
    if printed.lines().all(|duration| duration == "1") {
        let unprofiled = [program("self_timed"), "unprofiled"];
        assert_eq!(sandbox.record(&unprofiled).succeeded(), sandbox.run(&unprofiled).succeeded());
        assert_eq!((launches(&report), notes(&report)), ([50, 0], vec!["made_up_times"]));
        assert_eq!(json!([report["kernels"][0]["total_ns"], report["devices"][0]["busy_ns"]]), json!([null, null]));
    } else {
        assert!(launches(&report)[0] == 50 && !notes(&report).contains(&"made_up_times"), "{report:#}");
    }
}
