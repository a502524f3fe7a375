//! Nsight Systems' export, and other databases.

use std::sync::LazyLock;

use gpuscope_trace::{ClockSnapshot, MemoryKind, Range, Work};
use serde_json::json;

use super::{all, gzip, holding, note, open, result, sample, table};
use crate::support::{FILE, Sandbox, notes, rows};

pub static EXPORT: LazyLock<Vec<u8>> = LazyLock::new(|| database(&sample("nsight.sql")));

fn database(sql: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    let sql = format!("PRAGMA page_size = 512; PRAGMA synchronous = OFF; {sql}");
    rusqlite::Connection::open(sandbox.path(FILE)).unwrap().execute_batch(&sql).unwrap();
    std::fs::read(sandbox.path(FILE)).unwrap()
}

#[test]
fn each_process_has_its_own_ids_and_devices() {
    let sandbox = holding(&*EXPORT);
    let work = json!([
        ["kernel", "add(float *)", 10, "0000:3b:00.0", 0, 230, 71, null, null],
        ["kernel", "add(float *)", 20, "0000:5e:00.0", 1, 240, 63, null, null],
        ["copy", null, 10, "0000:3b:00.0", 2, 410, 80, 5_000_000_000u64, "device_to_host"],
    ]);
    assert_eq!(table(&sandbox.dump("work"), "kind name pid device call start_ns duration_ns bytes direction"), work);
    let report = sandbox.report();
    assert_eq!(
        table(rows(&report, "calls"), "name count errors"),
        json!([["cuMemcpyDtoH_v2", 2, 1], ["cudaLaunchKernel", 2, 0]])
    );
    assert_eq!(table(rows(&report, "devices"), "name busy_ns"), json!([["First", 151], ["Second", 63]]));
    assert!(note(&report, "not_imported").ends_with(": OSRT_API 2."));
    let ranges = json!([["known", 0, 700], ["aten::add", 190, 35], ["open", 195, null]]);
    assert_eq!(table(&sandbox.dump("range"), "name start_ns duration_ns"), ranges);
    assert_eq!(table(&sandbox.dump("mark"), "name tid start_ns"), json!([["here", 11, 350]]));

    let reader = open(&sandbox);
    assert_eq!(all::<ClockSnapshot>(&reader)[0].unix_time, 1_700_000_000_000_000_001 - 100);
    assert_eq!(all::<Work>(&reader).iter().find_map(|work| work.destination_memory), Some(MemoryKind::PINNED));
    assert_eq!(reader.definitions().strings[&all::<Range>(&reader)[0].domain.unwrap()].text, "NCCL");
}

#[test]
fn errors_migrations_graphs_and_payloads_are_as_record_gives_them() {
    let more = "INSERT INTO StringIds VALUES (5, 'cudaGetLastError_v3020'), (6, 'cudaEventQuery_v3020');
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (502, 503, 10 << 24, 8, 5, 1), (504, 505, 10 << 24, 9, 6, 600);
        INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (510, 520, 0, 0, NULL, 10 << 24, 4096, 11, 4, 4);
        CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, globalPid, deviceId, streamId, correlationId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (530, 560, 10 << 24, 0, 7, 5);
        DROP TABLE NVTX_EVENTS;
        CREATE TABLE NVTX_EVENTS (start, eventType, text, domainId, category, color, uint64Value, int32Value, floatValue);
        INSERT INTO NVTX_EVENTS VALUES (1, 33, 'input', 0, 7, NULL, NULL, NULL, NULL),
            (2, 34, 'a', 0, 7, 4278255360, -1, NULL, NULL), (3, 34, 'b', 1, 7, NULL, NULL, -5, NULL),
            (4, 34, 'c, op_id = 9', 0, NULL, NULL, NULL, NULL, 0.5);";
    let sandbox = holding(database(&(sample("nsight.sql") + more)));
    let calls = table(&sandbox.dump("call")[3..], "status failed");
    assert_eq!(calls, json!([[1, true], [1, false], [600, false]]));
    assert_eq!(table(&sandbox.dump("work")[3..], "kind duration_ns"), json!([["migrate", 10], ["batch", 30]]));
    assert_eq!(notes(&sandbox.report()), ["imported", "not_imported"]);
    let marks = json!([
        ["a", {"payload": u64::MAX, "color": 0xff00_ff00_u32, "category": 7, "category_name": "input"}],
        ["b", {"payload": -5, "category": 7}],
        ["c", {"payload": 0.5, "details": "op_id = 9"}],
    ]);
    assert_eq!(table(&sandbox.dump("mark"), "name attributes"), marks);
}

#[test]
fn it_is_read_packed_or_under_any_name_and_left_as_it_was() {
    assert_eq!(result(&holding(gzip(&EXPORT))), result(&holding(&*EXPORT)));
    let (sandbox, name) = (Sandbox::new(), "a?mode=rw #%41.sqlite");
    let logged = database(&(sample("nsight.sql") + "PRAGMA journal_mode = WAL;"));
    sandbox.write(name, &logged);
    assert!(sandbox.gpuscope(&["report", sandbox.path(name).to_str().unwrap()]).succeeded().contains("Second"));
    assert_eq!((sandbox.files(), std::fs::read(sandbox.path(name)).unwrap()), (vec![name.into()], logged));
    sandbox.write(&format!("{name}-wal"), "more");
    assert!(sandbox.gpuscope(&["report", name]).succeeded().contains("-wal file"));
}

#[test]
fn any_table_may_be_absent() {
    let sql = sample("nsight.sql");
    for name in sql.split("CREATE TABLE ").skip(1).map(|rest| rest.split(' ').next().unwrap()) {
        // A view that never ends stands in for it.
        let view =
            format!("CREATE VIEW {name} AS WITH r(start) AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r");
        let work = holding(database(&format!("{sql} DROP TABLE {name}; {view}"))).dump("work");
        let lost =
            [("CUPTI_ACTIVITY_KIND_KERNEL", 2), ("CUPTI_ACTIVITY_KIND_MEMCPY", 1)].into_iter().find(|it| it.0 == name);
        assert_eq!(work.len(), 3 - lost.map_or(0, |(_, count)| count), "{name}");
    }
}

#[test]
fn cut_and_foreign_databases_are_named() {
    for (bytes, cause) in [
        (EXPORT[..2000].into(), "cut short, at 2000 of"),
        (EXPORT[..20].into(), "cut short, at 20 of"),
        (database("CREATE TABLE people (name)"), "not of Nsight Systems or RPD (its tables: \"people\")"),
        (database("CREATE TABLE rocpd_kernel_dispatch_01 (id)"), "rocpd convert"),
    ] {
        holding(bytes).gpuscope(&["report", FILE]).failed(1, cause);
    }
}

#[test]
fn a_join_on_ids_that_repeat_is_refused() {
    let sql = "CREATE TABLE rocpd_api (apiName_id);
        CREATE TABLE rocpd_op (id, opType_id); INSERT INTO rocpd_op VALUES (1, 0), (1, 0), (1, 0);
        CREATE TABLE rocpd_api_ops (api_id, op_id); INSERT INTO rocpd_api_ops VALUES (1, 1), (2, 1), (3, 1);";
    holding(database(sql)).gpuscope(&["report", FILE]).failed(1, "table rocpd_op many rows have the same id");
}
