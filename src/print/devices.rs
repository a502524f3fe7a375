//! The report's tables of devices: how busy each was, with what, and how much memory it held.

use gpuscope_analysis::report::{DeviceMemory, DeviceUse, Report};

use super::table::Table;
use super::units::{self, or_unknown, time};

const SPARKLINE_COLUMNS: usize = 30;

fn name(device: &DeviceUse, report: &Report) -> String {
    label(device, &report.devices, |it| Identity { name: &it.name, id: &it.id, host: &it.host, rank: it.rank })
}

struct Identity<'a> {
    name: &'a Option<String>,
    id: &'a Option<String>,
    host: &'a Option<String>,
    rank: Option<u32>,
}

impl Identity<'_> {
    fn title(&self) -> &str {
        self.name.as_deref().or(self.id.as_deref()).unwrap_or("(unknown device)")
    }
}

/// Twins are told apart by rank or else by host, and by id.
fn label<'a, T>(row: &'a T, all: &'a [T], identify: fn(&'a T) -> Identity<'a>) -> String {
    let own = identify(row);
    let twins = Vec::from_iter(all.iter().map(identify).filter(|other| other.title() == own.title()));
    let differ = |same: &dyn Fn(&Identity) -> bool| !twins.iter().all(same);
    let rank = own.rank.filter(|_| differ(&|twin| twin.rank == own.rank)).map(|rank| format!("rank {rank}"));
    let host = own.host.clone().filter(|_| differ(&|twin| twin.host == own.host));
    let id = own.id.clone().filter(|_| differ(&|twin| twin.id == own.id));
    match Vec::from_iter(rank.or(host).into_iter().chain(id)).join(", ") {
        marks if marks.is_empty() => own.title().into(),
        marks => format!("{} ({marks})", own.title()),
    }
}

/// With its share of the device's span.
fn part(ns: Option<u64>, device: &DeviceUse) -> String {
    match ns.zip(device.span_ns).and_then(|(ns, span)| units::percent(ns, span)) {
        Some(share) => format!("{} ({share})", or_unknown(ns, time)),
        None => or_unknown(ns, time),
    }
}

pub fn busy(report: &Report) -> Table<'static> {
    let is_slowed = report.devices.iter().any(|device| device.instrumented_ns > Some(0));
    let rows = report.devices.iter().map(|device| {
        let clean_ns = device.busy_ns.map(|busy| busy - device.instrumented_ns.unwrap_or(0));
        let [most, least] =
            if device.busy_is_upper_bound && device.busy_ns.is_some() { ["at most ", "at least "] } else { ["", ""] };
        let cells = [
            Some(super::report::starred(name(device, report), device.host_timed)),
            Some(format!("{most}{}", part(clean_ns, device))),
            is_slowed.then(|| part(device.instrumented_ns, device)),
            Some(format!("{least}{}", part(device.idle_ns, device))),
            Some(or_unknown(device.span_ns, time)),
        ];
        cells.into_iter().flatten().collect()
    });
    let headings: &[_] = if is_slowed { &["CLEAN", "INSTRUMENTED", "IDLE", "SPAN"] } else { &["BUSY", "IDLE", "SPAN"] };
    Table { title: "DEVICE", headings, text_columns: 1, rows: rows.collect() }
}

/// Of the devices that did more than compute.
pub fn split(report: &Report) -> Table<'static> {
    let communicates = report.devices.iter().any(|device| device.split.communication_ns > Some(0));
    let is_mixed = |device: &&DeviceUse| device.split.communication_ns.max(device.split.copy_ns) > Some(0);
    let rows = report.devices.iter().filter(is_mixed).map(|device| {
        let split = device.split;
        let communication = communicates.then_some(split.communication_ns);
        let times = [Some(split.compute_ns), communication, Some(split.copy_ns), Some(split.overlap_ns)];
        [name(device, report)].into_iter().chain(times.into_iter().flatten().map(|ns| part(ns, device))).collect()
    });
    let headings: &[_] = match communicates {
        true => &["COMPUTE", "COMMUNICATION", "COPIES", "OVERLAP"],
        false => &["COMPUTE", "COPIES", "OVERLAP"],
    };
    Table { title: "BUSY WITH", headings, text_columns: 1, rows: rows.collect() }
}

pub fn memory(report: &Report) -> Table<'static> {
    let rows = report.device_memory.iter().map(|memory| {
        let least = if memory.unsized_allocations > 0 { "at least " } else { "" };
        let amount = |bytes| or_unknown(bytes, |bytes| format!("{least}{}", units::memory(bytes)));
        vec![
            label(memory, &report.device_memory, |it| Identity {
                name: &it.name,
                id: &it.device,
                host: &it.host,
                rank: it.rank,
            }),
            sparkline(memory),
            amount(memory.peak_bytes),
            or_unknown(memory.peak_at_ns, super::moment),
            amount(memory.end_bytes),
        ]
    });
    let headings = &["OVER TIME", "PEAK", "PEAK AT", "AT END"];
    Table { title: "DEVICE MEMORY", headings, text_columns: 2, rows: rows.collect() }
}

/// From nothing to the peak.
fn sparkline(memory: &DeviceMemory) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let columns = memory.series.chunks(memory.series.len().div_ceil(SPARKLINE_COLUMNS).max(1));
    let highest = columns.map(|slices| slices.iter().map(|slice| u128::from(slice.bytes)).max().unwrap_or(0));
    let peak = u128::from(memory.peak_bytes.unwrap_or(0).max(1));
    highest.map(|bytes| BARS[(bytes * 8).div_ceil(peak).min(8) as usize]).collect()
}
