//! Profiles through filters, exports, queries and a job's folder.

use gpuscope_analysis::kernel_profiles::launch_profile;
use gpuscope_trace::{Host, Process, Reader};
use serde_json::{Value, json};

use super::made::{SUM, TEXT};
use crate::findings::script::record;
use crate::support::{FILE, Sandbox, column, figures, rows};

/// Pid 100 launches once in a range and twice after it, and pid 200 launches another kernel.
fn example() -> Sandbox {
    record(|script| {
        script.with_source("sum.cl", TEXT).range("first", |script| script.counted("sum", 900, SUM).wait());
        script.think(1000).counted("sum", 900, SUM).counted("sum", 900, SUM);
        script.second_process().counted("other", 900, SUM);
    })
}

fn report_of(sandbox: &Sandbox, input: &str) -> Value {
    sandbox.gpuscope(&["report", "--json", input]).json()
}

#[test]
fn filters_choose_launches_and_exports_keep_them() {
    let sandbox = example();
    let filters: [(&[&str], _); 5] = [
        (&[], json!([219_000, 73_000])),
        (&["--pid", "200"], json!([73_000])),
        (&["--from", "1ms"], json!([146_000])),
        (&["--range", "first", "--pid", "100"], json!([73_000])),
        (&["--from", "1s"], json!([])),
    ];
    for (filter, operations) in filters {
        let report = sandbox.report_with(filter);
        assert_eq!(column(rows(&report, "kernel_profiles"), "operations"), operations, "{filter:?}");
        for format in ["scope", "chrome"] {
            sandbox
                .gpuscope(&[&["export", FILE, "--force", "-o", "part", "--format", format], filter].concat())
                .succeeded();
            let keys = "kernel_profiles kernels findings";
            assert_eq!(figures(&report_of(&sandbox, "part"), keys), figures(&report, keys), "{format} {filter:?}");
        }
    }
}

#[test]
fn one_launch_has_a_profile_of_its_own() {
    let sandbox = example();
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    let profile = launch_profile(&reader, 2).unwrap();
    assert_eq!((&*profile.name, profile.launches, profile.totals.operations), ("sum", 1, Some(73_000)));
    assert_eq!(launch_profile(&reader, 1), None);
}

#[test]
fn a_query_gives_the_reports_figures() {
    let sql = "SELECT sum(value) AS n FROM kernel_lines WHERE kernel = 'sum' AND line = 4 AND site = 0 AND name = 'loop_trips'";
    assert_eq!(example().gpuscope(&["query", FILE, "--json", "--sql", sql]).succeeded(), "{\"n\":30000}\n");
}

#[test]
fn ranks_share_a_file_only_if_its_text_is_the_same() {
    let job = Sandbox::new();
    std::fs::create_dir(job.path("job")).unwrap();
    for (rank, text) in (0..).zip([TEXT, TEXT, &TEXT.replace("* 2", "* 3")]) {
        let part = record(|script| {
            script.writer.define(&Host { name: "node".into(), ..Host::default() });
            for id in 0..2 {
                let (pid, job) = (Some(10 * rank + id), Some("job".into()));
                script.writer.define(&Process { id, pid, job, host: Some(0), rank: Some(rank), ..Process::default() });
            }
            script.with_source("sum.cl", text).counted("sum", 900, SUM);
        });
        std::fs::copy(part.path(FILE), job.path(&format!("job/{rank}.scope"))).unwrap();
    }
    let profile = &report_of(&job, "job")["kernel_profiles"][0];
    let bodies = rows(profile, "lines").iter().filter(|line| line["line"] == 5);
    let bodies = Vec::from_iter(bodies.map(|line| figures(line, "file_index count")));
    assert_eq!(bodies, [json!([0, 20_000]), json!([1, 10_000])]);
    assert!(profile["files"][0]["text"] == TEXT && profile["files"][1]["text"].as_str().unwrap().contains("* 3"));
    assert!(job.gpuscope(&["report", "job"]).succeeded().contains("sum.cl[1]:5"));
}
