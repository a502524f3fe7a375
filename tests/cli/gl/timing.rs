use serde_json::{Value, json};

use super::{program, record_unchanged, sandbox};
use crate::support::{assert_whole, figures, number};

fn timed(work: &[Value], kind: &str) -> Vec<u64> {
    work.iter().filter(|work| work["kind"] == kind).filter_map(|work| work["duration_ns"].as_u64()).collect()
}

#[test]
fn gpu_times_on_a_synchronous_driver_agree_with_wall_time() {
    for api in ["gl", "es"] {
        let sandbox = sandbox("softpipe");
        let printed = sandbox.record(&[program("frames"), api, "5", "20"]).succeeded();
        assert_whole(&sandbox.report());
        let batches = timed(&sandbox.dump("work"), "batch");
        assert_eq!(batches.len(), 5);
        // The program can lose the CPU between its clock and ours, in some frames.
        let ratios = printed.lines().zip(&batches).map(|(wall, &ours)| ours as f64 / wall.parse::<f64>().unwrap());
        assert!(ratios.filter(|ratio| (0.95..1.05).contains(ratio)).count() >= 3, "{printed} {batches:?}");
    }
}

#[test]
fn each_level_adds_its_spans_inside_the_one_before() {
    let all = json!([
        ["batch", null],
        ["pass", "shadow"],
        ["draw", "glDrawArrays (sky)"],
        ["pass", "framebuffer 0"],
        ["draw", "glClear"],
        ["draw", "glDrawArrays (sky)"]
    ]);
    for (level, kinds) in [("none", ""), ("frames", "batch"), ("passes", "batch pass"), ("draws", "batch pass draw")] {
        let sandbox = sandbox("softpipe");
        sandbox.record_with(&["--gpu-times", level], &[program("frames"), "gl", "1"]).succeeded();
        let mut work = sandbox.dump("work");
        work.sort_by_key(|work| number(&work["id"]));
        let expected = all.as_array().unwrap().iter().filter(|row| kinds.contains(row[0].as_str().unwrap()));
        assert_eq!(Vec::from_iter(work.iter().map(|row| figures(row, "kind name"))), Vec::from_iter(expected.cloned()));
        if level == "draws" {
            assert!(work.is_sorted_by_key(|work| number(&work["start_ns"])), "{work:#?}");
            let [batch, passes, draws] = ["batch", "pass", "draw"].map(|kind| timed(&work, kind).iter().sum::<u64>());
            assert!(batch >= passes && passes >= draws && draws > 0, "{work:#?}");
        }
    }
}

#[test]
fn the_program_meets_none_of_our_queries_or_errors() {
    for level in ["frames", "draws"] {
        let sandbox = sandbox("llvmpipe");
        record_unchanged(&sandbox, &["--gpu-times", level], &[program("state")]);
        assert_whole(&sandbox.report());
        assert_eq!(sandbox.dump("work").iter().filter(|work| work["kind"] == "batch").count(), 6);
    }
}

#[test]
fn contexts_may_be_shared_moved_and_destroyed() {
    let sandbox = sandbox("softpipe");
    record_unchanged(&sandbox, &[], &[program("contexts")]);
    assert_whole(&sandbox.report());
    let work = sandbox.dump("work");
    let batches = [0, 1].map(|queue| work.iter().filter(|work| work["queue"] == queue).count());
    assert_eq!((batches, timed(&work, "batch").len()), ([3, 3], 6));
}

#[test]
fn a_context_without_timers_gets_a_note() {
    let sandbox = sandbox("llvmpipe").with("MESA_EXTENSION_OVERRIDE", "-GL_EXT_disjoint_timer_query");
    record_unchanged(&sandbox, &[], &[program("frames"), "es", "2"]);
    assert!(sandbox.report()["notes"].to_string().contains("has no timestamp queries"));
    assert_eq!((sandbox.dump("frame").len(), sandbox.dump("work").len()), (2, 0));
}
