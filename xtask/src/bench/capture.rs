//! What `record --replayable` costs, beside apitrace.

use std::fs;

use anyhow::{Result, ensure};

use super::gl::{self, CALLS, Mode, Tool};
use super::rig::{Rig, megabytes, own_peak_megabytes};
use super::{Options, Row, Target};

/// Each has other bytes, and the smaller count is more than the recorder remembers.
const UPLOADS: [u64; 2] = [300_000, 1_200_000];
const WITH_DATA: [(&str, Mode); 2] = [
    ("`glBufferSubData` of 256 new bytes", ("uploads", 200_000, "glBufferSubData", 1)),
    ("`glDrawArrays` from the program's memory", ("draws", 100_000, "glDrawArrays", 1)),
];

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    rig.compile("gl", &["-lEGL", "-lGL", "-pthread"])?;
    let cheap = CALLS.into_iter().map(|(name, (mode, count, function, threads), _)| {
        (name, (mode, count / 2, function, threads), Target::AtMost(0.2))
    });
    for (name, mode, target) in cheap.chain(WITH_DATA.map(|(name, mode)| (name, mode, Target::None))) {
        let (ours, theirs) = gl::added_ns(rig, options, Tool::Capturing, mode)?;
        row(&format!("Capture adds per {name}, ns"), ours, Target::None, theirs);
        if let Some(theirs) = theirs {
            row(&format!("Capture adds per {name}, as a share of apitrace"), ours / theirs, target, None);
        }
    }
    let [short, long] = [peaks(rig, UPLOADS[0])?, peaks(rig, UPLOADS[1])?];
    for (at, name) in ["Recorder", "Program"].into_iter().enumerate() {
        row(&format!("{name} in a capture of 1.2 M uploads, MB"), long[at], Target::None, None);
        row(&format!("{name} in it, less in one of 0.3 M, MB"), long[at] - short[at], Target::AtMost(GROWTH_MB), None);
    }
    Ok(())
}

/// How much of the ring's 16 MiB is ever touched differs from run to run. The added data is 230 MB.
const GROWTH_MB: f64 = 20.0;

/// In megabytes: the recorder's, and the program's.
fn peaks(rig: &Rig, uploads: u64) -> Result<[f64; 2]> {
    let line = format!("time -f %M -o peak ./gl uploads {uploads}");
    let recorder = own_peak_megabytes(&mut gl::run_with(rig, Tool::Capturing, line.split(' ')))?;
    ensure!(gl::recorded_calls(rig, "glBufferSubData")? == uploads, "the recording lacks uploads");
    Ok([recorder, megabytes(fs::read_to_string(rig.folder.path().join("peak"))?.trim().parse()?)])
}
