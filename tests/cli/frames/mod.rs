//! Frames and ranges, in files whose every figure is chosen here.

mod filters;
mod game;
mod verdicts;

use gpuscope_trace::{Frame, WorkKind};
use serde_json::{Value, json};

use self::game::{MS, START, record, record_named};
use crate::support::{FILE, Sandbox, column, figures, rows};

/// With single blanks between the cells.
fn text(sandbox: &Sandbox, filter: &[&str]) -> String {
    let text = sandbox.gpuscope(&[&["report", FILE], filter].concat()).succeeded();
    Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "))).join("\n")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part} is missing from\n{text}"));
}

fn hitches(durations: impl IntoIterator<Item = u64>) -> Value {
    column(rows(&record(|game| game.frames(durations)).report()["frames"][0], "hitches"), "index")
}

#[test]
fn rates_and_percentiles_leave_out_the_start_up() {
    let sandbox = record(|game| game.frames([900_000].into_iter().chain((1..=200).map(|step| step * 100))));
    let report = sandbox.report();
    let frames = &report["frames"][0];
    assert_eq!(figures(frames, "pid host count startup_ns total_ns"), json!([100, null, 201, 900 * MS, 2010 * MS]));
    assert_eq!(figures(frames, "p50_ns p95_ns p99_ns max_ns"), json!([10 * MS, 19 * MS, 19_800_000, 20 * MS]));
    // 200 frames in 2.01 s, and the slowest 2 in 39.9 ms.
    assert_eq!(figures(frames, "fps one_percent_low_fps gpu_p50_ns hitches"), json!([99.502, 50.125, null, []]));
    assert_eq!(column(rows(frames, "slowest"), "index"), json!(Vec::from_iter((191..=200).rev())));
    let slowest = figures(&frames["slowest"][0], "start_ns duration_ns gpu_ns");
    assert_eq!((slowest, &report["start_monotonic_ns"]), (json!([2890 * MS, 20 * MS, null]), &json!(START)));
    assert_says(&text(&sandbox, &[]), &["game (100) 201 99.5 50.1 10.0 ms 19.0 ms 19.8 ms 20.0 ms -", "no hitches"]);
}

#[test]
fn a_lone_frame_is_rated_and_has_nothing_to_compare_with() {
    let report = record(|game| game.swap(50_000)).report_with(&["--frames", "0"]);
    assert_eq!(figures(&report["frames"][0], "count fps p50_ns hitches"), json!([1, 20.0, 50 * MS, []]));
    assert_eq!(report["comparison"], json!(null));
}

#[test]
fn steady_drifting_jittery_and_changing_runs_have_no_hitches() {
    let noise = |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    let runs: [&dyn Fn(u64) -> u64; 6] = [
        &|_| 16_667,
        &|index| 5000 + index * 100,
        &|index| 4000 + noise(index) % 12_000,
        &|index| if index % 50 == 7 { 4000 } else { 500 },
        &|index| if index / 100 % 2 == 0 { 5000 } else { 50_000 },
        &|index| [16_667, 33_333][index as usize % 2] + noise(index) % 100,
    ];
    for (number, run) in runs.into_iter().enumerate() {
        assert_eq!(hitches((0..500).map(run)), json!([]), "run {number}");
    }
}

#[test]
fn hitches_stand_out_from_their_own_scene() {
    let frame = |index| match index {
        1 => 9000,
        50 => 8999,
        150 => 75_000,
        160 => 74_999,
        100.. => 50_000,
        _ => 5000,
    };
    assert_eq!(hitches((0..200).map(frame)), json!([150, 1]));
    let burst = hitches((0..200).map(|index| if (60..85).contains(&index) { 30_000 } else { 10_000 }));
    assert_eq!(burst, json!(Vec::from_iter(60..85)));
}

#[test]
fn each_cell_of_the_sparkline_shows_its_worst_frame() {
    let sandbox = record(|game| game.frames((0..=1000).map(|index| if index == 505 { 80_000 } else { 10_000 })));
    let line = |low: &str, high: &str| format!("\n{}{high}{}\n", low.repeat(50), low.repeat(49));
    assert_says(
        &text(&sandbox, &[]),
        &[&line("_", "#"), "frames 1-1000, worst of each 10, log scale 10.0 ms to 80.0 ms"],
    );
    assert_says(&text(&sandbox.with("LANG", "C.UTF-8"), &[]), &[&line("▁", "█")]);
    let steady = record(|game| game.frames((0..=100).map(|index| 10_000 + index % 7 * 100)));
    assert_says(&text(&steady, &[]), &[&line("_", "_")]);
}

