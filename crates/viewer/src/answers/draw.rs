//! A viewport: for each lane and counter, an entry for each bucket of pixels that has anything.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Recording, bad, parse};
use crate::Reply;
use crate::index::{Reading, Run, Series};

const MAX_BUCKETS: u64 = 1 << 14;
const MAX_ROWS: usize = 512;

#[derive(Deserialize)]
struct Question {
    from: i64,
    to: i64,
    /// A bucket is 2^shift ns.
    shift: u32,
    #[serde(default)]
    lanes: String,
    /// The tracks that have readings.
    #[serde(default)]
    counters: String,
}

/// The reply is the length of a JSON head, that head, and six 32-bit floats for each entry. Places are in buckets from
/// `from`, and cut off a little outside the viewport, so that they stay exact.
pub fn answer(recording: &Recording, query: &str) -> Answer {
    let Question { from, to, shift, lanes, counters } = parse(query)?;
    let (times, index) = (recording.times(Some(from), Some(to)), recording.index);
    if (times.end - times.start).checked_shr(shift).is_none_or(|buckets| buckets > MAX_BUCKETS) {
        return Err(bad(format_args!("a viewport has at most {MAX_BUCKETS} buckets")));
    }
    let lanes = numbers(&lanes, |lane| index.lanes.get(lane))?;
    let counters = numbers(&counters, |track| index.tracks.get(track)?.readings.as_ref())?;
    let runs = lanes.par_iter().map(|lane| lane.series.buckets(&index.store, times.start..=times.end, shift));
    let runs: Vec<Vec<Run>> = runs.collect();
    let readings = Vec::from_iter(counters.iter().map(|series| readings(recording, series, &times, shift)));

    let (scale, outside) = (0.5f64.powi(shift as i32), 2.0 * MAX_BUCKETS as f64);
    let place =
        |time| (recording.selection.relative(time).saturating_sub(from) as f64 * scale).clamp(-outside, outside);
    let (mut numbers, mut labels) = (FxHashMap::default(), Vec::new());
    let mut entries = Vec::with_capacity(runs.iter().map(Vec::len).sum());
    for &Run { start, end, count, busy, longest } in runs.iter().flatten() {
        let label = *numbers.entry(longest.name).or_insert_with(|| {
            labels.push(recording.label(longest.name));
            labels.len() - 1
        });
        let figures = [place(start), place(end), label as f64, longest.duration as f64, count as f64, busy as f64];
        entries.push(figures.map(|figure| (figure as f32).to_le_bytes()));
    }
    for &Reading { start, end, least, most, last } in readings.iter().flatten() {
        entries.push([place(start), place(end), least, most, last, 0.0].map(|figure| (figure as f32).to_le_bytes()));
    }
    let counts = Vec::from_iter(runs.iter().map(Vec::len).chain(readings.iter().map(Vec::len)));
    let mut head = json!({"labels": labels, "counts": counts}).to_string().into_bytes();
    head.resize(head.len().next_multiple_of(size_of::<f32>()), b' ');
    let body = [&(head.len() as u32).to_le_bytes(), &head[..], entries.as_flattened().as_flattened()].concat();
    Ok(Reply { content_type: "application/octet-stream", body: body.into() })
}

fn numbers<T>(list: &str, get: impl Fn(usize) -> Option<T>) -> Result<Vec<T>, crate::Refusal> {
    let found = list.split_terminator(',').map(|number| get(number.parse().ok()?)).collect::<Option<Vec<_>>>();
    found
        .filter(|found| found.len() <= MAX_ROWS)
        .ok_or_else(|| bad(format_args!("name at most {MAX_ROWS} rows that exist")))
}

/// With the reading before them, whose value holds at the viewport's edge.
fn readings(recording: &Recording, series: &Series<Reading>, times: &Range<u64>, shift: u32) -> Vec<Reading> {
    let store = &recording.index.store;
    let before = series.backwards(store, times.start).next().filter(|reading| reading.start < times.start);
    before.into_iter().chain(series.buckets(store, times.start..=times.end, shift)).collect()
}
