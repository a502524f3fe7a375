//! Other people's programs and traces get no nonsense. The tests of GL and Vulkan check theirs.

use serde_json::Value;

use super::{finding, kinds};
use crate::support::{FILE, Sandbox, corpus, number, rows};

#[test]
#[ignore = "needs clpeak; scripts/test runs it"]
fn clpeak_waits_after_every_launch() {
    let sandbox = Sandbox::new();
    sandbox.record(&["clpeak", "--kernel-latency"]).succeeded();
    let report = sandbox.report();
    assert_eq!(kinds(&report), ["blocking_sync"]);
    assert!((19_000..=20_001).contains(&number(&finding(&report, "blocking_sync")["count"])), "{report:#}");
}

#[test]
#[ignore = "needs ffmpeg; scripts/test runs it"]
fn ffmpeg_moves_nothing_twice() {
    let command = "ffmpeg -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi -i testsrc2=s=320x240:d=2 \
                   -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,hwdownload,format=yuv420p -f null -";
    let (sandbox, command) = (Sandbox::new(), Vec::from_iter(command.split(' ')));
    sandbox.gpuscope(&[&["record", "--hash-transfers", "-o", FILE, "--"], &command[..]].concat()).succeeded();
    // It waits for each filter and makes the next frame afterwards, which shows on a slow host.
    let report = sandbox.report();
    assert!(kinds(&report).iter().all(|kind| ["idle_gap", "blocking_sync"].contains(kind)), "{:#}", report["findings"]);
}

#[test]
fn pytorchs_traces_get_what_their_figures_call_for() {
    let Some(traces) = corpus("traces/kineto") else { return };
    for (trace, expected) in [
        // Their devices are busy 89 to 99% of the time, or they have next to no work.
        ("vllm-graph/graph_execution", &[][..]),
        ("mi210-gpu-only/gpu_only_trace", &[]),
        ("a100-event-sync/event_sync_trace", &[]),
        ("mi250-toy/mi250_minitoy_train_ROCm6_2_kineto", &[]),
        // Its idle seconds are libraries that load in the first pass.
        ("a100-alexnet/benchmark_result_2869224_1695835535_trace", &[]),
        // HolisticTraceAnalysis too has it wait for its host for over a third of the time.
        ("two-ranks/sampled_rank-0", &["idle_gap"]),
        // 60 kernels of 5 or 6 µs in nearly 4 ms.
        ("h100-bert/gaunernst_bert-small-uncased__1016001", &["launch_bound"]),
        ("mi300-bert/gaunernst_bert-small-uncased__1016001", &["launch_bound"]),
    ] {
        let path = traces.join(format!("{trace}.json.gz"));
        let report = Sandbox::new().gpuscope(&["report", "--json", path.to_str().unwrap()]).succeeded();
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!(kinds(&report), expected, "{trace}");
        let idle = number(&report["devices"][0]["idle_ns"]);
        assert!(rows(&report, "findings").iter().all(|one| (idle / 4..=idle).contains(&number(&one["cost_ns"]))));
    }
}