#[test]
fn gpu_time_is_the_union_of_what_a_frame_issued() {
    let sandbox = record(|game| {
        for _ in 0..3 {
            // It all runs in the next frame: over 0-4 and 3-6 ms of it.
            game.batch(10_000, 4000).batch(13_000, 3000).work(WorkKind::PASS, Some("shadows"), 10_000, Some(2000));
            game.work(WorkKind::DRAW, None, 10_000, Some(500)).work(WorkKind::DRAW, None, 0, None).swap(10_000);
        }
        game.work(WorkKind::BATCH, None, 0, None).swap(11_000);
    });
    let report = sandbox.report();
    assert_eq!(column(rows(&report["frames"][0], "slowest"), "gpu_ns"), json!([null, 6 * MS, 6 * MS]));
    assert_eq!(figures(&report["devices"][0], "busy_ns layer"), json!([18 * MS, "group"]));
    assert_eq!(figures(&report, "transfers other_work"), json!([[], []]));
    let work = rows(&report, "gpu_work").iter().map(|work| figures(work, "kind name count total_ns"));
    let expected = json!([["batch", null, 7, 21 * MS], ["pass", "shadows", 3, 6 * MS], ["draw", null, 6, 1_500_000]]);
    assert_eq!(Value::from_iter(work), expected);
    assert_says(&text(&sandbox, &[]), &["pass shadows 3 6.00 ms", "draw 6 (3 timed) 1.50 ms"]);
}

#[test]
fn frames_without_times_are_counted_and_absurd_ones_do_no_harm() {
    let sandbox = record(|game| (0..3).for_each(|index| game.writer.push(&Frame { index, ..Frame::default() })));
    assert_eq!(figures(&sandbox.report()["frames"][0], "count fps p50_ns slowest"), json!([3, null, null, []]));
    sandbox.gpuscope(&["report", FILE, "--frames", "1"]).failed(1, "no times for frame 1");
    let sandbox = record(|game| {
        game.usual();
        for (index, duration) in [(1, 0), (1, u64::MAX), (2, 0), (3, 0), (u64::MAX, u64::MAX)] {
            game.writer.push(&Frame { index, start: Some(1), duration: Some(duration), ..Frame::default() });
        }
    });
    [&[][..], &["--frames", "1-"], &["--frames", "2"]].iter().for_each(|filter| _ = text(&sandbox, filter));
}

fn crowded(prefix: &str) -> Sandbox {
    record_named(prefix, |game| {
        game.is_sampled = true;
        for index in 0..200 {
            let late = if index % 10 == 1 { 20_000 } else { 0 };
            for name in (0..6).map(|number| format!("{prefix}{number}")) {
                game.range(&name, |game| _ = game.work(WorkKind::PASS, Some(&name), 0, Some(10)).call("draw", 100));
            }
            game.range(prefix, |game| _ = game.run("clock", late)).call("link", if index == 5 { 50_000 } else { 1 });
            game.call("upload", 1).call("state", 1).call("finish", 1).run("driver", 1000).usual();
        }
    })
}

#[test]
fn the_report_fits_one_screen() {
    let name = "a_very_long_name_".repeat(10);
    let sandbox = crowded(&name);
    for filter in [&[][..], &["--frames", "41"], &["--range", &name]] {
        let text = sandbox.gpuscope(&[&["report", FILE], filter].concat()).succeeded();
        // Prose is broken only on a terminal.
        let is_narrow = |line: &str| line.chars().count() <= 100 || !line.contains("  ");
        assert!(text.lines().count() <= 40 && text.lines().all(is_narrow), "{text}");
    }
}

#[test]
fn names_never_act_on_a_terminal() {
    let name = "a\x1b]0;x\x07\u{9b}2J\r\nb\u{202e}";
    let sandbox = crowded(name);
    for command in [&["report"][..], &["report", "--all"], &["report", "--json"], &["dump"], &["dump", "--json"]] {
        for filter in [&[][..], &["--frames", "41"], &["--frames", "5"], &["--range", name], &["--range", "none"]] {
            let ran = sandbox.gpuscope(&[command, filter].concat());
            let printed = ran.stdout + &ran.stderr;
            let is_inert = !printed.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']);
            assert!(printed.contains("]0;x") && is_inert, "{command:?} {filter:?}: {printed:?}");
        }
    }
}
