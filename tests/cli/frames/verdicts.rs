//! Frame 41 is slow in one way at a time. A usual frame has 4 ms of code, a draw of 1, a swap of 5, and 3 on the GPU.

use gpuscope_trace::{Stall, WorkKind};
use serde_json::{Value, json};

use super::game::{Game, MS, at, record};
use super::{assert_says, text};
use crate::support::{Sandbox, column, figures, rows};

/// The verdict on the only hitch, then these figures of its evidence. Selecting the frame must say the same.
#[track_caller]
fn judged(sandbox: &Sandbox, keys: &str) -> Value {
    let report = sandbox.report();
    let [hitch] = rows(&report["frames"][0], "hitches") else { panic!("{:#}", report["frames"]) };
    let selected = sandbox.report_with(&["--frames", &hitch["index"].to_string()]);
    let same = "index start_ns duration_ns median_ns growth_ns gpu_ns verdict evidence";
    assert_eq!(figures(&selected["comparison"], same), figures(hitch, same));
    json!([hitch["verdict"], figures(&hitch["evidence"], keys)])
}

fn slow(frame: impl FnOnce(&mut Game)) -> Sandbox {
    record(|game| game.with_41(frame))
}

fn sampled(frame: impl FnOnce(&mut Game)) -> Sandbox {
    record(|game| {
        game.is_sampled = true;
        game.with_41(frame);
    })
}

#[test]
fn time_between_calls_is_the_programs_though_its_batch_grew_too() {
    let sandbox = slow(|game| game.run("update", 4000).batch(0, 23_000).call("draw", 1000).sleep(20_000).swap(5000));
    let keys = "outside_calls_ns driver_calls_ns waiting_calls_ns cause function";
    assert_eq!(judged(&sandbox, keys), json!(["cpu", [20 * MS, 0, 0, null, null]]));
    assert_says(&text(&sandbox, &[]), &["frame 41 30.0 ms +20.0 ms cpu outside calls +20.0 ms", "--sample-cpu"]);
}

#[test]
fn samples_name_the_function_that_grew_not_the_largest() {
    let sandbox = record(|game| {
        game.is_sampled = true;
        for index in 0..100 {
            game.run("update", 26_000).run("stall", if index == 41 { 20_000 } else { 0 }).usual();
        }
    });
    assert_eq!(
        judged(&sandbox, "cause function function_ns caller"),
        json!(["cpu", ["running", "stall", 20 * MS, null]])
    );
    let report = sandbox.report_with(&["--frames", "41"]);
    let grown = figures(&report["comparison"]["functions"][0], "name count median_count growth_ns");
    assert_eq!(
        (grown, &report["cpu"]["functions"][0]["name"]),
        (json!(["stall", 20.0, 0.0, 20 * MS]), &json!("update"))
    );
    let said =
        ["Frame 41, at 1.48 s, took 56.0 ms: 20.0 ms more", "Verdict: cpu: stall +20.0 ms", "MEDIAN\nstall +20.0 ms"];
    assert_says(&text(&sandbox, &["--frames", "41"]), &said);
}

#[test]
fn time_in_a_library_is_traced_to_the_programs_function() {
    let sandbox = sampled(|game| game.run("stall", 2000).run("clock", 18_000).usual());
    assert_eq!(judged(&sandbox, "function caller"), json!(["cpu", ["clock", "stall"]]));
}

#[test]
fn a_thread_that_slept_is_not_said_to_have_run() {
    let sandbox = sampled(|game| {
        // Neither another thread's samples nor those within a call are the program's code on this thread.
        game.thread = 2;
        game.run("stall", 20_000).thread = 0;
        game.run("update", 4000).batch(0, 3000).enter("draw", 1000).run("driver", 1000).swap(5000);
    });
    assert_eq!(judged(&sandbox, "cause samples function"), json!(["cpu", ["not_running", 0, null]]));
    assert_says(&text(&sandbox, &[]), &["not running"]);
    let preempted = sampled(|game| game.run("stall", 5000).sleep(15_000).usual());
    assert_eq!(judged(&preempted, "cause function function_ns"), json!(["cpu", ["not_running", "stall", 5 * MS]]));
    assert_says(&text(&preempted, &[]), &["stall +5.00 ms, but mostly not running"]);
}

#[test]
fn samples_of_cycles_tell_the_same_without_times() {
    let cycles = |frame: fn(&mut Game)| {
        sampled(|game| {
            game.samples_cycles = true;
            frame(game);
        })
    };
    let ran = cycles(|game| game.run("stall", 20_000).usual());
    assert_eq!(judged(&ran, "function function_ns samples"), json!(["cpu", ["stall", null, 20]]));
    assert_says(
        &text(&ran, &["--frames", "41"]),
        &["outside calls +20.0 ms, in stall", "MEDIAN\nstall +20 +20 - 0 ns 20 0"],
    );
    assert_eq!(judged(&cycles(|game| game.sleep(20_000).usual()), "cause"), json!(["cpu", ["not_running"]]));
}

