//! `record --instrument`, between the program and the rewriters: which launches run a twin, and that it cannot tell.

mod builds;
mod fallback;
mod launches;
mod real_programs;

use serde_json::{Value, json};

use crate::support::*;

/// Of most launches in `tests/programs/twins`.
const ITEMS: u64 = 64;
const COUNTS: &[&str] = &["--instrument", "counts"];

fn test_program(name: &str) -> &'static str {
    compile(&format!("twins/{name}"), &format!("twins-{name}"), &["-lOpenCL", "-pthread"])
}

fn record(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> Ran {
    sandbox.gpuscope(&[&["record", "--force", "-o", FILE], options, &["--"], command].concat())
}

/// Records with `counts`, and returns what the command printed, which is what it prints untraced.
#[track_caller]
fn same_instrumented(sandbox: &Sandbox, command: &[&str]) -> String {
    let (plain, traced) = (sandbox.run(command), record(sandbox, COUNTS, command));
    let own: String = traced.stderr.split_inclusive('\n').filter(|line| !line.starts_with("gpuscope: ")).collect();
    assert_eq!(plain, Ran { stderr: own, ..traced });
    plain.succeeded()
}

/// Each row as a list.
fn query(sandbox: &Sandbox, sql: &str) -> Value {
    let lines = sandbox.gpuscope(&["query", FILE, "--json", "--sql", sql]).succeeded();
    let values =
        |line| serde_json::from_str::<Value>(line).unwrap().as_object().unwrap().values().cloned().collect::<Value>();
    lines.lines().map(values).collect()
}

/// How often a line ran, over all launches.
fn executions(sandbox: &Sandbox, file: &str, line: u32) -> Value {
    let sql = format!(
        "SELECT sum(value) FROM kernel_lines WHERE name = 'executions' AND file LIKE '%{file}' AND line = {line}"
    );
    query(sandbox, &sql)[0][0].take()
}

/// How many launches there were, how many are marked as instrumented, and how many have counts.
fn tally(sandbox: &Sandbox) -> [u64; 3] {
    let sql = "SELECT count(*) AS a, sum(timing IS 'instrumented') AS b, \
               (SELECT count(DISTINCT work) FROM kernel_lines WHERE name = 'tool_counts') AS c FROM work WHERE kind = 'kernel'";
    serde_json::from_value(query(sandbox, sql)[0].take()).unwrap()
}

/// The messages of all notes but those on the time that we took.
fn complaints(sandbox: &Sandbox) -> Vec<String> {
    let messages = query(sandbox, "SELECT message FROM notes WHERE kind NOT IN ('instrumented', 'stalled') ORDER BY 1");
    serde_json::from_value::<Vec<[String; 1]>>(messages).unwrap().concat()
}

#[track_caller]
fn assert_all_counted(sandbox: &Sandbox, launches: u64) {
    assert_eq!((complaints(sandbox), tally(sandbox)), (vec![], [launches; 3]));
}

#[test]
fn the_program_cannot_tell_and_our_calls_are_not_recorded() {
    let (sandbox, command) = (Sandbox::new(), [test_program("observer")]);
    let printed = same_instrumented(&sandbox, &command);
    for line in ["results: 10 10", "arguments: 2, the last n", "source: 1 1", "at most one: 1", "is gone: 1"] {
        assert!(printed.contains(line), "{printed}");
    }
    assert_all_counted(&sandbox, 2);
    assert_eq!(executions(&sandbox, "program-1.cl", 2), 2 * ITEMS);
    // Launches that the driver refused have no number.
    assert_eq!(
        query(&sandbox, "SELECT value FROM kernel_lines WHERE name = 'launch_number' ORDER BY 1"),
        json!([[0], [1]])
    );

    // It asks for the context's references until the driver has settled.
    let calls = "SELECT name, count(*) FROM calls WHERE name != 'clGetContextInfo' GROUP BY 1 ORDER BY 1";
    let seen = || [calls, "SELECT kind FROM work", "SELECT bytes FROM allocations"].map(|sql| query(&sandbox, sql));
    let instrumented = seen();
    sandbox.record(&command).succeeded();
    assert_eq!(instrumented, seen());
}

#[test]
fn wrong_options_are_refused() {
    let cases: [(&[&str], &str); 6] = [
        (&["--instrument", "count"], "counts, lanes, memory, latency"),
        (&["--kernel", "add"], "--instrument"),
        (&["--instrument", "counts", "--kernel", "add("], "--kernel"),
        (&["--instrument", "counts", "--launches", "5-2"], "must not come after"),
        (&["--instrument", "counts", "--sample-groups", "0"], "--sample-groups"),
        (&["--instrument", "counts", "--api", "gl"], "--api"),
    ];
    let sandbox = Sandbox::new();
    cases.into_iter().for_each(|(options, cause)| record(&sandbox, options, &["true"]).failed(125, cause));
    let own = std::process::id().to_string();
    sandbox
        .gpuscope(&["record", "--instrument", "counts", "--duration", "1ms", "-p", &own])
        .failed(125, "--instrument");
    assert!(sandbox.files().is_empty());
}
