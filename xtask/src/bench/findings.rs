//! What findings add to `report`, and how that grows with the events.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::rig::{Rig, Workload, output};
use super::{Row, Target, median};

/// Each is recorded at this count, and those with more than calls at ten times that too.
const WORKLOADS: [(Workload, &[u64]); 3] = [
    (Workload("calls", 10_000_000), &[1]),
    (Workload("launches", 200_000), &[1, 10]),
    (Workload("steps", 15_000), &[1, 10]),
];

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    for (Workload(mode, base), scales) in WORKLOADS {
        let mut seconds = Vec::new();
        for count in scales.iter().map(|scale| base * scale) {
            record(rig, Workload(mode, count))?;
            let (with, without) = time_reports(rig, rounds)?;
            row(&format!("`report` on {count} {mode}, ms"), with * 1e3, Target::None, None);
            row("The same, with findings / without", with / without, Target::AtMost(2.0), None);
            row("The same, MB", rig.report_megabytes()?, Target::AtMost(200.0), None);
            seconds.push(with);
        }
        if let [few, many] = seconds[..] {
            row(&format!("Ten times the {mode}, times as long"), many / few, Target::AtMost(13.0), None);
        }
    }
    Ok(())
}

fn record(rig: &Rig, Workload(mode, count): Workload) -> Result<()> {
    let mut record = rig.command(&rig.gpuscope);
    output(record.args([
        "record",
        "--force",
        "--hash-transfers",
        "-o",
        "run.scope",
        "./workload",
        mode,
        &count.to_string(),
    ]))?;
    let report: Value =
        serde_json::from_str(&output(rig.command(&rig.gpuscope).args(["report", "--json", "run.scope"]))?)?;
    let findings = report["findings"].as_array().map_or(&[][..], Vec::as_slice);
    let has_trips = findings.iter().any(|finding| finding["kind"] == "round_trip" && finding["count"] == count - 1);
    ensure!(report["complete"] == true && has_trips == (mode == "steps"), "the report on {mode} is wrong: {report}");
    Ok(())
}

/// The median seconds with findings and without.
fn time_reports(rig: &Rig, rounds: u32) -> Result<(f64, f64)> {
    let time = |options: &[&str]| -> Result<f64> {
        let start = Instant::now();
        output(rig.command(&rig.gpuscope).args(["report", "run.scope"]).args(options))?;
        Ok(start.elapsed().as_secs_f64())
    };
    let turns: Vec<_> = (0..rounds).map(|_| Ok((time(&[])?, time(&["--no-findings"])?))).collect::<Result<_>>()?;
    Ok((median(turns.iter().map(|turn| turn.0)), median(turns.iter().map(|turn| turn.1))))
}
