//! `top`, `serve` and `doctor`, on trees of files and stand-ins for drivers.

mod captured;
mod doctor;
pub mod formats;
mod galcore;
mod nvml;
mod rates;
mod screen;
mod serve;
mod sleep;
mod soc;

use serde_json::{Value, json};

use crate::support::*;

const MS: u64 = 1_000_000;
const ADDRESS: &str = "0000:03:00.0";

fn fdinfo(driver: &str, id: u32, lines: &str) -> String {
    format!("pos:\t0\ndrm-driver:\t{driver}\ndrm-client-id:\t{id}\n{lines}\n")
}

/// An amdgpu card with every main figure.
fn amdgpu(tree: &Sandbox, number: u32, address: &str) -> String {
    let folder = tree.card(number, "amdgpu", address);
    tree.write_all(&folder, "gpu_busy_percent=37 mem_info_vram_used=1073741824 mem_info_vram_total=8589934592");
    let sensors = "freq1_input=1500000000 freq1_label=sclk power1_average=42000000 fan1_input=900 \
                   temp1_input=55000 temp1_label=edge temp2_input=70000 temp2_label=junction";
    tree.write_all(&format!("{folder}/hwmon/hwmon3"), sensors);
    folder
}

/// A list of named entries, as an object of the figures under `key`.
fn by_name(list: &Value, key: &str) -> Value {
    let entries = list.as_array().unwrap().iter().filter(|entry| entry.get(key).is_some());
    entries.map(|entry| (entry["name"].as_str().unwrap(), entry[key].clone())).collect()
}

fn busy(owner: &Value) -> Value {
    by_name(&owner["engines"], "busy_percent")
}

fn main_figures(device: &Value) -> Value {
    figures(
        device,
        "busy_percent memory_used_bytes memory_total_bytes clock_hz power_watts temperature_celsius fan_rpm",
    )
}

fn amdgpu_figures() -> Value {
    json!([37.0, 1u64 << 30, 8u64 << 30, 1_500_000_000, 42.0, 55.0, 900])
}

fn has_note(device: &Value, words: &str) -> bool {
    device["notes"].to_string().contains(words)
}
