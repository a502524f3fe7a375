//! A flame graph of a span or of frames: from CPU samples, or from the time in calls, ranges and device work.

use std::ops::Range;

use gpuscope_analysis::labels;
use gpuscope_trace::Sample;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Answer, Found, Recording, bad, json, outline, parse, report, short};
use crate::index::{Name, Place, What, path};

/// The lightest are left out beyond this. Their weight stays in their callers.
const MAX_NODES: usize = 20_000;

#[derive(Deserialize)]
struct Question {
    from: Option<i64>,
    to: Option<i64>,
    /// A frame's id, in place of the span.
    frame: Option<String>,
    samples: bool,
    /// The process whose frames in the span are to be set beside its median frame.
    difference: Option<u32>,
}

#[derive(Serialize)]
struct Node {
    parent: usize,
    text: String,
    kind: String,
    /// Its own and its descendants', in samples or nanoseconds: of what was chosen, then of the median frame.
    weights: [f64; 2],
}

/// Equal names are one node, though their ids differ from file to file.
struct Tree<'a> {
    recording: &'a Recording<'a>,
    nodes: Vec<Node>,
    by_text: FxHashMap<(usize, String), usize>,
    by_name: FxHashMap<(usize, Name), usize>,
}

pub fn answer(recording: &Recording, query: &str) -> Answer {
    let Question { from, to, frame, samples, difference } = parse(query)?;
    let (index, span) = (recording.index, recording.times(from, to));
    let frames = match (frame, difference) {
        (Some(id), _) => vec![recording.by_id(&id)?],
        (None, Some(process)) => {
            let lane = index.lanes_at(Place::Frames(process)).min().ok_or_else(|| bad("that process has no frames"))?;
            let touching = index.onwards(lane, span.start + 1).take_while(|frame| frame.start < span.end);
            touching.map(|frame| Found(lane, frame)).collect()
        }
        (None, None) => Vec::new(),
    };
    let process = frames.first().and_then(|frame| outline::process(recording.names, index.track_of(frame.0).place));
    let sides = if difference.is_some() {
        let comparison = report::filtered(recording, &report::of_frames(recording, &frames)?)?.comparison;
        comparison.ok_or_else(|| bad("there are too few frames for a median"))?.times
    } else {
        [vec![frames.first().map_or(span, |Found(_, frame)| frame.start..frame.end())], Vec::new()]
    };

    let root = Node { parent: 0, text: "all".into(), kind: "other".into(), weights: [0.0; 2] };
    let mut tree = Tree { recording, nodes: vec![root], by_text: FxHashMap::default(), by_name: FxHashMap::default() };
    let is_ours =
        |place| process.is_none_or(|ours| outline::process(recording.names, place).is_some_and(|it| it.id == ours.id));
    for (side, spans) in sides.iter().enumerate() {
        if samples { tree.add_samples(side, spans, is_ours) } else { tree.add_slices(side, spans, is_ours) }
    }
    json(&json!({"frames": sides.each_ref().map(Vec::len), "nodes": tree.finish()}))
}

/// PyTorch numbers its steps' ranges, which would keep each step's callees apart from every other's.
pub fn unnumbered(range: &str) -> String {
    let numbered = range.rsplit_once('#').filter(|(_, number)| number.parse::<u64>().is_ok());
    numbered.map_or(range.into(), |(stem, _)| format!("{stem}#N"))
}

