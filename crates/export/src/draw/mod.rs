//! Lays a recording out as slices and counters on tracks. Perfetto's format and Chrome's each encode that.

mod ids;
mod tracks;

use std::borrow::Cow;
use std::io;

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::Event;
use gpuscope_trace::{CallFlags, Layer, Note, Reader, Sample};

pub use self::tracks::{Group, Place, Series, Track};
use self::tracks::{Measure, Tracks};
use crate::describe::Describer;
use crate::labels;
use crate::sweep::{self, Arrows, Item};
use crate::values::{Fields, Plain};

#[derive(Clone, Copy)]
pub enum Shape {
    Span(u64),
    /// It began, and had not ended when the recording did.
    Open,
    Instant,
}

/// What is drawn, apart from its track and its fields.
pub struct Slice<'a, 'b> {
    pub category: &'static str,
    pub name: Cow<'a, str>,
    pub time: u64,
    pub shape: Shape,
    pub arrows_out: &'b [u64],
    pub arrow_in: Option<u64>,
    /// For reading it back: the id of its thread, queue or process, and that of its function, name or metric.
    pub owner: Option<u32>,
    pub definition: Option<u32>,
    pub stack: Option<u32>,
}

/// Groups, tracks and series are declared before their first use.
pub trait Canvas<'a> {
    type Fields: Fields;

    fn group(&mut self, group: &Group);
    fn track(&mut self, track: Track, name: &str, group: &Group, is_thread: bool);
    fn series(&mut self, series: &Series, group: &Group);
    fn slice(&mut self, track: Track, slice: Slice<'a, '_>, fields: impl FnOnce(&mut Self::Fields));
    fn reading(&mut self, series: &Series, time: u64, value: Plain);
    /// Says whether it took the sample. If not, that becomes an instant.
    fn sample(&mut self, thread: Track, sample: &Sample) -> bool;
    /// Hands on what was written, if that is enough for one write.
    fn drain(&mut self) -> io::Result<()>;
}

pub struct Painter<'a, C> {
    pub canvas: C,
    pub describer: &'a Describer<'a>,
    tracks: Tracks<'a>,
}

impl<'a, 'b> Slice<'a, 'b> {
    pub fn new(category: &'static str, name: impl Into<Cow<'a, str>>, time: u64, shape: Shape) -> Self {
        let name = name.into();
        Self {
            category,
            name,
            time,
            shape,
            arrows_out: &[],
            arrow_in: None,
            owner: None,
            definition: None,
            stack: None,
        }
    }

    fn of(self, owner: Option<u32>, definition: Option<u32>) -> Self {
        Self { owner, definition, ..self }
    }
}

/// A row's own times. One without a start stands where the sweep put it, and says so.
#[derive(Clone, Copy)]
struct Times(Option<u64>, Option<u64>);

impl Times {
    fn shape(self, may_be_open: bool) -> Shape {
        match self {
            Self(Some(_), Some(duration)) => Shape::Span(duration),
            Self(Some(_), None) if may_be_open => Shape::Open,
            _ => Shape::Instant,
        }
    }
}

