use gpuscope_trace::Allocation;
use serde_json::{Value, json};

use super::*;

fn place(function: &str, word: &str) -> String {
    format!("{function} (offload.c:{})", line_of("offload", word))
}

/// The sizes on the lines of `LIBOMPTARGET_INFO` that have these words.
fn sizes(log: &str, words: &str) -> Vec<u64> {
    let size = |line: &str| line.split_once("Size=").unwrap().1.split(',').next().unwrap().parse().unwrap();
    log.lines().filter(|line| line.contains(words)).map(size).collect()
}

fn assert_counts_as_logged(report: &Value, log: &str) {
    assert_whole(report);
    for direction in ["host to device", "device to host"] {
        let logged = sizes(log, &format!("Copying data from {direction}"));
        let row = rows(report, "transfers").iter().find(|row| row["direction"] == direction.replace(' ', "_"));
        let expected = json!([logged.len(), logged.len(), logged.iter().sum::<u64>()]);
        assert_eq!(figures(row.unwrap(), "count host_timed_count bytes"), expected);
    }
    assert_eq!(launches(report), [log.matches("Launching kernel").count() as u64; 2]);
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn counts_and_bytes_are_the_runtimes_own_and_each_has_its_line() {
    let sandbox = sandbox().with("LIBOMPTARGET_INFO", "-1");
    let ran = sandbox.record(&[offload(), "mixed"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let report = sandbox.report();
    assert_counts_as_logged(&report, &ran.stderr);
    let mut allocations = table::<Allocation>(&sandbox);
    allocations.sort_by_key(|row| row.start);
    let expected = [sizes(&ran.stderr, "Creating new map entry"), vec![640]].concat();
    assert_eq!(Vec::from_iter(allocations.iter().flat_map(|row| row.bytes)), expected);
    assert!(allocations.iter().all(|row| row.device.is_some() && row.call < row.release_call && row.call.is_some()));

    let kernels = rows(&report, "kernels");
    assert_eq!(figures(named(kernels, &place("scale", "SCALE")), "count host_timed_count"), json!([3, 3]));
    assert_eq!(named(kernels, &place("mixed", "SET"))["count"], 1);
    let update = rows(&report, "transfer_sites").iter().find(|row| row["site"] == place("mixed", "UPDATE"));
    assert_eq!(figures(update.unwrap(), "direction count bytes"), json!(["host_to_device", 1, 800]));
    named(rows(&report, "ranges"), &format!("omp target enter data in {}", place("mixed", "DATA")));
    assert_eq!(column(rows(&report, "devices"), "id"), json!(["openmp:0", "openmp:1"]));
    assert!(rows(&report, "devices").iter().all(|device| device["host_timed"] == true));

    let calls = sandbox.dump("call");
    let allocation = calls.iter().find(|call| call["arguments"]["bytes"] == 640).unwrap();
    assert_eq!(figures(&allocation["site"], "function line"), json!(["mixed", line_of("offload", "ALLOC")]));
    assert!(sandbox.gpuscope(&["dump", FILE]).succeeded().contains(&format!(" at {}\n", place("mixed", "ALLOC"))));
    let text = sandbox.gpuscope(&["report", "--all", FILE]).succeeded();
    assert!(
        text.contains(&format!("{} * ", place("scale", "SCALE"))) && text.contains("* Timed on the host"),
        "{text}"
    );

    // The parallel regions within a kernel are the device's affair.
    assert!(rows(&report, "ranges").iter().all(|range| range["name"].as_str().unwrap().starts_with("omp target")));
    let region = sandbox.report_with(&["--range", &format!("omp target in {}", place("scale", "SCALE"))]);
    assert_eq!((launches(&region), column(rows(&region, "transfers"), "bytes")), ([3; 2], json!([24_000, 24_000])));
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn nowait_regions_are_named_so_and_lie_on_other_threads() {
    let sandbox = sandbox().with("LIBOMPTARGET_INFO", "-1");
    let ran = sandbox.record(&[offload(), "nowait"]);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_counts_as_logged(&sandbox.report(), &ran.stderr);
    let (ranges, name) = (sandbox.dump("range"), format!("omp target nowait in {}", place("later", "NOWAIT")));
    assert_eq!(column(&ranges, "name"), json!(vec![name; 4]));
    assert!(ranges.iter().all(|range| range["tid"] != range["pid"]));
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn parallel_regions_on_the_host_are_ranges() {
    let sandbox = sandbox();
    sandbox.record(&[offload(), "parallel"]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    let [range] = rows(&report, "ranges") else { panic!("{report:#}") };
    assert_eq!(
        figures(range, "name domain count"),
        json!([format!("omp parallel in {}", place("on_host", "PARALLEL")), "openmp", 5])
    );
    assert!(number(&range["p50_ns"]) >= 2_000_000);
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn a_loop_that_maps_its_data_each_time_is_found_and_its_twin_is_not() {
    let sandbox = sandbox();
    sandbox.record_with(&["--hash-transfers"], &[offload(), "wasteful"]).succeeded();
    let report = sandbox.report();
    let finding = |report: &Value, kind| rows(report, "findings").iter().find(|row| row["kind"] == kind).cloned();
    for kind in ["duplicate_transfer", "round_trip"] {
        let found = finding(&report, kind).unwrap_or_else(|| panic!("no {kind} in {report:#}"));
        assert_eq!([&found["count"], &found["site"]["line"]], [19, line_of("offload", "RELAX")]);
    }
    sandbox.record_with(&["--hash-transfers"], &[offload(), "resident"]).succeeded();
    let report = sandbox.report();
    assert_eq!(
        ["duplicate_transfer", "round_trip", "repeated_allocation"].map(|kind| finding(&report, kind)),
        [const { None }; 3]
    );
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn ranks_that_give_their_devices_one_number_do_not_share_them() {
    let sandbox = sandbox();
    for rank in ["PMI_RANK=0", "PMI_RANK=1"] {
        sandbox.run(&["env", rank, GPUSCOPE, "record", "-o", "run/%r.scope", "--", offload(), "mixed"]).succeeded();
    }
    let devices = |input| {
        let report = sandbox.gpuscope(&["report", "--json", input]).json();
        rows(&report, "devices").len()
    };
    assert!(devices("run/0.scope") > 0);
    assert_eq!(devices("run"), 2 * devices("run/0.scope"));
}
