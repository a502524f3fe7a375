//! The rules about idle devices. A launch takes 2 µs and its work starts after 5; a wait returns 3 µs after the work.

use gpuscope_trace::{Layer, Sample, Thread, Timing, Window};
use serde_json::{Value, json};

use super::script::{LARGE, Moving, Script, at, looped, report};
use super::{assert_tidy, costs, kinds};
use crate::support::figures;

#[test]
fn a_wait_costs_the_latencies_and_the_host_work_that_it_held_up() {
    assert_eq!(costs(&looped(201, |script, _| script.kernel(20).wait())), [("blocking_sync", 200, 200.0 * 8.0)]);
    let thinking = looped(21, |script, _| script.kernel(500).wait().think(300));
    assert_eq!(costs(&thinking), [("blocking_sync", 20, 20.0 * 308.0)]);
    // It waited for only 26 µs.
    let slow = looped(101, |script, _| script.kernel(20).wait().think(100));
    assert_eq!(costs(&slow), [("blocking_sync", 100, 100.0 * (8.0 + 26.0))]);
    let read = Moving { bytes: 4, duration: 1, blocks: true, ..LARGE };
    let reading = looped(201, |script, _| script.kernel(20).download(read));
    assert_eq!(costs(&reading), [("blocking_sync", 200, 200.0 * 8.0)]);
    assert_eq!(reading["findings"][0]["message"], "200 waits, in copy, left the device without work");
}

#[test]
fn nested_waits_count_once_under_the_outer_name() {
    let found = looped(201, |script, _| {
        let duration = script.kernel(20).until_woken();
        script.nested("wait", "inner_wait", duration)
    });
    assert_eq!(costs(&found), [("blocking_sync", 200, 200.0 * 8.0)]);
    assert_eq!(found["findings"][0]["worst"][0]["what"], "wait");
}

#[test]
fn waits_that_cost_little_are_tidy_even_on_a_loaded_machine() {
    assert_tidy(&report(|script| _ = script.repeat(1000, |script, _| script.kernel(20)).wait()));
    assert_tidy(&looped(500, |script, _| script.kernel(2000).wait()));
    // Every other wake-up is 4 ms late.
    assert_tidy(&looped(500, |script, turn| {
        let duration = script.kernel(2000).until_woken();
        script.call("wait", duration + turn % 2 * 4000)
    }));
    // Now and then the thread loses its processor.
    let is_unlucky = |turn| [10, 27, 52, 71, 93, 108, 131, 150, 168, 190].contains(&turn);
    assert_tidy(&looped(200, |script, turn| {
        script.kernel(500).wait().think(if is_unlucky(turn) { 12_000 } else { 0 })
    }));
}

#[test]
fn short_kernels_cost_the_gaps_between_them() {
    assert_eq!(costs(&looped(101, |script, _| script.kernel(4).think(28))), [("launch_bound", 100, 100.0 * 26.0)]);
    let collective = looped(50, |script, _| script.kernel(4).think(28).launch("ncclAllReduce", 4).think(28));
    assert_eq!(costs(&collective), [("launch_bound", 99, 99.0 * 26.0)]);
    assert_tidy(&looped(1001, |script, _| script.kernel(40).think(28)));
    assert_tidy(&looped(101, |script, _| script.kernel(4).stall(28)));
    assert_tidy(&report(|script| {
        script.template.timing = Some(Timing::HOST);
        script.repeat(101, |script, _| script.kernel(4).think(28));
    }));
}

fn step(script: &mut Script) -> &mut Script {
    script.kernel(10_000).wait()
}

fn steps(script: &mut Script) -> &mut Script {
    script.repeat(20, |script, _| step(script))
}

fn doing(report: &Value) -> &str {
    report["findings"][0]["worst"][0]["what"].as_str().unwrap()
}

#[test]
fn a_long_gap_costs_the_hosts_own_time() {
    let found = looped(50, |script, turn| step(script).think(if turn == 7 { 9000 } else { 8000 }));
    assert_eq!(costs(&found), [("idle_gap", 49, 49.0 * 8000.0 + 1000.0)]);
    let worst = figures(&found["findings"][0]["worst"][0], "start_ns cost_ns what pid rank");
    assert_eq!(worst, json!([(7 * 18_008 + 10_005) * 1000, 9_000_000, "in its own code", 100, null]));
    assert_eq!(costs(&report(|script| _ = steps(steps(script).think(150_000)))), [("idle_gap", 1, 150_000.0)]);
    assert_eq!(
        costs(&looped(1000, |script, _| step(script).stall(9000).think(6000))),
        [("idle_gap", 999, 999.0 * 6000.0)]
    );
}

