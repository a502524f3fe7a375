use std::process::Stdio;

use serde_json::{Value, json};

use super::job::{self, AWKWARD, STEP};
use super::query;
use crate::support::{FILE, GPUSCOPE, Sandbox, figures, named, program, rows};

#[test]
fn sums_and_percentiles_are_the_reports() {
    let real = Sandbox::new();
    real.record(&[program("transfers")]).succeeded();
    for sandbox in [job::record(3, 120), real] {
        let report = sandbox.report();
        let times =
            "count(*) AS count, sum(ns) AS total_ns, percentile(ns, 50) AS p50_ns, percentile(ns, 99) AS p99_ns";
        let kernels = "(SELECT name, iif(timing = 'instrumented', NULL, duration_ns) AS ns FROM work \
                       WHERE kind IN ('kernel', 'communication') AND layer = 'command')";
        let calls = "(SELECT name, iif(wrapper, NULL, duration_ns) AS ns FROM calls)";
        for (table, from) in [("kernels", kernels), ("calls", calls)] {
            let found = query(&sandbox, &format!("SELECT name, {times} FROM {from} GROUP BY name"));
            assert_eq!(found.len(), rows(&report, table).len());
            for row in rows(&report, table) {
                let keys = "count total_ns p50_ns p99_ns";
                assert_eq!(figures(named(&found, row["name"].as_str().unwrap()), keys), figures(row, keys));
            }
        }
    }
}

#[test]
fn rows_hold_what_dump_shows() {
    let sandbox = Sandbox::new();
    sandbox.record(&[program("transfers")]).succeeded();
    let by_id = |line_type| {
        let mut lines = sandbox.dump(line_type);
        lines.sort_by_key(|line| line["id"].as_u64());
        lines
    };
    let parsed = |text: &Value, absent| text.as_str().map_or(absent, |text| serde_json::from_str(text).unwrap());
    let (calls, work) =
        (query(&sandbox, "SELECT * FROM calls ORDER BY id"), query(&sandbox, "SELECT * FROM work ORDER BY id"));
    assert_eq!([calls.len(), work.len()], [by_id("call").len(), by_id("work").len()]);
    for (row, line) in calls.iter().zip(by_id("call")) {
        let keys = "id pid tid start_ns duration_ns api name status status_name";
        assert_eq!(figures(row, keys), figures(&line, keys));
        let passed = [("arguments", json!({})), ("outputs", json!({})), ("result", json!(null))];
        passed.into_iter().for_each(|(key, absent)| assert_eq!(parsed(&row[key], absent), line[key]));
    }
    for (row, line) in work.iter().zip(by_id("work")) {
        let keys =
            "id pid queue call kind layer name issued_ns queued_ns submitted_ns start_ns duration_ns bytes direction";
        assert_eq!(figures(row, keys), figures(&line, keys));
        assert_eq!(
            (&row["device_key"], parsed(&row["attributes"], json!({}))),
            (&line["device"], line["attributes"].clone())
        );
    }
}

