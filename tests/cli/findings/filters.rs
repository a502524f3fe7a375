//! Findings under filters, over many blocks, and on absurd input.

use gpuscope_trace::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::script::{LARGE, Moving, Script, record, report};
use super::{assert_tidy, costs};
use crate::support::{FILE, figures, number, rows};

/// Each turn takes 28 µs.
fn waiting(script: &mut Script, turns: u64) -> &mut Script {
    script.repeat(turns, |script, _| script.kernel(20).wait())
}

#[test]
fn time_and_process_filters_keep_their_own_cases() {
    let sandbox = record(|script| _ = waiting(waiting(script, 1001).second_process(), 501));
    let ranks = report(|script| _ = waiting(script.with_ranks().second_process(), 501));
    assert_eq!(ranks["findings"][0]["worst"][0]["rank"], 1);
    assert_eq!(costs(&sandbox.report()), [("blocking_sync", 1500, 1500.0 * 8.0)]);
    let second = sandbox.report_with(&["--pid", "200"]);
    assert_eq!(costs(&second), [("blocking_sync", 500, 500.0 * 8.0)]);
    assert_eq!(figures(&second["findings"][0]["worst"][0], "pid rank"), json!([200, null]));
    assert_eq!(
        costs(&sandbox.report_with(&["--from", "16800us", "--to", "22428us"])),
        [("blocking_sync", 200, 1600.0)]
    );
}

#[test]
fn the_time_between_a_ranges_instances_is_no_gap() {
    let sandbox = record(|script| {
        script.repeat(10, |script, _| script.range("solve", |script| waiting(script, 101)).think(50_000));
    });
    assert_eq!(costs(&sandbox.report_with(&["--range", "solve"])), [("blocking_sync", 1000, 8000.0)]);
    assert_eq!(costs(&sandbox.report()), [("idle_gap", 9, 450_000.0), ("blocking_sync", 1000, 8000.0)]);
}

#[test]
fn many_blocks_add_up_and_the_rest_of_the_report_is_the_same_without_findings() {
    let sandbox = record(|script| {
        for _ in 0..40 {
            waiting(script, 500).writer.flush().unwrap();
        }
        // One long call puts the last block first.
        let (end, thread) = (std::mem::take(&mut script.now), 2);
        script.thread = thread;
        script.call("query", end);
    });
    let (mut with, without) = (sandbox.report(), sandbox.report_with(&["--no-findings"]));
    assert_eq!(costs(&with), [("blocking_sync", 19_999, 19_999.0 * 8.0)]);
    assert_tidy(&without);
    with["findings"] = json!([]);
    assert_eq!(with, without);
}

#[test]
fn absurd_figures_do_no_harm() {
    let sandbox = record(|script| {
        let (edges, mut id) = ([0, 1, 1 << 40, u64::MAX - 1, u64::MAX].map(Some), 0);
        for (start, duration) in edges.into_iter().flat_map(|start| edges.map(|duration| (start, duration))) {
            for (function, size) in (0..10).zip(edges.into_iter().cycle()) {
                let (call, site, direction) = (Some(id), Some(7), Some(Direction(function % 2)));
                script.writer.push_call(
                    &Call { id, function, start, duration, site, ..Call::default() },
                    &[],
                    &ValueWriter::default(),
                );
                let kind = [WorkKind::COPY, WorkKind::COPY, WorkKind::KERNEL, WorkKind::COMMUNICATION][id as usize % 4];
                script.writer.push(&Work {
                    kind,
                    start,
                    duration,
                    issued: size,
                    bytes: size,
                    hash: size,
                    direction,
                    ..Work::default()
                });
                script.writer.push(&Allocation {
                    address: u64::MAX,
                    start,
                    duration,
                    bytes: size,
                    call,
                    ..Allocation::default()
                });
                id += 1;
            }
            script.writer.push(&Stall { thread: 2, start: start.unwrap(), duration: duration.unwrap() });
        }
    });
    for filter in [&[][..], &["--from", "1s"], &["--to", "1s"], &["--from", "1s", "--to", "1s"]] {
        sandbox.gpuscope(&[&["report", "--all", FILE], filter].concat()).succeeded();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_time_is_blamed_twice(body in proptest::collection::vec((0..9, 0u64..4), 2..9)) {
        let found = report(|script| {
            for (turn, &(action, size)) in (0..60).flat_map(|turn| body.iter().map(move |step| (turn, step))) {
                let scale = 10u64.pow(size as u32 + 1);
                let moving = Moving { bytes: scale * 100, duration: scale / 10, blocks: size % 2 == 0, ..LARGE };
                match action {
                    0 | 1 => script.kernel(scale),
                    2 => script.wait(),
                    3 => script.think(scale),
                    4 => script.upload(moving.of(turn)),
                    5 => script.download(Moving { host: Some(MemoryKind::PAGEABLE), ..moving.of(turn + size) }),
                    6 => script.call("compile", scale),
                    7 => script.with_memory(1, scale, |script| script),
                    _ => script.upload(moving).upload(moving),
                };
            }
        });
        let blamed: u64 = rows(&found, "findings").iter().map(|finding| number(&finding["cost_ns"])).sum();
        let computed = found["devices"][0]["compute_ns"].as_u64().unwrap_or(0);
        prop_assert!(blamed + computed <= number(&found["elapsed_ns"]), "{:#}", found["findings"]);
    }
}
