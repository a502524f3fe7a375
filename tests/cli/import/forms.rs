//! JSON as it really comes, and every format cut or damaged anywhere.

use gpuscope_analysis::report::Report;
use gpuscope_analysis::{Filter, Selection};
use gpuscope_trace::Reader;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{gzip, holding, note, nsight, result, sample};
use crate::support::{FILE, Sandbox, launches};

#[test]
fn every_spelling_gives_the_same_result() {
    let text = sample("pytorch.json");
    let expected = result(&holding(&text));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let (first, second) = text.as_bytes().split_at(999);
    let forms: Vec<Vec<u8>> = vec![
        gzip(text.as_bytes()),
        [gzip(first), gzip(second)].concat(),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
        format!("\u{feff}{text}").into(),
        utf16(u16::to_le_bytes),
        gzip(&utf16(u16::to_be_bytes)),
        text.replace('\n', "\r\n").into(),
        text.replace("}}", ",},}").replace("\n]", ",\n]").into(),
        text.replace("\n]", ", {}]").into(),
        text.replace("1700000000000030.001", "\"1700000000000030.001\"").replace("4096", "\"4096\"").into(),
        text.replace("1700000000000030.001", "1.700000000000030001e15").replace("10.002", "10002E-3").into(),
        text.replacen(": 12,", ": \"0xc\",", 1)
            .replacen("\"pid\": 40", "\"pid\": \"40\"", 3)
            .replacen(": 41", ": 41.0", 1)
            .into(),
        text.replace("\"correlation\": 16", "\"correlation\": \"a-b\"").into(),
        text.replace("\"External id\": 5", "\"External id\": NaN, \"Ev Idx\": -Infinity, \"empty\": ").into(),
        text.replace("à", "\\u00e0").replace("😀", "\\ud83d\\ude00").into(),
        text.replace("\"traceEvents\"", &format!("\"big\": [{}],\n\"traceEvents\"", "{\"]\": [1]},".repeat(50_000)))
            .into(),
        (text.clone() + "\0\0\0").into(),
    ];
    for (index, form) in forms.into_iter().enumerate() {
        assert_eq!(result(&holding(form)), expected, "form {index}");
    }
}

#[test]
fn a_bare_array_needs_no_end() {
    let text = sample("plain.json");
    let expected = result(&holding(&text));
    for form in [text.replace("\n]", ""), text.replace("\n]", ","), format!("{{\"traceEvents\": {text}}}")] {
        assert_eq!(result(&holding(form)), expected);
    }
}

#[test]
fn bad_bytes_in_a_name_spoil_only_themselves() {
    let text = sample("pytorch.json");
    let (before, after) = text.split_once("AllReduce").unwrap();
    let report = holding([before.as_bytes(), b"\xffC:\\dir", after.as_bytes()].concat()).report();
    assert_eq!(report["kernels"][0]["name"], "ncclDevKernel_\u{fffd}C:\\dir");
    let unnamed = holding(text.replace("\"ncclDevKernel_AllReduce\"", "null")).report();
    assert_eq!(unnamed["kernels"][0]["name"], "(unnamed kernel)");
}

#[test]
fn a_damaged_event_is_counted_and_the_others_are_read() {
    for (good, bad, cause) in [
        ("ns::add", "ns\"::add", "is not JSON at byte"),
        ("1700000000000030.001", "NaN", "\"ts\" NaN"),
        ("1700000000000030.001", "-4", "\"ts\" -4"),
        ("10.002", "1e40", "\"dur\" is 1e40"),
    ] {
        let report = holding(sample("pytorch.json").replace(good, bad)).report();
        assert!(note(&report, "damaged").contains(cause), "{report:#}");
        assert!(report["complete"] == false && report["lost_events"] == 1 && launches(&report) == [1, 1]);
    }
}

#[test]
fn other_files_are_named() {
    let twice = sample("pytorch.json").repeat(2);
    for (text, cause) in [
        (r#"{"name": "x", "version": 1}"#, r#"no list of "traceEvents" (its keys: "name", "version")"#),
        (r#"{"schema": "1.1", "nodes": []}"#, "PyTorch execution trace"),
        (r#"[{"a": 1}]"#, "holds no trace events"),
        (r#"{"traceEvents" ["#, "damaged at byte 15"),
        (r#"{"traceEvents": [{"ph""#, "ends before its first event"),
        (&twice, "second JSON document"),
        ("NVIDIA Tegra Profiler Report 2026@4", "nsys export --type sqlite"),
        ("\"Name\",\"Calls\",\"TotalDurationNs\"\n", "rocprofv3's table of statistics"),
    ] {
        holding(text).gpuscope(&["report", FILE]).failed(1, cause);
    }
    let mut packed = gzip(sample("pytorch.json").as_bytes());
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    holding(packed).gpuscope(&["report", FILE]).failed(1, "its gzip data is damaged");
}

/// `None` if the bytes are refused.
fn report(sandbox: &Sandbox, bytes: &[u8]) -> Option<Report> {
    sandbox.write(FILE, bytes);
    let reader = Reader::from_file(gpuscope_formats::import(&sandbox.path(FILE)).ok()??).unwrap();
    Some(Report::new(&reader, &Selection::new(&reader, &Filter::default()).unwrap()))
}

#[test]
fn a_cut_file_gives_the_events_before_the_cut_and_says_so() {
    let (sandbox, text) = (Sandbox::new(), sample("pytorch.json"));
    let ends = text.match_indices("\"cat\": \"kernel\"").map(|(at, _)| at + text[at..].find("}}").unwrap() + 2);
    let ends: Vec<_> = ends.collect();
    for length in 0..text.trim_end().len() {
        let found = report(&sandbox, &text.as_bytes()[..length]).map(|report| (report.complete, report.kernels.len()));
        let kernels = ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(found, (kernels > 0).then_some((false, kernels)), "{length}");
    }
    for whole in [gzip(text.as_bytes()), sample("rocprof.json").trim_end().into()] {
        let reports: Vec<_> = (0..whole.len()).filter_map(|length| report(&sandbox, &whole[..length])).collect();
        assert!(reports.len() > 100 && reports.iter().all(|report| !report.complete));
    }
    let csv = sample("rocprof/50_hip_api_trace.csv");
    for length in csv.find('\n').unwrap() + 2..csv.len() {
        let report = report(&sandbox, &csv.as_bytes()[..length]).unwrap();
        let rows = csv[..=length].matches('\n').count() - 1;
        let is_between_rows = csv[length - 1..=length].contains('\n');
        assert_eq!((report.complete, report.calls.len()), (is_between_rows, rows), "{length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_damage_makes_a_reader_panic(
        changes in proptest::collection::vec((any::<proptest::sample::Index>(), prop_oneof![any::<u8>(), proptest::sample::select(&b"{}[]\",:\\-9e.\n"[..])]), 1..12),
    ) {
        let names = ["pytorch.json", "plain.json", "rocprof.json", "rocprof/50_kernel_trace.csv", "rocprof/50_hip_api_trace.csv"];
        let sandbox = Sandbox::new();
        for mut bytes in names.map(|name| sample(name).into_bytes()).into_iter().chain([nsight::EXPORT.clone()]) {
            for (at, byte) in &changes {
                *at.get_mut(&mut bytes) = *byte;
            }
            report(&sandbox, &bytes);
        }
    }
}
