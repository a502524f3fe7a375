//! Whether memory stays flat through a long recording with every source on.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::rig::{Rig, output, peak_megabytes};
use super::{Row, Target};

const MINUTE: Duration = Duration::from_secs(60);
/// By the first, the ring has been used all round and the common code has been named.
const LOOKS: [u32; 2] = [2, 10];

pub fn measure(rig: &Rig, row: Row) -> Result<()> {
    rig.compile("soak", &["-isystem", &rig.nvtx_headers, "-lOpenCL", "-lEGL", "-lGL", "-ldl", "-pthread"])?;
    let seconds = (MINUTE * LOOKS[1]).as_secs() + 5;
    let mut record = rig.command(&rig.gpuscope);
    record.args(["record", "--force", "-o", "run.scope", "--sample-cpu", "--system", "--hash-transfers"]);
    let mut recorder = record.args(["./soak", &seconds.to_string()]).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(recorder.stdout.take().context("no pipe")?).lines();
    let mut number = || anyhow::Ok(lines.next().context("the program ended early")??.parse::<u32>()?);
    let pids = [recorder.id(), number()?];
    let peaks_after = |minutes| {
        std::thread::sleep(MINUTE * minutes);
        pids.map(peak_megabytes)
    };
    let (early, late) = (peaks_after(LOOKS[0]), peaks_after(LOOKS[1] - LOOKS[0]));
    let launches = number()?;
    ensure!(recorder.wait()?.success(), "the recording failed");

    let report = output(rig.command(&rig.gpuscope).args(["report", "--json", "--no-findings", "run.scope"]))?;
    let report: Value = serde_json::from_str(&report)?;
    let kernel = report["kernels"].as_array().and_then(|rows| rows.iter().find(|row| row["name"] == "add"));
    let is_whole = report["complete"] == true && kernel.is_some_and(|row| row["timed_count"] == launches);
    ensure!(is_whole, "the recording should have {launches} launches: {}", report["kernels"]);
    row("Launches in ten minutes", launches.into(), Target::None, None);
    for (index, who) in ["The recorder", "The traced program"].into_iter().enumerate() {
        let (early, late) = early[index].zip(late[index]).context("a process ended early")?;
        row(&format!("{who} after {} minutes, MB", LOOKS[0]), early, Target::None, None);
        row(&format!("{who} after {} minutes, MB", LOOKS[1]), late, Target::None, None);
        row("The second over the first", late / early, Target::AtMost(1.1), None);
    }
    Ok(())
}
