//! What Chrome's and PyTorch's events become.

use gpuscope_trace::{Allocation, Class, ClockSnapshot, MemoryKind, Work};
use serde_json::json;

use super::{all, holding, note, open, result, sample, table};
use crate::support::{FILE, Sandbox, rows};

#[test]
fn work_is_linked_to_its_call_in_any_order_and_keeps_its_nanoseconds() {
    let sandbox = holding(sample("pytorch.json"));
    let calls = json!([
        [0, "cudaMemcpyAsync", 40],
        [1, "cuLaunchKernel", 41],
        [2, "cudaStreamSynchronize", 40],
        [3, "cudaMemsetAsync", 40]
    ]);
    assert_eq!(table(&sandbox.dump("call"), "id name tid"), calls);
    let work = json!([
        ["copy", 0, 10_000, 12_000, 5_000, 4096, "host_to_device", 40],
        ["kernel", 1, 20_003, 30_001, 10_002, null, null, 40],
        ["communication", null, null, 35_000, 20_000, null, null, 40],
        ["fill", 3, 110_000, 115_000, 1_000, 64, null, 40],
    ]);
    assert_eq!(table(&sandbox.dump("work"), "kind call issued_ns start_ns duration_ns bytes direction pid"), work);
    assert_eq!(sandbox.dump("work")[1]["attributes"], json!({"grid": [4, 1, 1]}));

    let report = sandbox.report();
    let device = json!([["gpu:1", "Carte à puce 😀", "node7", 104_000, 5_000 + 24_999 + 1_000]]);
    assert_eq!(table(rows(&report, "devices"), "id name host span_ns busy_ns"), device);
    assert_eq!(table(rows(&report, "processes"), "pid rank command"), json!([[40, 3, ["python"]]]));
    assert_eq!(report["complete"], true);
    assert!(note(&report, "not_imported").contains("cuda_sync 1"));
    assert!(note(&report, "work_without_call").contains("for 1 of"));
    assert!(sandbox.gpuscope(&["report", FILE]).succeeded().contains("\nadd<float> "));
}

#[test]
fn memory_classes_and_the_clock_reach_the_recording() {
    let reader = open(&holding(sample("pytorch.json")));
    let [allocation] = &all::<Allocation>(&reader)[..] else { panic!() };
    assert_eq!((allocation.address, allocation.bytes, allocation.duration), (8192, Some(512), Some(55_000)));
    let copy = &all::<Work>(&reader)[0];
    assert_eq!((copy.source_memory, copy.destination_memory), (Some(MemoryKind::PAGEABLE), Some(MemoryKind::DEVICE)));
    let classes: Vec<_> = reader.definitions().functions.values().map(|function| function.class).collect();
    assert_eq!(classes, [Class::SYNC, Class::LAUNCH, Class::TRANSFER, Class::TRANSFER]);

    let unix_time = |text: String| all::<ClockSnapshot>(&open(&holding(text))).first().map(|clock| clock.unix_time);
    assert_eq!(unix_time(sample("pytorch.json")), Some(1_700_000_000_000_000_000));
    let relative = sample("pytorch.json").replace("1700000000000", "5");
    assert_eq!(unix_time(relative.clone()), None);
    let based = relative.replace("\"traceName\"", "\"baseTimeNanoseconds\": 1700000000000000001, \"traceName\"");
    assert_eq!(unix_time(based), Some(1_700_000_000_005_000_001));
}

#[test]
fn steps_are_chosen_as_frames_or_as_ranges() {
    let sandbox = holding(sample("pytorch.json"));
    for filter in [["--frames", "8"], ["--range", "ProfilerStep#8"]] {
        let report = sandbox.report_with(&filter);
        assert_eq!(table(rows(&report, "calls"), "name"), json!([["cudaMemsetAsync"]]));
        assert_eq!((rows(&report, "kernels").len(), rows(&report, "other_work").len()), (0, 1));
    }
    assert_eq!(sandbox.report_with(&["--frames", "7"])["comparison"]["duration_ns"], 100_000);
    let ranges =
        json!([["ProfilerStep#7", "cpu"], ["ProfilerStep#8", "cpu"], ["ProfilerStep#7", "gpu"], ["aten::add", "cpu"]]);
    assert_eq!(table(rows(&sandbox.report(), "ranges"), "name on"), ranges);
}

#[test]
fn a_plain_trace_gives_ranges_marks_and_counters() {
    let sandbox = holding(sample("plain.json"));
    let ranges = json!([
        ["outer", 0, 10_000],
        ["inner", 1_000, 3_500],
        ["load", 2_000, 3_000],
        ["load", 3_000, null],
        ["a \"b\"é😀", 12_000, 1_000],
    ]);
    assert_eq!(table(&sandbox.dump("range"), "name start_ns duration_ns"), ranges);
    assert_eq!(
        table(&sandbox.dump("mark"), "name attributes"),
        json!([["tick", {"n": -3, "list": [1.5, {"on": true}]}]])
    );
    let counters = json!([["heap used", 9_007_199_254_740_993u64], ["heap share", 0.5]]);
    assert_eq!(table(&sandbox.dump("counter"), "name value"), counters);
    let left_out = "counter values that are not numbers 1, ends without a beginning 1, phase O 1.";
    assert!(note(&sandbox.report(), "not_imported").ends_with(left_out));
}

/// More calls than one batch of the sorter holds, each written after its kernel and in falling order.
#[test]
fn links_hold_beyond_memory() {
    const COUNT: u64 = 300_000;
    let pair = |id| {
        format!(
            r#"{{"ph":"X","cat":"kernel","ts":{id}.5,"dur":0,"args":{{"correlation":{id}}}}},
            {{"ph":"X","cat":"cuda_runtime","ts":{id},"args":{{"correlation":{id}}}}},"#
        )
    };
    let work = all::<Work>(&open(&holding(format!("[{}]", String::from_iter((0..COUNT).rev().map(pair))))));
    let expected = (0..COUNT).map(|id| (Some(id), Some(id * 1000), Some(id * 1000 + 500)));
    assert!(work.iter().map(|work| (work.call, work.issued, work.start)).eq(expected));
}

/// As when `CUDA_VISIBLE_DEVICES` shows each of them one GPU.
#[test]
fn ranks_of_one_host_that_use_one_number_do_not_share_a_device() {
    let (sandbox, text) = (Sandbox::new(), sample("pytorch.json"));
    (0..2).for_each(|rank| {
        sandbox.write(&format!("job/{rank}"), text.replace("\"rank\": 3", &format!("\"rank\": {rank}")))
    });
    let report = sandbox.gpuscope(&["report", "--json", "job"]).json();
    let device = json!(["gpu:1", "node7", 30_999]);
    assert_eq!(table(rows(&report, "devices"), "id host busy_ns"), json!([device, device]));
}

#[test]
fn the_categories_of_old_releases_and_of_xpu_mean_the_same() {
    let renamed = [
        ("kernel", "Kernel"),
        ("gpu_memcpy", "Memcpy"),
        ("gpu_memset", "Memset"),
        ("cuda_runtime", "Runtime"),
        ("cuda_driver", "xpu_driver"),
    ];
    let rename = |text: String, (new, old)| text.replace(&format!("\"{new}\""), &format!("\"{old}\""));
    let old = renamed.into_iter().fold(sample("pytorch.json"), rename);
    assert!(old.contains("\"Kernel\""));
    assert_eq!(result(&holding(old)), result(&holding(sample("pytorch.json"))));
}
