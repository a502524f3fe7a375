//! What devices, ranks and queues did over time, in columns. The unions are those of `report`.

use std::collections::BTreeMap;
use std::ops::Range;

use gpuscope_analysis::labels;
use gpuscope_analysis::report::LAYERS;
use gpuscope_analysis::split::{Activity, Sweep};
use gpuscope_trace::{Direction, Layer, WorkKind};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Answer, Recording, json, parse};
use crate::index::{Place, Slice, Track, What};

const MAX_COLUMNS: usize = 2048;
/// How many spans may wait in a sweep.
const UNSETTLED: usize = 4096;

#[derive(Deserialize)]
struct Question {
    from: Option<i64>,
    to: Option<i64>,
    columns: usize,
    #[serde(default)]
    by_rank: bool,
}

/// Nanoseconds in each column.
#[derive(Default, Serialize)]
struct Columns {
    busy: Vec<u64>,
    /// These are absent where only groups of commands were timed, or where instrumentation slowed any.
    compute: Vec<Option<u64>>,
    copy: Vec<Option<u64>>,
    /// Copies outside compute and communication.
    exposed_copy: Vec<Option<u64>>,
    copy_with_compute: Vec<Option<u64>>,
}

/// Shares an amount out over the columns that it lasts for.
pub fn spread(columns: &mut [f64], span: Range<f64>, amount: f64) {
    let first = span.start.max(0.0) as usize;
    if span.is_empty() {
        return columns.get_mut(first).into_iter().for_each(|column| *column += amount);
    }
    for (at, column) in columns.iter_mut().enumerate().skip(first).take_while(|(at, _)| (*at as f64) < span.end) {
        *column += amount * (span.end.min(at as f64 + 1.0) - span.start.max(at as f64)) / (span.end - span.start);
    }
}

struct Axis {
    times: Range<u64>,
    columns: usize,
}

impl Axis {
    fn new(recording: &Recording, question: &Question) -> Self {
        let times = match question.from.or(question.to) {
            None => recording.index.extent_of(|place| matches!(place, Place::Queue(..))),
            Some(_) => recording.times(question.from, question.to),
        };
        Self { columns: (question.columns.clamp(1, MAX_COLUMNS) as u64).min(times.end - times.start) as usize, times }
    }

    fn edges(&self) -> impl Iterator<Item = u64> {
        let span = u128::from(self.times.end - self.times.start);
        (0..=self.columns as u128).map(move |at| self.times.start + (span * at / self.columns as u128) as u64)
    }

    fn column(&self, time: u64) -> f64 {
        (i128::from(time) - i128::from(self.times.start)) as f64 / (self.times.end - self.times.start) as f64
            * self.columns as f64
    }

    fn measure(&self, recording: &Recording, tracks: &[&Track], mut see: impl FnMut(&Slice)) -> Columns {
        // As in the report, the first layer that has times stands for all.
        let is_in = |layer: Layer| move |track: &&&Track| matches!(track.place, Place::Queue(_, its) if its == layer);
        let layer = LAYERS.into_iter().find(|&layer| tracks.iter().any(|track| is_in(layer)(&track)));
        let lanes = tracks.iter().filter(is_in(layer.unwrap_or_default())).flat_map(|track| track.lanes.clone());
        let mut slices = recording.index.merged(lanes, self.times.clone()).peekable();
        let (mut sweep, mut columns, mut before) = (Sweep::default(), Columns::default(), [0; 5]);
        for edge in self.edges().skip(1) {
            for (count, slice) in std::iter::from_fn(|| slices.next_if(|slice| slice.start < edge)).enumerate() {
                let (start, What::Work(kind, _)) = (slice.start.max(self.times.start), slice.name.what()) else {
                    continue;
                };
                if count % UNSETTLED == 0 {
                    sweep.settle(start);
                }
                let activity = match layer {
                    _ if slice.name.is_instrumented() => Activity::Instrumented,
                    Some(Layer::COMMAND) => Activity::of(kind),
                    _ => Activity::Unknown,
                };
                sweep.add([(start..slice.end(), activity)]);
                see(&slice);
            }
            sweep.settle(edge);
            let split = sweep.split();
            let is_idle = layer == Some(Layer::COMMAND) && sweep.extent.is_none();
            let now = [
                Some(sweep.busy),
                split.compute_ns,
                split.copy_ns,
                split.exposed_copy_ns,
                split.copy_ns.and(Some(sweep.copy_with_compute)),
            ];
            let [busy, compute, copy, exposed, hidden] = std::array::from_fn(|at| {
                now[at].or(is_idle.then_some(0)).map(|now| now - std::mem::replace(&mut before[at], now))
            });
            columns.busy.extend(busy);
            columns.compute.push(compute);
            columns.copy.push(copy);
            columns.exposed_copy.push(exposed);
            columns.copy_with_compute.push(hidden);
        }
        if columns.compute.contains(&None) {
            [&mut columns.compute, &mut columns.copy, &mut columns.exposed_copy, &mut columns.copy_with_compute]
                .into_iter()
                .for_each(|it| it.fill(None));
        }
        columns
    }

