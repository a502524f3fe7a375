//! The strip of frame times.

use serde::Deserialize;
use serde_json::json;

use super::{Answer, Found, Recording, json, parse};
use crate::index::Place;

const MAX_BARS: usize = 4096;

fn frames(recording: &Recording, process: u32) -> Vec<Found> {
    let of_lane = |lane| recording.index.onwards(lane, 0).map(move |slice| Found(lane, slice));
    let mut frames = Vec::from_iter(recording.index.lanes_at(Place::Frames(process)).flat_map(of_lane));
    frames.sort_by_key(|Found(_, slice)| slice.name.id());
    frames
}

#[derive(Deserialize)]
struct Strip {
    process: u32,
    bars: usize,
}

/// Where frames share a bar, it is the slowest's. The start-up has one to itself, or it would hide its neighbours.
pub fn strip(recording: &Recording, query: &str) -> Answer {
    let Strip { process, bars } = parse(query)?;
    let (frames, relative) = (frames(recording, process), |time| recording.selection.relative(time));
    let (startup, steady) = frames.split_at(frames.first().is_some_and(|first| first.1.name.id() == 0).into());
    let each = steady.len().div_ceil(bars.clamp(1, MAX_BARS)).max(1);
    let bars = startup.chunks(1).chain(steady.chunks(each)).filter_map(|bar| {
        let &slowest = bar.iter().rev().max_by_key(|Found(_, slice)| slice.duration)?;
        let (from, to) = (relative(bar.first()?.1.start), relative(bar.last()?.1.end()));
        Some(json!({"index": slowest.1.name.id(), "frames": bar.len(), "from": from, "to": to, "slowest": recording.located(slowest)}))
    });
    let mut durations = Vec::from_iter(steady.iter().map(|Found(_, slice)| slice.duration));
    let median = durations.len().checked_sub(1).map(|last| *durations.select_nth_unstable(last / 2).1);
    json(&json!({"count": frames.len(), "median": median, "bars": Vec::from_iter(bars)}))
}

#[derive(Deserialize)]
struct One {
    process: u32,
    index: u64,
}

pub fn one(recording: &Recording, query: &str) -> Answer {
    let One { process, index } = parse(query)?;
    recording.reply_with(frames(recording, process).into_iter().find(|Found(_, slice)| slice.name.id() == index))
}
