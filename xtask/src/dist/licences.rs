//! The notices of the crates that are linked in, whose licences ask that they go with every binary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{TARGETS, output};

pub fn of_dependencies(root: &Path) -> Result<String> {
    let cargo = |task: &str, target_flag: &str| -> Result<String> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(task.split(' ')).args(TARGETS.map(|target| format!("{target_flag}={}", target.triple())));
        Ok(String::from_utf8(output(cargo.args(["--locked", "--quiet"]).current_dir(root))?)?)
    };
    let linked = cargo("tree -p gpuscope -p gpuscope-probe --edges=normal,no-proc-macro --prefix=none", "--target")?;
    let metadata: Value = serde_json::from_str(&cargo("metadata --format-version=1", "--filter-platform")?)?;

    // Many crates have the same text.
    let mut notices = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field = |key| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !linked.lines().any(|line| line.trim_end_matches(" (*)") == name) {
            continue;
        }
        let mut texts = Vec::new();
        for entry in fs::read_dir(Path::new(field("manifest_path")).with_file_name(""))? {
            let path = entry?.path();
            let file = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if path.is_file() && ["LICEN", "COPY", "NOTICE"].iter().any(|start| file.starts_with(start)) {
                texts.push(String::from_utf8_lossy(&fs::read(path)?).trim_matches(['\r', '\n']).to_owned());
            }
        }
        if texts.is_empty() {
            texts.push(format!("Licensed under {}; see {}", field("license"), field("repository")));
        }
        texts.into_iter().for_each(|text| _ = notices.entry(text).or_default().insert(name.clone()));
    }
    let sections =
        notices.into_iter().map(|(text, users)| format!("\n==== {}\n\n{text}\n", Vec::from_iter(users).join(", ")));
    Ok(format!(
        "gpuscope contains Rust's standard library (MIT or Apache-2.0) and these crates.\n{}",
        String::from_iter(sections)
    ))
}
