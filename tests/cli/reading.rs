//! `report` and `dump` on files whose every figure is chosen here.

use std::fs::{self, File};
use std::process::Stdio;

use gpuscope_trace::*;
use serde_json::{Value, json};

use crate::support::{FILE, GPUSCOPE, Sandbox, column, figures, named, rows, source};

const START: u64 = 5_000_000_000;
const US: u64 = 1000;

/// Pids 100 and 200 each have a thread and a queue, on one device.
fn write(sandbox: &Sandbox, name: &str, events: impl FnOnce(&mut Writer<File>)) {
    let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
    let command = Some(vec![name.to_owned()]);
    writer.define(&Recording { start: START, end: Some(START + 1000 * US), command, ..Recording::default() });
    writer.define(&Device { key: "0000:01:00.0".into(), name: Some(name.into()), ..Device::default() });
    writer.define(&Text { id: 0, text: name.into() });
    for id in 0..2 {
        writer.define(&Process {
            id,
            pid: Some(100 * (id + 1)),
            command: Some(vec![name.into()]),
            ..Process::default()
        });
        writer.define(&Thread { id, process: id, ..Thread::default() });
        writer.define(&Queue { id, process: Some(id), ..Queue::default() });
    }
    for id in 0..50 {
        writer.define(&Function { id, api: "test".into(), name: format!("{name}{id}"), ..Function::default() });
    }
    events(&mut writer);
    writer.finish().unwrap();
}

fn kernel(queue: u32, start_us: u64, duration_us: u64) -> Work {
    let (start, duration) = (Some(START + start_us * US), Some(duration_us * US));
    Work { queue, kind: WorkKind::KERNEL, name: Some(0), start, duration, ..Work::default() }
}

fn call(id: u64, thread: u32, function: u32, duration: u64) -> Call {
    Call { id, thread, function, start: Some(START + id * US), duration: Some(duration), ..Call::default() }
}

/// 100 calls, 1 µs apart, that take 1 to 100 ns; kernels over 0-30, 20-50 and 90-100 µs; a copy over 60-70 µs.
fn example() -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox, "k", |writer| {
        for id in (0..100).rev() {
            writer.push_call(&call(id, (id % 2) as u32, 0, id + 1), &[], &ValueWriter::default());
        }
        [kernel(0, 90, 10), kernel(0, 0, 30), kernel(1, 20, 30)].iter().for_each(|work| writer.push(work));
        let (bytes, direction) = (Some(5000), Some(Direction::HOST_TO_DEVICE));
        writer.push(&Work { kind: WorkKind::COPY, name: None, bytes, direction, ..kernel(1, 60, 10) });
    });
    sandbox
}

#[test]
fn totals_percentiles_and_busy_time_follow_from_arithmetic() {
    let report = example().report();
    let times = "count total_ns p50_ns p99_ns max_ns";
    assert_eq!(figures(&report["calls"][0], times), json!([100, 5050, 50, 99, 100]));
    assert_eq!(figures(&report["kernels"][0], times), json!([3, 70_000, 30_000, 30_000, 30_000]));
    assert_eq!(figures(&report["devices"][0], "span_ns busy_ns idle_ns"), json!([100_000, 70_000, 30_000]));
    assert_eq!(figures(&report["devices"][0], "compute_ns copy_ns overlap_ns"), json!([60_000, 10_000, 0]));
    assert_eq!(figures(&report["transfers"][0], "bytes total_ns bytes_per_second"), json!([5000, 10_000, 500_000_000]));
}

#[test]
fn the_text_report_gives_the_same_figures() {
    let text = example().gpuscope(&["report", FILE]).succeeded();
    let lines: Vec<_> = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    for line in [
        "k 70.0 µs (70%) 30.0 µs (30%) 100 µs",
        "k 60.0 µs (60%) 10.0 µs (10%) 0 ns (0%)",
        "host to device 1 10.0 µs 5.00 kB 500 MB/s",
    ] {
        assert!(lines.iter().any(|found| found == line), "{line} is missing from\n{text}");
    }
}

#[test]
fn time_filters_count_by_start_and_clip_busy_time() {
    let sandbox = example();
    let report = sandbox.report_with(&["--from", "25us", "--to", "65us"]);
    assert_eq!(figures(&report["calls"][0], "count total_ns"), json!([40, (26..=65).sum::<u64>()]));
    assert_eq!(report["kernels"], json!([]));
    assert_eq!(figures(&report["devices"][0], "span_ns busy_ns"), json!([40_000, 30_000]));
    let dump = sandbox.gpuscope(&["dump", FILE, "--from", "25us", "--to", "65us"]).succeeded();
    assert_eq!(dump.lines().count(), 40 + 1);
    assert!(sandbox.gpuscope(&["report", FILE, "--from", "1h"]).succeeded().contains("Nothing that was recorded"));
}

