//! The device's work, whose true times follow from the stand-in's rules.

use std::collections::BTreeMap;

use gpuscope_trace::{MemoryKind, Work};

use super::*;

/// Every piece of work with the name of its call, which it does not precede.
fn by_call(sandbox: &Sandbox) -> Vec<Value> {
    let calls = BTreeMap::from_iter(sandbox.dump("call").into_iter().map(|call| (number(&call["id"]), call)));
    let mut work = sandbox.dump("work");
    for work in work.iter_mut().filter(|work| !work["call"].is_null()) {
        let call = &calls[&number(&work["call"])];
        assert!(number(&work["start_ns"]) >= number(&call["start_ns"]) && work["issued_ns"] == call["start_ns"]);
        work["by"] = call["name"].clone();
    }
    work
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn one_build_gives_the_same_work_in_every_release() {
    let quirks = ["own_ids", "wall_clock", "early"].map(|quirk| (13, quirk));
    for (release, quirk) in RELEASES.map(|release| (release, "")).into_iter().chain(quirks) {
        let toolkit = Toolkit::of(release);
        let sandbox = toolkit.sandbox().with("STANDIN", quirk);
        assert_eq!(sandbox.record(&[toolkit.app, "plain"]).succeeded(), format!("{}\n", 50 * 30 * 64));
        let (report, work) = (sandbox.report(), by_call(&sandbox));
        assert_whole(&report);
        let kernels = table(rows(&report, "kernels"), "name count total_ns");
        assert_eq!(kernels, json!([[SAXPY, 50, 50 * 30_000]]), "{release} {quirk}");
        assert_eq!(table(rows(&report, "devices"), "id name"), json!([[FIRST_DEVICE, "Stand-in 0"]]));
        let expected = json!([
            ["copy", "cudaMemcpy", 65536, "host_to_device", 1000 + 65536 / 4],
            ["fill", "cudaMemsetAsync", 512, null, 1000 + 512 / 10],
            ["kernel", "cudaLaunchKernel", null, null, 30_000],
            ["copy", "cudaMemcpyAsync", 4, "device_to_host", 1000],
        ]);
        assert_eq!(table(&[0, 1, 2, 52].map(|at| work[at].clone()), "kind by bytes direction duration_ns"), expected);
        let shape =
            json!({"grid": [5, 2, 3], "block": [8, 4, 2], "shared_memory_bytes": 116, "registers_per_thread": 32});
        assert_eq!(work[2]["attributes"], shape);

        // One stream runs one thing at a time, and has ended when the program's wait does.
        let end = |row: &Value| number(&row["start_ns"]) + number(&row["duration_ns"]);
        assert!(work.windows(2).all(|pair| end(&pair[0]) <= number(&pair[1]["start_ns"]) + 2000), "{quirk}");
        assert!(end(&work[52]) <= end(named(&sandbox.dump("call"), "cudaDeviceSynchronize")) + 20_000, "{quirk}");
    }
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn streams_are_queues_whose_kernels_overlap() {
    let sandbox = newest().record("streams", "", &[]);
    let (report, work) = (sandbox.report(), by_call(&sandbox));
    assert_whole(&report);
    let [first, collective, longer] = ["plain_c", "ncclDevKernel_AllReduce_Sum_f", "longer"].map(|it| named(&work, it));
    assert_eq!(figures(first, "kind by duration_ns"), json!(["kernel", "cudaLaunchKernelExC", 200_000_000]));
    assert_eq!(figures(collective, "kind by duration_ns"), json!(["communication", "cuLaunchKernelEx", 200_000_000]));
    assert!(first["queue"] == longer["queue"] && first["queue"] != collective["queue"]);
    assert!(number(&report["devices"][0]["busy_ns"]) < 1_400_000_000);
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    let names = reader.definitions().queues.values().map(|queue| queue.name.as_deref().unwrap());
    assert_eq!(Vec::from_iter(names), ["stream 9", "stream 10"]);

    let calls = sandbox.dump("call");
    let config = |name, keys| figures(&named(&calls, name)["arguments"]["config"], keys);
    assert_eq!(config("cudaLaunchKernelExC", "gridDim.x blockDim.x dynamicSmemBytes"), json!([200_000, 64, 8]));
    assert_eq!(config("cuLaunchKernelEx", "gridDimX blockDimX sharedMemBytes"), json!([200_000, 128, 24]));
    assert_eq!(figures(named(&calls, "cudaStreamQuery"), "status_name failed"), json!(["cudaErrorNotReady", false]));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_graphs_nodes_belong_to_its_launch_and_captured_calls_run_nothing() {
    for release in RELEASES {
        let sandbox = Toolkit::of(release).record("graphs", "", &[]);
        let (report, work) = (sandbox.report(), by_call(&sandbox));
        assert_whole(&report);
        assert_eq!((launches(&report), calls_of(&report, "cudaLaunchKernel"), work.len()), ([21; 2], 3, 35));
        for launch in work.chunks(5) {
            assert!(launch.iter().all(|node| node["by"] == "cuGraphLaunch" && node["call"] == launch[0]["call"]));
            assert_eq!(column(launch, "kind"), json!(["copy", "fill", "kernel", "kernel", "kernel"]));
            let nodes = Vec::from_iter(launch.iter().map(|node| node["attributes"].clone()));
            assert_eq!(table(&nodes, "graph graph_node"), json!([[1, 1], [1, 2], [1, 3], [1, 4], [1, 5]]));
        }
    }
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn peer_copies_and_unified_memory_name_their_devices() {
    const SECOND_DEVICE: &str = "a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1";
    for release in RELEASES {
        let sandbox = Toolkit::of(release).record("memories", "", &[]);
        assert_whole(&sandbox.report());
        let moves = Vec::from_iter(by_call(&sandbox).into_iter().filter(|work| work["kind"] != "kernel"));
        let expected = json!([
            ["copy", 1000, "device_to_device", SECOND_DEVICE],
            ["copy", 500, "device_to_device", SECOND_DEVICE],
            ["migrate", 4096, "host_to_device", SECOND_DEVICE],
            ["migrate", 4096, "device_to_host", SECOND_DEVICE],
        ]);
        assert_eq!(table(&moves, "kind bytes direction device"), expected);
        assert_eq!(moves[0]["attributes"], json!({"source_device": FIRST_DEVICE, "destination_device": SECOND_DEVICE}));
        assert_eq!(
            (&moves[0]["by"], &moves[2]["attributes"]["cause"]),
            (&json!("cudaMemcpyPeer"), &json!("page fault"))
        );
    }
    let report = newest().record("memories", "no_migrations", &[]).report();
    assert!(note(&report, "untraced").contains("unified memory's traffic here (CUPTI_ERROR_UM_PROFILING"));
    assert_whole(&newest().record("plain", "no_migrations", &[]).report());
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn copies_say_whether_their_memory_is_pinned() {
    for (case, memory, rate) in [("pageable", MemoryKind::PAGEABLE, 4), ("pinned", MemoryKind::PINNED, 10)] {
        let work = all::<Work>(&newest().record(case, "", &[]));
        let copies = work.iter().filter(|it| it.bytes.is_some());
        let found = Vec::from_iter(copies.map(|it| (it.source_memory, it.destination_memory, it.duration)));
        assert_eq!(found, [(Some(memory), Some(MemoryKind::DEVICE), Some(1000 + (4 << 20) / rate)); 40]);
    }
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_download_is_hashed_once_the_program_has_waited_for_it() {
    for quirk in ["", "own_ids"] {
        let sandbox = newest().record("contents", quirk, &["--hash-transfers"]);
        let mut copies = all::<Work>(&sandbox);
        copies.sort_by_key(|copy| copy.call);
        let is_as_first = Vec::from_iter(copies.iter().map(|copy| copy.hash.map(|_| copy.hash == copies[0].hash)));
        // Nobody can know what an upload holds that follows a download in its stream.
        assert_eq!(is_as_first, [&[Some(true); 6][..], &[None, None, Some(false)]].concat());
        let (work, calls) = (sandbox.dump("work"), sandbox.dump("call"));
        let given = figures(&named(&calls, "cudaMemcpy")["arguments"], "src dst");
        assert_eq!(figures(&work[0]["attributes"], "source destination"), given);
        assert_eq!(work[2]["attributes"]["source"], given[1]);
    }
    assert!(all::<Work>(&newest().record("contents", "", &[])).iter().all(|copy| copy.hash.is_none()));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn memory_that_the_program_may_have_changed_and_managed_memory_are_not_hashed() {
    let mut copies = all::<Work>(&newest().record("detours", "", &["--hash-transfers"]));
    copies.sort_by_key(|copy| copy.call);
    let is_as_first = Vec::from_iter(copies.iter().map(|copy| copy.hash.map(|_| copy.hash == copies[0].hash)));
    assert_eq!(is_as_first, [Some(true), Some(true), None, Some(true), None]);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn records_that_are_lost_or_wrong_become_notes() {
    for (quirk, kind, words, counts, lost) in [
        ("drop", "dropped_records", "dropped 5 of", [45, 45], 5),
        ("zero", "no_device_times", "Stand-in 0 gave no timestamps for 5 commands", [50, 45], 0),
        ("reversed", "impossible_times", "for 5 commands", [50, 45], 0),
        ("silent", "unreported_work", "no record for 50 of the kernel launches", [0, 0], 50),
        ("fatal", "untraced", "gave up on CUDA with error 8: No memory is left.", [50, 50], 0),
    ] {
        let report = newest().record("plain", quirk, &[]).report();
        assert_eq!((notes(&report), launches(&report), number(&report["lost_events"])), (vec![kind], counts, lost));
        assert!(note(&report, kind).contains(words), "{}", note(&report, kind));
    }
    // Libraries launch some kernels in ways that have no callback.
    let sandbox = newest().record("plain", "internal", &[]);
    assert_whole(&sandbox.report());
    assert_eq!(sandbox.dump("work").iter().filter(|work| work["call"].is_null() && work["name"] == SAXPY).count(), 5);
}
