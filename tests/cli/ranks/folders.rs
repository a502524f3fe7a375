//! Which files make a job, and that joining them changes nothing in any.

use std::fs;

use serde_json::{Value, json};

use super::report;
use crate::support::*;

/// Different programs, so that the files give different ids to the same things.
fn job(programs: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new().with("SLURM_JOB_ID", "7");
    for (rank, name) in programs.iter().enumerate() {
        sandbox = sandbox.with("PMI_RANK", &rank.to_string());
        sandbox.gpuscope(&["record", "--hash-transfers", "-o", "run/%r.scope", "--", program(name)]);
    }
    sandbox
}

/// Without ids, and with times on the host's clock.
fn events(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let start = number(&report(sandbox, &[input])["start_monotonic_ns"]);
    let text = sandbox.gpuscope(&["dump", "--json", input]).succeeded();
    let mut lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids: Vec<_> = lines
        .iter()
        .filter(|line| line["type"] == "call")
        .map(|call| (call["id"].clone(), call["name"].clone()))
        .collect();
    for line in lines.iter_mut().map(|line| line.as_object_mut().unwrap()) {
        line.retain(|key, _| !["id", "queue", "return_order"].contains(&&**key));
        for (key, value) in line.iter_mut().filter(|(_, value)| value.is_u64()) {
            if key.ends_with("call") {
                *value = ids.iter().find(|(id, _)| id == value).unwrap().1.clone();
            } else if key.ends_with("_ns") && key != "duration_ns" {
                *value = json!(number(value) + start);
            }
        }
    }
    lines.iter().map(Value::to_string).collect()
}

#[test]
fn a_job_has_the_events_of_its_files_and_one_row_for_what_they_share() {
    let sandbox = job(&["mistakes", "transfers", "contents"]);
    fs::write(sandbox.path("run/output.log"), "step 1\n").unwrap();
    let files = ["run/0.scope", "run/1.scope", "run/2.scope"];
    assert_eq!(events(&sandbox, "run"), files.map(|file| events(&sandbox, file)).concat());

    let (whole, parts) = (report(&sandbox, &["run"]), files.map(|file| report(&sandbox, &[file])));
    assert_eq!(whole, report(&sandbox, &[files[2], files[0], files[1], "./run/1.scope"]));
    assert_eq!(
        (&whole["complete"], rows(&whole, "devices").len(), calls_of(&whole, "clBuildProgram")),
        (&json!(true), 1, 3)
    );
    assert_eq!(whole["failures"], parts[0]["failures"]);
    assert_eq!(whole["ranks"], Value::from_iter(parts.iter().map(|part| part["ranks"][0].clone())));
    for (rank, part) in rows(&whole, "ranks").iter().zip(&parts).filter(|(_, part)| !rows(part, "devices").is_empty()) {
        assert_eq!(
            figures(rank, "busy_ns span_ns compute_ns"),
            figures(&part["devices"][0], "busy_ns span_ns compute_ns")
        );
    }
}

#[test]
fn a_cut_an_empty_and_a_missing_file_are_reported() {
    let sandbox = job(&["transfers"; 5]);
    let whole = fs::read(sandbox.path("run/1.scope")).unwrap();
    fs::write(sandbox.path("run/1.scope"), &whole[..whole.len() - 10]).unwrap();
    fs::write(sandbox.path("run/2.scope"), "").unwrap();
    fs::remove_file(sandbox.path("run/3.scope")).unwrap();
    let report = report(&sandbox, &["run"]);
    let ranks = rows(&report, "ranks").iter().map(|rank| figures(rank, "rank complete kernels"));
    assert_eq!(Value::from_iter(ranks), json!([[0, true, 1], [1, false, 1], [4, true, 1]]));
    assert_eq!(report["complete"], false);
    let text = sandbox.gpuscope(&["report", "run"]).succeeded();
    for part in
        ["Rank 1's file, 1.scope, has no end", "2.scope is left out: the file is empty", "ranks 2-3", "1 (incomplete)"]
    {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn unrelated_traces_are_refused_with_their_names() {
    let sandbox = job(&["transfers"; 2]);
    let with_another = |variables: &[(&str, &str)], cause: &str| {
        let other = variables.iter().fold(Sandbox::new(), |other, (name, value)| other.with(name, value));
        other.record(&["true"]).succeeded();
        fs::copy(other.path(FILE), sandbox.path("run/other.scope")).unwrap();
        sandbox
            .gpuscope(&["report", "run"])
            .failed(1, &format!("{cause}. Name those that you want of: 0.scope, 1.scope, other.scope"));
    };
    with_another(&[("PMI_RANK", "1")], "1.scope and other.scope are both rank 1");
    sandbox.gpuscope(&["report", "run/1.scope", "run/other.scope"]).failed(1, "gpuscope diff");
    with_another(&[("PMI_RANK", "2"), ("SLURM_JOB_ID", "8")], "0.scope is of job 7, and other.scope of job 8");
    with_another(&[], "other.scope has no rank");
    assert_eq!(rows(&report(&sandbox, &["run/0.scope", "run/other.scope"]), "processes").len(), 2);
    sandbox.gpuscope(&["report", "run/0.scope", "run/9.scope"]).failed(1, "cannot read run/9.scope");
    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.gpuscope(&["report", "empty"]).failed(1, "no recording or trace in it");
}
