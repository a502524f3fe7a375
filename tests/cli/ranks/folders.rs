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

#[test]
fn torchruns_rank_comes_first_but_only_under_torchrun() {
    let rank = |sandbox: Sandbox| {
        let sandbox = sandbox.with("RANK", "5").with("SLURM_PROCID", "1");
        sandbox.gpuscope(&["record", "-o", "run/%r.scope", "--", "true"]).succeeded();
        let rank = number(&report(&sandbox, &["run"])["ranks"][0]["rank"]);
        assert!(sandbox.path(&format!("run/{rank}.scope")).exists());
        rank
    };
    assert_eq!([Sandbox::new().with("TORCHELASTIC_RUN_ID", "none"), Sandbox::new()].map(rank), [5, 1]);
}

fn trace(name: &str) -> String {
    fs::read_to_string(source("traces").join(name)).unwrap()
}

fn add_strays(sandbox: &Sandbox) {
    for (name, content) in [
        ("config.json", r#"{"rate": 0.1}"#),
        ("metrics0.json", r#"[{"step": 1}]"#),
        ("loss.csv", "step,loss\n1,2\n"),
        ("rank0.log", "[INFO] step 1\n"),
    ] {
        sandbox.write(&format!("run/{name}"), content);
    }
}

#[test]
fn a_folder_of_pytorchs_ranks_may_hold_other_files() {
    let sandbox = Sandbox::new();
    for rank in 0..20 {
        // Each has another number of events, and so a note of its own.
        let marks = r#"{"ph": "i", "name": "x", "pid": 40, "tid": 40, "ts": 1700000000000050},"#.repeat(rank);
        let text = trace("pytorch.json").replace(r#""rank": 3"#, &format!(r#""rank": {rank}"#));
        // Then it names no host.
        let text = text.replace(".pt.trace.json", "");
        sandbox.write(&format!("run/rank{rank}.json"), text.replacen("Events\": [", &format!("Events\": [{marks}"), 1));
    }
    let alone = report(&sandbox, &["run"]);
    add_strays(&sandbox);
    sandbox.write("run/errors.json", "[]");
    assert_eq!((&alone["complete"], &alone), (&json!(true), &report(&sandbox, &["run"])));
    assert_eq!(column(rows(&alone, "devices"), "rank"), Value::from_iter(0..20));
    let text = sandbox.gpuscope(&["report", "run"]).succeeded();
    assert!(text.matches("Imported from").count() == 1 && text.lines().count() <= 40, "{text}");
    assert!(text.contains("😀 (rank 0)") && !text.contains("HOST"), "{text}");

    sandbox.write("run/rank20.json", "");
    assert!(notes(&report(&sandbox, &["run"])).contains(&"unreadable_file"));
}

#[test]
fn a_folder_of_rocprofs_tables_may_hold_other_files() {
    let sandbox = Sandbox::new();
    add_strays(&sandbox);
    sandbox.gpuscope(&["report", "run"]).failed(1, "no recording or trace in it; config.json: it is JSON with no");
    for name in ["50_kernel_trace.csv", "50_hip_api_trace.csv"] {
        sandbox.write(&format!("run/{name}"), trace(&format!("rocprof/{name}")));
    }
    let report = report(&sandbox, &["run"]);
    assert_eq!((&report["complete"], launches(&report), rows(&report, "calls").len()), (&json!(true), [1, 1], 2));
}
