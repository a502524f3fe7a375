//! What a replay found.

use std::io::{self, Write};

use gpuscope_replay::{Difference, Outcome};

use super::{Escaped, units};

pub fn difference(out: &mut impl Write, difference: &Difference) -> io::Result<()> {
    let Difference { frame, sizes: [earlier, now], pixels, largest_step, image } = difference;
    let what = match earlier == now {
        true => format!("{pixels} of {} pixels, by up to {largest_step} of 255", now[0] * now[1]),
        false => format!("it was {}x{}, and is {}x{}", earlier[0], earlier[1], now[0], now[1]),
    };
    writeln!(out, "Frame {frame} differs: {what}. See {}", Escaped(&image.to_string_lossy()))
}

pub fn omissions(outcome: &Outcome) {
    if outcome.untold > 0 {
        super::warning(format_args!("left out {}", units::plural(outcome.untold, "further warning")));
    }
    if outcome.skipped > 0 {
        let calls = units::plural(outcome.skipped, "call");
        super::warning(format_args!("skipped {calls}, so the frames may not be as they were recorded"));
    }
}

pub fn rate(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    let on = outcome.renderer.as_ref().map_or(String::new(), |renderer| format!(" on {}", Escaped(renderer)));
    if outcome.frames == 0 {
        return writeln!(out, "Replayed 0 frames{on}: no swap of buffers was recorded");
    }
    let (frames, time) = (units::plural(outcome.frames, "frame"), units::time(outcome.elapsed.as_nanos() as u64));
    let rate = outcome.frames as f64 / outcome.elapsed.as_secs_f64();
    writeln!(out, "Replayed {frames} in {time}{on}: {rate:.1} fps")
}

/// Ascending numbers, as in `3-5, 9`.
pub fn spans(frames: &[u64]) -> String {
    let span = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(frames.chunk_by(|one, next| one + 1 == *next).map(span)).join(", ")
}