    fn relative_edges(&self, recording: &Recording) -> Vec<i64> {
        self.edges().map(|edge| recording.selection.relative(edge)).collect()
    }
}

/// The tracks of device work, by what `key` makes of their queue and layer.
fn queues<'a>(recording: &Recording<'a>, key: impl Fn(u32, Layer) -> Option<u32>) -> Vec<(u32, Vec<&'a Track>)> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for track in &recording.index.tracks {
        if let Place::Queue(queue, layer) = track.place
            && let Some(key) = key(queue, layer).filter(|_| LAYERS.contains(&layer))
        {
            rows.entry(key).or_default().push(track);
        }
    }
    rows.into_iter().collect()
}

/// A row for each rank or queue.
pub fn busy(recording: &Recording, query: &str) -> Answer {
    let (question, names) = (parse::<Question>(query)?, recording.names);
    let ranks = queues(recording, |queue, _| names.process_of_queue(queue)?.rank);
    let (axis, has_ranks) = (Axis::new(recording, &question), ranks.len() > 1);
    let by_rank = has_ranks && question.by_rank;
    let rows = if by_rank { ranks } else { queues(recording, |queue, _| Some(queue)) };
    let rows = rows.par_iter().map(|(key, tracks)| {
        let name = if by_rank { format!("rank {key}") } else { labels::queue(names, *key) };
        let count = |track: &&&Track| recording.index.lanes[track.lanes.start].names.values().map(|it| it.count).sum::<u64>();
        let lane = tracks.iter().max_by_key(count).map(|track| track.lanes.start);
        json!({"name": name, "rank": by_rank.then_some(key), "lane": lane, "columns": axis.measure(recording, tracks, |_| {})})
    });
    json(&json!({"has_ranks": has_ranks, "edges": axis.relative_edges(recording), "rows": rows.collect::<Vec<_>>()}))
}

#[derive(Default, Serialize)]
struct Size {
    count: u64,
    bytes: u64,
    total_ns: u64,
}

/// A row for each device that copied.
pub fn movement(recording: &Recording, query: &str) -> Answer {
    let (axis, names) = (Axis::new(recording, &parse(query)?), recording.names);
    let devices =
        queues(recording, |queue, layer| Some(names.device_of_queue(queue).filter(|_| layer == Layer::COMMAND)?.id));
    let devices = devices.par_iter().filter_map(|(device, tracks)| {
        let (mut bytes, mut sizes, mut has_copies) = (BTreeMap::new(), BTreeMap::<_, Size>::new(), false);
        let columns = axis.measure(recording, tracks, |slice| {
            let What::Work(WorkKind::COPY, direction) = slice.name.what() else { return };
            has_copies = true;
            let (direction, Some(amount)) = (direction.map_or("copy", Direction::name), slice.amount) else { return };
            let row = bytes.entry(direction).or_insert_with(|| vec![0.0; axis.columns]);
            spread(row, axis.column(slice.start)..axis.column(slice.end()), amount as f64);
            if slice.start >= axis.times.start {
                let size = sizes.entry((direction, amount.max(1).ilog10())).or_default();
                (size.count, size.bytes) = (size.count + 1, size.bytes.saturating_add(amount));
                size.total_ns = size.total_ns.saturating_add(slice.duration);
            }
        });
        let size = |((direction, digits), size)| json!({"direction": direction, "digits": digits, "copies": size});
        has_copies.then(|| {
            json!({
                "name": labels::device(names, *device), "lane": tracks[0].lanes.start, "columns": columns, "bytes": bytes,
                "sizes": Vec::from_iter(sizes.into_iter().map(size)),
            })
        })
    });
    json(&json!({"edges": axis.relative_edges(recording), "devices": devices.collect::<Vec<_>>()}))
}
