//! NVTX, with NVIDIA's own headers.

use std::time::Duration;

use gpuscope_trace::Reader;
use serde_json::{Value, json};

use crate::support::*;

fn build(name: &str, flags: &[&str]) -> &'static str {
    let include = std::env::var("GPUSCOPE_TEST_NVTX").expect("scripts/test sets GPUSCOPE_TEST_NVTX");
    compile(&format!("nvtx/{name}"), &format!("nvtx-{name}"), &[&["-isystem", &include, "-ldl"], flags].concat())
}

pub fn phases() -> &'static str {
    build("phases", &["-lOpenCL", "-pthread"])
}

fn library() -> &'static str {
    build("library", &["-shared", "-fPIC"])
}

fn all_named<'a>(lines: &'a [Value], name: &str) -> Vec<&'a Value> {
    lines.iter().filter(|line| line["name"] == name).collect()
}

fn end(range: &Value) -> u64 {
    number(&range["start_ns"]) + number(&range["duration_ns"])
}

#[test]
#[ignore = "needs NVTX's headers"]
fn every_form_becomes_a_range_or_a_mark() {
    let sandbox = Sandbox::new();
    let ran = sandbox.record(&[phases(), "forms"]);
    assert!(
        ran.code == Some(0) && ran.stderr.contains("(24 ranges, 9 marks, ") && !ran.stderr.contains("warning"),
        "{ran:?}"
    );
    assert_whole(&sandbox.report());
    let (ranges, marks) = (sandbox.dump("range"), sandbox.dump("mark"));
    (1..=17).for_each(|length| _ = named(&ranges, &"abcdefghijklmnopq"[..length]));
    let [outer, wide, handed, open] = ["outer", "wide π", "handed over", "left open"].map(|name| named(&ranges, name));
    assert!(number(&wide["duration_ns"]) >= 20_000_000 && end(wide) < end(outer));
    assert!(handed["tid"] == outer["tid"] && end(handed) > end(named(&ranges, "started wide")));
    assert!(open["tid"] != outer["tid"] && open["duration_ns"].is_null());

    let registered = all_named(&ranges, "registered");
    let attributes = json!({"payload": -5, "color": 0xff00_ff00_u32, "category": 7, "category_name": "input"});
    assert_eq!(
        Vec::from_iter(registered.iter().map(|it| figures(it, "domain attributes"))),
        vec![json!(["solver", attributes]); 2]
    );
    assert!(end(registered[0]) >= end(outer) + 20_000_000);

    assert_eq!(column(&marks[..2], "name"), json!(["narrow mark", "wide mark"]));
    let payloads: Value = marks[2..].iter().map(|mark| mark["attributes"]["payload"].clone()).collect();
    assert_eq!(payloads, json!([u64::MAX, -(1_i64 << 40), 0.25, u32::MAX, 1.5, -3, 2.5]));

    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    let threads: Vec<_> = reader.definitions().threads.values().map(|thread| thread.name.as_deref()).collect();
    assert_eq!(threads, [Some("first"), Some("ender")]);
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(text.contains("24 ranges, 9 marks") && text.contains("\nouter ") && text.contains("\npayload "), "{text}");
    assert!(!text.contains("0 calls"), "{text}");
}

#[test]
#[ignore = "needs NVTX's headers"]
fn mistakes_and_excesses_do_no_harm() {
    let sandbox = Sandbox::new();
    sandbox.record(&[phases(), "mistakes"]).succeeded();
    let report = sandbox.report();
    assert_eq!(notes(&report), ["open_ranges"]);
    assert_eq!(figures(named(rows(&report, "ranges"), "deep"), "count timed_count"), json!([5000, 4096]));
    assert_eq!(named(rows(&report, "ranges"), "")["count"], 3);
    assert_eq!(column(rows(&report, "marks"), "name"), json!(["x".repeat(4096), "\x1b[2J\u{fffd}"]));
    assert!(["report", "dump"].iter().all(|command| !sandbox.gpuscope(&[command, FILE]).succeeded().contains('\x1b')));
}

#[test]
#[ignore = "needs NVTX's headers"]
fn copies_of_nvtx_share_their_domains_and_a_forked_child_keeps_its_handles() {
    let sandbox = Sandbox::new();
    sandbox.record(&[phases(), "family", library()]).succeeded();
    assert_whole(&sandbox.report());
    let ranges = sandbox.dump("range");
    assert_eq!(
        column(&ranges, "name"),
        json!(["before the fork", "in the library", "after the fork", "after the fork"])
    );
    assert!(ranges.iter().all(|range| range["domain"] == "shared" && range["duration_ns"].is_u64()), "{ranges:#?}");
    assert!(ranges[2..].iter().all(|range| range["attributes"]["category_name"] == "one"));
    assert_ne!(ranges[2]["pid"], ranges[3]["pid"]);
}

#[test]
#[ignore = "needs NVTX's headers"]
fn a_delay_keeps_the_ranges_that_are_still_open() {
    let sandbox = Sandbox::new();
    let command = [GPUSCOPE, "record", "-o", FILE, "--delay", "1s", phases(), "late"];
    let mut recorder = sandbox.command(&command).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    eventually("recording begins", || sandbox.gpuscope(&["report", "--json", FILE]).stdout.contains("\"end_ns\""));
    std::fs::write(sandbox.path("go"), "").unwrap();
    assert!(recorder.wait().unwrap().success());
    let ranges = sandbox.dump("range");
    assert_eq!(
        [column(&ranges, "name"), column(&ranges, "domain")],
        [json!(["whole run", "step"]), json!(["early domain", null])]
    );
    assert_eq!(column(rows(&sandbox.report_with(&["--range", "whole run"]), "marks"), "name"), json!(["late"]));
}

#[test]
#[ignore = "needs NVTX's headers"]
fn a_range_selects_the_device_work_that_was_issued_in_it() {
    let sandbox = Sandbox::new();
    sandbox.record(&[phases(), "device"]).succeeded();
    let within = sandbox.report_with(&["--range", "solve"]);
    assert_eq!([launches(&sandbox.report()), launches(&within)], [[15; 2], [12; 2]]);
    assert_eq!(calls_of(&within, "clEnqueueNDRangeKernel"), 12);
}

#[test]
#[ignore = "needs NVTX's headers"]
fn nvtx_is_left_alone_if_it_is_not_wanted_or_has_a_tool() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.record(&[phases(), "level"]).succeeded(), "0\n");
    assert_eq!(sandbox.record(&[GPUSCOPE, "record", "--api", "opencl,gl", phases(), "level"]).succeeded(), "-2\n");
    let ran = sandbox.with("NVTX_INJECTION64_PATH", library()).record(&[phases(), "level"]);
    assert!(ran.stdout == "42\n" && ran.stderr.contains("unset NVTX_INJECTION64_PATH"), "{ran:?}");
}
