//! What a replay found.

use std::io::{self, Write};

use gpuscope_replay::{Comparison, Difference, Outcome};
use serde_json::{Value, json};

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
    let Some(rate) = fps(outcome) else {
        return writeln!(out, "Replayed 0 frames{on}: no swap of buffers was recorded");
    };
    let (frames, time) = (units::plural(outcome.frames, "frame"), units::time(outcome.elapsed.as_nanos() as u64));
    writeln!(out, "Replayed {frames} in {time}{on}: {rate:.1} fps")
}

fn fps(outcome: &Outcome) -> Option<f64> {
    (outcome.frames > 0).then(|| outcome.frames as f64 / outcome.elapsed.as_secs_f64())
}

pub fn difference_as_json(difference: &Difference) -> Value {
    let Difference { frame, sizes: [earlier, now], pixels, largest_step, image } = difference;
    let (pixels, largest_step) = (earlier == now).then_some((pixels, largest_step)).unzip();
    json!({
        "frame": frame, "earlier_size": earlier, "size": now, "pixels": pixels, "largest_step": largest_step,
        "image": image.to_string_lossy(),
    })
}

/// `differences` is `None` without `--compare`.
pub fn json(out: &mut impl Write, outcome: &Outcome, is_whole: bool, differences: Option<&[Value]>) -> io::Result<()> {
    let Comparison { compared, not_compared, not_saved, .. } = &outcome.comparison;
    let comparison = differences.map(|differences| {
        json!({"compared": compared, "differences": differences, "not_replayed": not_compared, "not_saved": not_saved})
    });
    let elapsed_ns = (outcome.frames > 0).then_some(outcome.elapsed.as_nanos() as u64);
    let all = json!({
        "schema": 1, "complete": is_whole, "renderer": outcome.renderer, "frames": outcome.frames,
        "elapsed_ns": elapsed_ns, "fps": fps(outcome), "skipped_calls": outcome.skipped, "comparison": comparison,
    });
    super::json::line(out, &all)
}

/// Ascending numbers, as in `3-5, 9`.
pub fn spans(frames: &[u64]) -> String {
    let span = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(frames.chunk_by(|one, next| one + 1 == *next).map(span)).join(", ")
}
