//! Both timeline formats, as Perfetto's trace processor reads them.

use std::fs::File;

use gpuscope_trace::{Call, Function, Queue, Text, Thread, ValueWriter, Work, WorkKind, Writer};
use serde_json::{Value, json};

use super::made::{Made, ODD, PID, START};
use super::{Totals, add, totals};
use crate::support::{FILE, Sandbox, corpus, number, source};

const FORMATS: [&str; 2] = ["perfetto", "chrome"];
const FAULTS: &str = "select name, value from stats where severity in ('error', 'data_loss') and value > 0";
const FLOWS: &str = "from flow join slice a on a.id = slice_out join slice b on b.id = slice_in";

/// Checks the counts and sums, and that each arrow leads from a call to its work. Gives the rows of each query.
#[track_caller]
pub fn assert_agrees(sandbox: &Sandbox, input: &str, filter: &[&str], format: &str, queries: &[&str]) -> Vec<Value> {
    sandbox.export(input, format, format, &[filter, &["--force"]].concat()).succeeded();
    // In hex, which the trace processor's answers keep exactly.
    let sums =
        |of| format!("select hex(name), count(*), sum(max(dur, 0)) from slice where category in ({of}) group by 1");
    let prefix = if format == "chrome" { "args" } else { "debug" };
    let strays = format!(
        "select a.name {FLOWS} where a.category != 'call' or \
         extract_arg(a.arg_set_id, 'args.id') is not extract_arg(b.arg_set_id, 'args.call')"
    );
    let own = [FAULTS, &strays, &sums("'call'"), &sums("'kernel', 'communication'"), &sums("'range', 'device_range'")];
    let queries =
        Vec::from_iter(own.iter().chain(queries).map(|query| query.replace("'args.", &format!("'{prefix}."))));
    let python =
        std::env::var("GPUSCOPE_TEST_PERFETTO").expect("scripts/test names a Python that has the trace processor");
    let script = source("programs/trace_processor.py");
    let words = [&python, script.to_str().unwrap(), format].into_iter().chain(queries.iter().map(String::as_str));
    let mut answers: Vec<Value> = serde_json::from_str(&sandbox.run(&Vec::from_iter(words)).succeeded()).unwrap();
    assert_eq!(answers[..2], [json!([]), json!([])], "{input} as {format}");
    let report = sandbox.report_of(input, filter);
    for (answer, table) in answers[2..].iter().zip(["calls", "kernels", "ranges"]) {
        let mut found = Totals::new();
        answer
            .as_array()
            .unwrap()
            .iter()
            .for_each(|row| add(&mut found, &unhex(&row[0]), number(&row[1]), number(&row[2])));
        assert_eq!(found, totals(&report, table), "{table} of {input} as {format}");
    }
    answers.split_off(own.len())
}

