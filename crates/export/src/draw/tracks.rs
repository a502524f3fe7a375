//! Gives each slice a track on which it overlaps nothing in part, and declares tracks as they are first needed.

use gpuscope_analysis::Names;
use gpuscope_trace::Layer;
use rustc_hash::FxHashMap;

use super::ids::Ids;
use super::{Canvas, Shape};
use crate::labels;
use crate::lanes::Lanes;
use crate::sweep::Level;

/// Where a slice belongs. A place has as many tracks as its slices need.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Thread(u32),
    Samples(u32),
    Queue(u32, Layer),
    QueueRanges(u32),
    Frames(u32),
    Allocations(u32),
    Recording(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Measure {
    Metric(u32),
    Level(Level),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Process(u32),
    Device(u32),
    Recording,
}

/// A process, a device, or the recording itself. Only the images of one process have the same `pid`.
#[derive(Clone)]
pub struct Group {
    pub pid: u32,
    pub name: String,
    pub is_process: bool,
}

/// No two have the same `tid`.
#[derive(Clone, Copy)]
pub struct Track {
    pub pid: u32,
    pub tid: u32,
}

pub struct Series {
    pub track: Track,
    pub name: String,
    pub unit: Option<String>,
    /// `None` for one that the export works out.
    pub metric: Option<u32>,
}

struct Row {
    group: Group,
    name: String,
    is_thread: bool,
    lanes: Lanes,
    tracks: Vec<Track>,
}

pub struct Tracks<'a> {
    names: &'a Names<'a>,
    ids: Ids,
    groups: FxHashMap<Owner, Group>,
    places: FxHashMap<Place, usize>,
    /// By tid, for the images of one process to share.
    threads: FxHashMap<u32, usize>,
    rows: Vec<Row>,
    series: FxHashMap<Measure, Series>,
}

