//! `export`, against readers that we did not write, and against `report`.

pub mod ctf;
mod folded;
mod made;
mod output;
pub mod perfetto;
pub mod reading_back;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Ran, Sandbox, number, rows};

/// By name: a count, and a sum of nanoseconds.
type Totals = BTreeMap<String, [u64; 2]>;

impl Sandbox {
    pub fn export(&self, input: &str, format: &str, output: &str, options: &[&str]) -> Ran {
        self.gpuscope(&[&["export", input, "--format", format, "-o", output], options].concat())
    }

    fn report_of(&self, input: &str, filter: &[&str]) -> Value {
        self.gpuscope(&[&["report", "--json", input], filter].concat()).json()
    }
}

/// Of a table of the report, with a NUL spelled out as the exports do where it would end the text.
fn totals(report: &Value, table: &str) -> Totals {
    let mut totals = Totals::new();
    for row in rows(report, table) {
        let name = row.get("name").unwrap_or(&row["direction"]).as_str().unwrap();
        add(&mut totals, name, number(&row["count"]), row["total_ns"].as_u64().unwrap_or(0));
    }
    totals
}

fn add(totals: &mut Totals, name: &str, count: u64, ns: u64) {
    let total = totals.entry(name.replace('\0', "\\0")).or_default();
    *total = [total[0] + count, total[1] + ns];
}
