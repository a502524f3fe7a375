//! What there is to draw: groups of tracks, the notes, and the minimap.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_analysis::split::Activity;
use gpuscope_analysis::units::plural;
use gpuscope_analysis::{Names, Note, labels, notes};
use gpuscope_trace::{KernelLine, Layer, Process};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Answer, Recording, json};
use crate::index::{MAX_LANES, Place, Track, What};

const MINIMAP_COLUMNS: usize = 1024;

pub fn answer(recording: &Recording, _: &str) -> Answer {
    let Recording { index, selection, names, .. } = recording;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (id, track) in index.tracks.iter().enumerate() {
        groups.entry(owner(names, track.place)).or_default().push((id, track));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, tracks)| {
        !tracks.iter().any(|(_, track)| matches!(track.place, Place::Thread(_) | Place::Queue(..)))
    });
    let groups = groups.into_iter().map(|(owner, mut tracks)| {
        let calling = Vec::from_iter(tracks.iter().map(|(_, track)| track.place));
        tracks.sort_by_key(|(_, track)| order(names, track.place, &calling));
        let (name, detail) = match owner {
            Owner::Process(_, id) => {
                let pid = names.definitions.processes.get(&id).and_then(|process| process.pid);
                (labels::process(names, id), pid.map(|pid| format!("pid {pid}")))
            }
            Owner::Device(id) => (labels::device(names, id), None),
            Owner::Recording => ("Recording".into(), None),
        };
        let tracks = Vec::from_iter(tracks.into_iter().map(|(id, track)| describe(recording, id, track)));
        json!({"name": name, "detail": detail, "tracks": tracks})
    });
    let windows = names.definitions.windows.values();
    let windows =
        windows.map(|one| [one.start, one.end.unwrap_or(*index.extent.end())].map(|at| selection.relative(at)));
    let filled = index.extent_of(|_| true);
    json(&json!({
        "filled": {"from": selection.relative(filled.start), "to": selection.relative(filled.end)},
        "from": selection.relative(*index.extent.start()),
        "to": selection.relative(*index.extent.end()),
        "has_profiles": recording.reader.blocks_of::<KernelLine>().next().is_some(),
        "groups": Vec::from_iter(groups),
        "presenters": presenters(recording),
        "windows": Vec::from_iter(windows),
        "notes": all_notes(recording),
        "minimap": minimap(recording),
    }))
}

fn all_notes(Recording { reader, index, .. }: &Recording) -> Vec<Note> {
    let mut notes = notes(reader);
    let mut add = |kind: &str, message| notes.push(Note { kind: kind.into(), message });
    if index.untimed > 0 {
        add("not_drawn", format!("The timeline leaves out {} without times.", plural(index.untimed, "event")));
    }
    if index.tracks.iter().any(|track| track.lanes.len() == MAX_LANES) {
        add(
            "too_deep",
            format!("A track has at most {MAX_LANES} rows. Deeper events share the last, and stacks end there."),
        );
    }
    let mut caveats = BTreeMap::<_, u64>::new();
    for (name, tally) in index.lanes.iter().flat_map(|lane| &lane.names) {
        if let (What::Work(..), Some(caveat)) = (name.what(), name.caveat()) {
            *caveats.entry(caveat).or_default() += tally.count;
        }
    }
    for (caveat, count) in caveats {
        add("hatched", format!("{} of device work drawn hatched: {caveat}.", plural(count, "piece")));
    }
    notes
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// By rank, then by id.
    Process(Option<u32>, u32),
    Device(u32),
    Recording,
}

pub fn process<'a>(names: &Names<'a>, place: Place) -> Option<&'a Process> {
    match place {
        Place::Frames(id) | Place::Memory(id) => names.definitions.processes.get(&id),
        Place::Thread(id) | Place::Samples(id) => names.process_of_thread(id),
        Place::Queue(id, _) | Place::QueueRanges(id) => names.process_of_queue(id),
        Place::Counter(id) => names.owners(names.definitions.metrics.get(&id)?).1,
        Place::Loose => None,
    }
}

pub fn device(names: &Names, place: Place) -> Option<u32> {
    match place {
        Place::Queue(id, _) | Place::QueueRanges(id) => Some(names.device_of_queue(id)?.id),
        Place::Counter(id) => names.definitions.metrics.get(&id)?.device,
        _ => None,
    }
}

/// A queue lies with its process, so that a call is near its work.
fn owner(names: &Names, place: Place) -> Owner {
    let of_process = process(names, place).map(|process| Owner::Process(process.rank, process.id));
    of_process.or(device(names, place).map(Owner::Device)).unwrap_or(Owner::Recording)
}

/// From the CPU's stack down to the device. Threads that were only sampled, as a driver's are, come after those.
fn order(names: &Names, place: Place, all: &[Place]) -> impl Ord + use<> {
    let tid = |id| names.thread(id).and_then(|thread| thread.tid).map_or(id, |tid| tid as u32);
    // Stream 7 comes before stream 23 in every rank, whichever was used first.
    let number = match place {
        Place::Queue(id, _) | Place::QueueRanges(id) => {
            labels::own_queue(names, id).rsplit(' ').next().and_then(|word| word.parse::<u64>().ok())
        }
        _ => None,
    };
    let (kind, id, part) = match place {
        Place::Frames(id) => (0, id, 0),
        Place::Samples(id) => (if all.contains(&Place::Thread(id)) { 1 } else { 5 }, tid(id), 0),
        Place::Thread(id) => (1, tid(id), 1),
        Place::Loose => (1, 0, 0),
        Place::QueueRanges(id) => (2, id, 0),
        Place::Queue(id, Layer::RUNTIME | Layer::GROUP) => (2, id, 1),
        Place::Queue(id, layer) => (2, id, 2 + u8::from(layer != Layer::COMMAND)),
        Place::Memory(id) => (3, id, 0),
        Place::Counter(id) => (4, id, 0),
    };
    (kind, device(names, place), number, id, part)
}