impl<'a> Tracks<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        let (groups, places, threads, series) = Default::default();
        Self { names, ids: Ids::new(names.definitions), groups, places, threads, rows: Vec::new(), series }
    }

    #[inline]
    pub fn track(&mut self, canvas: &mut impl Canvas<'a>, place: Place, time: u64, shape: Shape) -> Track {
        let row = self.places.get(&place).copied().unwrap_or_else(|| self.add_place(canvas, place));
        let row = &mut self.rows[row];
        let lane = match shape {
            Shape::Span(duration) => row.lanes.place(time, time.saturating_add(duration)),
            Shape::Open => row.lanes.place(time, u64::MAX),
            Shape::Instant => 0,
        };
        while row.tracks.len() <= lane {
            let track = Track { pid: row.group.pid, tid: self.ids.make_up() };
            let name = if row.is_thread { &format!("{}, overlapping", row.name) } else { &row.name };
            canvas.track(track, name, &row.group, false);
            row.tracks.push(track);
        }
        row.tracks[lane]
    }

    #[cold]
    fn add_place(&mut self, canvas: &mut impl Canvas<'a>, place: Place) -> usize {
        let names = self.names;
        let of_thread = |id| names.thread(id).map_or(Owner::Recording, |thread| Owner::Process(thread.process));
        let of_queue = |id| names.definitions.queues.get(&id).map_or(Owner::Recording, |q| Owner::Device(q.device));
        let (owner, name) = match place {
            Place::Thread(id) => (of_thread(id), thread_name(names, id)),
            Place::Samples(id) => (of_thread(id), format!("{}, samples", thread_name(names, id))),
            Place::Queue(id, Layer::COMMAND) => (of_queue(id), labels::queue(names, id)),
            Place::Queue(id, layer) => (of_queue(id), format!("{}, {} layer", labels::queue(names, id), layer.name())),
            Place::QueueRanges(id) => (of_queue(id), format!("{}, ranges", labels::queue(names, id))),
            Place::Frames(process) => (Owner::Process(process), "Frames".into()),
            Place::Allocations(process) => (Owner::Process(process), "Allocations".into()),
            Place::Recording(name) => (Owner::Recording, name.into()),
        };
        let group = self.group(canvas, owner);
        // Commands that run at once lie side by side, and none is part of another.
        let is_flat = matches!(place, Place::Queue(_, Layer::COMMAND | Layer::SYSTEM));
        let lanes = if is_flat { Lanes::default() } else { Lanes::nesting() };
        let mut row = Row { is_thread: false, group, name, lanes, tracks: Vec::new() };
        if let (Place::Thread(id), true) = (place, row.group.is_process) {
            let real = names.thread(id).and_then(|thread| thread.tid);
            let claimed = names.process_of_thread(id).and_then(|process| self.ids.claim(real, process));
            let shared = claimed.and_then(|tid| self.threads.get(&tid)).copied();
            if let Some(shared) = shared.filter(|&shared| self.rows[shared].group.pid == row.group.pid) {
                self.places.insert(place, shared);
                return shared;
            }
            let tid = claimed.filter(|_| shared.is_none()).unwrap_or_else(|| self.ids.make_up());
            row.name.extend(real.filter(|&real| real != u64::from(tid)).map(|real| format!(" (tid {real})")));
            let track = Track { pid: row.group.pid, tid };
            canvas.track(track, &row.name, &row.group, true);
            (row.is_thread, row.tracks) = (true, vec![track]);
            self.threads.insert(tid, self.rows.len());
        }
        self.places.insert(place, self.rows.len());
        self.rows.push(row);
        self.rows.len() - 1
    }

    pub fn series(&mut self, canvas: &mut impl Canvas<'a>, measure: Measure) -> &Series {
        if !self.series.contains_key(&measure) {
            let (owner, name, unit) = self.describe(measure);
            let group = self.group(canvas, owner);
            let metric = if let Measure::Metric(id) = measure { Some(id) } else { None };
            let series = Series { track: Track { pid: group.pid, tid: self.ids.make_up() }, name, unit, metric };
            canvas.series(&series, &group);
            self.series.insert(measure, series);
        }
        &self.series[&measure]
    }

    fn describe(&self, measure: Measure) -> (Owner, String, Option<String>) {
        let of_level = |owner, level| (owner, labels::level(self.names, level), Some("bytes".into()));
        let metric = match measure {
            Measure::Level(level @ Level::Allocated { process, .. }) => {
                return of_level(Owner::Process(process), level);
            }
            Measure::Level(level @ Level::InFlight { device, .. }) => return of_level(Owner::Device(device), level),
            Measure::Metric(id) => self.names.definitions.metrics.get(&id),
        };
        let Some(metric) = metric else { return (Owner::Recording, "(unnamed)".into(), None) };
        let (name, unit) = (metric.name.clone(), metric.unit.clone());
        match (metric.process, metric.device) {
            (Some(id), Some(device)) => {
                (Owner::Process(id), format!("{name} on {}", labels::device(self.names, device)), unit)
            }
            (Some(id), None) => (Owner::Process(id), name, unit),
            (None, device) => (device.map_or(Owner::Recording, Owner::Device), name, unit),
        }
    }

    fn group(&mut self, canvas: &mut impl Canvas<'a>, owner: Owner) -> Group {
        if let Some(known) = self.groups.get(&owner) {
            return known.clone();
        }
        let group = match owner {
            Owner::Process(id) => self.process(id),
            Owner::Device(id) => {
                Group { pid: self.ids.make_up(), name: labels::device(self.names, id), is_process: false }
            }
            Owner::Recording => Group { pid: self.ids.make_up(), name: "Recording".into(), is_process: false },
        };
        canvas.group(&group);
        self.groups.insert(owner, group.clone());
        group
    }

    fn process(&mut self, id: u32) -> Group {
        let process = self.names.definitions.processes.get(&id);
        let real = process.and_then(|process| process.pid);
        let claimed = process.and_then(|process| self.ids.claim(real.map(u64::from), process));
        let mut name = labels::process(self.names, id);
        name.extend(real.filter(|_| claimed.is_none()).map(|pid| format!(" (pid {pid})")));
        Group { pid: claimed.unwrap_or_else(|| self.ids.make_up()), name, is_process: true }
    }
}

fn thread_name(names: &Names, id: u32) -> String {
    names.thread(id).and_then(|thread| thread.name.clone()).unwrap_or_else(|| "thread".into())
}
