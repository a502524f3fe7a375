//! Real traces, against figures that were worked out in exact arithmetic, and against TraceLens's own references.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::{note, table};
use crate::support::{Sandbox, corpus, number, rows};

/// The file or its folder; events; kernels, their time, busy time and span, in nanoseconds.
const KINETO: &[(&str, u64, [u64; 4])] = &[
    ("two-ranks/sampled_rank-0.json.gz", 4855, [1154, 606_519_000, 547_656_000, 1_222_847_000]),
    ("two-ranks/sampled_rank-1.json.gz", 4720, [1104, 651_026_000, 580_050_000, 1_231_186_000]),
    ("v100-nccl-216k", 216_092, [19370, 977_859_000, 1_000_613_000, 1_732_965_000]),
    ("a100-nccl", 40573, [2700, 162_532_340, 157_500_014, 660_551_005]),
    ("a100-alexnet", 1408, [79, 10_692_000, 66_141_000, 12_920_244_000]),
    ("a100-event-sync", 149, [3, 369_000, 372_000, 19_506_000]),
    ("a100-cupti-counters", 4222, [0; 4]),
    ("cpu-only", 30, [0; 4]),
    ("mtia", 455_739, [0; 4]),
    ("mi250-toy", 220, [14, 110_881, 149_042, 8_911_887]),
    ("h100-bert", 2551, [60, 307_197, 309_437, 3_907_825]),
    ("mi300-bert", 2653, [60, 388_344, 390_748, 3_495_976]),
    ("mi300-resnet-rccl", 56451, [2995, 97_255_826, 84_002_056, 86_567_708]),
    ("mi210-gpu-only", 2443, [562, 5_343_422, 5_343_422, 5_979_503]),
    ("vllm-graph", 1993, [425, 10_674_517, 10_717_708, 10_743_181]),
];

fn report(path: &Path) -> Value {
    let printed = Sandbox::new().gpuscope(&["report", "--json", path.to_str().unwrap()]).succeeded();
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(report["complete"], true, "{path:?}");
    report
}

fn sum(report: &Value, tables: &str, key: &str) -> u64 {
    tables.split(' ').flat_map(|table| rows(report, table)).map(|row| number(&row[key])).sum()
}

fn totals(report: &Value) -> [u64; 4] {
    [("kernels", "count"), ("kernels", "total_ns"), ("devices", "busy_ns"), ("devices", "span_ns")]
        .map(|(table, key)| sum(report, table, key))
}

#[test]
fn pytorch_traces_give_the_exact_figures() {
    let Some(kineto) = corpus("traces/kineto") else { return };
    for folder in kineto.read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
        assert!(KINETO.iter().any(|(name, ..)| Path::new(name).starts_with(&folder)), "{folder:?} has no figures");
    }
    for (name, events, figures) in KINETO {
        let report = report(&kineto.join(name));
        assert_eq!(totals(&report), *figures, "{name}");
        assert!(note(&report, "imported").contains(&format!("PyTorch trace with {events} events")), "{name}");
        let on_device = rows(&report, "ranges").iter().filter(|range| range["on"] == "gpu");
        let on_device: u64 = on_device.map(|range| number(&range["count"])).sum();
        match *name {
            "mtia" => assert_eq!(on_device, 25814),
            "a100-cupti-counters" => assert_eq!(on_device, 77),
            _ => {}
        }
    }
    let job = report(&kineto.join("two-ranks"));
    assert_eq!(table(rows(&job, "processes"), "rank"), json!([[0], [1]]));
    assert_eq!(table(rows(&job, "devices"), "busy_ns"), json!([[547_656_000], [580_050_000]]));
}

