//! Traces that were built by hand, in each version and packing.

use std::io::Write;

use gpuscope_trace::{Blob, Blobs, Call, Reader};
use serde_json::json;

use super::made::*;
use super::{dump, export, holding, their_dump};
use crate::support::{FILE, Sandbox, calls_of, column, notes, rows};

fn open(sandbox: &Sandbox) -> Reader {
    Reader::from_file(gpuscope_formats::import(&sandbox.path(FILE)).unwrap().unwrap()).unwrap()
}

#[track_caller]
fn assert_dumps_and_exports_as_apitrace_reads_it(trace: &Trace) {
    let sandbox = holding(trace.packed());
    let theirs = their_dump(&sandbox, FILE);
    assert_eq!(dump(&sandbox, FILE, &[]).succeeded(), theirs);
    export(&sandbox, FILE, &[]).succeeded();
    assert_eq!(their_dump(&sandbox, "out.trace"), theirs);
}

#[test]
#[ignore = "needs apitrace"]
fn every_kind_of_value_in_every_version() {
    (1..=6).for_each(|version| assert_dumps_and_exports_as_apitrace_reads_it(&varied(version)));
}

#[test]
#[ignore = "needs apitrace"]
fn floats_are_printed_as_apitrace_prints_them() {
    let mut trace = Trace::new(6);
    let edges =
        [0.0, 1e-5, 1e-4, 0.099_999_998, 999_999.94, 1_234_567.5, 1_234_568.5, 9_999_999.5, 1e7, 1e16, f64::INFINITY];
    let scattered = (1..4000u64).map(|step| step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let floats = scattered.clone().map(|bits| float(f32::from_bits((bits >> 32) as u32)));
    let edges = edges.iter().flat_map(|&edge| [edge, -edge]).flat_map(|edge| [float(edge as f32), double(edge)]);
    for value in floats.chain(scattered.map(|bits| double(f64::from_bits(bits)))).chain(edges) {
        trace.call("glAnything value", &[value]);
    }
    assert_dumps_and_exports_as_apitrace_reads_it(&trace);
}

/// Rows are in blocks of about 32,768, by their return.
#[test]
#[ignore = "needs apitrace"]
fn calls_that_stay_open_across_blocks_keep_their_numbers() {
    let mut trace = Trace::new(6);
    trace.enter(3, "glFinish", &[]);
    let mut slow = trace.enter(1, "glFlush", &[]);
    for step in 0..70_000 {
        trace.call("glUniform1i location v0", &[integer(-1), integer(step)]);
        if step % 25_000 == 0 {
            let next = trace.enter(2, "glClientWaitSync sync", &[argument(0, integer(step))]);
            trace.leave(std::mem::replace(&mut slow, next), &[]);
        }
    }
    assert_dumps_and_exports_as_apitrace_reads_it(&trace);
}

#[test]
fn every_packing_gives_the_same_calls() {
    let events = varied(6).events;
    let whole = dump(&holding(snappy(&events, 1 << 20)), FILE, &[]).succeeded();
    assert!(whole.contains("\n26 glReadPixels(x = 0, pixels = ?) // incomplete\n"), "{whole}");
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let frames = events.chunks(100).flat_map(|part| zstd::encode_all(part, 1).unwrap());
    // A skippable frame, whose content ends in the magic of the seekable format.
    let seek_table = [0x5e, 0x2a, 0x4d, 0x18, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0xb1, 0xea, 0x92, 0x8f];
    // One block that is stored as it is, and an empty last one.
    let brotli = [&(((events.len() as u32 - 1) << 4) | 1 << 20).to_le_bytes()[..3], &events, &[3]].concat();
    for packed in [
        snappy(&events, 1),
        [snappy(&events, 7), vec![0, 0, 0, 0], b"anything".into()].concat(),
        gzip(&events),
        gzip(&snappy(&events, 50)),
        zstd::encode_all(&events[..], 1).unwrap(),
        frames.chain(seek_table).collect(),
        brotli,
        events.clone(),
    ] {
        let ran = dump(&holding(packed), FILE, &[]);
        assert!(!ran.stderr.contains("warning"), "{ran:?}");
        assert_eq!(ran.succeeded(), whole);
    }
}

#[test]
fn a_word_is_what_the_driver_takes() {
    let reader = open(&holding(varied(6).packed()));
    let (_, arguments) = reader.calls_with_arguments(reader.blocks_of::<Call>().next().unwrap());
    let words = Vec::from_iter((5..10).map(|row| f32::from_bits(arguments.encoded(row).0[2] as u32)));
    assert_eq!(words, [9729.0, 0.5, -3.0, 0.1, -2.0]);
}

#[test]
fn equal_blobs_are_stored_once() {
    let long = Vec::from_iter((0..2_500_000u32).map(|at| (at % 251) as u8));
    let other = [&long[..long.len() - 1], &[255]].concat();
    let mut trace = Trace::new(6);
    for data in [&long[..], &long[..1000], &long, &other, &long[..1000]] {
        trace.call("glBufferData data", &[blob(data)]);
    }
    let sandbox = holding(trace.packed());
    let ids = Vec::from_iter(sandbox.dump("call").iter().map(|call| call["arguments"]["data"].clone()));
    assert_eq!(ids, ["blob(0)", "blob(1)", "blob(0)", "blob(2)", "blob(1)"]);
    let reader = open(&sandbox);
    let stored = reader.blocks_of::<Blob>().flat_map(|block| reader.rows::<Blob>(block)).map(|part| part.data.len());
    assert_eq!(stored.sum::<usize>(), 2 * long.len() + 1000);
    let mut blobs = Blobs::new(&reader);
    assert!(
        *blobs.get(2).unwrap() == other && *blobs.get(0).unwrap() == long && *blobs.get(1).unwrap() == long[..1000]
    );
    assert_eq!([blobs.length(2), blobs.length(3)], [Some(2_500_000), None]);
}

/// Frame N has N draws.
fn frames() -> Sandbox {
    let mut trace = Trace::new(6);
    for frame in 0..4 {
        (0..frame).for_each(|_| _ = trace.call("glDrawArrays mode first count", &[4, 0, 3].map(integer)));
        trace.call("eglSwapBuffers dpy surface", &[vec![0], vec![0]]);
    }
    holding(trace.packed())
}

#[test]
fn reading_commands_do_without_times() {
    let sandbox = frames();
    let report = sandbox.report();
    assert!(report["complete"] == true && notes(&report) == ["imported"], "{report:#}");
    assert_eq!(crate::support::figures(&report["frames"][0], "count p50_ns"), json!([4, null]));
    assert_eq!(column(rows(&report, "calls"), "total_ns"), json!([null, null]));
    assert_eq!(calls_of(&sandbox.report_with(&["--frames", "2-"]), "glDrawArrays"), 5);

    let lines = sandbox.gpuscope(&["dump", FILE, "--frames", "1-2"]).succeeded();
    let lines = Vec::from_iter(lines.lines().map(|line| line.split_whitespace().nth(3).unwrap()));
    assert_eq!(lines, ["frame", "#1", "#2", "frame", "#3", "#4", "#5"]);
    let sql = "select class, count(*) from calls group by 1 order by 1";
    let table = sandbox.gpuscope(&["query", FILE, "--csv", "--sql", sql]).succeeded();
    assert_eq!(Vec::from_iter(table.lines().skip(1)), ["launch,6", "present,4"]);
    sandbox.gpuscope(&["diff", FILE, FILE]).succeeded();

    sandbox.gpuscope(&["export", FILE, "--frames", "3", "--format", "scope", "-o", "part"]).succeeded();
    assert_eq!(dump(&sandbox, "part", &[]).succeeded(), dump(&sandbox, FILE, &["--calls", "6-"]).succeeded());
    sandbox.gpuscope(&["export", FILE, "--format", "parquet", "-o", "tables"]).succeeded();
    for format in ["perfetto", "chrome", "ctf", "folded"] {
        sandbox.gpuscope(&["export", FILE, "--format", format, "-o", "timeline"]).failed(1, "replay INPUT --profile");
    }
    sandbox.gpuscope(&["report", FILE, "--to", "1s"]).failed(1, "has no times; choose with --frames");
}

#[test]
fn call_sets_apply_to_each_style() {
    let sandbox = frames();
    sandbox.write("set", "9\n0\n");
    let chosen = ["--calls", "2-7/draw", "--calls", "@set"];
    let lines = sandbox.gpuscope(&[&["dump", FILE, "--json"][..], &chosen].concat()).succeeded();
    let lines = Vec::from_iter(lines.lines().map(|line| serde_json::from_str(line).unwrap()));
    assert_eq!(column(&lines, "id"), json!([0, 3, 4, 6, 7, 9]));
    let text = dump(&sandbox, FILE, &chosen).succeeded();
    assert_eq!(String::from_iter(text.lines().skip(2).filter_map(|line| line.chars().next())), "034679");
    dump(&sandbox, FILE, &["--calls", "1-x"]).failed(2, "expected frame, fbo, draw or a step");
    dump(&sandbox, FILE, &["--calls", "@none"]).failed(2, "cannot read none");
    dump(&sandbox, FILE, &["--json"]).failed(2, "cannot be used with");
}

#[test]
fn a_filtered_export_says_whether_it_replays() {
    let sandbox = frames();
    assert_eq!(export(&sandbox, FILE, &["--frames", "0-1"]).stderr, "");
    assert!(export(&sandbox, FILE, &["--frames", "1"]).stderr.contains("leaves out the first calls"));
    let text = dump(&sandbox, "out.trace", &[]).succeeded();
    assert!(text.ends_with(
        "\n0 glDrawArrays(mode = 4, first = 0, count = 3)\n1 eglSwapBuffers(dpy = NULL, surface = NULL)\n\n"
    ));
}

#[test]
fn names_reach_a_terminal_as_text() {
    let mut trace = Trace::new(5);
    let enumerator = tagged(9, &[uint(0), uint(1), string("\x1b[1m"), integer(1), integer(1)]);
    trace.call("gl\x1b[2J \x07", &[enumerator]);
    assert_eq!(dump(&holding(trace.packed()), FILE, &[]).succeeded(), "0 gl\\u{1b}[2J(\\u{7} = \\u{1b}[1m)\n");
}