fn unhex(text: &Value) -> String {
    let digits = text.as_str().unwrap();
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap());
    String::from_utf8(bytes.collect()).unwrap()
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn every_table_arrives() {
    let sandbox = Made::SMALL.sandbox();
    let queries = [
        &format!("select count(*) {FLOWS}"),
        "select category, count(*), sum(dur) from slice where category in ('allocation', 'copy', 'frame', 'mark', \
         'note', 'stall', 'window') group by 1",
        "select count(*), max(value) from counter group by track_id order by 2",
        "select pid, tid, depth, extract_arg(s.arg_set_id, 'args.arguments.mode'), s.ts - (select min(ts) from slice), \
         hex(extract_arg(s.arg_set_id, 'args.arguments.text[0]')) from slice s join thread_track t on t.id = track_id \
         join thread using (utid) join process using (upid) where extract_arg(s.arg_set_id, 'args.arguments.count') = 7",
        "select min(ts), (select count(*) from slice where dur = -1) from slice",
        "select f.name, c.depth, count(*) from perf_sample join stack_profile_callsite c on c.id = callsite_id \
         join stack_profile_frame f on f.id = frame_id join thread using (utid) where tid = 100 group by 1 union all \
         select name, null, count(*) from slice where category = 'sample' group by 1",
    ];
    for format in FORMATS {
        let answers = assert_agrees(&sandbox, FILE, &[], format, &queries);
        assert_eq!(answers[0], json!([[400]]));
        let others = json!([
            ["allocation", 20, 0],
            ["copy", 200, 3_000_000],
            ["frame", 20, 2_001_400],
            ["mark", 20, 0],
            ["note", 1, 0],
            ["stall", 20, 660],
            ["window", 1, 2_031_421]
        ]);
        assert_eq!(answers[1], others);
        let mut counters = vec![(20, 19.0 / 3.0), (400, 2000.0), (40, 12288.0), (20, ((1u64 << 40) + 19) as f64)];
        if format == "perfetto" {
            // The trace processor makes a counter of the samples' weights.
            counters.insert(3, (60, 60.0 * 1000.0));
        }
        assert_eq!(answers[2], json!(counters));
        let call = answers[3][0].as_array().unwrap();
        assert_eq!(json!(call[..5]), json!([PID, PID, 1, "BAD", 70_049]));
        // Chrome's arguments keep their NULs, for importing, and the trace processor stops at one.
        assert!([ODD.replace('\0', "\\0").as_str(), ODD.split('\0').next().unwrap()].contains(&&*unhex(&call[5])));
        let (first, depths) = if format == "chrome" { (0, [None; 2]) } else { (START, [Some(2), Some(0)]) };
        assert_eq!(answers[4], json!([[first, 2]]));
        assert_eq!(answers[5], json!([["leaf", depths[0], 40], ["main", depths[1], 20]]));
    }
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn hosts_with_the_same_pids_stay_apart_and_a_filter_leaves_no_loose_arrow() {
    let sandbox = Made::SMALL.job();
    let threads = "select count(distinct upid), count(distinct utid) from slice join thread_track t on t.id = track_id \
                   join thread using (utid) where slice.name in ('launch', 'upload') and thread.name not like '%overlapping'";
    for format in FORMATS {
        // The first kernel's call lies before the span, and the last call's copy after it.
        let (filter, arrows) = (["--from", "1us", "--to", "1003500ns"], format!("select count(*) {FLOWS}"));
        let answers = assert_agrees(&sandbox, "job", &filter, format, &[threads, &arrows]);
        assert_eq!(answers, [json!([[6, 6]]), json!([[3 * 200]])]);
    }
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn real_traces_agree() {
    let Some(input) = corpus("traces/kineto/mi250-toy") else { return };
    let (sandbox, arrows) = (Sandbox::new(), format!("select count(*) {FLOWS}"));
    let linked =
        "select count(*) from slice where category != 'allocation' and extract_arg(arg_set_id, 'args.call') >= 0";
    for format in FORMATS {
        let answers = assert_agrees(&sandbox, input.to_str().unwrap(), &[], format, &[&arrows, linked]);
        assert!(answers[0] == answers[1] && number(&answers[0][0][0]) > 0, "{answers:?}");
    }
}

/// More rows cover one instant than an export holds in memory.
#[test]
fn blocks_that_all_overlap_keep_their_order_and_arrows() {
    const THREADS: u64 = 11;
    const EACH: u64 = 30_000;
    let sandbox = Sandbox::new();
    let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
    writer.define(&Function { name: "launch".into(), ..Function::default() });
    writer.define(&Text { id: 0, text: "kernel".into() });
    writer.define(&Queue::default());
    for thread in 0..THREADS {
        writer.define(&Thread { id: thread as u32, ..Thread::default() });
        for (id, start) in (0..EACH).rev().map(|index| (thread * EACH + index, Some(index * 100 + thread))) {
            let call = Call { id, thread: thread as u32, start, duration: Some(50), ..Call::default() };
            writer.push_call(&call, &[], &ValueWriter::default());
            if id % 100 == 0 {
                let (kind, name, call) = (WorkKind::KERNEL, Some(0), Some(id));
                writer.push(&Work { id, kind, name, call, start, duration: Some(3), ..Work::default() });
            }
        }
        writer.flush().unwrap();
    }
    writer.finish().unwrap();
    let lines = sandbox.export(FILE, "folded", "-", &[]).succeeded();
    assert_eq!(lines, format!("process;launch;kernel {}\n", THREADS * EACH / 100 * 3));
    let sandbox = sandbox.with("TMPDIR", "missing");
    sandbox.export(FILE, "perfetto", "out", &[]).failed(1, "TMPDIR chooses the folder");
}
