//! `query`, and the Parquet export with its readers.

mod job;
mod manual;
pub mod parquet;
mod query;

use serde_json::Value;

use crate::support::{FILE, Sandbox};

pub fn query(sandbox: &Sandbox, sql: &str) -> Vec<Value> {
    let lines = sandbox.gpuscope(&["query", FILE, "--json", "--sql", sql]).succeeded();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