impl Tree<'_> {
    fn child(&mut self, parent: usize, text: String, kind: &str) -> usize {
        *self.by_text.entry((parent, text)).or_insert_with_key(|(_, text)| {
            self.nodes.push(Node { parent, text: text.clone(), kind: kind.into(), weights: [0.0; 2] });
            self.nodes.len() - 1
        })
    }

    fn named(&mut self, parent: usize, name: Name) -> usize {
        self.by_name.get(&(parent, name)).copied().unwrap_or_else(|| {
            let label = self.recording.label(name);
            let text = match name.what() {
                What::Range => unnumbered(&label.text),
                _ if name.is_instrumented() => labels::instrumented(&label.text),
                _ => label.text,
            };
            let node = self.child(parent, text, &label.kind);
            *self.by_name.entry((parent, name)).or_insert(node)
        })
    }

    /// `spans` are in order and apart. Each counts for its share of them all.
    fn add_samples(&mut self, side: usize, spans: &[Range<u64>], is_ours: impl Fn(Place) -> bool) {
        let Recording { reader, names, .. } = self.recording;
        let touches = |first: u64, last: u64| {
            spans.get(spans.partition_point(|span| span.end <= first)).is_some_and(|span| span.start <= last)
        };
        let blocks = reader.blocks_of::<Sample>().filter(|block| touches(block.extent.first_ns, block.extent.last_ns));
        let mut counts = FxHashMap::<_, u64>::default();
        for sample in blocks.flat_map(|block| reader.rows::<Sample>(block)).filter(|one| touches(one.time, one.time)) {
            *counts.entry((sample.thread, sample.stack)).or_default() += 1;
        }
        for ((thread, stack), count) in counts.into_iter().filter(|((thread, _), _)| is_ours(Place::Samples(*thread))) {
            let name = names.thread(thread).and_then(|thread| thread.name.clone());
            let name = name.unwrap_or_else(|| labels::program(names, names.thread(thread).map(|it| it.process)));
            let (weight, mut node) = (count as f64 / spans.len() as f64, self.child(0, short(&name), "thread"));
            self.nodes[node].weights[side] += weight;
            for function in path(stack, &names.stacks) {
                node = self.named(node, Name::of_function(function));
                self.nodes[node].weights[side] += weight;
            }
        }
    }

    fn add_slices(&mut self, side: usize, spans: &[Range<u64>], is_ours: impl Fn(Place) -> bool) {
        let Recording { index, names, .. } = self.recording;
        for track in index.tracks.iter().filter(|track| is_ours(track.place)) {
            let (name, detail) = outline::title(names, track.place);
            let top = match track.place {
                Place::Thread(_) => self.child(0, name, "thread"),
                Place::Queue(..) => {
                    self.child(0, [name].into_iter().chain(detail).collect::<Vec<_>>().join(", "), "thread")
                }
                _ => continue,
            };
            for span in spans {
                // The ends and nodes of what is open.
                let mut open = Vec::<(u64, usize)>::new();
                for slice in index.merged(track.lanes.clone(), span.clone()).filter(|it| it.name.what() != What::Mark) {
                    let nests = !matches!(slice.name.what(), What::Work(kind, _) if kind.is_kernel());
                    while open.pop_if(|(end, _)| *end < slice.end() || *end <= slice.start || !nests).is_some() {}
                    let node = self.named(open.last().map_or(top, |&(_, outer)| outer), slice.name);
                    let weight = (slice.end().min(span.end) - slice.start.max(span.start)) as f64 / spans.len() as f64;
                    self.nodes[node].weights[side] += weight;
                    self.nodes[top].weights[side] += if open.is_empty() { weight } else { 0.0 };
                    open.push((slice.end(), node));
                }
            }
        }
    }

    /// A parent comes before its children.
    fn finish(mut self) -> Vec<Node> {
        let tops = self.nodes[1..].iter().filter(|node| node.parent == 0);
        self.nodes[0].weights = tops.fold([0.0; 2], |[a, b], node| [a + node.weights[0], b + node.weights[1]]);
        let weight = |node: &Node| node.weights[0].max(node.weights[1]);
        let mut weights = Vec::from_iter(self.nodes.iter().map(weight));
        weights.sort_unstable_by(|a, b| b.total_cmp(a));
        let (floor, mut kept, mut places) = (weights.get(MAX_NODES).copied().unwrap_or(0.0), Vec::new(), Vec::new());
        for node in self.nodes {
            let parent = if kept.is_empty() { Some(0) } else { places[node.parent] };
            let parent = parent.filter(|_| kept.is_empty() || weight(&node) > floor);
            places.push(parent.map(|_| kept.len()));
            kept.extend(parent.map(|parent| Node { parent, ..node }));
        }
        kept
    }
}
