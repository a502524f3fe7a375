//! `stat` on this machine. What needs a GPU's PMU or another user is in `kernel`.

mod command;
mod events;
mod gpus;

use serde_json::{Value, json};

use crate::support::*;

fn faults() -> &'static str {
    compile("faults", "faults", &["-pthread"])
}

/// Each line of JSON.
fn stat_lines(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    sandbox.gpuscope(&[&["stat", "--json", "-o", "stat.json"], arguments].concat()).succeeded();
    let printed = std::fs::read_to_string(sandbox.path("stat.json")).unwrap();
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn stat(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let [only] = stat_lines(sandbox, arguments).try_into().unwrap();
    only
}

#[track_caller]
fn event<'a>(tally: &'a Value, name: &str) -> &'a Value {
    named(rows(tally, "events"), name)
}

#[track_caller]
fn value(tally: &Value, name: &str) -> f64 {
    event(tally, name)["value"].as_f64().unwrap_or_else(|| panic!("{name} has no value in {tally:#}"))
}

#[track_caller]
fn assert_between(found: f64, least: f64, most: f64) {
    assert!((least..=most).contains(&found), "{found} is not from {least} to {most}");
}