#[test]
fn gaps_count_if_they_are_short_but_constant_or_rare_but_regular_or_few_but_long() {
    assert_eq!(costs(&looped(101, |script, _| script.kernel(20).wait().think(800))), [("idle_gap", 100, 80_000.0)]);
    // The kernel starts 3 µs after its call has returned.
    assert_eq!(costs(&looped(101, |script, _| script.kernel(150).think(900))), [("idle_gap", 100, 100.0 * 747.0)]);
    let output = looped(200, |script, turn| script.kernel(500).wait().think(if turn % 20 == 10 { 12_000 } else { 0 }));
    assert_eq!(costs(&output), [("idle_gap", 10, 120_000.0)]);
    assert_eq!(costs(&looped(3, |script, _| step(script).think(80_000))), [("idle_gap", 2, 160_000.0)]);
    assert_tidy(&looped(3, |script, _| step(script).think(40_000)));
}

#[test]
fn gaps_before_many_kernels_count_unless_those_are_new() {
    let layers = |passes: u64| {
        looped(30 * passes, |script, turn| script.launch(&(turn % 30).to_string(), 10_000).wait().think(6000))
    };
    assert_tidy(&layers(1));
    assert_eq!(kinds(&layers(2)), ["idle_gap"]);
}

#[test]
fn a_gap_names_the_call_the_range_or_the_function() {
    let in_call = looped(9, |script, _| step(script).think(1000).call("query", 8000));
    assert_eq!(doing(&in_call), "in query");
    let in_range = looped(9, |script, _| {
        script.range("epoch", |script| {
            step(script).range("load", |script| script.think(8000)).range("x", |script| script.think(9))
        })
    });
    assert_eq!(doing(&in_range), "in range 'load'");
    let sampled = looped(9, |script, _| {
        let stacks =
            [(0, "parse"), (9, "log")].map(|(id, name)| script.stack(id, &[("main", Some(1)), (name, Some(2))]));
        for (thread, stack) in [(0, 0), (0, 0), (0, 0), (0, 1), (2, 1), (2, 1), (2, 1)] {
            script.writer.push(&Sample {
                thread,
                time: at(script.now + 12_000),
                stack: stacks[stack],
                ..Sample::default()
            });
        }
        step(script).think(8000)
    });
    assert_eq!(doing(&sampled), "running parse (75% of its samples)");
}

#[test]
fn a_rank_that_waits_for_a_straggler_has_no_gaps_of_its_own() {
    let play = |script: &mut Script| {
        script.repeat(20, |script, _| script.kernel(30_000).wait());
        script.second_process().repeat(20, |script, _| step(script).think(20_000));
    };
    assert_eq!(kinds(&report(play)), ["idle_gap"]);
    assert_eq!(kinds(&report(|script| play(script.with_ranks()))), ["rank_imbalance"]);
}

#[test]
fn start_up_and_shutdown_are_not_gaps() {
    assert_tidy(&report(|script| {
        script.upload(LARGE).wait().think(900_000).kernel(10).wait().think(900_000);
        steps(script).call("query", 900_000).launch("from a library", 10).wait();
        steps(script).think(900_000).download(LARGE).wait().think(900_000).kernel(10);
    }));
}

#[test]
fn time_that_was_not_the_programs_or_was_not_seen_is_no_gap() {
    assert_tidy(&looped(50, |script, _| step(script).stall(8000)));
    assert_tidy(&looped(50, |script, _| {
        // The driver compiles after the launch has returned.
        script.free[0] = script.now + 8000;
        step(script)
    }));
    assert_tidy(&looped(50, |script, _| {
        step(script).template.timing = None;
        script.kernel(1).think(8000).template.timing = Some(Timing::DEVICE);
        script
    }));
    assert_tidy(&report(|script| {
        for id in 0..2 {
            let (start, end) = (at(script.now), Some(at(steps(script).now)));
            script.think(900_000).writer.define(&Window { id, start, end });
        }
    }));
    // Another queue is at work.
    assert_tidy(&report(|script| {
        script.on_queue(2).kernel(900_000).on_queue(0).repeat(50, |script, _| script.kernel(10).think(8000));
    }));
}

#[test]
fn a_runtimes_handing_on_of_deferred_work_is_no_gap() {
    let deferred = |tid| {
        looped(20, |script, _| {
            script.template.timing = Some(Timing::HOST);
            script.writer.define(&Thread { tid: Some(tid), ..Thread::default() });
            script.kernel(300).think(6000)
        })
    };
    assert_tidy(&deferred(101));
    assert_eq!(kinds(&deferred(100)), ["idle_gap"]);
}

#[test]
fn a_program_that_presents_may_idle_and_wait_for_its_frames() {
    let game = |frame: fn(&mut Script) -> &mut Script| {
        report(|script| {
            script.template.layer = Layer::GROUP;
            script.repeat(300, |script, _| script.kernel(20).wait()).repeat(100, |script, _| frame(script));
        })
    };
    assert_tidy(&game(|script| script.kernel(500).wait().call("present", 16_000)));
    assert_tidy(&game(|script| script.call("present", 10).kernel(50).wait().think(16_000).kernel(50).wait()));
    let stuttering = game(|script| script.call("present", 10).repeat(10, |script, _| script.kernel(20).wait()));
    assert_eq!(costs(&stuttering), [("blocking_sync", 700, 700.0 * 8.0)]);
}
