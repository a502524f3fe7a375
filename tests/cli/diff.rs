use std::fs::File;
use std::process::Stdio;

use gpuscope_trace::*;
use serde_json::{Value, json};

use crate::support::{GPUSCOPE, Sandbox, column, figures, named, program, rows};

const US: u64 = 1000;

/// A made-up run. Its times have a jitter of up to 1%.
#[derive(Clone, Default)]
struct Run {
    /// Each with its count and its time in microseconds, or 0 for none.
    kernels: Vec<(&'static str, u64, u64)>,
    copy_bytes: u64,
    /// In microseconds.
    frames: Vec<u64>,
    lost_events: Option<u64>,
    /// Those after the first do nothing.
    ranks: u32,
}

fn kernels(kernels: &[(&'static str, u64, u64)]) -> Run {
    Run { kernels: kernels.into(), ..Run::default() }
}

fn write(run: &Run, file: File) {
    let mut writer = Writer::new(file).unwrap();
    writer.define(&Process { pid: Some(1), command: Some(vec!["game".into()]), ..Process::default() });
    (0..run.ranks).for_each(|rank| writer.define(&Process { id: rank, rank: Some(rank), ..Process::default() }));
    writer.define(&Thread::default());
    writer.define(&Function { api: "made_up".into(), name: "launch".into(), ..Function::default() });
    let (mut now, mut id) = (0, 0);
    for (name, &(text, count, us)) in (0..).zip(&run.kernels) {
        writer.define(&Text { id: name, text: text.into() });
        for turn in 0..count {
            let (start, duration) = (Some(now), (us > 0).then_some(us * US + us * (turn * 7 % 10)));
            writer.push_call(&Call { id, start, duration: Some(US), ..Call::default() }, &[], &ValueWriter::default());
            writer.push(&Work { id, kind: WorkKind::KERNEL, name: Some(name), start, duration, ..Work::default() });
            (now, id) = (now + us * US, id + 1);
        }
    }
    for _ in 0..run.copy_bytes.min(10) {
        let (bytes, direction) = (Some(run.copy_bytes), Some(Direction::DEVICE_TO_HOST));
        writer.push(&Work {
            kind: WorkKind::COPY,
            start: Some(now),
            duration: bytes,
            bytes,
            direction,
            ..Work::default()
        });
    }
    for (index, us) in (0..).zip(&run.frames) {
        writer.push(&Frame { index, start: Some(now), duration: Some(us * US), ..Frame::default() });
        now += us * US;
    }
    if let lost_events @ Some(_) = run.lost_events {
        writer.define(&Note {
            kind: "work_backlog".into(),
            message: "Some are missing.".into(),
            lost_events,
            ..Note::default()
        });
    }
    writer.define(&Recording { end: Some(now), ..Recording::default() });
    writer.finish().unwrap();
}

fn pair(before: &Run, after: &Run) -> Sandbox {
    let sandbox = Sandbox::new();
    [(before, "a"), (after, "b")].iter().for_each(|(run, name)| write(run, File::create(sandbox.path(name)).unwrap()));
    sandbox
}

fn diff(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.gpuscope(&[&["diff", "--json"], arguments].concat()).json()
}

fn gate(sandbox: &Sandbox, arguments: &[&str]) -> (i32, String) {
    let ran = sandbox.gpuscope(&[&["diff", "a", "b", "--fail-above"], arguments].concat());
    (ran.code.unwrap(), ran.stderr)
}

#[test]
fn changes_come_largest_first_with_noise_told_apart() {
    let before = [("same", 100, 500), ("slower", 100, 100), ("gone", 10, 50), ("once", 1, 9000), ("fewer", 100, 20)];
    let after = [("new\x1b", 10, 30), ("once", 1, 18_000), ("same", 100, 508), ("slower", 100, 120), ("fewer", 50, 20)];
    let sandbox = pair(&Run { copy_bytes: 10_000, ..kernels(&before) }, &Run { copy_bytes: 20_000, ..kernels(&after) });
    let found = diff(&sandbox, &["a", "b"]);
    let changes = rows(&found, "changes");
    let of_kernels: Vec<_> = changes.iter().filter(|change| change["kind"] == "kernel").cloned().collect();
    assert_eq!(column(&of_kernels, "name"), json!(["once", "slower", "fewer", "same", "gone", "new\x1b"]));
    assert_eq!(column(&of_kernels, "verdict"), json!(["unknown", "grew", "shrank", "noise", "vanished", "appeared"]));
    assert_eq!(column(&of_kernels, "significant"), json!([false, true, true, false, true, true]));
    let keys = "metric before after unit change_percent";
    assert_eq!(figures(named(changes, "slower"), keys), json!(["kernel-time", 10_045_000, 12_054_000, "ns", 20.0]));
    assert_eq!(figures(named(changes, "gone"), keys), json!(["kernel-time", 502_250, null, "ns", null]));
    assert_eq!(figures(&named(changes, "fewer")["p50"], "change_percent verdict"), json!([0.0, "noise"]));
    let copies = figures(named(changes, "device_to_host"), "kind verdict before_bytes after_bytes");
    assert_eq!(copies, json!(["transfer", "grew", 100_000, 200_000]));
    assert_eq!(figures(named(changes, "launch"), "api before_count after_count"), json!(["made_up", 311, 261]));
    assert_eq!(named(rows(&diff(&sandbox, &["a", "b", "--drift", "25"]), "changes"), "slower")["verdict"], "noise");

    let text = sandbox.gpuscope(&["diff", "a", "b"]).succeeded();
    let line = |name| {
        text.lines().find(|line| line.starts_with(name)).map(|it| Vec::from_iter(it.split_whitespace()).join(" "))
    };
    assert_eq!(line("slower").unwrap(), "slower 10.0 ms 12.1 ms +20.0% 100 +20.0% grew");
    assert!(line("once").is_some() && line(r"new\u{1b}").is_some() && line("same").is_none(), "{text}");
    assert!(sandbox.gpuscope(&["diff", "a", "b", "--all"]).succeeded().contains("\nsame "));
}

#[test]
fn the_gate_trips_only_above_its_limit() {
    let sandbox = pair(&kernels(&[("k", 50, 100)]), &kernels(&[("k", 50, 120)]));
    assert_eq!(["19.9", "20", "20%", "0"].map(|limit| gate(&sandbox, &[limit]).0), [3, 0, 0, 3]);
    assert!(gate(&sandbox, &["10"]).1.contains("kernel-time changed by +20.00%, above the limit of +10%"));
    assert_eq!(["19", "21"].map(|limit| gate(&sandbox, &[limit, "--metric", "elapsed"]).0), [3, 0]);
    let faster = diff(&sandbox, &["b", "a", "--fail-above", "0"]);
    assert_eq!(figures(&faster["gate"], "metric status"), json!(["kernel-time", "passed"]));
    // The first 3 ms hold 30 launches of the one and 25 of the other.
    assert_eq!(gate(&sandbox, &["1", "--to", "3ms"]).0, 0);
    for wrong in [&["nan"][..], &["-5"], &["5", "--metric", "speed"], &["5", "--metric", "elapsed", "--to", "1s"]] {
        assert_eq!(gate(&sandbox, wrong).0, 2, "{wrong:?}");
    }

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(&[GPUSCOPE, "diff", "a", "b", "--fail-above", "5"]);
    assert_eq!(command.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(3));
}

#[test]
fn the_gate_never_passes_what_it_could_not_measure() {
    let whole = kernels(&[("k", 50, 100)]);
    let flawed = [
        (Run { frames: vec![10; 5], ..Run::default() }, "has no kernel launches; try --metric frame-p50"),
        (kernels(&[("k", 25, 100), ("untimed", 25, 0)]), "only 25 of the 50 kernel launches"),
        (Run { lost_events: Some(1), ..whole.clone() }, "lost events"),
    ];
    for (run, cause) in &flawed {
        for sandbox in [pair(&whole, run), pair(run, &whole), pair(run, run)] {
            let (code, message) = gate(&sandbox, &["1000"]);
            assert!(code == 1 && message.contains(cause), "{code} {message}");
            sandbox.gpuscope(&["diff", "a", "b"]).succeeded();
        }
    }
    let of_ranks = |ranks| Run { ranks, ..whole.clone() };
    assert_eq!([2, 3].map(|ranks| gate(&pair(&of_ranks(3), &of_ranks(ranks)), &["5"]).0), [1, 0]);
    let sandbox = pair(&whole, &whole);
    assert_eq!((gate(&sandbox, &["0"]).0, gate(&sandbox, &["5", "--metric", "frame-p99"]).0), (0, 1));
    assert_eq!(gate(&sandbox, &["5", "--from", "1s"]).0, 1);
    let bytes = std::fs::read(sandbox.path("b")).unwrap();
    std::fs::write(sandbox.path("b"), &bytes[..bytes.len() - 10]).unwrap();
    let (code, message) = gate(&sandbox, &["1000"]);
    assert!(code == 1 && message.contains("AFTER could be read only in part"), "{message}");
    sandbox.gpuscope(&["diff", "a", "absent"]).failed(1, "cannot read absent");
}

#[test]
fn hitches_move_the_p99_of_frames_and_the_start_up_moves_nothing() {
    let frames = |start_up, hitch| {
        let later = (1..=2000).map(|index| if index % 25 == 0 { hitch } else { 16_000 + index % 7 });
        Run { frames: [start_up].into_iter().chain(later).collect(), ..Run::default() }
    };
    let sandbox = pair(&frames(100_000, 20_000), &frames(900_000, 50_000));
    let found = diff(&sandbox, &["a", "b", "--metric", "frame-p99"]);
    let keys = "kind name metric before after verdict";
    assert_eq!(
        figures(&found["headline"], keys),
        json!(["frame", "game", "frame-p99", 20_000_000, 50_000_000, "grew"])
    );
    assert_eq!(["frame-p50", "frame-p99"].map(|metric| gate(&sandbox, &["1", "--metric", metric]).0), [0, 3]);
    assert_eq!(
        diff(&sandbox, &["a", "b", "--metric", "frame-p99", "--frames", "0-1"])["headline"]["change_percent"],
        0.0
    );
}

/// The machine's speed can change between any two runs, so the verdicts of several are counted.
#[test]
fn real_runs_differ_where_a_slowdown_was_planted() {
    let (sandbox, mut alarms, mut hits) = (Sandbox::new(), 0, 0);
    for _ in 0..7 {
        for (file, steps) in [("a", "50000"), ("b", "60000")] {
            sandbox.gpuscope(&["record", "--force", "-o", file, "--", program("two_loops"), steps]).succeeded();
        }
        let found = diff(&sandbox, &["a", "b"]);
        let [fixed, varied] = ["fixed", "varied"].map(|name| named(rows(&found, "changes"), name));
        alarms += usize::from(fixed["significant"] == true || fixed["p50"]["significant"] == true);
        hits += usize::from(varied["verdict"] == "grew" || varied["p50"]["verdict"] == "grew");

        let report: Value = sandbox.gpuscope(&["report", "--json", "b"]).json();
        for row in [rows(&report, "kernels"), rows(&report, "calls")].concat() {
            let change = named(rows(&found, "changes"), row["name"].as_str().unwrap());
            let ours = json!([change["after_count"], change["after"], change["p50"]["after"]]);
            assert_eq!(ours, figures(&row, "count total_ns p50_ns"));
        }
    }
    assert!(alarms <= 3 && hits >= 4, "{alarms} false alarms and {hits} hits in 7 pairs");
}
