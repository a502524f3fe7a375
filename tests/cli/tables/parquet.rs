//! The export, as readers that we did not write see it.

use serde_json::{Value, json};

use super::{job, query};
use crate::support::{FILE, Sandbox, figures, named, program, rows};

const DUCKDB: &str = "import duckdb, json, sys
for sql in sys.argv[1:]:
    result = duckdb.sql(sql)
    print(json.dumps([dict(zip(result.columns, row)) for row in result.fetchall()], default=bytes.hex))";

fn export(sandbox: &Sandbox, options: &[&str]) {
    sandbox.gpuscope(&[&["export", FILE, "--format", "parquet", "-o", "out", "--force"], options].concat()).succeeded();
}

fn python() -> String {
    std::env::var("GPUSCOPE_TEST_PYTHON").expect("scripts/test names a Python that has DuckDB and PySpark")
}

fn duckdb(sandbox: &Sandbox, statements: &[String]) -> Vec<Vec<Value>> {
    let python = python();
    let words: Vec<_> = [&python, "-c", DUCKDB].into_iter().chain(statements.iter().map(String::as_str)).collect();
    sandbox.run(&words).succeeded().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn files(table: &str) -> String {
    format!("'out/{table}/**/*.parquet'")
}

#[test]
fn each_table_has_a_folder_and_each_rank_one_in_it() {
    let sandbox = job::record(2, 3);
    export(&sandbox, &[]);
    let listed = |folder: &str| sandbox.run(&["ls", folder]).succeeded();
    assert_eq!(listed("out").lines().count(), gpuscope_tables::tables().len());
    assert_eq!(listed("out/work"), "rank=0\nrank=1\n");
    let unpartitioned = "part-00000-00000.parquet\n";
    assert_eq!(["out/stacks", "out/counters", "out/notes"].map(listed), [unpartitioned; 3]);
    // pandas refuses a table whose only folder is that of no rank.
    export(&sandbox, &["--pid", "101"]);
    assert_eq!(listed("out/marks"), "rank=1\n");
    sandbox.write(FILE, r#"[{"ph": "i", "ts": 1}]"#);
    export(&sandbox, &[]);
    assert_eq!(["out/marks", "out/work"].map(listed), [unpartitioned; 2]);
    sandbox
        .gpuscope(&["export", FILE, "--format", "scope", "-o", "x", "--details"])
        .failed(2, "only for --format parquet");
}

pub fn assert_agrees(sandbox: &Sandbox, filter: &[&str]) {
    export(sandbox, filter);
    let (report, work) = (sandbox.report_with(filter), format!("(FROM {} WHERE layer = 'command')", files("work")));
    let clean = "sum(duration_ns) FILTER (timing IS DISTINCT FROM 'instrumented') AS total_ns";
    let statements = [
        format!(
            "SELECT name, count(*) count, {clean} FROM {work} WHERE kind IN ('kernel', 'communication') GROUP BY 1"
        ),
        format!(
            "SELECT name, count(*) count, sum(duration_ns) FILTER (NOT wrapper) total_ns, count_if(failed) errors \
                 FROM {} GROUP BY 1",
            files("calls")
        ),
        format!(
            "SELECT direction, count(*) count, sum(bytes) bytes, {clean} FROM {work} WHERE kind = 'copy' GROUP BY 1"
        ),
    ];
    for (table, found) in ["kernels", "calls", "transfers"].into_iter().zip(duckdb(sandbox, &statements)) {
        assert_eq!(found.len(), rows(&report, table).len(), "{table} {filter:?}");
        for row in &found {
            let keys = Vec::from_iter(row.as_object().unwrap().keys().cloned()).join(" ");
            let is_reported = rows(&report, table).iter().any(|ours| figures(ours, &keys) == figures(row, &keys));
            assert!(is_reported, "{row} is not in {} with {filter:?}", report[table]);
        }
    }
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb_agrees_with_the_report() {
    let real = Sandbox::new();
    real.record(&[program("transfers")]).succeeded();
    // More blocks than a row group holds, and more ranks than a thread keeps files open for.
    let long = job::record(2, 3300);
    let wide = job::record(18, 70);
    let filters: [&[&str]; 3] =
        [&["--from", "2ms", "--to", "7ms"], &["--pid", "101", "--frames", "4-60"], &["--range", "step"]];
    for (sandbox, filter) in [(&real, &[][..]), (&long, &[])].into_iter().chain(filters.map(|it| (&wide, it))) {
        assert_agrees(sandbox, filter);
    }
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb_reads_every_cell_as_query_gives_it() {
    let sandbox = job::record(2, 8);
    export(&sandbox, &["--details"]);
    let tables = gpuscope_tables::tables();
    let statements: Vec<_> = tables.iter().map(|table| format!("SELECT * FROM {}", files(table.name))).collect();
    for (table, theirs) in tables.iter().zip(duckdb(&sandbox, &statements)) {
        let sorted = |rows: Vec<Value>| {
            let cell = |value: &Value| value.as_bool().map_or(value.clone(), |flag| json!(u8::from(flag))).to_string();
            let cells = |row: &Value| Vec::from_iter(table.columns.iter().map(|it| cell(row.get(it.name).unwrap())));
            let mut rows: Vec<_> = rows.iter().map(cells).collect();
            rows.sort();
            rows
        };
        assert_eq!(sorted(theirs), sorted(query(&sandbox, &format!("SELECT * FROM {}", table.name))), "{}", table.name);
    }

    // With nothing selected the columns are still there, and without --details the large ones are not.
    export(&sandbox, &["--from", "1s"]);
    let found =
        duckdb(&sandbox, &[format!("SELECT column_name AS name, column_type FROM (DESCRIBE FROM {})", files("calls"))]);
    assert_eq!(named(&found[0], "start_ns")["column_type"], "BIGINT");
    assert!(found[0].iter().all(|column| column["name"] != "arguments"));
}

#[test]
#[ignore = "needs PySpark and Java"]
fn heavy_spark_with_two_workers_gives_the_reports_tables() {
    let sandbox = job::record(3, 400).with("SPARK_LOCAL_IP", "127.0.0.1").with("PYSPARK_PYTHON", &python());
    // Three JVMs that run for seconds would spend most of them on optimising and verifying.
    let sandbox = sandbox.with("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none");
    export(&sandbox, &[]);
    let submit = std::path::Path::new(&python()).with_file_name("spark-submit");
    let settings = [
        "ui.enabled=false",
        "driver.host=127.0.0.1",
        "sql.shuffle.partitions=2",
        "local.dir=.",
        "sql.adaptive.enabled=false",
        "sql.codegen.wholeStage=false",
    ];
    let settings = settings.map(|setting| format!("--conf=spark.{setting}"));
    let mut words = vec![submit.to_str().unwrap(), "--master", "local-cluster[2,1,1024]"];
    words.extend(settings.iter().map(String::as_str));
    words.extend([concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/spark_report.py"), "out"]);
    let ran = sandbox.run(&words);
    let (theirs, report): (Value, _) = (ran.json(), sandbox.report());
    assert_eq!(theirs["kernels"], report["kernels"]);
    let mut ranks = rows(&report, "ranks").to_vec();
    for rank in &mut ranks {
        rank.as_object_mut().unwrap().retain(|key, _| !["complete", "straggler"].contains(&key.as_str()));
    }
    assert_eq!((rows(&theirs, "ranks"), ranks.len()), (&ranks[..], 3));
    assert_eq!(theirs["notes"], report["notes"]);
}
