//! What scripts rely on. Each command in `tests/recordings/promises.txt` is followed by what a release showed for it:
//! its exit code, its flags, or the keys of its JSON with their types. `GPUSCOPE_PROMISE=1` adds what is new.

use std::collections::BTreeSet;
use std::fs;

use gpuscope_monitor::metrics::METRICS;
use serde_json::Value;

use crate::monitor::formats::desktop;
use crate::support::*;

type Facts = BTreeSet<String>;

/// A null has no type, since it stands for a figure that another run may have.
fn add_keys(facts: &mut Facts, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => "",
        Value::Bool(_) => " boolean",
        Value::Number(_) => " number",
        Value::String(_) => " string",
        Value::Array(items) => {
            items.iter().for_each(|item| add_keys(facts, &format!("{path}[]"), item));
            " list"
        }
        // These hold the traced program's names, not ours.
        Value::Object(_) if path.ends_with(".arguments") || path.ends_with(".attributes") => " object",
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| add_keys(facts, &format!("{path}.{key}"), member));
            " object"
        }
    };
    facts.insert(format!("{path}{kind}"));
}

/// The commands, flags and values that a help text lists.
fn offered(help: &str) -> impl Iterator<Item = String> {
    let listed = help.lines().filter(|line| line.starts_with("  "));
    listed.flat_map(|line| {
        let (first, values) =
            (line.trim_start().split("  ").next().unwrap_or(line), line.split("[possible values: ").nth(1));
        let names = Vec::from_iter(
            first.split([' ', ',']).filter(|word| word.starts_with(|c: char| c == '-' || c.is_lowercase())),
        );
        let values = values.into_iter().flat_map(|values| values.trim_end_matches(']').split(", "));
        let values = Vec::from_iter(values.map(|value| format!("{} {value}", names[names.len() - 1])));
        names.into_iter().map(String::from).chain(values).collect::<Vec<_>>()
    })
}

fn observe(sandbox: &Sandbox, command: &str) -> Facts {
    match command {
        "(metrics of serve)" => return METRICS.iter().map(|(name, _)| format!("gpuscope_{name}")).collect(),
        "(columns of query)" => {
            let heading = |table: &str| {
                let sql = format!("SELECT * FROM {table} LIMIT 0");
                let columns = sandbox.gpuscope(&["query", FILE, "--csv", "--sql", &sql]).succeeded();
                Vec::from_iter(columns.trim().split(',').map(|column| format!("{table}.{column}")))
            };
            return gpuscope_tables::tables().iter().flat_map(|table| heading(table.name)).collect();
        }
        _ => {}
    }
    let ran = sandbox.run(&["sh", "-c", &format!("gpuscope() {{ \"$0\" \"$@\"; }}; {command}"), GPUSCOPE]);
    let mut facts = Facts::from([format!("exit {}", ran.code.unwrap())]);
    if command.ends_with(" -h") {
        facts.extend(offered(&ran.stdout));
    } else if command.contains("--csv") {
        let heading = ran.stdout.lines().next().unwrap_or_default();
        facts.extend(heading.split(',').enumerate().map(|(at, name)| format!("column {at:02} {name}")));
    } else if command.contains("--json") {
        for value in serde_json::Deserializer::from_str(&ran.stdout).into_iter::<Value>().map(Result::unwrap) {
            add_keys(&mut facts, &format!("{}$", value["type"].as_str().unwrap_or_default()), &value);
        }
    }
    facts
}

#[test]
fn what_a_release_showed_is_still_shown() {
    let (sandbox, path) = (desktop(), source("recordings/promises.txt"));
    fs::copy(source("recordings/version-1.scope"), sandbox.path(FILE)).unwrap();
    fs::copy(source("recordings/version-1-everything.scope"), sandbox.path("everything.scope")).unwrap();
    let (mut grown, mut broken) = (Vec::new(), Vec::new());
    for entry in fs::read_to_string(&path).unwrap().split("\n\n") {
        let (command, promised) = (entry.lines().next().unwrap(), entry.lines().skip(1));
        let mut facts = observe(&sandbox, command);
        let is_kept = |fact: &str| facts.iter().any(|now| now == fact || now.split(' ').next() == Some(fact));
        broken.extend(promised.clone().filter(|fact| !is_kept(fact)).map(|fact| format!("{command}: {fact}")));
        facts.extend(promised.map(String::from));
        grown.push(format!("{command}\n{}\n", Vec::from_iter(facts).join("\n")));
    }
    assert!(broken.is_empty(), "{broken:#?}");
    if std::env::var_os("GPUSCOPE_PROMISE").is_some() {
        fs::write(path, grown.join("\n")).unwrap();
    }
}

/// The figures are those of the programs that were recorded.
#[test]
fn a_released_file_with_every_kind_of_data_opens_whole() {
    let sandbox = crate::gl::sandbox("llvmpipe");
    fs::copy(source("recordings/version-1-everything.scope"), sandbox.path(FILE)).unwrap();
    let report = sandbox.report();
    assert_eq!(figures(&report, "complete lost_events"), serde_json::json!([true, 0]));
    assert_eq!([&report["frames"][0]["count"], &named(rows(&report, "ranges"), "solve")["count"]], [12, 3]);
    let lines = rows(named(rows(&report, "kernel_profiles"), "gather"), "lines");
    assert_eq!(lines.iter().filter_map(|line| line["count"].as_u64()).max(), Some(256 * 64 * 3 / 2 * 2));
    assert!(number(&report["cpu"]["samples"]) > 0);
    sandbox.gpuscope(&["replay", FILE, "--snapshots", "frames"]).succeeded();
    assert_eq!(fs::read_dir(sandbox.path("frames")).unwrap().count(), 12);
}
