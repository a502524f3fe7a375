//! CTF as LTTng-UST writes it, a trace for each host, with an analysis for Trace Compass beside them.

mod events;
mod metadata;
mod owners;
mod session;
mod stream;

use std::io::{self, Write};

use gpuscope_analysis::rows::Event as Row;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Layer, Reader, Sample, Work, WorkKind};

use self::events::{Begin, Bytes, Details, End, Event, Instant, Integer, Real, WorkBegin, WorkEnd};
use self::owners::{Key, Owners};
use self::session::Session;
use crate::describe::Describer;
use crate::json::Json;
use crate::selected::{kernel_lines, windows};
use crate::sweep::{self, Arrows, Item, Level};
use crate::values::{Fields, Nest, Plain};
use crate::{Folder, carried, labels};

pub fn write(reader: &Reader, selection: &Selection, folder: &Folder) -> io::Result<()> {
    folder.create("analysis.xml")?.write_all(include_bytes!("analysis.xml"))?;
    let names = Names::new(reader.definitions());
    let describer = &Describer::new(&names, selection);
    let session = Session::create(folder, reader, &names)?;
    let mut writer = Writer { describer, session, owners: Owners::new(&names), json: Json::default() };
    let mut last = None;
    sweep::visit(reader, selection, Arrows::Unwanted, |time, item| {
        if last.replace(time).is_none() {
            writer.definitions(time, selection)?;
        }
        match item {
            Item::Event(row, _) => writer.row(time, row),
            Item::Level(level, bytes) => writer.level(time, level, bytes),
        }
    })?;
    let time = last.unwrap_or(selection.origin);
    if last.is_none() {
        writer.definitions(time, selection)?;
    }
    for line in kernel_lines(reader, selection) {
        writer
            .instant(Event::KernelLine, Key::Recording, time, "kernel line", |out| describer.kernel_line(out, &line))?;
    }
    for note in carried::notes(reader) {
        let key = note.process.map_or(Key::Recording, Key::Process);
        writer.instant(Event::Note, key, time, &note.kind, |out| describer.note(out, &note))?;
    }
    writer.session.finish(folder)
}

struct Writer<'a> {
    describer: &'a Describer<'a>,
    session: Session<'a>,
    owners: Owners<'a>,
    json: Json,
}

/// What the events of every span have.
struct Span<'a> {
    name: &'a str,
    id: Option<u64>,
    time: u64,
    has_start: bool,
    duration: Option<u64>,
}

impl Span<'_> {
    fn end(&self) -> Option<u64> {
        self.duration.filter(|_| self.has_start).map(|ns| self.time.saturating_add(ns))
    }
}

#[inline(always)]
fn details(json: &mut Json, is_untimed: bool, content: impl FnOnce(&mut Json)) -> Details<'_> {
    json.bytes.clear();
    json.object(|out| {
        out.flag("untimed", is_untimed);
        content(out);
    });
    Details(&json.bytes)
}

