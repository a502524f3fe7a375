//! Conditions that a table takes on never change a result: ordinary SQLite tables with the same rows give the same one.

use std::io;

use gpuscope_analysis::{Filter, Selection};
use gpuscope_tables::sql::{Database, Sink, Value};
use gpuscope_tables::{Kind, tables};
use gpuscope_trace::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use rusqlite::Connection;
use rusqlite::types::Value as Owned;

const START: u64 = 1000;
const NAMES: [&str; 6] = ["a", "A", "a ", "5", "5.0", ""];

#[derive(Default)]
struct Collected(Vec<Vec<Owned>>);

impl Sink for Collected {
    fn columns(&mut self, _: Vec<String>) -> io::Result<()> {
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        self.0.push(values.iter().map(|&value| value.try_into().unwrap()).collect());
        Ok(())
    }
}

fn ours(database: &Database, sql: &str) -> Vec<Vec<Owned>> {
    let mut rows = Collected::default();
    database.run(sql, &mut rows).unwrap_or_else(|error| panic!("{sql}: {error}"));
    rows.0
}

/// Many small blocks that overlap in time, with nulls, times before the start, and the largest numbers.
fn recording() -> &'static Reader {
    let mut writer = Writer::new(tempfile::tempfile().unwrap()).unwrap();
    writer.define(&Recording { start: START, ..Recording::default() });
    for (id, name) in (0..).zip(NAMES) {
        writer.define(&Text { id, text: name.into() });
        writer.define(&Function { id, name: name.into(), ..Function::default() });
        writer.define(&Process { id, pid: Some(id), ..Process::default() });
        writer.define(&Thread { id, process: id, ..Thread::default() });
    }
    for id in 0..48u64 {
        let time = |salt: u64| match (id * 7 + salt) % 23 {
            0 => None,
            1 => Some(u64::MAX - id),
            spread => Some(START - 5 + id + spread % 9),
        };
        let (duration, name) = ((id % 5 > 0).then_some(id * 11 % 17), (id * 5 % 7) as u32);
        let call =
            Call { id: id ^ 5, thread: id as u32 / 9, function: name, start: time(0), duration, ..Call::default() };
        writer.push_call(&call, &[], &ValueWriter::default());
        let call = (id % 6 > 0).then_some(id * 13 % 50);
        // In steps, as the ids of a job's files are.
        let id = id % 14 % 7 * 2 + id % 14 / 7 + id / 14 * 14;
        writer.push(&Work { id, name: Some(name), call, start: time(3), issued: time(4), duration, ..Work::default() });
        if id % 7 == 6 {
            writer.flush().unwrap();
        }
    }
    Box::leak(Box::new(Reader::from_file(writer.finish().unwrap().0).unwrap()))
}

fn copy(database: &Database) -> Connection {
    let plain = Connection::open_in_memory().unwrap();
    for table in tables().iter().filter(|table| ["calls", "work", "threads"].contains(&table.name)) {
        let kind = |kind| if kind == Kind::Text { "TEXT" } else { "INTEGER" };
        let columns: Vec<_> = table.columns.iter().map(|it| format!("\"{}\" {}", it.name, kind(it.kind))).collect();
        plain.execute(&format!("CREATE TABLE {}({})", table.name, columns.join(",")), []).unwrap();
        let insert = format!("INSERT INTO {} VALUES ({})", table.name, vec!["?"; columns.len()].join(","));
        for row in ours(database, &format!("SELECT * FROM {}", table.name)) {
            plain.execute(&insert, rusqlite::params_from_iter(row)).unwrap();
        }
    }
    plain
}

fn column(table: &'static str) -> impl Strategy<Value = String> {
    let columns: &[_] = match table {
        "calls" => &["id", "name", "start_ns", "end_ns", "duration_ns", "pid"],
        "work" => &["id", "name", "start_ns", "end_ns", "issued_ns", "call"],
        _ => &["id", "pid"],
    };
    select(columns).prop_map(move |column| format!("{table}.{column}"))
}

fn literal() -> impl Strategy<Value = String> {
    const ODD: &[&str] = &["NULL", "x'61'", "9223372036854775807", "9223372036854775807.0", "-1e30", "' 5'", "'20'"];
    prop_oneof![
        3 => (-8..60i32).prop_map(|number| number.to_string()),
        1 => (-8..120).prop_map(|halves| format!("{:.1}", f64::from(halves) / 2.0)),
        2 => select(&NAMES[..]).prop_map(|name| format!("'{name}'")),
        1 => select(ODD).prop_map(String::from),
    ]
}

fn comparison(
    left: impl Strategy<Value = String>,
    right: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let operator = select(&["=", "=", "=", "<", "<=", ">", ">=", "!=", "IS"][..]);
    let collation = select(&["", "", "", " COLLATE NOCASE", " COLLATE RTRIM"][..]);
    (left, operator, right, collation)
        .prop_map(|(left, operator, right, how)| format!("{left} {operator} {right}{how}"))
}

fn condition(table: &'static str) -> impl Strategy<Value = String> {
    let one = prop_oneof![
        4 => comparison(column(table), literal()),
        1 => (column(table), literal(), literal()).prop_map(|(it, low, high)| format!("{it} BETWEEN {low} AND {high}")),
        1 => (column(table), [literal(), literal(), literal()]).prop_map(|(it, all)| format!("{it} IN ({})", all.join(","))),
    ];
    one.prop_recursive(2, 4, 2, |part| {
        (part.clone(), select(&["AND", "OR"][..]), part)
            .prop_map(|(left, how, right)| format!("({left} {how} {right})"))
    })
}

fn query() -> impl Strategy<Value = String> {
    let alone = |table| condition(table).prop_map(move |it| format!("SELECT id FROM {table} WHERE {it} ORDER BY 1"));
    let joined = |left, right| {
        let how = select(&["JOIN", "LEFT JOIN", "CROSS JOIN"][..]);
        (how, comparison(column(left), column(right)), condition(right)).prop_map(move |(how, on, also)| {
            format!("SELECT {left}.id, {right}.id FROM {left} {how} {right} ON {on} AND {also} ORDER BY 1, 2")
        })
    };
    let nested = comparison(column("calls"), column("work"))
        .prop_map(|on| format!("SELECT id, (SELECT count(*) FROM calls WHERE {on}) FROM work ORDER BY 1"));
    prop_oneof![
        alone("calls"),
        alone("work"),
        joined("work", "calls"),
        joined("calls", "work"),
        joined("calls", "threads"),
        nested
    ]
}

#[test]
fn plain_tables_give_the_same_results() {
    let reader = recording();
    let selection = &*Box::leak(Box::new(Selection::new(reader, &Filter::default()).unwrap()));
    let used = Database::new(reader, selection).unwrap();
    let plain = copy(&used);
    let config =
        ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let with_rows = std::cell::Cell::new(0);
    let result = TestRunner::new(config).run(&query(), |sql| {
        let mut statement = plain.prepare(&sql).unwrap();
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|column| row.get(column)).collect());
        let expected: Vec<Vec<Owned>> = rows.unwrap().map(Result::unwrap).collect();
        with_rows.set(with_rows.get() + usize::from(!expected.is_empty()));
        // A first search streams, and later ones use what the earlier ones kept.
        prop_assert_eq!(&ours(&Database::new(reader, selection).unwrap(), &sql), &expected);
        prop_assert_eq!(&ours(&used, &sql), &expected);
        Ok(())
    });
    result.unwrap();
    assert!(with_rows.get() > 750, "only {} queries had a result", with_rows.get());
}
