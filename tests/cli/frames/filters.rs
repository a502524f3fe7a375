//! `--frames` and `--range`.

use gpuscope_trace::WorkKind;
use serde_json::{Value, json};

use super::game::{Game, MS, record};
use super::{assert_says, text};
use crate::support::{FILE, Sandbox, calls_of, column, figures, named, rows};

fn dump(sandbox: &Sandbox, filter: &[&str]) -> Vec<Value> {
    let lines = sandbox.gpuscope(&[&["dump", "--json", FILE], filter].concat()).succeeded();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// 20 frames of 10 ms. Frame N's kernel takes N + 1 µs, and runs 15 ms after it was issued, in a batch and a label.
fn lagging(game: &mut Game) {
    game.is_sampled = true;
    for index in 0..20 {
        game.run("update", 4000).batch(15_000, 3000).work(WorkKind::KERNEL, Some("blur"), 15_000, Some(index + 1));
        game.label("post", 15_000, 100 + index).call("draw", 1000).swap(5000);
        game.writer.flush().unwrap();
    }
}

#[test]
fn frames_restrict_every_table_and_take_the_work_that_they_issued() {
    let sandbox = record(lagging);
    for (span, frames) in [("7", 7..8), ("0", 0..1), ("3-5", 3..6), ("18-", 18..20), ("19-99", 19..20)] {
        let (report, count) = (sandbox.report_with(&["--frames", span]), frames.end - frames.start);
        let sum = |least: u64| frames.clone().map(|index| (least + index) * 1000).sum::<u64>();
        assert_eq!([calls_of(&report, "draw"), calls_of(&report, "swap")], [count; 2]);
        assert_eq!(json!([report["frames"][0]["count"], report["cpu"]["samples"]]), json!([count, 4 * count]));
        assert_eq!(figures(&report["kernels"][0], "count total_ns"), json!([count, sum(1)]));
        assert_eq!(figures(&report["ranges"][0], "name on count total_ns"), json!(["post", "gpu", count, sum(100)]));
        assert_eq!(report["devices"][0]["busy_ns"], 3 * MS * count);
        assert_eq!(figures(&report["comparison"], "count growth_ns verdict"), json!([count, 0, null]));
    }
    let both = sandbox.report_with(&["--frames", "3-5", "--to", "50ms"]);
    assert_eq!(calls_of(&both, "draw"), 2);
}

#[test]
fn dump_gives_a_frame_before_what_is_in_it() {
    let sandbox = record(lagging);
    let lines = dump(&sandbox, &["--frames", "7"]);
    let types = "frame sample sample sample sample call call range work work";
    assert_eq!(column(&lines, "type"), Value::from_iter(types.split(' ')));
    assert_eq!(figures(&lines[0], "pid index start_ns duration_ns"), json!([100, 7, 70 * MS, 10 * MS]));
    assert_eq!(figures(&lines[7], "pid queue name start_ns duration_ns"), json!([100, 0, "post", 89 * MS, 107_000]));
    assert_says(&sandbox.gpuscope(&["dump", FILE, "--frames", "7"]).succeeded(), &[" frame 7\n", " range post\n"]);
}

#[test]
fn several_frames_are_compared_by_their_mean() {
    let sandbox = record(|game| {
        (0..100).for_each(|index| game.call("upload", if index >= 90 { (index - 89) * 1000 } else { 0 }).usual());
    });
    let report = sandbox.report_with(&["--frames", "90-"]);
    let keys = "index count duration_ns baseline median_ns growth_ns verdict";
    let expected = json!([90, 10, 15_500_000, "median_frame", 10 * MS, 5_500_000, "driver"]);
    assert_eq!(figures(&report["comparison"], keys), expected);
    assert_eq!(figures(&report["comparison"]["calls"][0], "name count growth_ns"), json!(["upload", 1.0, 5_500_000]));
}

#[test]
fn the_process_with_most_frames_is_meant_unless_another_is_named() {
    let sandbox = record(|game| {
        game.frames((0..10).map(|index| if index == 5 { 60_000 } else { 20_000 }));
        game.second_process();
        game.with_41(|game| game.call("link", 20_000).usual());
    });
    let report = sandbox.report();
    let each =
        rows(&report, "frames").iter().map(|one| json!([one["pid"], one["count"], one["hitches"][0]["verdict"]]));
    assert_eq!(Value::from_iter(each), json!([[200, 100, "driver"], [100, 10, "present"]]));
    assert_says(&text(&sandbox, &[]), &["frame 41 of pid 200", "add --frames 5 --pid 100"]);
    let chosen = |filter: &[&str]| figures(&sandbox.report_with(filter)["comparison"], "pid duration_ns");
    assert_eq!(chosen(&["--frames", "5"]), json!([200, 10 * MS]));
    assert_eq!(chosen(&["--frames", "5", "--pid", "100"]), json!([100, 60 * MS]));
    let missing = sandbox.gpuscope(&["dump", FILE, "--frames", "41", "--pid", "100"]);
    missing.failed(1, "pid 100 has no frame 41; it has 0-9");
}

#[test]
fn a_partial_recording_keeps_its_numbers() {
    let sandbox = record(|game| {
        game.index = 40;
        game.frames([30_000, 10_000, 10_000, 10_000]);
        game.index = 50;
        game.swap(10_000);
    });
    let frames = &sandbox.report()["frames"][0];
    assert_eq!(figures(frames, "count first_index last_index startup_ns max_ns"), json!([5, 40, 50, null, 30 * MS]));
    assert_eq!(column(rows(frames, "hitches"), "index"), json!([40]));
    sandbox.gpuscope(&["report", FILE, "--frames", "3"]).failed(1, "no frame 3; it has 40-43, 50");
}

#[test]
fn what_the_file_lacks_is_refused_with_what_it_has() {
    let sandbox = record(lagging);
    sandbox.gpuscope(&["report", FILE, "--frames", "20-"]).failed(1, "no frame 20-; it has 0-19");
    sandbox.gpuscope(&["report", FILE, "--frames", "1", "--pid", "200"]).failed(1, "give --pid one that has: 100");
    sandbox.gpuscope(&["dump", FILE, "--range", "Post"]).failed(1, "no range named 'Post'; it has 'post'");
    sandbox.gpuscope(&["report", FILE, "--frames", "5-3"]).failed(2, "must not come after");
    record(|_| {}).gpuscope(&["report", FILE, "--frames", "1"]).failed(1, "the recording has no frames");
}

#[test]
fn a_range_selects_every_instance_and_compares_the_slowest() {
    let sandbox = record(|game| {
        game.is_sampled = true;
        for index in 0..20 {
            game.range("physics", |game| {
                game.call("state", 1000).run("stall", if index == 7 { 9000 } else { 1000 });
                game.range("inner", |game| _ = game.work(WorkKind::DRAW, None, 50_000, Some(10)).call("upload", 1000));
            });
            game.usual();
        }
    });
    let report = sandbox.report_with(&["--range", "physics"]);
    assert_eq!(column(rows(&report, "calls"), "name"), json!(["state", "upload"]));
    assert_eq!(json!([calls_of(&report, "state"), report["cpu"]["samples"]]), json!([20, 28]));
    assert_eq!(figures(named(rows(&report, "ranges"), "physics"), "on count total_ns"), json!(["cpu", 20, 68 * MS]));
    assert_eq!(column(rows(&report, "gpu_work"), "total_ns"), json!([200_000]));
    let keys = "index count duration_ns baseline median_ns verdict";
    assert_eq!(figures(&report["comparison"], keys), json!([7, 20, 11 * MS, "median_instance", 3 * MS, "cpu"]));
    assert_eq!(figures(&report["comparison"]["functions"][0], "name growth_ns"), json!(["stall", 8 * MS]));
    let one = sandbox.report_with(&["--range", "physics", "--frames", "8"]);
    assert_eq!(figures(&one["comparison"], "index count growth_ns"), json!([8, 1, 0]));
    assert_eq!(dump(&sandbox, &["--range", "inner"]).len(), 3 * 20);
}

#[test]
fn a_range_that_happens_once_is_compared_with_the_median_frame() {
    let sandbox = record(|game| game.with_41(|game| game.range("load", |game| _ = game.call("link", 50_000)).usual()));
    let comparison = &sandbox.report_with(&["--range", "load"])["comparison"];
    assert_eq!(figures(comparison, "baseline growth_ns verdict"), json!(["median_frame", 40 * MS, "driver"]));
    let sandbox = record(|game| {
        game.frames([10_000; 80]);
        game.range("cutscene", |game| game.frames([30_000; 20]));
    });
    let comparison = &sandbox.report_with(&["--range", "cutscene"])["comparison"];
    assert_eq!(figures(comparison, "subject index count growth_ns"), json!(["frames", 80, 20, 20 * MS]));
}

#[test]
fn a_range_on_the_device_takes_the_work_that_ran_inside_it() {
    let report = record(lagging).report_with(&["--range", "post"]);
    assert_eq!(json!([report["kernels"][0]["count"], report["gpu_work"]]), json!([20, []]));
    assert_eq!(figures(&report["comparison"], "index duration_ns gpu_ns verdict"), json!([19, 119_000, 20_000, null]));
}
