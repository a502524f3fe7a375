//! Finds events by name. Each lane knows its names and when they occur, so only the likely stretches are read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_analysis::labels;
use gpuscope_trace::Layer;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Found, Recording, flame, json, outline, parse};
use crate::index::{Name, Place, Slice, What};

const LISTED: usize = 12;

/// The lanes that have a wanted name, with those names.
fn holding(recording: &Recording, is_wanted: impl Fn(Name) -> bool) -> Vec<(usize, FxHashSet<Name>)> {
    let mut verdicts = FxHashMap::default();
    // The first lane of samples repeats the innermost function of the others.
    let tracks = recording.index.tracks.iter();
    let lanes = tracks.flat_map(|track| track.lanes.clone().skip(matches!(track.place, Place::Samples(_)).into()));
    let lanes = lanes.map(|lane| {
        let names = recording.index.lanes[lane].names.keys().copied();
        (lane, FxHashSet::from_iter(names.filter(|&name| *verdicts.entry(name).or_insert_with(|| is_wanted(name)))))
    });
    lanes.filter(|(_, names)| !names.is_empty()).collect()
}

fn containing(recording: &Recording, text: &str) -> Vec<(usize, FxHashSet<Name>)> {
    let text = text.to_lowercase();
    let contains = |name: &str| name.to_lowercase().contains(&text);
    holding(recording, |name| contains(&name.text(recording.names)) || contains(&recording.label(name).text))
}

#[derive(Deserialize)]
struct Search {
    text: String,
    /// Where to go on from: an event, or else a time.
    id: Option<String>,
    time: Option<i64>,
    #[serde(default)]
    back: bool,
}

