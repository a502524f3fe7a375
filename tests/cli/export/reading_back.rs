//! `scope` and `chrome` are inputs again, and give the same report.

use std::fs;

use serde_json::{Value, json};

use super::made::{Made, ODD};
use crate::support::{FILE, Sandbox, corpus, figures, named, program, rows};

const FORMATS: [&str; 2] = ["scope", "chrome"];

#[track_caller]
pub fn assert_same_report(sandbox: &Sandbox, input: &str, filter: &[&str]) -> Value {
    let mut expected = sandbox.report_of(input, filter);
    // It compares with what the filter left out.
    expected["comparison"] = Value::Null;
    for format in FORMATS {
        sandbox.export(input, format, format, &[filter, &["--force"]].concat()).succeeded();
        let found = sandbox.report_of(format, &[]);
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&found[key], value, "{key} of {input} as {format}, with {filter:?}");
        }
    }
    expected
}

fn dump(sandbox: &Sandbox, input: &str) -> Vec<Value> {
    let lines = sandbox.gpuscope(&["dump", "--json", input]).succeeded();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_filter_gives_the_report_that_it_gives_on_the_original() {
    let sandbox = Made::SMALL.sandbox();
    let whole = assert_same_report(&sandbox, FILE, &[]);
    assert_eq!(named(rows(&whole, "kernels"), ODD)["count"], 100);
    for filter in ["--from 333us --to 1234us", "--pid 200", "--frames 3-7", "--range crossing", "--frames 4- --to 1ms"]
    {
        let part = assert_same_report(&sandbox, FILE, &Vec::from_iter(filter.split(' ')));
        assert!(part["calls"] != whole["calls"] && part["calls"] != json!([]), "{filter}");
    }
    assert_same_report(&sandbox, FILE, &["--from", "1h"]);
}

#[test]
fn events_keep_their_arguments_and_every_nanosecond() {
    // A double holds such times only to 256 ns.
    let sandbox = Made { start: 1_700_000_000_123_456_789, ..Made::SMALL }.sandbox();
    assert_same_report(&sandbox, FILE, &[]);
    let original = dump(&sandbox, FILE);
    assert!(original.iter().any(|line| line["arguments"] == json!({"count": 7, "mode": "BAD", "text": [ODD, "BAD"]})));
    assert_eq!(dump(&sandbox, "scope"), original);
    let as_text =
        serde_json::to_string(&original).unwrap().replace(&u64::MAX.to_string(), &format!("\"{}\"", u64::MAX));
    assert_eq!(dump(&sandbox, "chrome"), serde_json::from_str::<Vec<Value>>(&as_text).unwrap());
    // A strict parser takes it too.
    let trace: Value = serde_json::from_slice(&fs::read(sandbox.path("chrome")).unwrap()).unwrap();
    let launch = named(rows(&trace, "traceEvents"), "launch");
    assert_eq!(figures(&launch["args"]["site"], "function line"), json!(["main", 12]));
    let chain =
        ["1", "1.1", "0"].map(|id| json!([trace["stackFrames"][id]["name"], trace["stackFrames"][id]["parent"]]));
    assert_eq!(json!(chain), json!([["leaf", "1.1"], [ODD, "0"], ["main", null]]));
}

#[test]
fn a_job_becomes_one_file() {
    let sandbox = Made::SMALL.job();
    assert_eq!(rows(&assert_same_report(&sandbox, "job", &[]), "devices").len(), 3);
    let original = dump(&sandbox, "job");
    assert!(original.iter().any(|line| line["arguments"]["text"][1] == "BAD_2"));
    assert_eq!(dump(&sandbox, "scope"), original);
}

#[test]
fn a_partial_input_stays_partial() {
    let sandbox = Made::SMALL.sandbox();
    let whole = fs::read(sandbox.path(FILE)).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 3..whole.len() / 2].fill(0);
    for (bytes, kind) in [(&whole[..whole.len() * 2 / 3], "cut_short"), (&damaged, "damaged")] {
        sandbox.write(FILE, bytes);
        let report = assert_same_report(&sandbox, FILE, &[]);
        assert_eq!(json!([report["complete"], report["notes"][0]["kind"]]), json!([false, kind]));
    }
}

#[test]
fn a_chrome_export_that_is_cut_or_edited_says_so() {
    let sandbox = Made::SMALL.sandbox();
    let text = sandbox.export(FILE, "chrome", "-", &[]).succeeded();
    sandbox.write("cut.json", &text.as_bytes()[..text.len() / 2]);
    sandbox.write("edited.json", text.replacen("\"owner\":", "\"other\":", 1));
    let (cut, edited) = (sandbox.report_of("cut.json", &[]), sandbox.report_of("edited.json", &[]));
    assert!(cut["complete"] == false && cut["calls"] != json!([]));
    assert_eq!(json!([edited["complete"], edited["lost_events"]]), json!([false, 1]));
    sandbox.write("reordered.json", text.replacen('{', "{\"first\": 1, ", 1));
    sandbox.gpuscope(&["report", "reordered.json"]).failed(1, "no longer begins with the key");
}

#[test]
fn real_recordings_come_back_the_same() {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&["record", "--hash-transfers", "-o", FILE, "--", program("transfers")]).succeeded();
    assert_same_report(&sandbox, FILE, &[]);
    let Some(traces) = corpus("traces") else { return };
    for input in ["kineto/a100-alexnet", "rocprof/kernel_trace.csv"] {
        assert_same_report(&sandbox, traces.join(input).to_str().unwrap(), &[]);
    }
}
