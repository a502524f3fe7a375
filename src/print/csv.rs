//! `top --csv`: the figures of `top --json`, with a row for each device and process, and for each entry of their lists.

use std::io::{self, Write};

use gpuscope_monitor::Snapshot;
use serde_json::{Map, Value};

use super::Escaped;

/// Scripts may count on their order, so new ones go at the end.
const COLUMNS: &str = "time_unix_ms,type,device,pid,name,part,busy_percent,busy_source,memory_used_bytes,\
    memory_total_bytes,memory_bytes,clock_hz,power_watts,temperature_celsius,driver,state,resting,container,pod,instance,\
    shared_with,allocated_bytes,client_memory_bytes,power_limit_watts,energy_joules,voltage_volts,fan_rpm,fan_percent,\
    governor,throttled,throttle_reasons,model,notes,interval_ns,processes_complete,bytes_per_second,\
    interrupts_per_second";
/// The type of row for an entry of each list. A sensor's is its kind.
const LISTS: [(&str, &str); 8] = [
    ("engines", "engine"),
    ("units", "unit"),
    ("dma_states", "dma_state"),
    ("memory", "memory"),
    ("memory_types", "memory_type"),
    ("instances", "instance"),
    ("cores", "core"),
    ("sensors", "sensor"),
];

pub fn write(out: &mut impl Write, snapshot: &Snapshot, with_heading: bool) -> io::Result<()> {
    if with_heading {
        writeln!(out, "{COLUMNS}")?;
    }
    let sample = serde_json::to_value(snapshot)?;
    let items = |value: &'_ Value, list: &str| value[list].as_array().cloned().unwrap_or_default();
    let mut row = |kind: &str, owner: &Value, figures: &Value, part: &Value| {
        let device = if owner["pid"].is_null() { &owner["id"] } else { &owner["device"] };
        let own = [
            ("type", &kind.into()),
            ("device", device),
            ("pid", &owner["pid"]),
            ("name", &owner["name"]),
            ("part", part),
        ];
        let own = Map::from_iter(own.map(|(key, value)| (key.into(), value.clone())));
        let cells = COLUMNS.split(',').map(|key| cell(own.get(key).or(figures.get(key)).unwrap_or(&sample[key])));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join(","))
    };
    for (list, kind, prefix) in [("devices", "device", ""), ("processes", "process", "process_")] {
        for owner in items(&sample, list) {
            row(kind, &owner, &owner, &Value::Null)?;
            for (list, kind) in LISTS {
                for entry in items(&owner, list) {
                    row(
                        &format!("{prefix}{}", entry["kind"].as_str().unwrap_or(kind)),
                        &owner,
                        &entry,
                        &entry["name"],
                    )?;
                }
            }
        }
    }
    Ok(())
}

pub fn cell(value: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let text = match value {
        Value::Null => return String::new(),
        Value::Bool(_) | Value::Number(_) => return value.to_string(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        _ => plain(value),
    };
    let mut text = Escaped(&text).to_string();
    // A spreadsheet would take it for a formula.
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    // Some locales' spreadsheets split at semicolons.
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
