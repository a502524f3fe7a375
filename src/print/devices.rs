//! The report's tables of devices: how busy each was, and with what.

use gpuscope_analysis::report::{DeviceUse, Report};

use super::table::Table;
use super::units::{self, or_unknown, time};

fn name(device: &DeviceUse, report: &Report) -> String {
    let has_twin = report.devices.iter().filter(|other| other.name == device.name).count() > 1;
    match (&device.name, &device.id) {
        (Some(name), Some(id)) if has_twin => format!("{name} ({id})"),
        (name, id) => name.as_ref().or(id.as_ref()).map_or("(unknown device)".into(), String::clone),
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
    let rows = report.devices.iter().map(|device| {
        let [most, least] =
            if device.busy_is_upper_bound && device.busy_ns.is_some() { ["at most ", "at least "] } else { ["", ""] };
        vec![
            name(device, report),
            format!("{most}{}", part(device.busy_ns, device)),
            format!("{least}{}", part(device.idle_ns, device)),
            or_unknown(device.span_ns, time),
        ]
    });
    Table { title: "DEVICE", headings: &["BUSY", "IDLE", "SPAN"], text_columns: 1, rows: rows.collect() }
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
