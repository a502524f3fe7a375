//! `report --representative`, on launches whose counts are chosen here.

use serde_json::{Value, json};

use super::made::{Row, TEXT};
use crate::findings::script::record;
use crate::support::{FILE, Sandbox, column, figures, named, number, rows};

/// A launch's kernel, its operations on two lines, and the bytes that it loads.
type Launch = (&'static str, [u64; 2], u64);

fn recorded(launches: &[Launch]) -> Sandbox {
    record(|script| {
        script.with_source("sum.cl", TEXT);
        for (index, &(name, [first, second], bytes)) in (0..).zip(launches) {
            let rows: [Row; 6] = [
                (0, None, "tool_counts", 1),
                (0, None, "tool_memory", 1),
                (0, None, "launch_number", index),
                (4, None, "ops_add", first),
                (5, None, "ops_add", second),
                (5, None, "global_load_bytes", bytes),
            ];
            script.counted(name, 10, &rows);
        }
    })
}

fn chosen(sandbox: &Sandbox, option: &str) -> Value {
    sandbox.report_with(&[option])["representative"].take()
}

/// By how many percent the subset misses the total of this figure.
fn error(chosen: &Value, launches: &[Launch], figure: impl Fn(&Launch) -> u64) -> f64 {
    let part = |one: &Value| number(&one["weight"]) * figure(&launches[number(&one["launch"]) as usize]);
    let predicted: u64 = rows(chosen, "subset").iter().map(part).sum();
    (predicted as f64 / launches.iter().map(figure).sum::<u64>() as f64 - 1.0) * 100.0
}

fn operations(launch: &Launch) -> u64 {
    launch.1.iter().sum()
}

/// Below 1,000, and in no order.
fn noise(index: u64) -> u64 {
    (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40).pow(2) % 1000
}

#[test]
fn phases_ramps_noise_and_a_rare_giant_are_all_stood_for() {
    let launch = |index: u64| match index {
        7 => ("step", [9_000_000, 0], 0),
        _ if index.is_multiple_of(3) => ("reduce", [500, 20], 0),
        ..3000 => ("step", [10_000 + noise(index), 1000], 0),
        // As many operations, on the other line.
        3000..5000 => ("step", [1000, 10_000 + noise(index)], 0),
        _ => ("step", [index * index / 1000, noise(index) * 10], 0),
    };
    let launches = Vec::from_iter((0..12_000).map(launch));
    let sandbox = recorded(&launches);
    let chosen = chosen(&sandbox, "--representative");
    let subset = rows(&chosen, "subset");
    assert!(subset.len() <= 60 && subset.iter().map(|one| number(&one["weight"])).sum::<u64>() == 12_000, "{chosen:#}");
    assert!(subset.iter().any(|one| figures(one, "launch weight") == json!([7, 1])), "{chosen:#}");
    assert!(subset.iter().all(|one| one["kernel"] == launches[number(&one["launch"]) as usize].0));
    let total = error(&chosen, &launches, operations);
    assert!(
        total.abs() < 0.5 && (total - chosen["error_percent"].as_f64().unwrap()).abs() < 1e-4,
        "{total} {chosen:#}"
    );
    for line in 0..2 {
        assert!(error(&chosen, &launches, |launch| launch.1[line]).abs() < 2.0, "{chosen:#}");
    }
    assert_eq!(self::chosen(&sandbox, "--representative"), chosen);
}

#[test]
fn the_error_is_measured_and_can_be_large() {
    // The bytes depend on nothing that the counts show.
    let launches = [100, 100, 100, 1000].map(|size| ("step", [size, 0], if size == 100 { 1 } else { 7 }));
    let sandbox = recorded(&launches);
    let one = chosen(&sandbox, "--representative");
    assert_eq!(figures(&one, "limited error_percent launches_option"), json!([true, -69.2308, "1"]));
    let bytes = figures(named(rows(&one, "checks"), "memory_bytes"), "fitted measured predicted error_percent");
    assert_eq!(bytes, json!([false, 10, 4, -60.0]));
    assert_eq!(column(rows(&one, "checks"), "name"), json!(["operations", "memory_bytes", "instrumented_time"]));
    let text = sandbox.gpuscope(&["report", FILE, "--representative"]).succeeded();
    for part in
        ["1 launch stands for 4,", "-69.23%", "--representative=N", "not machine instructions", "--launches 1\n"]
    {
        assert!(text.contains(part), "no {part} in {text}");
    }
    let two = chosen(&sandbox, "--representative=2");
    assert_eq!(figures(&two, "limited error_percent launches_option"), json!([false, 0.0, "1,3"]));
    assert_eq!(chosen(&sandbox, "--representative=9")["launches_option"], "0-3");
}

#[test]
fn equal_launches_are_chosen_from_all_over_the_run() {
    let chosen = chosen(&recorded(&[("step", [100, 0], 0); 1600]), "--representative");
    assert_eq!(column(rows(&chosen, "subset"), "launch"), Value::from_iter((50..1600).step_by(100)));
}

#[test]
fn launches_without_counts_are_owned_up_to() {
    let sandbox = record(|script| {
        let rows = [(0, None, "tool_counts", 1), (4, None, "ops_add", 9)];
        script
            .with_source("sum.cl", TEXT)
            .counted("sum", 10, &rows)
            .counted("sum", 10, &[])
            .second_process()
            .kernel(10);
    });
    let keys = "launches uncounted_launches launches_option";
    assert_eq!(figures(&chosen(&sandbox, "--representative"), keys), json!([1, 2, null]));
    assert_eq!(sandbox.report()["representative"], Value::Null);
    sandbox.gpuscope(&["report", FILE, "--representative", "--pid", "200"]).failed(1, "record --instrument counts");
    sandbox.gpuscope(&["report", FILE, "--representative=0"]).failed(2, "--representative");
}