#[test]
fn the_process_filter_keeps_one_process() {
    let sandbox = example();
    let report = sandbox.report_with(&["--pid", "200"]);
    assert_eq!(column(rows(&report, "processes"), "pid"), json!([200]));
    assert_eq!(figures(&report["calls"][0], "count total_ns"), json!([50, 2550]));
    assert_eq!(report["devices"][0]["busy_ns"], 40_000);
    assert_eq!(sandbox.gpuscope(&["dump", FILE, "--pid", "200"]).succeeded().lines().count(), 50 + 2);
    sandbox.gpuscope(&["report", FILE, "--pid", "7"]).failed(1, "it has 100, 200");
}

#[test]
fn dump_is_in_time_order_whatever_the_files_order() {
    let lines = example().gpuscope(&["dump", "--json", FILE]).succeeded();
    let starts = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["start_ns"].as_u64().unwrap());
    let starts: Vec<_> = starts.collect();
    assert!(starts.len() == 104 && starts.is_sorted(), "{starts:?}");
}

#[test]
fn the_report_has_every_promised_key() {
    let report = example().report();
    for (path, keys) in [
        ("", "schema complete lost_events notes frames findings kernel_profiles"),
        ("/processes/0", "pid host rank command exit_code signal"),
        ("/calls/0", "api name count errors total_ns p50_ns p99_ns max_ns"),
        ("/kernels/0", "name count instrumented_count total_ns p50_ns p99_ns max_ns"),
        ("/transfers/0", "direction count bytes total_ns"),
        ("/devices/0", "id host name span_ns busy_ns idle_ns"),
        ("/cpu", "samples functions"),
    ] {
        keys.split(' ').for_each(|key| assert!(report.pointer(&format!("{path}/{key}")).is_some(), "{path}/{key}"));
    }
}

#[test]
fn long_tables_are_cut_in_text_and_whole_in_json() {
    let (sandbox, name) = (Sandbox::new(), "very_long_name_".repeat(20));
    write(&sandbox, &name, |writer| {
        (0..50).for_each(|id| writer.push_call(&call(id, 0, id as u32, 10), &[], &ValueWriter::default()));
        writer.push(&kernel(0, 0, 1));
    });
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert!(sandbox.gpuscope(&["report", FILE, "--all"]).succeeded().contains(&format!("{name}49")));
    assert_eq!(rows(&sandbox.report(), "calls").len(), 50);
}

#[test]
fn names_from_a_file_never_act_on_a_terminal() {
    let (sandbox, name) = (Sandbox::new(), "a\x1b]0;x\x07\u{9b}2J\r\nb\u{202e}");
    write(&sandbox, name, |writer| {
        writer.define(&Note { kind: name.into(), message: name.into(), ..Note::default() });
        let mut values = ValueWriter::default();
        values.argument(0, false).text(name.as_bytes());
        writer.push_call(
            &Call { flags: CallFlags(CallFlags::FAILED.0 | CallFlags::UNFINISHED.0), ..call(0, 0, 0, 1) },
            &[1],
            &values,
        );
        writer.push(&kernel(0, 0, 1));
    });
    for command in
        [&["report"][..], &["report", "--all"], &["report", "--json"], &["dump"], &["dump", "--json"], &["dump", name]]
    {
        let ran = sandbox.gpuscope(command);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            printed.contains("]0;x") && !printed.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']),
            "{printed:?}"
        );
    }
    named(rows(&sandbox.report(), "kernels"), name);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = example();
    for command in ["report", "dump"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            sandbox.command(&[GPUSCOPE, command, FILE]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

/// `NAME.json` holds what the release that wrote `NAME.scope` read from it. Later ones may only add keys.
#[test]
fn files_of_every_released_version_read_as_they_did() {
    fn assert_includes(now: &Value, then: &Value) {
        match then {
            Value::Object(members) => members.iter().for_each(|(key, then)| assert_includes(&now[key], then)),
            Value::Array(items) => {
                assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{now} was {then}");
                items.iter().enumerate().for_each(|(index, then)| assert_includes(&now[index], then));
            }
            _ => assert_eq!(now, then),
        }
    }
    for version in 1..=FORMAT_VERSION {
        let sandbox = Sandbox::new();
        fs::copy(source(&format!("recordings/version-{version}.scope")), sandbox.path(FILE)).unwrap();
        let then = fs::read(source(&format!("recordings/version-{version}.json"))).unwrap();
        let mut then: Value = serde_json::from_slice(&then).unwrap();
        // A later release may find more in the same events.
        then["report"].as_object_mut().unwrap().remove("findings");
        let now = json!({"report": sandbox.report(), "calls": sandbox.dump("call"), "work": sandbox.dump("work")});
        assert_includes(&now, &then);
    }
}
