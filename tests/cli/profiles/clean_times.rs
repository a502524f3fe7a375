//! No figure of clean work holds the time of an instrumented launch.

use gpuscope_trace::{Frame, Layer, Range, Timing, Work, WorkKind};
use serde_json::{Value, json};

use super::made::{SUM, TEXT};
use crate::findings::script::{Script, US, at, record, report};
use crate::support::{FILE, Sandbox, column, figures, named, rows};

const CLEAN: u64 = 1000;
const SLOW: u64 = 50_000;

/// 200 frames of one kernel, which a range, a pass, a job and a range on the device all hold.
fn game(instrumented: Option<u64>) -> Sandbox {
    record(|script| {
        script.with_source("sum.cl", TEXT).repeat(200, |script, index| {
            let (began, is_slow) = (script.now, instrumented == Some(index));
            script.range("step", |script| {
                if is_slow { script.counted("sum", SLOW, SUM) } else { script.launch("sum", CLEAN) }.wait()
            });
            let (start, duration) = (Some(at(began + 5)), Some(if is_slow { SLOW } else { CLEAN } * US));
            for (id, layer, kind) in [(1000, Layer::GROUP, WorkKind::PASS), (2000, Layer::SYSTEM, WorkKind::JOB)] {
                let (id, timing) = (id + index, Some(Timing::DEVICE));
                script.writer.push(&Work { id, layer, kind, start, duration, timing, ..Work::default() });
            }
            let name = script.text("label");
            script.writer.push(&Range { queue: Some(0), name, start, duration, ..Range::default() });
            let (start, duration) = (Some(at(began)), Some((script.now - began) * US));
            script.writer.push(&Frame { index, start, duration, ..Frame::default() });
            script
        });
    })
}

#[test]
fn the_reports_tables_leave_them_out() {
    let sandbox = game(Some(20));
    let report = sandbox.report();
    let (keys, ranges) = ("count instrumented_count total_ns max_ns", rows(&report, "ranges"));
    for row in [&report["kernels"][0], &report["gpu_work"][0], named(ranges, "label")] {
        assert_eq!(figures(row, keys), json!([200, 1, 199 * CLEAN * US, CLEAN * US]));
    }
    assert_eq!(figures(&report["jobs"][0], "timed_count max_ns"), json!([199, CLEAN * US]));
    // The launch takes 5 µs to start, and the wait 3 µs to return.
    let step = (CLEAN + 8) * US;
    assert_eq!(figures(named(ranges, "step"), keys), json!([200, 1, 199 * step, step]));
    assert_eq!(figures(&report["frames"][0], keys), json!([200, 1, 198 * step, step]));
    assert_eq!(report["frames"][0]["hitches"], json!([]));
    let device = figures(&report["devices"][0], "busy_ns instrumented_ns compute_ns");
    assert_eq!(device, json!([(199 * CLEAN + SLOW) * US, SLOW * US, null]));

    assert_eq!(sandbox.report_with(&["--frames", "20"])["comparison"], Value::Null);
    assert_eq!(sandbox.report_with(&["--frames", "10-30"])["comparison"]["duration_ns"], step);
    assert_eq!(sandbox.report_with(&["--range", "step"])["comparison"]["duration_ns"], step);
    let later = sandbox.report_with(&["--range", "step", "--frames", "30"]);
    assert_eq!(figures(&later["comparison"], "subject index"), json!(["range", 30]));
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(
        text.matches("200 (1 instrumented)").count() == 5 && text.contains("199 ms (79%)  50.0 ms (20%)"),
        "{text}"
    );
}

#[test]
fn a_gate_does_not_answer_even_for_one_in_two_hundred() {
    let (sandbox, slowed) = (game(None), game(Some(20)));
    std::fs::copy(slowed.path(FILE), sandbox.path("slowed.scope")).unwrap();
    let diff = |more: &[&str]| sandbox.gpuscope(&[&["diff", FILE, "slowed.scope"], more].concat());
    for metric in ["kernel-time", "frame-p50", "frame-p99", "elapsed"] {
        let ran = diff(&["--metric", metric, "--fail-above", "1000"]);
        assert!(ran.code == Some(1) && ran.stderr.contains("again without --instrument"), "{ran:#?}");
    }
    diff(&["--frames", "100-150", "--fail-above", "1"]).succeeded();
    let all: Value = diff(&["--json"]).json();
    assert_eq!(all["after"]["instrumented_launches"], 1);
    for change in rows(&all, "changes") {
        let is_no_longer = change["after"].as_u64() <= change["before"].as_u64();
        assert!(is_no_longer && change["significant"] == false && change["instrumented_count"] == 1, "{change:#}");
    }
}

#[test]
fn exports_give_them_a_name_of_their_own() {
    let sandbox =
        record(|script| _ = script.with_source("sum.cl", TEXT).launch("sum", CLEAN).counted("sum", SLOW, SUM));
    let export = |format| {
        sandbox.gpuscope(&["export", FILE, "--format", format, "-o", format]).succeeded();
        String::from_utf8_lossy(&std::fs::read(sandbox.path(format)).unwrap()).into_owned()
    };
    let folded = export("folded");
    assert!(folded.contains(";sum 1000000\n") && folded.contains(";sum (instrumented) 50000000\n"), "{folded}");
    let chrome: Value = serde_json::from_str(&export("chrome")).unwrap();
    let kernels = Vec::from_iter(rows(&chrome, "traceEvents").iter().filter(|event| event["cat"] == "kernel").cloned());
    assert_eq!(column(&kernels, "name"), json!(["sum", "sum (instrumented)"]));
    assert!(export("perfetto").contains("sum (instrumented)"));
}

#[test]
fn the_gaps_around_them_are_not_blamed_on_the_program() {
    let kinds = |launch: fn(&mut Script) -> &mut Script| {
        let turn = |script: &mut Script, _| _ = launch(script).wait().think(30_000);
        let report = report(|script| (0..10).for_each(|index| turn(script.with_source("sum.cl", TEXT), index)));
        column(rows(&report, "findings"), "kind")
    };
    assert_eq!(kinds(|script| script.launch("sum", CLEAN)), json!(["idle_gap"]));
    assert_eq!(kinds(|script| script.counted("sum", CLEAN, &[])), json!([]));
}

#[test]
fn a_rank_is_no_straggler_for_being_instrumented() {
    let stragglers = |last: fn(&mut Script) -> &mut Script| {
        let report = report(|script| {
            script.with_ranks().with_source("sum.cl", TEXT).launch("sum", CLEAN).launch("sum", CLEAN);
            last(script.second_process().launch("sum", CLEAN));
        });
        column(rows(&report, "ranks"), "straggler")
    };
    assert_eq!(stragglers(|script| script.launch("sum", SLOW)), json!([false, true]));
    assert_eq!(stragglers(|script| script.counted("sum", SLOW, SUM)), json!([false, false]));
}