pub fn matches(recording: &Recording, query: &str) -> Answer {
    let (mut counts, text) = (BTreeMap::<_, u64>::new(), parse::<Search>(query)?.text.to_lowercase());
    for (lane, names) in containing(recording, &text) {
        for name in names {
            let label = recording.label(name);
            *counts.entry((label.text, label.kind)).or_default() += recording.index.lanes[lane].names[&name].count;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let row = |((text, kind), count): &(_, u64)| json!({"text": text, "kind": kind, "count": count});
    let total: u64 = counts.iter().map(|(_, count)| count).sum();
    // The page has only labels, and cannot see a match in what they leave out of a name.
    let unseen = counts.iter().map(|((label, _), _)| label).filter(|label| !label.to_lowercase().contains(&text));
    let names = Vec::from_iter(counts.iter().take(LISTED).map(row));
    json(&json!({"total": total, "names": names, "unseen": Vec::from_iter(unseen)}))
}

/// In order of start, then of lane, and round again at the end.
pub fn next(recording: &Recording, query: &str) -> Answer {
    let Search { text, id, time, back } = parse(query)?;
    let (lanes, index) = (containing(recording, &text), recording.index);
    let current = id.map(|id| recording.by_id(&id)).transpose()?;
    let after = |time: u64, current: Option<Found>| {
        let mut best: Option<Found> = None;
        for (lane, names) in &lanes {
            let tallies = || names.iter().map(|name| &index.lanes[*lane].names[name]);
            let first = tallies().map(|tally| tally.first_start).min()?;
            let last = tallies().map(|tally| tally.last_start).max()?;
            let limit = best.map(|Found(_, slice)| slice.start);
            let slices: Box<dyn Iterator<Item = Slice>> = if back {
                let first = limit.map_or(first, |limit| limit.max(first));
                Box::new(index.backwards(*lane, time.min(last)).take_while(move |slice| slice.start >= first))
            } else {
                let slices = index.onwards(*lane, time.max(first)).skip_while(move |slice| slice.start < time);
                Box::new(slices.take_while(move |slice| slice.start <= last && limit.is_none_or(|at| slice.start < at)))
            };
            // What starts with the current one comes before it in the lanes above, and in its own lane up to it.
            let mut has_passed = current.is_none_or(|Found(its, _)| if back { *lane < its } else { *lane > its });
            let mut ahead = slices.filter(|slice| {
                let is_ahead = has_passed || slice.start != time;
                has_passed |= current.is_some_and(|Found(its, it)| (its, it) == (*lane, *slice));
                is_ahead
            });
            best = ahead.find(|slice| names.contains(&slice.name)).map(|slice| Found(*lane, slice)).or(best);
        }
        best
    };
    let end = if back { u64::MAX } else { 0 };
    let time = current.map(|Found(_, slice)| slice.start).or(time.map(|time| recording.absolute(time)));
    recording.reply_with(after(time.unwrap_or(end), current).or_else(|| after(end, None)))
}

#[derive(Deserialize)]
struct Longest {
    /// `call`, `work`, `instrumented`, `host_range` or `device_range`, or a kind as in a label.
    kind: String,
    /// Whole, or as in a label.
    name: Option<String>,
    pid: Option<u32>,
    rank: Option<u32>,
    /// Its key.
    device: Option<String>,
    /// Its name. A ring has a queue for each process, so with this, no pid means the one of no process.
    ring: Option<String>,
    from: Option<i64>,
    to: Option<i64>,
}

/// The moment that a row of the report links to.
pub fn longest(recording: &Recording, query: &str) -> Answer {
    let (wanted, Recording { names, index, .. }) = (parse::<Longest>(query)?, recording);
    let is_of_kind = |name: Name| match (&*wanted.kind, name.what()) {
        ("call", What::Call) | ("work", What::Work(..)) | ("host_range" | "device_range", What::Range) => true,
        ("instrumented", _) => name.is_instrumented(),
        ("kernel", What::Work(kind, _)) => kind.is_kernel(),
        _ => name.kind(names) == wanted.kind,
    };
    let is_called = |name: Name, text: &str| {
        let label = recording.label(name).text;
        name.text(names) == text || label == text || name.what() == What::Range && flame::unnumbered(&label) == text
    };
    let is_wanted = |name: Name| is_of_kind(name) && wanted.name.as_ref().is_none_or(|text| is_called(name, text));
    let is_theirs = |place: Place| {
        let process = outline::process(names, place);
        let device = outline::device(names, place).and_then(|id| names.definitions.devices.get(&id));
        let is_ring = |ring: &String| {
            matches!(place, Place::Queue(id, _) if labels::own_queue(names, id) == *ring)
                && process.and_then(|process| process.pid) == wanted.pid
        };
        wanted.ring.as_ref().is_none_or(is_ring)
            && wanted.pid.is_none_or(|pid| process.is_some_and(|process| process.pid == Some(pid)))
            && wanted.rank.is_none_or(|rank| process.is_some_and(|process| process.rank == Some(rank)))
            && wanted.device.as_ref().is_none_or(|key| device.is_some_and(|device| device.key == *key))
            && matches!(place, Place::QueueRanges(_)) == (wanted.kind == "device_range")
    };
    // The report's times leave out what is unfinished or instrumented, and a runtime's view of the work.
    let rank = |&Found(lane, slice): &Found| {
        let is_counted = !matches!(slice.name.caveat(), Some("unfinished" | "instrumented"))
            && !matches!(index.track_of(lane).place, Place::Queue(_, Layer::RUNTIME));
        (is_counted, slice.duration, Reverse((slice.start, lane)))
    };
    let lanes = holding(recording, is_wanted).into_iter().filter(|(lane, _)| is_theirs(index.track_of(*lane).place));
    let (lanes, times) = (Vec::from_iter(lanes), recording.times(wanted.from, wanted.to));
    let within = lanes.iter().filter(|_| wanted.from.is_some()).flat_map(|(lane, names)| {
        let slices = index.onwards(*lane, times.start).take_while(|slice| slice.start < times.end);
        slices.filter(|slice| names.contains(&slice.name)).map(|slice| Found(*lane, slice))
    });
    let anywhere = lanes
        .iter()
        .flat_map(|(lane, names)| names.iter().map(|name| Found(*lane, index.lanes[*lane].names[name].longest)));
    let found = within.max_by_key(|found| (found.1.start >= times.start, rank(found)));
    recording.reply_with(found.or_else(|| anywhere.max_by_key(rank)))
}
