//! Keeps `docs/query.md` true.

use gpuscope_tables::{Kind, tables};

use super::{job, query};

const PAGE: &str = include_str!("../../../docs/query.md");

/// The names and types in the first two cells of a section's rows.
fn listed(heading: &str) -> Vec<(&'static str, &'static str)> {
    let section = PAGE.split("\n### ").find(|section| section.starts_with(&format!("{heading}\n")));
    let rows = section.unwrap_or_else(|| panic!("no section {heading}")).split("\n## ").next().unwrap().lines();
    let columns = rows.filter(|row| row.starts_with("| `")).flat_map(|row| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let kind = cells[2];
        cells[1].split(", ").map(move |name| (name.trim_matches('`'), kind))
    });
    columns.collect()
}

#[test]
fn every_column_is_documented_in_its_order_and_with_its_type() {
    for table in tables() {
        let kind = |kind| match kind {
            Kind::Integer => "integer",
            Kind::Flag => "flag",
            Kind::Real => "real",
            Kind::Text => "text",
            Kind::Bytes => "bytes",
        };
        let columns: Vec<_> = table.columns.iter().map(|column| (column.name, kind(column.kind))).collect();
        let is_owned = PAGE.contains(&format!("### `{}`\n\nThe owner", table.name));
        let owner = if is_owned { listed("The owner") } else { Vec::new() };
        assert_eq!([owner, listed(&format!("`{}`", table.name))].concat(), columns, "{}", table.name);
    }
    assert_eq!(PAGE.matches("\n### `").count(), tables().len());
}

#[test]
fn every_example_gives_rows() {
    let sandbox = job::record(2, 12);
    let examples: Vec<_> = PAGE.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() >= 10);
    examples.iter().for_each(|sql| assert!(!query(&sandbox, sql).is_empty(), "{sql}"));
}

#[test]
fn no_column_needs_quotes() {
    let sandbox = job::record(1, 1);
    for table in tables() {
        let names: Vec<_> = table.columns.iter().map(|column| column.name).collect();
        let rows = query(&sandbox, &format!("SELECT {} FROM {}", names.join(", "), table.name));
        assert_eq!(Vec::from_iter(rows[0].as_object().unwrap().keys()), names);
    }
}