impl<'a, C: Canvas<'a>> Painter<'a, C> {
    pub fn new(canvas: C, describer: &'a Describer<'a>) -> Self {
        Self { canvas, describer, tracks: Tracks::new(describer.names) }
    }

    /// The events, then the windows and notes. It returns the notes.
    pub fn paint(&mut self, reader: &Reader, selection: &Selection) -> io::Result<Vec<Note>> {
        let mut first = None;
        sweep::visit(reader, selection, Arrows::Wanted, |time, item| {
            first.get_or_insert(time);
            match item {
                Item::Event(event, arrows) => self.event(time, event, arrows),
                Item::Level(level, bytes) => {
                    let series = self.tracks.series(&mut self.canvas, Measure::Level(level));
                    self.canvas.reading(series, time, Plain::Int(bytes.try_into().unwrap_or(i64::MAX)));
                }
            }
            self.canvas.drain()
        })?;
        for times in crate::selected::windows(reader.definitions(), selection) {
            let slice = Slice::new("window", "recording", times.start, Shape::Span(times.end - times.start));
            self.slice(Place::Recording("Windows"), slice, |_| {});
        }
        let (notes, describer) = (crate::carried::notes(reader), self.describer);
        for note in &notes {
            let slice = Slice::new("note", note.kind.clone(), first.unwrap_or(selection.origin), Shape::Instant);
            self.slice(Place::Recording("Notes"), slice, |out| describer.note(out, note));
        }
        Ok(notes)
    }

    #[inline]
    pub fn slice(&mut self, place: Place, slice: Slice<'a, '_>, fields: impl FnOnce(&mut C::Fields)) {
        let track = self.tracks.track(&mut self.canvas, place, slice.time, slice.shape);
        self.canvas.slice(track, slice, fields);
    }

    #[inline]
    fn row(&mut self, place: Place, slice: Slice<'a, '_>, times: Times, fields: impl FnOnce(&mut C::Fields)) {
        self.slice(place, slice, |out| {
            if let Times(None, duration) = times {
                out.flag("untimed", true);
                out.number("duration_ns", duration);
            }
            fields(out);
        });
    }

    fn event(&mut self, time: u64, event: Event, arrows: &[u64]) {
        let (describer, names) = (self.describer, self.describer.names);
        let on_thread = |thread: Option<u32>, otherwise| thread.map_or(Place::Recording(otherwise), Place::Thread);
        match event {
            Event::Call(call, arguments) => {
                let times = Times(call.start, call.duration);
                let shape = times.shape(call.flags.contains(CallFlags::UNFINISHED));
                let slice = Slice::new("call", describer.calls.name(call.function), time, shape);
                let slice = Slice { arrows_out: arrows, ..slice.of(Some(call.thread), Some(call.function)) };
                self.row(Place::Thread(call.thread), slice, times, |out| describer.calls.put(out, call, arguments));
            }
            Event::Work(work) => {
                let times = Times(work.start, work.duration);
                // So that the category of a kernel or copy holds it once.
                let category = if work.layer == Layer::RUNTIME { work.layer.name() } else { work.kind.name() };
                let slice = Slice::new(category, labels::work(names, work), time, times.shape(false));
                let slice = Slice { arrow_in: arrows.first().copied(), ..slice.of(Some(work.queue), work.name) };
                self.row(Place::Queue(work.queue, work.layer), slice, times, |out| describer.work(out, work));
            }
            Event::Range(range) => {
                let (category, place) = match range.queue {
                    Some(queue) => ("device_range", Place::QueueRanges(queue)),
                    None => ("range", on_thread(range.thread, "Ranges")),
                };
                let times = Times(range.start, range.duration);
                let slice = Slice::new(category, labels::string(names, range.name), time, times.shape(true));
                let slice = slice.of(range.queue.or(range.thread), Some(range.name));
                self.row(place, slice, times, |out| describer.range(out, range));
            }
            Event::Mark(mark) => {
                let slice = Slice::new("mark", labels::string(names, mark.name), time, Shape::Instant);
                let (place, slice) = (on_thread(mark.thread, "Marks"), slice.of(mark.thread, Some(mark.name)));
                self.row(place, slice, Times(mark.time, None), |out| describer.mark(out, mark));
            }
            Event::Frame(frame) => {
                let times = Times(frame.start, frame.duration);
                let slice = Slice::new("frame", format!("Frame {}", frame.index), time, times.shape(false));
                let slice = slice.of(Some(frame.process), None);
                self.row(Place::Frames(frame.process), slice, times, |out| describer.frame(out, frame));
            }
            // As spans, thousands of buffers would each need a track.
            Event::Allocation(one) => {
                let slice = Slice::new("allocation", "allocation", time, Shape::Instant).of(Some(one.process), None);
                let times = Times(one.start, None);
                self.row(Place::Allocations(one.process), slice, times, |out| describer.allocation(out, one));
            }
            Event::Stall(stall) => {
                let slice = Slice::new("stall", labels::STALL, time, Shape::Span(stall.duration));
                self.slice(Place::Thread(stall.thread), slice.of(Some(stall.thread), None), |_| {});
            }
            Event::Sample(sample) => self.sample(time, sample),
            Event::Counter(counter) => {
                if let Some(value) = counter.integer.map(Plain::Int).or(counter.value().map(Plain::Real)) {
                    let series = self.tracks.series(&mut self.canvas, Measure::Metric(counter.metric));
                    self.canvas.reading(series, time, value);
                }
            }
        }
    }

    fn sample(&mut self, time: u64, sample: &Sample) {
        let thread = self.tracks.track(&mut self.canvas, Place::Thread(sample.thread), time, Shape::Instant);
        if !self.canvas.sample(thread, sample) {
            let (describer, stacks) = (self.describer, &self.describer.names.stacks);
            let function = sample.stack.and_then(|stack| stacks.functions(stack).next());
            let name = function.map_or("[unknown]".into(), |function| stacks.name(function));
            let slice = Slice::new("sample", name, time, Shape::Instant).of(Some(sample.thread), sample.metric);
            let slice = Slice { stack: sample.stack, ..slice };
            self.slice(Place::Samples(sample.thread), slice, |out| describer.sample(out, sample));
        }
    }
}