fn sheet(path: &Path) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
fn tracelens_agrees() {
    /// It adds up doubles, which at these times lose up to a nanosecond for each kernel.
    const ITS_ERROR_NS: f64 = 60.0;
    let Some(kineto) = corpus("traces/kineto") else { return };
    for name in ["h100-bert", "mi300-bert", "mi210-gpu-only", "vllm-graph"] {
        let (folder, report) = (kineto.join(name), report(&kineto.join(name)));
        let timeline = sheet(&folder.join("gpu_timeline.csv"));
        for (theirs, ours) in [
            ("computation_time", "compute_ns"),
            ("exposed_comm_time", "exposed_communication_ns"),
            ("exposed_memcpy_time", "exposed_copy_ns"),
            ("busy_time", "busy_ns"),
            ("idle_time", "idle_ns"),
            ("total_time", "span_ns"),
            ("total_comm_time", "communication_ns"),
        ] {
            let ms: f64 = timeline.iter().find(|row| row["type"] == theirs).unwrap()["time ms"].parse().unwrap();
            let ns = sum(&report, "devices", ours);
            assert!((ns as f64 - ms * 1e6).abs() <= ITS_ERROR_NS, "{name}: {ours} is {ns}, and {theirs} {ms} ms");
        }
        if name == "vllm-graph" {
            continue;
        }
        // It has a row for each operator that launched a kernel, and lists copies too.
        let mut theirs = BTreeMap::<String, [u64; 2]>::new();
        for row in
            sheet(&folder.join("kernel_summary.csv")).iter().filter(|row| !row["Kernel name"].starts_with("Memcpy"))
        {
            let figure = |key: &str| row[&format!("Kernel duration (µs)_{key}")].parse::<f64>().unwrap();
            let [count, ns] = theirs.entry(row["Kernel name"].clone()).or_default();
            (*count, *ns) = (*count + figure("count") as u64, *ns + (figure("sum") * 1e3).round() as u64);
        }
        let kernel =
            |row: &Value| (row["name"].as_str().unwrap().into(), ["count", "total_ns"].map(|key| number(&row[key])));
        assert_eq!(BTreeMap::from_iter(rows(&report, "kernels").iter().map(kernel)), theirs, "{name}");
    }
}

#[test]
fn nsight_systems_gives_the_sums_of_its_tables() {
    let Some(file) = corpus("traces/nsys/h100_2gpu_1s.sqlite") else { return };
    let report = report(&file);
    let counts = ["kernels", "transfers", "other_work", "calls", "ranges"].map(|table| sum(&report, table, "count"));
    assert_eq!(counts, [2 * 1721, 904, 22, 5796, 16782]);
    for (pid, device, ns) in [("111", "gpu:0", 22_385_163), ("112", "gpu:1", 22_444_359)] {
        let printed = Sandbox::new().gpuscope(&["report", "--json", "--pid", pid, file.to_str().unwrap()]).succeeded();
        let report = serde_json::from_str(&printed).unwrap();
        assert_eq!(
            (&totals(&report)[..2], table(rows(&report, "devices"), "id")),
            (&[1721, ns][..], json!([[device]]))
        );
    }
}

#[test]
fn amd_traces_give_the_sums_of_their_records() {
    let Some(folder) = corpus("traces/rocprof") else { return };
    let [count, ns, _, span] = totals(&report(&folder.join("908_results.json.gz")));
    assert_eq!([count, ns, span], [43915, 4_441_741_378, 15_122_023_494]);

    let rpd = report(&folder.join("mytrace.rpd.gz"));
    let work = ["count", "total_ns"].map(|key| sum(&rpd, "kernels transfers", key));
    assert_eq!((work, totals(&rpd)[3], sum(&rpd, "calls ranges", "count")), ([10124, 416_625_081], 452_967_953, 14736));

    for (name, table) in
        [("kernel_trace", "kernels"), ("memory_copy_trace", "transfers"), ("hip_runtime_trace", "calls")]
    {
        let file = folder.join(name).with_extension("csv");
        let (records, report) = (sheet(&file), report(&file));
        let total = |key: &str| records.iter().map(|row| row[key].parse::<u64>().unwrap()).sum::<u64>();
        let expected = [records.len() as u64, total("End_Timestamp") - total("Start_Timestamp")];
        assert_eq!(["count", "total_ns"].map(|key| sum(&report, table, key)), expected, "{name}");
    }
    let counters = folder.join("counter_collection.csv");
    Sandbox::new().gpuscope(&["report", counters.to_str().unwrap()]).failed(1, "table of counter values");
}