pub fn title(names: &Names, place: Place) -> (String, Option<String>) {
    let thread = |id| {
        let name = names.thread(id).and_then(|thread| thread.name.clone()).unwrap_or_else(|| "thread".into());
        let tid = names.thread(id).and_then(|thread| thread.tid).filter(|tid| !name.contains(&tid.to_string()));
        tid.map_or(name.clone(), |tid| format!("{name} {tid}"))
    };
    let on_device = device(names, place).map(|id| labels::device(names, id));
    match place {
        Place::Frames(_) => ("Frames".into(), None),
        Place::Samples(id) => (thread(id), Some("CPU stack".into())),
        Place::Thread(id) => (thread(id), None),
        Place::QueueRanges(id) => (labels::own_queue(names, id), Some("ranges".into())),
        Place::Queue(id, Layer::COMMAND) => (labels::own_queue(names, id), on_device),
        Place::Queue(id, Layer::GROUP) => (labels::own_queue(names, id), Some("batches and passes".into())),
        Place::Queue(id, Layer::SYSTEM) => (labels::own_queue(names, id), Some("kernel's jobs".into())),
        Place::Queue(id, layer) => (labels::own_queue(names, id), Some(layer.name().into())),
        Place::Memory(_) => ("Allocated memory".into(), None),
        Place::Counter(id) => (names.definitions.metrics.get(&id).map_or("(unnamed)", |it| &it.name).into(), on_device),
        Place::Loose => ("Ranges and marks".into(), None),
    }
}

fn describe(Recording { names, index, selection, .. }: &Recording, id: usize, track: &Track) -> Value {
    let (name, detail) = title(names, track.place);
    let (kind, unit) = match track.place {
        Place::Frames(_) => ("frames", None),
        Place::Samples(_) => ("samples", None),
        Place::Thread(_) | Place::Loose => ("thread", None),
        Place::Queue(..) | Place::QueueRanges(_) => ("queue", None),
        Place::Memory(_) => ("counter", Some("bytes")),
        Place::Counter(id) => ("counter", names.definitions.metrics.get(&id).and_then(|metric| metric.unit.as_deref())),
    };
    let counter = track.readings.as_ref().and_then(|series| {
        let all = series.buckets(&index.store, 0..=u64::MAX, u64::BITS).pop()?;
        // Memory stays allocated, but nothing is known of a metric after its last reading.
        let until = if matches!(track.place, Place::Memory(_)) { *index.extent.end() } else { all.end };
        Some(json!({"least": all.least, "most": all.most, "until": selection.relative(until), "unit": unit}))
    });
    let (pid, rank) = process(names, track.place).map_or((None, None), |process| (process.pid, process.rank));
    json!({
        "id": id, "kind": kind, "name": name, "detail": detail, "pid": pid, "rank": rank,
        "lane": track.lanes.start, "lanes": track.lanes.len(), "counter": counter,
    })
}

#[derive(Serialize)]
pub struct Presenter {
    pub process: u32,
    pid: Option<u32>,
    rank: Option<u32>,
    lane: usize,
    name: String,
    frames: u64,
}

/// The one with the most frames first.
pub fn presenters(Recording { index, names, .. }: &Recording) -> Vec<Presenter> {
    let presenter = |track: &Track| {
        let Place::Frames(process) = track.place else { return None };
        let runs =
            index.lanes[track.lanes.clone()].iter().flat_map(|it| it.series.buckets(&index.store, 0..=u64::MAX, 64));
        let (pid, rank) = names.definitions.processes.get(&process).map_or((None, None), |it| (it.pid, it.rank));
        Some(Presenter {
            process,
            pid,
            rank,
            lane: track.lanes.start,
            name: labels::process(names, process),
            frames: runs.map(|run| run.count).sum(),
        })
    };
    let mut all = Vec::from_iter(index.tracks.iter().filter_map(presenter));
    all.sort_by_key(|presenter| Reverse(presenter.frames));
    all
}

/// For each column, the calls that start in it, and the time of the devices' computing and of their copies.
fn minimap(Recording { index, .. }: &Recording) -> Value {
    let (from, span) = (*index.extent.start(), index.extent.end() - index.extent.start());
    let column = |time: u64| (time - from) as f64 / (span as f64 + 1.0) * MINIMAP_COLUMNS as f64;
    let shift = (span / MINIMAP_COLUMNS as u64 / 4).max(1).ilog2();
    let mut rows = [[0.0; MINIMAP_COLUMNS]; 3];
    let tracks = index.tracks.iter().filter(|track| matches!(track.place, Place::Thread(_) | Place::Queue(..)));
    for lane in tracks.flat_map(|track| &index.lanes[track.lanes.clone()]) {
        for run in lane.series.buckets(&index.store, index.extent.clone(), shift) {
            let (start, end) = (column(run.start), column(run.end));
            match run.longest.name.what() {
                What::Work(kind, _) => {
                    let row = &mut rows[if Activity::of(kind) == Activity::Copy { 2 } else { 1 }];
                    super::activity::spread(row, start..end, run.busy.max(1) as f64);
                }
                _ => super::activity::spread(&mut rows[0], start..start, run.count as f64),
            }
        }
    }
    let [calls, compute, copies] = rows.map(|row| Vec::from_iter(row.map(|figure| figure.ceil() as u64)));
    json!({"calls": calls, "compute": compute, "copies": copies})
}
