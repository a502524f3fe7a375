//! The report's tables of what the kernel and the drivers said.

use std::collections::BTreeSet;

use gpuscope_analysis::report::{CounterTotals, Report};

use super::report::counted;
use super::table::Table;
use super::units::{self, UNKNOWN, or_unknown, time};

pub fn who(name: Option<&str>, pid: Option<u32>) -> String {
    match pid {
        Some(pid) => format!("{} ({pid})", name.unwrap_or("pid")),
        None => name.unwrap_or("(unknown process)").into(),
    }
}

pub fn jobs(report: &Report) -> Table<'static> {
    let has_one_device = report.jobs.iter().all(|jobs| jobs.device == report.jobs[0].device);
    let rows = report.jobs.iter().map(|jobs| {
        let ring = jobs.ring.as_deref().unwrap_or(UNKNOWN);
        let ring = jobs.device.as_ref().filter(|_| !has_one_device).map_or(ring.into(), |id| format!("{id} {ring}"));
        let mark = if jobs.estimated_count > 0 { "~" } else { "" };
        let figures = [jobs.times.total_ns, jobs.times.p50_ns, jobs.times.max_ns, jobs.wait.p50_ns];
        let figures = figures.map(|ns| or_unknown(ns, |ns| format!("{mark}{}", time(ns))));
        let names = [who(jobs.process.as_deref(), jobs.pid), ring, counted(jobs.count, jobs.times.timed_count)];
        names.into_iter().chain(figures).collect()
    });
    let headings = &["RING", "JOBS", "TOTAL", "P50", "MAX", "WAIT P50"];
    Table { title: "GPU JOBS OF", headings, text_columns: 2, rows: rows.collect() }
}

/// A row for each device. Processes get theirs where no jobs tell who used it.
pub fn counters(report: &Report) -> Table<'static> {
    let lacks_jobs = |counter: &CounterTotals| !report.jobs.iter().any(|jobs| jobs.device == counter.device);
    let is_shown = |counter: &&CounterTotals| {
        counter.pid.is_none() || (counter.name == "busy_percent" && counter.max > 0.0 && lacks_jobs(counter))
    };
    let owners: BTreeSet<_> = report.counters.iter().filter(is_shown).map(|c| (c.pid, &c.device, &c.process)).collect();
    let rows = owners.into_iter().map(|(pid, device, process)| {
        let find = |name: &str| report.counters.iter().find(|c| (c.pid, &c.device, &*c.name) == (pid, device, name));
        let device = device.as_deref().unwrap_or(UNKNOWN);
        let powered_on = || find("powered_on_percent").map(|on| format!("on {:.0}%", on.mean));
        vec![
            if pid.is_some() { format!("{} on {device}", who(process.as_deref(), pid)) } else { device.into() },
            or_unknown(find("busy_percent").map(|busy| format!("{:.0}%", busy.mean)).or_else(powered_on), |text| text),
            or_unknown(find("clock_hz"), |clock| format!("{:.0} MHz", clock.mean / 1e6)),
            or_unknown(find("power_watts"), |power| format!("{:.1} W", power.mean)),
            or_unknown(find("memory_used_bytes").or(find("memory_bytes")), |memory| units::memory(memory.max as u64)),
            or_unknown(find("temperature_celsius"), |heat| format!("{:.0}°C", heat.max)),
        ]
    });
    let headings = &["BUSY", "CLOCK", "POWER", "MAX MEMORY", "MAX HEAT"];
    Table { title: "COUNTERS OF", headings, text_columns: 1, rows: rows.collect() }
}
