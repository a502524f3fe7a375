//! Sensors as `Documentation/hwmon/sysfs-interface.rst` in Linux specifies them, for any driver.

use crate::Quantity::{self, *};
use crate::{Node, Reading};

/// A channel's prefix, the files that may hold its value, and their unit.
const CHANNELS: [(Quantity, &str, &[&str], f64); 8] = [
    (Clock, "freq", &["input"], 1.0),
    (Power, "power", &["average", "input"], 1e6),
    (PowerLimit, "power", &["cap", "max"], 1e6),
    (Energy, "energy", &["input"], 1e6),
    (Temperature, "temp", &["input"], 1e3),
    (Voltage, "in", &["input"], 1e3),
    (Fan, "fan", &["input"], 1.0),
    (FanDuty, "pwm", &[], 2.55),
];
const NAMES: [(&str, &str); 3] = [("sclk", "core"), ("mclk", "memory"), ("freq1", "core")];

pub fn read(device: &Node, reading: &mut Reading) {
    for folder in device.join("hwmon").numbered("hwmon") {
        let files = folder.children();
        for (quantity, prefix, suffixes, per_unit) in CHANNELS {
            let mut numbers: Vec<u32> = files.iter().filter_map(|file| channel_number(file.name(), prefix)).collect();
            numbers.sort_unstable();
            numbers.dedup();
            for channel in numbers.into_iter().map(|number| format!("{prefix}{number}")) {
                let holds_value = |file: &&Node| match file.name().strip_prefix(&channel) {
                    Some("") => suffixes.is_empty(),
                    rest => {
                        rest.and_then(|rest| rest.strip_prefix('_')).is_some_and(|suffix| suffixes.contains(&suffix))
                    }
                };
                let mut candidates: Vec<_> = files.iter().filter(holds_value).collect();
                candidates.sort_by_key(|file| suffixes.iter().position(|suffix| file.name().ends_with(suffix)));
                let label = folder.join(format!("{channel}_label")).text();
                // A label alone shows that the main sensor is missing, which must not promote the next.
                if candidates.is_empty() && (label.is_none() || quantity != Temperature) {
                    continue;
                }
                let raw = candidates.iter().find_map(|file| file.number::<i64>());
                let value = raw.map(|raw| raw as f64 / per_unit).filter(|&value| is_possible(quantity, value));
                let name = label.unwrap_or(channel);
                reading.sense(
                    quantity,
                    NAMES.iter().find(|(own, _)| *own == name).map_or(&name, |(_, ours)| ours),
                    value,
                );
            }
        }
    }
}

fn channel_number(file: &str, prefix: &str) -> Option<u32> {
    file.strip_prefix(prefix)?.split('_').next()?.parse().ok()
}

/// Chips that have dropped off the bus answer with all ones, and a limit of 0 is a limit switched off.
fn is_possible(quantity: Quantity, value: f64) -> bool {
    match quantity {
        Temperature => (-100.0..250.0).contains(&value),
        Power => (0.0..4000.0).contains(&value),
        PowerLimit => value > 0.0,
        FanDuty => (0.0..100.1).contains(&value),
        Fan => (0.0..65535.0).contains(&value),
        _ => value >= 0.0,
    }
}