impl Writer<'_> {
    /// At the start, as LTTng dumps a process's state.
    fn definitions(&mut self, time: u64, selection: &Selection) -> io::Result<()> {
        let (describer, names) = (self.describer, self.describer.names);
        for process in names.definitions.processes.values().filter(|process| selection.includes_process(process)) {
            self.instant(Event::Process, Key::Process(process.id), time, &labels::process(names, process.id), |out| {
                let words = process.command.iter().flatten();
                out.nest("command", Nest::Array, |out| words.for_each(|word| out.put("", Plain::Text(word))));
                out.text("job", process.job.as_deref());
                let numbers = [process.rank, process.parent_pid, process.exit_code, process.signal];
                ["rank", "parent_pid", "exit_code", "signal"]
                    .into_iter()
                    .zip(numbers)
                    .for_each(|(k, n)| out.number(k, n));
            })?;
        }
        for device in names.definitions.devices.values() {
            let details = details(&mut self.json, false, |out| {
                out.number("id", Some(device.id));
                describer.attributes(out, &device.attributes);
            });
            let (context, name) = (self.session.context(device.host, None, None), &labels::device(names, device.id));
            self.session.event(Event::Device, &context, time, Instant { name, details })?;
        }
        let context = self.session.context(None, None, None);
        for times in windows(names.definitions, selection).into_iter().filter(|times| times.end >= time) {
            let (name, start) = ("recording", times.start.max(time));
            let begin = Begin { name, duration: Some(times.end - start), details: Details(b"{}") };
            // In this order, since of two at one time the later is written first.
            self.session.later(Event::WindowEnd, &context, times.end, End { name, id: None });
            self.session.later(Event::WindowBegin, &context, start, begin);
        }
        Ok(())
    }

    fn row(&mut self, time: u64, row: Row) -> io::Result<()> {
        let (describer, names) = (self.describer, self.describer.names);
        let span =
            |name, id, start: Option<u64>, duration| Span { name, id, time, has_start: start.is_some(), duration };
        let on_thread = |thread: Option<u32>| thread.map_or(Key::Recording, Key::Thread);
        match row {
            Row::Call(call, arguments) => {
                let name = describer.calls.name(call.function);
                let span = Span { name: &name, ..span("", Some(call.id), call.start, call.duration) };
                let events = [Event::CallBegin, Event::CallEnd];
                self.on_host(events, Key::Thread(call.thread), span, |out| describer.calls.put(out, call, arguments))
            }
            Row::Work(work) => {
                let name = labels::work(names, work);
                let span = Span { name: &name, ..span("", Some(work.id), work.start, work.duration) };
                let what = (work.kind.name(), work.bytes);
                self.on_device(events_of(work), work.queue, span, what, |out| describer.work(out, work))
            }
            Row::Range(range) => {
                let span = span(labels::string(names, range.name), None, range.start, range.duration);
                let content = |out: &mut Json| describer.range(out, range);
                let on_device = [Event::DeviceRangeBegin, Event::DeviceRangeEnd, Event::DeviceRangeUntimed];
                match range.queue {
                    Some(queue) => self.on_device(on_device, queue, span, ("range", None), content),
                    None => self.on_host([Event::RangeBegin, Event::RangeEnd], on_thread(range.thread), span, content),
                }
            }
            Row::Frame(frame) => {
                let span = span("frame", Some(frame.index), frame.start, frame.duration);
                let events = [Event::FrameBegin, Event::FrameEnd];
                self.on_host(events, Key::Process(frame.process), span, |out| describer.frame(out, frame))
            }
            Row::Allocation(one) => {
                let span = span("allocation", Some(one.address), one.start, one.duration);
                let events = [Event::Allocate, Event::Release];
                self.on_host(events, Key::Process(one.process), span, |out| describer.allocation(out, one))
            }
            Row::Stall(stall) => {
                let span = span(labels::STALL, None, Some(stall.start), Some(stall.duration));
                self.on_host([Event::StallBegin, Event::StallEnd], Key::Thread(stall.thread), span, |_| {})
            }
            Row::Mark(mark) => {
                self.instant(Event::Mark, on_thread(mark.thread), time, labels::string(names, mark.name), |out| {
                    out.flag("untimed", mark.time.is_none());
                    describer.mark(out, mark);
                })
            }
            Row::Sample(sample) => self.sample(time, sample),
            Row::Counter(counter) => {
                let owner = self.owners.get(&self.session, Key::Metric(counter.metric));
                let (context, series, unit) = (&owner.context, &*owner.label, &*owner.detail);
                match (counter.integer, counter.value()) {
                    (Some(value), _) => {
                        self.session.event(Event::Counter, context, time, Integer { series, unit, value })
                    }
                    (_, Some(value)) => {
                        self.session.event(Event::RealCounter, context, time, Real { series, unit, value })
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    fn level(&mut self, time: u64, level: Level, bytes: u64) -> io::Result<()> {
        let owner = self.owners.get(&self.session, Key::Level(level));
        let event = if matches!(level, Level::InFlight { .. }) { Event::InFlight } else { Event::Allocated };
        self.session.event(event, &owner.context, time, Bytes { series: &owner.label, bytes })
    }

    #[inline]
    fn on_host(
        &mut self,
        [begin, end]: [Event; 2],
        key: Key,
        span: Span,
        content: impl FnOnce(&mut Json),
    ) -> io::Result<()> {
        let context = &self.owners.get(&self.session, key).context;
        let (name, details) = (span.name, details(&mut self.json, !span.has_start, content));
        self.session.event(begin, context, span.time, Begin { name, duration: span.duration, details })?;
        span.end().into_iter().for_each(|time| self.session.later(end, context, time, End { name, id: span.id }));
        Ok(())
    }

    /// No two spans of a lane overlap, so the analysis can draw each lane as one state.
    fn on_device(
        &mut self,
        [begin, end, untimed]: [Event; 3],
        queue: u32,
        span: Span,
        (kind, bytes): (&str, Option<u64>),
        content: impl FnOnce(&mut Json),
    ) -> io::Result<()> {
        let owner = self.owners.get(&self.session, Key::Queue(queue));
        let lane = span.end().map_or(0, |end| owner.lanes.entry(begin).or_default().place(span.time, end)) as u64;
        let (device, queue, details) = (&*owner.detail, &*owner.label, details(&mut self.json, false, content));
        let fields = WorkBegin { name: span.name, duration: span.duration, kind, device, queue, lane, bytes, details };
        let Some(time) = span.end() else { return self.session.event(untimed, &owner.context, span.time, fields) };
        self.session.event(begin, &owner.context, span.time, fields)?;
        self.session.later(end, &owner.context, time, WorkEnd { id: span.id, device, queue, lane });
        Ok(())
    }

    fn instant(
        &mut self,
        event: Event,
        key: Key,
        time: u64,
        name: &str,
        content: impl FnOnce(&mut Json),
    ) -> io::Result<()> {
        let context = &self.owners.get(&self.session, key).context;
        self.session.event(event, context, time, Instant { name, details: details(&mut self.json, false, content) })
    }

    fn sample(&mut self, time: u64, sample: &Sample) -> io::Result<()> {
        let (describer, stacks) = (self.describer, &self.describer.names.stacks);
        let mut functions =
            sample.stack.into_iter().flat_map(|stack| stacks.functions(stack)).map(|id| stacks.name(id));
        let name = functions.next().unwrap_or("[unknown]".into());
        self.instant(Event::Sample, Key::Thread(sample.thread), time, &name, |out| {
            describer.sample(out, sample);
            out.nest("callers", Nest::Array, |out| functions.for_each(|name| out.put("", Plain::Text(&name))));
        })
    }
}

/// For its beginning, for its end, and in place of both if it has no times.
fn events_of(work: &Work) -> [Event; 3] {
    // Other layers show the same kernel or copy again.
    let is_command = work.layer == Layer::COMMAND;
    match work.kind {
        kind if is_command && kind.is_kernel() => [Event::KernelBegin, Event::KernelEnd, Event::KernelUntimed],
        WorkKind::COPY if is_command => [Event::CopyBegin, Event::CopyEnd, Event::CopyUntimed],
        _ => [Event::WorkBegin, Event::WorkEnd, Event::WorkUntimed],
    }
}