#[test]
fn the_smaller_tables_name_what_their_ids_stand_for() {
    let sandbox = job::record(2, 6);
    let first = |sql| Value::from_iter(query(&sandbox, sql)[0].as_object().unwrap().values().cloned());
    let expected = [
        (
            "host, rank, pid, address, end_ns, device_key FROM allocations",
            json!(["node0", 0, 100, "0x1000", null, "gpu0"]),
        ),
        ("host, pid, name, integer_value FROM counters", json!(["node0", null, "power", (1u64 << 53) + 1])),
        ("rank, kernel, file, line, value FROM kernel_lines", json!([0, "scale", "scale.cl", 3, 64])),
        ("path, line FROM calls JOIN stacks ON stack = stacks.id", json!(["main;solve", 11])),
        ("site_function, site_file, site_line FROM stacks WHERE id = 1", json!(["main", "main.c", 10])),
        ("function, time_ns FROM samples", json!(["solve", 0])),
        ("hash, start_ns, end_ns FROM work WHERE id = 32", json!(["0xfffffffffffffffe", null, null])),
        ("command, elapsed_ns FROM recordings", json!([r#"["./train","--fast"]"#, 6 * STEP])),
        ("build_id, data FROM modules, blobs", json!(["ab01", "00ff"])),
    ];
    for (sql, values) in expected {
        assert_eq!(first(&*format!("SELECT {sql}").leak()), values, "{sql}");
    }
}

/// Each would take hours if a lookup read the whole table.
#[test]
fn joins_of_large_tables_end() {
    let (sandbox, count) = (job::record(4, 5000), 4 * 5000 * 3);
    let joins = [
        "work JOIN calls ON work.call = calls.id",
        "calls LEFT JOIN work ON work.call = calls.id",
        "work AS a JOIN work AS b ON a.id = b.id",
        "frames JOIN calls ON calls.start_ns >= frames.start_ns AND calls.start_ns < frames.end_ns AND calls.pid = frames.pid",
    ];
    for join in joins {
        assert_eq!(query(&sandbox, &format!("SELECT count(*) AS n FROM {join}"))[0]["n"], count, "{join}");
    }
}

#[test]
fn blocks_outside_a_span_of_time_are_not_read_and_damage_is_told() {
    let sandbox = job::record(2, 1000);
    let mut bytes = std::fs::read(sandbox.path(FILE)).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 6000].fill(0);
    std::fs::write(sandbox.path(FILE), bytes).unwrap();
    let count = |condition: &str| {
        let ran = sandbox.gpuscope(&[
            "query",
            FILE,
            "--csv",
            "--sql",
            &format!("SELECT count(*) FROM work WHERE {condition}"),
        ]);
        (ran.stderr.contains("damaged"), ran.succeeded().lines().last().unwrap().parse::<u64>().unwrap())
    };
    assert_eq!(count(&format!("start_ns < {}", 5 * STEP)), (false, 30));
    assert_eq!(count("call = 5999"), (false, 1));
    assert!(matches!(count("true"), (true, 1..6000)));
}

#[test]
fn nothing_can_be_written_or_loaded() {
    let sandbox = job::record(1, 1);
    let before = std::fs::read(sandbox.path(FILE)).unwrap();
    let statements = [
        "ATTACH 'new.db' AS new",
        "VACUUM INTO 'new.db'",
        "VACUUM",
        "PRAGMA temp_store_directory = '.'",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('./absent')",
        "SELECT fts3_tokenizer('simple')",
        "CREATE TEMP TABLE copy AS SELECT * FROM work",
        "WITH x AS (SELECT 1) DELETE FROM work",
        "BEGIN",
        "SELECT 1; ATTACH 'new.db' AS new",
    ];
    for sql in statements {
        sandbox.gpuscope(&["query", FILE, "--sql", sql]).failed(1, "give one SELECT statement");
    }
    assert!(sandbox.files() == [FILE] && std::fs::read(sandbox.path(FILE)).unwrap() == before);
}

#[test]
fn a_mistake_is_answered_with_what_there_is() {
    let sandbox = job::record(1, 1);
    let mistakes = [
        ("SELECT * FROM kernels", "no such table: kernels. The tables are calls, work, allocations"),
        ("SELECT duration FROM Frames", "no such column: duration. The columns of frames are host, rank, pid"),
        ("SELECT \"duration\" FROM frames", "The columns of frames are"),
        ("SELEC 1", "near \"SELEC\": syntax error"),
        ("-- nothing", "there is no statement"),
        ("SELECT 1; SELECT 2", "several statements"),
        ("SELECT :name", "parameter"),
        ("SELECT percentile(id, 101) FROM work", "from 0 to 100"),
        ("SELECT percentile(name, 50) FROM work", "only numbers"),
    ];
    for (sql, message) in mistakes {
        sandbox.gpuscope(&["query", FILE, "--sql", sql]).failed(1, message);
    }
    sandbox.gpuscope(&["query", FILE, "--sql", "SELECT 1", "--json", "--csv"]).failed(2, "--csv");
}

#[test]
fn percentiles_are_by_nearest_rank() {
    let sql = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 1000) SELECT percentile(x, 0) a, \
               percentile(x, 99.9) b, percentile(x, 100) c, percentile(x / 2.0, 50.01) d, percentile(NULL, 50) e FROM n";
    assert_eq!(query(&job::record(1, 1), sql), [json!({"a": 1, "b": 999, "c": 1000, "d": 250.5, "e": null})]);
}

#[test]
fn mathematics_keeps_nulls_and_large_integers() {
    let sql =
        "SELECT sqrt(16) a, floor(log2(4097)) b, pow(2, 0.5 * 6) c, ceil(9007199254740993) d, ln(0) e, exp(NULL) f";
    let expected = json!({"a": 4.0, "b": 12.0, "c": 8.0, "d": (1u64 << 53) + 1, "e": null, "f": null});
    assert_eq!(query(&job::record(1, 1), sql), [expected]);
}

#[test]
fn text_stays_text_in_every_form() {
    let sandbox = job::record(1, 3);
    let sql = "SELECT name, -id AS \"@id\", bytes, name FROM work WHERE id IN (3, 6)";
    let run = |form: &[&str]| sandbox.gpuscope(&[&["query", FILE, "--sql", sql], form].concat()).succeeded();
    let aligned = r#"name                 @id  bytes  name:1
scale                 -3      -  scale
=1+1,"é"\u{1b}[2J\n   -6      -  =1+1,"é"\u{1b}[2J\n
"#;
    assert_eq!(run(&[]), aligned);
    let cell = r#""'=1+1,""é""\u{1b}[2J\n""#;
    assert_eq!(run(&["--csv"]), format!("name,'@id,bytes,name:1\nscale,-3,,scale\n{cell},-6,,{cell}\n"));
    assert_eq!(query(&sandbox, sql)[1], json!({"name": AWKWARD, "@id": -6, "bytes": null, "name:1": AWKWARD}));
}

#[test]
fn an_endless_result_streams_and_ends_with_its_pipe() {
    let sandbox = job::record(1, 1);
    let sql = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n";
    for form in [&[][..], &["--json"], &["--csv"]] {
        let mut command = sandbox.command(&[&[GPUSCOPE, "query", FILE, "--sql", sql], form].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(&mut child.stdout.take().unwrap(), &mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