#[test]
fn a_driver_call_is_named_with_what_it_does() {
    let cases = [("link", json!("compile")), ("upload", json!("transfer")), ("allocate", json!("allocate"))];
    for (call, cause) in cases.into_iter().chain([("state", json!(null)), ("draw", json!("launch"))]) {
        let sandbox = slow(|game| game.call(call, 20_000).usual());
        assert_eq!(judged(&sandbox, "call call_ns cause"), json!(["driver", [call, 20 * MS, cause]]));
    }
}

#[test]
fn a_compile_put_off_until_the_draw_is_not_the_gpu() {
    let sandbox = slow(|game| game.sleep(4000).call("link", 2000).batch(0, 33_000).call("draw", 31_000).swap(5000));
    assert_eq!(judged(&sandbox, "call call_ns cause"), json!(["driver", ["draw", 30 * MS, "launch_after_compile"]]));
    let sandbox = slow(|game| game.sleep(4000).call("link", 100).batch(0, 301_000).call("draw", 301_000).swap(5000));
    assert_eq!(judged(&sandbox, "call cause"), json!(["gpu", ["draw", "wait"]]));
}

#[test]
fn nested_calls_count_once_and_other_threads_not_at_all() {
    let sandbox = slow(|game| {
        game.thread = 2;
        game.enter("allocate", 25_000).enter("acquire", 1000).thread = 0;
        game.enter("upload", 20_000).sleep(1000).call("inner_wait", 19_000).usual();
    });
    assert_eq!(judged(&sandbox, "call call_ns outside_calls_ns"), json!(["driver", ["upload", 20 * MS, 0]]));
    let sandbox = slow(|game| game.enter("state", 20_000).sleep(1000).call("link", 19_000).usual());
    assert_eq!(judged(&sandbox, "call call_ns outside_calls_ns"), json!(["driver", ["link", 19 * MS, 0]]));
}

#[test]
fn a_wait_that_gpu_time_matches_is_the_gpu_in_any_kind_of_call() {
    for call in ["draw", "finish", "swap"] {
        let sandbox = slow(|game| game.sleep(4000).batch(0, 23_000).call("draw", 1000).call(call, 20_000).swap(5000));
        assert_eq!(judged(&sandbox, "call call_ns gpu_ns"), json!(["gpu", [call, 20 * MS, 20 * MS]]));
    }
}

#[test]
fn a_thread_that_runs_ahead_waits_for_an_earlier_frames_work() {
    let sandbox = slow(|game| {
        game.sleep(4000).batch(6000, 26_000).call("draw", 1000).swap(5000);
        game.sleep(4000).batch(22_000, 3000).call("draw", 1000).swap(25_000);
    });
    assert_eq!(judged(&sandbox, "call"), json!(["gpu", ["swap"]]));
}

#[test]
fn a_longer_present_with_no_more_gpu_time_is_the_present() {
    let sandbox = slow(|game| game.call("acquire", 20_000).usual());
    assert_eq!(judged(&sandbox, "call call_ns gpu_ns"), json!(["present", ["acquire", 20 * MS, 0]]));
    // The batch has grown by the program's own delay, which is too short to have missed a refresh.
    let sandbox = slow(|game| game.sleep(4000).batch(0, 7000).call("draw", 1000).sleep(4000).swap(11_000));
    assert_eq!(judged(&sandbox, "call call_ns"), json!(["present", ["swap", 6 * MS]]));
}

#[test]
fn a_missed_refresh_is_blamed_on_what_made_it_late() {
    let sandbox = slow(|game| game.sleep(10_000).batch(0, 3000).call("draw", 1000).swap(19_000));
    assert_eq!(judged(&sandbox, "outside_calls_ns waiting_calls_ns"), json!(["cpu", [6 * MS, 14 * MS]]));
}

#[test]
fn a_wait_is_not_the_gpu_without_times_that_say_so() {
    let untimed = record(|game| {
        for index in 0..100 {
            game.work(WorkKind::BATCH, None, 0, None)
                .call("finish", if index == 41 { 21_000 } else { 1000 })
                .swap(9000);
        }
    });
    assert_eq!(judged(&untimed, "call cause gpu_ns"), json!(["unknown", ["finish", "wait", null]]));
    assert_says(&text(&untimed, &[]), &["finish +20.0 ms, a wait; no GPU times"]);
    let idle = slow(|game| game.call("finish", 20_000).usual());
    assert_eq!(judged(&idle, "call cause gpu_ns"), json!(["driver", ["finish", "wait", 0]]));
}

#[test]
fn our_own_stall_is_not_the_programs() {
    let sandbox = slow(|game| {
        game.writer.push(&Stall { thread: 0, start: at(game.now).unwrap(), duration: 20 * MS });
        game.sleep(20_000).usual();
    });
    assert_eq!(judged(&sandbox, "stalled_ns"), json!(["recorder", [20 * MS]]));
}

#[test]
fn a_frame_of_many_blocks_adds_up() {
    let sandbox = slow(|game| {
        (0..300_000).for_each(|_| _ = game.enter("upload", 2).call("state", 1).sleep(2));
        game.usual();
    });
    assert_eq!(judged(&sandbox, "call call_ns outside_calls_ns"), json!(["driver", ["upload", 600 * MS, 300 * MS]]));
    let calls = &sandbox.report_with(&["--frames", "41"])["comparison"];
    assert_eq!(column(&rows(calls, "calls")[..2], "growth_ns"), json!([600 * MS, 300 * MS]));
}
