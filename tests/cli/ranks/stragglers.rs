//! Made-up jobs, whose delays are known exactly. Times are in milliseconds.

use std::fs::File;

use gpuscope_trace::*;
use serde_json::{Value, json};

use super::{imbalance, report, stragglers};
use crate::support::*;

const MS: u64 = 1_000_000;
const STEPS: u64 = 10;

/// `work` gives a rank's work in a step. With `has_hosts`, each rank has a host and a clock of its own.
pub fn write_job(ranks: u32, has_hosts: bool, work: impl Fn(u32, u64) -> Vec<(WorkKind, u64, u64)>) -> Sandbox {
    let sandbox = Sandbox::new();
    for rank in 0..ranks {
        let mut writer = Writer::new(File::create(sandbox.path(&format!("{rank}.scope"))).unwrap()).unwrap();
        let host = if has_hosts { rank } else { 0 };
        let start = (1 + u64::from(host * 7 % 5)) * 3_600_000 * MS;
        writer.define(&Recording { start, ..Recording::default() });
        writer.define(&Host { name: format!("node{host}"), boot_id: Some(host.to_string()), ..Host::default() });
        writer.define(&Process {
            host: Some(0),
            pid: Some(10),
            rank: Some(rank),
            start: Some(start),
            ..Process::default()
        });
        writer.define(&Device { host: Some(0), key: "gpu".into(), ..Device::default() });
        writer.define(&Queue { process: Some(0), ..Queue::default() });
        writer.push(&ClockSnapshot { host: 0, time: start + 5, unix_time: 1_700_000_000_000_000_005 });
        for ((kind, from, to), id) in (0..STEPS).flat_map(|step| work(rank, step)).zip(0..) {
            writer.push(&Work {
                id,
                kind,
                start: Some(start + from * MS),
                duration: Some((to - from) * MS),
                ..Work::default()
            });
            if id % 3 == 0 {
                writer.flush().unwrap();
            }
        }
        writer.finish().unwrap();
    }
    sandbox
}

/// Each rank runs one kernel in each step of 100 ms.
fn kernels(ranks: u32, has_hosts: bool, times: impl Fn(u32, u64) -> (u64, u64)) -> Value {
    let work =
        |rank, step| vec![(WorkKind::KERNEL, step * 100 + times(rank, step).0, step * 100 + times(rank, step).1)];
    report(&write_job(ranks, has_hosts, work), &["."])
}

#[track_caller]
fn assert_found(report: &Value, rank: u64, cost_ms: u64, message: &str) {
    let finding = imbalance(report).unwrap();
    assert_eq!((stragglers(report), number(&finding["cost_ns"])), (vec![rank], cost_ms * MS));
    assert!(finding["message"].as_str().unwrap().contains(message), "{finding}");
}

#[test]
fn a_rank_that_computes_longer_costs_its_excess() {
    let report = kernels(64, true, |rank, _| {
        (0, [(41, 90), (7, 80)].iter().find(|slow| slow.0 == rank).map_or(50, |slow| slow.1))
    });
    assert_found(&report, 41, 400, "Rank 41 on node41 computes for 900 ms, and the others typically for 500 ms");
    assert_eq!(column(rows(imbalance(&report).unwrap(), "worst"), "rank"), json!([41, 7]));
    assert_eq!((rows(&report, "devices").len(), number(&report["elapsed_ns"])), (64, 990 * MS));
}

#[test]
fn a_rank_that_is_late_costs_the_waits_after_the_first() {
    let times = |rank, _| if rank == 1 { (60, 80) } else { (0, 20) };
    // The others wait 60 ms in each step, which across hosts may be 55. The late start is taken off once.
    assert_found(&kernels(4, false, times), 1, STEPS * 60 - 60, "Rank 1 finishes the same kernels last");
    assert_found(&kernels(4, true, times), 1, STEPS * 55 - 60, "Rank 1 on node1");
}

#[test]
fn the_rank_that_waits_least_in_collectives_is_the_one_that_they_wait_for() {
    let work = |rank, step| {
        let (now, arrival) = (step * 100, if rank == 2 { 90 } else { 30 });
        let extra = (rank == 0).then_some((WorkKind::KERNEL, now, now + 1));
        [(WorkKind::KERNEL, now + arrival - 20, now + arrival), (WorkKind::COMMUNICATION, now + arrival, now + 100)]
            .into_iter()
            .chain(extra)
            .collect()
    };
    assert_found(&report(&write_job(3, false, work), &["."]), 2, 600, "reaches the collectives last");
}

#[test]
fn the_straggler_is_marked_without_findings_too() {
    let work = |rank, step| vec![(WorkKind::KERNEL, step * 100, step * 100 + if rank == 1 { 90 } else { 50 })];
    let report = report(&write_job(3, true, work), &[".", "--no-findings"]);
    assert_eq!((stragglers(&report), imbalance(&report)), (vec![1], None));
}

#[test]
fn balanced_jobs_have_no_straggler() {
    let jobs = [
        kernels(4, true, |rank, _| (0, 80 + u64::from(rank))),
        // Each is last in turn.
        kernels(4, false, |rank, step| if u64::from(rank) == step % 4 { (70, 90) } else { (0, 20) }),
        // They take turns on one device.
        kernels(2, false, |rank, _| (u64::from(rank) * 50, u64::from(rank) * 50 + 50)),
        // One began late, and nobody waits for it.
        kernels(4, false, |rank, _| if rank == 3 { (350, 370) } else { (0, 20) }),
        kernels(1, false, |_, _| (0, 50)),
    ];
    for report in jobs {
        assert_eq!((stragglers(&report), imbalance(&report)), (vec![], None));
    }
}

#[test]
fn many_ranks_are_listed_in_order_of_time() {
    let sandbox =
        write_job(40, true, |rank, step| vec![(WorkKind::KERNEL, step * 100 + u64::from(rank), step * 100 + 50)]);
    let lines = sandbox.gpuscope(&["dump", "--json", "."]).succeeded();
    let starts = lines.lines().map(|line| number(&serde_json::from_str::<Value>(line).unwrap()["start_ns"]) / MS);
    assert!(starts.eq((0..STEPS).flat_map(|step| (0..40).map(move |rank| step * 100 + rank))));
    assert!(sandbox.gpuscope(&["report", "."]).succeeded().lines().count() <= 40);
}
