//! Stacks for flame graphs.

use std::fs::File;

use gpuscope_trace::{Device, Layer, Queue, Text, Work, WorkKind, Writer};

use super::made::Made;
use super::totals;
use crate::support::{FILE, Sandbox};

const ODD: &str = r#"a"b\c\nd\u{1b}[2J\u{0}e:f</x> é核"#;

#[test]
fn samples_are_counted_by_stack() {
    let sandbox = Made::SMALL.sandbox();
    assert_eq!(sandbox.export(FILE, "folded", "-", &[]).succeeded(), format!("app;main 20\napp;main;{ODD};leaf 40\n"));
    assert!(sandbox.export(FILE, "folded", "-", &["--frames", "0-4"]).succeeded().starts_with("app;main 5\n"));
    sandbox.export(FILE, "folded", "out", &["--pid", "200"]).failed(1, "no CPU sample passes the filter");
}

#[test]
fn without_samples_device_time_stands_under_the_ranges_that_issued_it() {
    let sandbox = Made { has_samples: false, ..Made::SMALL }.sandbox();
    let ran = sandbox.export(FILE, "folded", "-", &[]);
    assert!(ran.stderr.contains("nanoseconds of device time"), "{ran:?}");
    let lines = ran.succeeded();
    let sum = |start: &str, end: &str| -> u64 {
        let lines = lines.lines().map(|line| line.rsplit_once(' ').unwrap());
        let lines = lines.filter(|(stack, _)| stack.starts_with(start) && stack.ends_with(end));
        lines.map(|(_, ns)| ns.parse::<u64>().unwrap()).sum()
    };
    let kernels = totals(&sandbox.report(), "kernels");
    assert_eq!(sum("app;", "outer;launch;scale"), kernels["scale"][1]);
    assert_eq!(sum("", "upload;host_to_device"), 200 * 15_000);
    assert_eq!(sum("", ""), kernels.values().map(|[_, ns]| ns).sum::<u64>() + 200 * 15_000);
}

#[test]
fn device_time_that_several_layers_show_counts_once() {
    let sandbox = Sandbox::new();
    let write = |work: &[(Layer, WorkKind, u64, u64)]| {
        let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
        writer.define(&Device::default());
        writer.define(&Queue::default());
        writer.define(&Text::default());
        for &(layer, kind, start, ns) in work {
            writer.push(&Work { layer, kind, start: Some(start), duration: Some(ns), ..Work::default() });
        }
        writer.finish().unwrap();
        sandbox.export(FILE, "folded", "-", &[])
    };
    let job = (Layer::SYSTEM, WorkKind::JOB, 0, 120);
    let (batch, pass) = ((Layer::GROUP, WorkKind::BATCH, 10, 100), (Layer::GROUP, WorkKind::PASS, 10, 70));
    let lines = write(&[(Layer::COMMAND, WorkKind::DRAW, 20, 25), pass, batch, job]).succeeded();
    assert_eq!(lines, "process;batch 30\nprocess;batch;pass 45\nprocess;batch;pass;draw 25\n");
    assert_eq!(write(&[job]).succeeded(), "process;job 120\n");
    write(&[]).failed(1, "--sample-cpu");
}
