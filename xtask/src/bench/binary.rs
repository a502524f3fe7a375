//! The binary's size, and how long it takes to start.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use super::rig::{Rig, output};
use super::{Row, Target, median};

const STARTS: usize = 200;

pub fn measure(rig: &Rig, row: Row) -> Result<()> {
    let stripped = rig.folder.path().join("stripped");
    output(Command::new("strip").arg("-o").arg(&stripped).arg(&rig.gpuscope))?;
    row("The stripped binary, MB", fs::metadata(stripped)?.len() as f64 / 1e6, Target::AtMost(25.0), None);
    let milliseconds = |_| {
        let start = Instant::now();
        output(Command::new(&rig.gpuscope).arg("--version")).map(|_| start.elapsed().as_secs_f64() * 1e3)
    };
    let times = (0..STARTS).map(milliseconds).collect::<Result<Vec<_>>>()?;
    row("`gpuscope --version`, ms", median(times), Target::AtMost(5.0), None);
    Ok(())
}
