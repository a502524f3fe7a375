//! Device memory over time.

use gpuscope_trace::{Allocation, Counter, MemoryKind, Metric, Process};
use serde_json::json;

use super::script::{Script, US, at, record};
use crate::support::{FILE, Sandbox, column, figures, number, rows};

const MIB: u64 = 1 << 20;
const FIGURES: &str = "allocations peak_bytes peak_at_ns end_bytes";

fn held(mib: u64, start: u64, duration: Option<u64>) -> Allocation {
    let (bytes, start, duration) = (Some(mib * MIB), Some(at(start)), duration.map(|us| us * US));
    Allocation { device: Some(0), address: 0x10, bytes, start, duration, ..Allocation::default() }
}

fn write(script: &mut Script, rows: &[Allocation]) {
    for row in rows {
        script.writer.push(row);
        script.writer.flush().unwrap();
    }
    script.think(1200);
}

/// 2 MiB from 120 µs for good, 6 more over 400-600 µs, and straight after them 4 until 800 µs.
fn example() -> Sandbox {
    let pinned = Allocation { memory: Some(MemoryKind::PINNED), ..held(99, 0, None) };
    let shared = Allocation { device: None, bytes: None, ..held(0, 0, None) };
    record(|script| {
        write(script, &[held(4, 600, Some(200)), held(6, 400, Some(200)), held(2, 120, None), pinned, shared])
    })
}

#[test]
fn the_peak_the_end_and_the_series_follow_from_arithmetic() {
    let sandbox = example();
    let report = sandbox.report_with(&["--to", "1200us"]);
    let [shared, device] = rows(&report, "device_memory") else { panic!("{report:#}") };
    assert_eq!(
        figures(shared, "device unsized_allocations peak_bytes end_bytes series"),
        json!([null, 1, null, null, []])
    );
    assert_eq!(figures(device, FIGURES), json!([3, 8 * MIB, 400_000, 2 * MIB]));
    let expected =
        [(12, 0), (28, 2), (20, 8), (20, 6), (40, 2)].into_iter().flat_map(|(slices, mib)| vec![mib * MIB; slices]);
    assert_eq!(column(rows(device, "series"), "bytes"), json!(Vec::from_iter(expected)));
    assert_eq!(number(&device["series"][40]["start_ns"]), 400_000);

    let text = sandbox.gpuscope(&["report", FILE, "--to", "1200us"]).succeeded();
    assert!(text.contains("···▂▂▂▂▂▂▂█████▆▆▆▆▆▂▂▂▂▂▂▂▂▂▂  8.00 MiB   400 µs  2.00 MiB"), "{text}");
}

#[test]
fn memory_from_before_a_selection_is_still_held_in_it() {
    let report = example().report_with(&["--from", "650us", "--to", "700us"]);
    assert_eq!(figures(&report["device_memory"][1], FIGURES), json!([2, 6 * MIB, 650_000, 6 * MIB]));
}

#[test]
fn memory_that_is_never_released_outlasts_every_event() {
    let report = example().report_with(&["--from", "1ms"]);
    assert_eq!(figures(&report["device_memory"][1], FIGURES), json!([1, 2 * MIB, 1_000_000, 2 * MIB]));
    assert_eq!(example().report_with(&["--from", "2ms"])["device_memory"], json!([]));
}

/// PyTorch's profile begins when the model's weights, here 10 MiB, have been allocated.
#[test]
fn a_processs_own_total_has_what_was_allocated_before_the_recording() {
    let sandbox = record(|script| {
        let name = "memory_allocated".into();
        script.writer.define(&Metric { name, device: Some(0), process: Some(0), ..Metric::default() });
        for (us, mib) in [(600, 10), (400, 16), (900, 7)] {
            script.writer.push(&Counter { time: at(us), integer: Some(mib << 20), ..Counter::default() });
        }
        write(script, &[held(6, 400, Some(200))]);
    });
    let memory = |filter| figures(&sandbox.report_with(filter)["device_memory"][0], FIGURES);
    assert_eq!(memory(&[]), json!([1, 16 * MIB, 400_000, 7 * MIB]));
    assert_eq!(memory(&["--from", "700us", "--to", "800us"]), json!([0, 10 * MIB, 700_000, 10 * MIB]));
}

#[test]
fn a_process_that_ends_gives_its_memory_back() {
    let sandbox = record(|script| {
        for (id, end) in [(0, 500), (1, 1100)] {
            script.writer.define(&Process { id, pid: Some(id + 1), end: Some(at(end)), ..Process::default() });
        }
        write(script, &[held(5, 100, None), Allocation { process: 1, ..held(3, 600, None) }]);
    });
    assert_eq!(figures(&sandbox.report()["device_memory"][0], FIGURES), json!([2, 5 * MIB, 100_000, 3 * MIB]));
    assert_eq!(sandbox.report_with(&["--pid", "2"])["device_memory"][0]["peak_bytes"], 3 * MIB);
}

#[test]
fn dump_lists_allocations_in_order() {
    let sandbox = example();
    let lines = sandbox.dump("allocation");
    assert_eq!(column(&lines, "start_ns"), json!([0, 0, 120_000, 400_000, 600_000]));
    assert_eq!(
        figures(&lines[3], "pid device address bytes duration_ns"),
        json!([100, "gpu", "0x10", 6 * MIB, 200_000])
    );
    assert!(sandbox.gpuscope(&["dump", FILE]).succeeded().contains("allocation 0x10 2097152 bytes, never released\n"));
}
