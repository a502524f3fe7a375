//! `record --sample-cpu`. The programs spin by their own CPU clocks, so the machine's load changes no share.

mod course;
mod names;
mod stacks;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

const FLAGS: [&str; 4] = ["-O2", "-g", "-fomit-frame-pointer", "-pthread"];
const RECORD: [&str; 7] = [GPUSCOPE, "record", "--force", "-o", FILE, "--sample-cpu", "--sample-event=cpu-clock"];

pub fn busy() -> &'static str {
    compile("busy", "busy", &FLAGS)
}

fn plugin(function: &str) -> &'static str {
    compile(
        "plugin",
        &format!("{function}.so"),
        &[&FLAGS[..], &["-shared", "-fPIC", &format!("-DNAME={function}")]].concat(),
    )
}

fn words<'a>(options: &[&'a str], command: &[&'a str]) -> Vec<&'a str> {
    [&RECORD, options, &["--api=none", "--"], command].concat()
}

fn sample(command: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&words(&[], command)).succeeded();
    sandbox
}

fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    named(rows(&report["cpu"], "functions"), name)
}

fn total(report: &Value, name: &str) -> u64 {
    let functions = rows(&report["cpu"], "functions").iter().filter(|function| function["name"] == name);
    functions.map(|function| number(&function["total_samples"])).sum()
}

/// The samples that pass through a function. There are some.
#[track_caller]
fn through(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    let mut samples = sandbox.dump("sample");
    samples.retain(|sample| rows(sample, "stack").iter().any(|frame| frame["name"] == name));
    assert!(samples.len() >= 10, "{} samples in {name}: {:#}", samples.len(), sandbox.report());
    samples
}

/// Innermost first, and a frame without a name by its module.
fn names_in(sample: &Value) -> Vec<&str> {
    rows(sample, "stack")
        .iter()
        .map(|frame| frame["name"].as_str().or(frame["module"].as_str()).unwrap_or(""))
        .collect()
}

/// Every stack through the first function has the others among its callers, in that order, and a true end.
#[track_caller]
fn assert_callers(sandbox: &Sandbox, chain: &[&str]) {
    for sample in through(sandbox, chain[0]) {
        let names = names_in(&sample);
        let mut rest = names.iter();
        assert!(chain.iter().all(|link| rest.any(|name| name == link)) && !names.contains(&"[truncated]"), "{names:?}");
    }
}

/// A command that ends in `busy`, which stops at each `pause` among its arguments.
struct Paused(Child);

impl Paused {
    fn start(sandbox: &Sandbox, command: &[&str]) -> Self {
        let mut paused = Self(sandbox.command(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        paused.await_pause();
        paused
    }

    fn await_pause(&mut self) {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().expect("it should pause").unwrap();
    }

    fn go_on(&mut self) {
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// The command runs on meanwhile.
    fn while_stopped(&mut self, act: impl FnOnce(&mut Self)) {
        kill_process(Pid::from_child(&self.0), Signal::STOP).unwrap();
        act(self);
        kill_process(Pid::from_child(&self.0), Signal::CONT).unwrap();
    }

    fn finish(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

/// Records a running process until it ends.
fn attach(sandbox: &Sandbox, mut process: Paused) {
    let pid = process.0.id().to_string();
    let mut recorder = sandbox.command(&[&RECORD[..], &["-p", &pid]].concat()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(recorder.stderr.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().contains("recording until")));
    process.go_on();
    process.finish();
    assert!(recorder.wait().unwrap().success());
}
