//! Device times. A loaded machine can make any run slow, but cannot make a heavy one quick.

use std::collections::BTreeSet;

use gpuscope_trace::Range;
use serde_json::{Value, json};

use super::{WAYS, program, record, sandbox, table};
use crate::support::{Sandbox, assert_whole, column, launches, notes, number, rows};

/// In the order in which they were reported, which is that of their commands.
fn work(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let mut work: Vec<_> = sandbox.dump("work").into_iter().filter(|work| work["kind"] == kind).collect();
    work.sort_by_key(|work| number(&work["id"]));
    work
}

fn span(work: &Value) -> [u64; 2] {
    [number(&work["start_ns"]), number(&work["start_ns"]) + number(&work["duration_ns"])]
}

/// No two have the same, and those at `heavy` come in order and take far longer than the quickest.
#[track_caller]
fn assert_own_times(work: &[Value], heavy: &[usize], what: &str) {
    let spans: Vec<_> = work.iter().map(span).collect();
    let quickest = spans.iter().map(|[start, end]| end - start).min().unwrap();
    assert!(spans.iter().collect::<BTreeSet<_>>().len() == spans.len(), "{what}: {spans:?}");
    assert!(heavy.is_sorted_by(|&first, &second| spans[first][0] < spans[second][0]), "{what}: {spans:?}");
    assert!(heavy.iter().all(|&at| spans[at][1] - spans[at][0] > 5 * quickest), "{what}: {spans:?}");
}

#[test]
#[ignore = "needs lavapipe"]
fn each_run_of_a_dispatch_gets_its_own_time() {
    let (sandbox, command) = (sandbox(), [&[program("dispatches")], &WAYS[..]].concat());
    assert_eq!(record(&sandbox, &["--gpu-times", "passes"], &command).succeeded(), sandbox.run(&command).succeeded());
    let kernels = work(&sandbox, "kernel");
    assert_eq!(kernels.len(), 6 * WAYS.len());
    kernels.chunks(6).zip(WAYS).for_each(|(runs, way)| assert_own_times(runs, &[2, 5], way));
    assert_eq!(notes(&sandbox.report()), ["untraced"], "of the batches with masks");
}

#[test]
#[ignore = "needs lavapipe"]
fn by_default_command_buffers_are_timed_and_kernels_counted() {
    let (sandbox, ways) = (sandbox(), ["reused", "pending", "together", "streamed"]);
    record(&sandbox, &[], &[&[program("dispatches")], &ways[..], &["named", "secondary"]].concat()).succeeded();
    let (report, batches) = (sandbox.report(), work(&sandbox, "batch"));
    assert_whole(&report);
    assert_eq!((batches.len(), launches(&report)), (4 * 6 + 2, [5 * 6, 0]));
    batches.chunks(6).zip(ways).for_each(|(runs, way)| assert_own_times(runs, &[2, 5], way));
    let mut names: Vec<_> = rows(&report, "kernels").iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
    names.sort();
    assert!(matches!(names[..], [made, "spin"] if made.starts_with("main#") && made.len() == 13), "{names:?}");
}

#[test]
#[ignore = "needs lavapipe"]
fn the_last_times_arrive_when_the_device_is_never_destroyed() {
    let sandbox = sandbox();
    record(&sandbox, &["--gpu-times", "passes"], &[program("dispatches"), "streamed", "exit"]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(launches(&report), [6, 6]);
}

#[test]
#[ignore = "needs lavapipe"]
fn each_level_adds_its_spans_and_leaves_the_pixels_alone() {
    let (sandbox, command) = (sandbox(), [program("passes")]);
    let untraced = sandbox.run(&command).succeeded();
    for (level, expected) in [("none", [0, 0, 0]), ("frames", [2, 0, 0]), ("passes", [2, 4, 0]), ("draws", [2, 4, 8])] {
        assert_eq!(record(&sandbox, &["--gpu-times", level], &command).succeeded(), untraced);
        assert_eq!(["batch", "pass", "draw"].map(|kind| work(&sandbox, kind).len()), expected, "{level}");
    }
    let (batches, passes, mut draws) = (work(&sandbox, "batch"), work(&sandbox, "pass"), work(&sandbox, "draw"));
    assert_eq!(column(&batches, "name"), json!(["scene", null]));
    assert_eq!(column(&passes, "name"), json!([null, null, "stereo", null]));
    assert_own_times(&passes, &[0, 3], "passes");
    // A secondary buffer that runs twice in one pass, and a multiview pass.
    assert!(draws.drain(3..6).all(|draw| draw["duration_ns"].is_null()));
    assert_eq!(notes(&sandbox.report()), ["untraced"; 2]);
    assert_eq!(column(&draws, "name"), json!(["vkCmdDraw", "vkCmdDraw", "vkCmdDraw", "dynamic", "dynamic"]));
    assert_own_times(&draws, &[1, 4], "draws");
}

#[test]
#[ignore = "needs lavapipe"]
fn labels_become_ranges_on_the_thread_and_on_the_queue() {
    let sandbox = sandbox();
    let expected = [("everything", true), ("heavy", true), ("submission", false)];
    for (level, expected) in [("frames", &expected[2..]), ("passes", &expected[..])] {
        record(&sandbox, &["--gpu-times", level], &[program("passes")]).succeeded();
        let (mut ranges, reader) = table::<Range>(&sandbox);
        let name = |range: &Range| &*reader.definitions().strings[&range.name].text;
        ranges.sort_by_key(name);
        assert_eq!(ranges.iter().map(|range| (name(range), range.queue.is_some())).collect::<Vec<_>>(), expected);
        assert!(ranges.iter().all(|range| range.duration.is_some()));
        assert!(ranges.len() == 1 || ranges[0].duration > ranges[1].duration);
        assert_eq!(column(&sandbox.dump("mark"), "name"), json!(["submitted"]));
    }
}
