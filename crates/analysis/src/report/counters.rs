//! The report's table of readings.

use std::collections::BTreeMap;

use gpuscope_trace::{Counter, Reader};
use serde::Serialize;

use crate::rows::selected;
use crate::{Names, Selection};

#[derive(Debug, PartialEq, Serialize)]
pub struct CounterTotals {
    pub device: Option<String>,
    /// With a process, the figure is that one's share.
    pub pid: Option<u32>,
    pub process: Option<String>,
    pub name: String,
    pub unit: Option<String>,
    pub count: u64,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> Vec<CounterTotals> {
    let mut series = BTreeMap::<u32, (u64, [f64; 3])>::new();
    for reading in selected::<Counter>(reader, selection) {
        if let Some(value) = reading.value() {
            let (count, [min, sum, max]) = series.entry(reading.metric).or_insert((0, [value, 0.0, value]));
            (*count, *min, *sum, *max) = (*count + 1, min.min(value), *sum + value, max.max(value));
        }
    }
    let totals = |(id, (count, [min, sum, max])): (u32, (u64, [f64; 3]))| {
        let metric = names.definitions.metrics.get(&id)?;
        let (device, process) = names.owners(metric);
        Some(CounterTotals {
            device: device.map(|device| device.key.clone()),
            pid: process.and_then(|process| process.pid),
            process: process.and_then(Names::program),
            name: metric.name.clone(),
            unit: metric.unit.clone(),
            count,
            min,
            mean: (sum / count as f64 * 1e3).round() / 1e3,
            max,
        })
    };
    series.into_iter().filter_map(totals).collect()
}
