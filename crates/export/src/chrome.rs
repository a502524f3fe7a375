//! Chrome's trace events, as JSON with one event a line. The definitions go along as metadata events, which viewers pass
//! over, so that importing the file gives the same report.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gpuscope_analysis::rows::all;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Blob, ClockSnapshot, Definition, DefinitionVisitor, Reader, Sample, Table};

use crate::describe::Describer;
use crate::draw::{Canvas, Group, Painter, Series, Shape, Slice, Track};
use crate::json::Json;
use crate::labels::without_nul;
use crate::selected::{allocations_at_the_edges, kernel_lines, work_at_the_edges};
use crate::values::{Fields, Plain};
use crate::{WRITE_BYTES, carried};

/// A source's text is written in parts, each far below an importer's limit for one event.
const BLOB_BYTES: usize = 1 << 14;

pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let (definitions, names) = (reader.definitions(), Names::new(reader.definitions()));
    let describer = Describer::new(&names, selection);
    // Readers take times as doubles, which hold small ones to the nanosecond. They drop negative ones.
    let firsts = reader.blocks().iter().filter(|block| block.table != ClockSnapshot::ID).map(|b| b.extent.first_ns);
    let zero = firsts.chain(definitions.windows.values().map(|window| window.start)).fold(selection.origin, u64::min);
    let mut chrome = Chrome { out, json: Json::default(), zero, stacks: BTreeSet::new() };
    chrome.json.raw(r#"{"gpuscope":{"schema":1,"zero_ns":""#).integer(zero).raw(r#"","start_ns":""#);
    chrome.json.integer(selection.origin).raw(r#""},"displayTimeUnit":"ns","traceEvents":["#);
    carried::definitions(reader, selection).visit(&mut chrome);
    chrome.rows(all::<ClockSnapshot>(reader))?;

    let mut painter = Painter::new(chrome, &describer);
    let notes = painter.paint(reader, selection)?;
    let mut chrome = painter.canvas;
    chrome.rows(work_at_the_edges(reader, selection))?;
    chrome.rows(allocations_at_the_edges(reader, selection))?;
    chrome.rows(kernel_lines(reader, selection))?;
    let sources: BTreeSet<_> = definitions.sources.values().filter_map(|source| source.blob).collect();
    for blob in reader.blocks_of::<Blob>().filter(|_| !sources.is_empty()).flat_map(|block| reader.rows::<Blob>(block))
    {
        let parts = blob.data.chunks(BLOB_BYTES).enumerate().filter(|_| sources.contains(&blob.id));
        chrome.rows(parts.map(|(index, data)| Blob {
            offset: blob.offset.saturating_add((index * BLOB_BYTES) as u64),
            data: data.into(),
            ..blob
        }))?;
    }
    chrome.rows(notes.into_iter())?;
    chrome.finish(&names)
}

struct Chrome<'w> {
    out: &'w mut dyn Write,
    json: Json,
    zero: u64,
    /// Those that samples name.
    stacks: BTreeSet<u32>,
}

impl Chrome<'_> {
    /// Starts an event. Each ends in a comma, and `finish` adds a last one that does not.
    #[inline(always)]
    fn event(&mut self, phase: &str, track: Track) -> &mut Json {
        self.json
            .raw("\n{\"ph\":\"")
            .raw(phase)
            .raw("\",\"pid\":")
            .integer(track.pid)
            .raw(",\"tid\":")
            .integer(track.tid)
    }

    #[inline(always)]
    fn event_at(&mut self, phase: &str, track: Track, time: u64) -> &mut Json {
        let time = time.saturating_sub(self.zero);
        self.event(phase, track).raw(",\"ts\":").microseconds(time)
    }

    fn name(&mut self, what: &str, track: Track, name: &str) {
        self.event("M", track).raw(",\"name\":").string(what).raw(",\"args\":{\"name\":").string(&without_nul(name));
        self.json.raw("}},");
    }

    fn row<T: Table>(&mut self, row: &T) {
        self.json.raw("\n{\"ph\":\"M\",\"name\":\"gpuscope_row\",\"table\":").string(T::NAME).raw(",\"args\":");
        _ = serde_json::to_writer(&mut self.json.bytes, row);
        self.json.raw("},");
    }

    fn rows<T: Table>(&mut self, mut rows: impl Iterator<Item = T>) -> io::Result<()> {
        rows.try_for_each(|row| {
            self.row(&row);
            self.drain()
        })
    }

    fn finish(mut self, names: &Names) -> io::Result<()> {
        self.json.raw("\n{\"ph\":\"M\",\"name\":\"gpuscope_end\",\"args\":{}}\n],\"stackFrames\":{");
        let mut written = BTreeSet::new();
        while let Some(id) = self.stacks.pop_last() {
            if let Some(frame) = names.definitions.stacks.get(&id).filter(|_| written.insert(id)) {
                self.stack_frame(names, id, frame.caller, written.len() == 1);
                self.stacks.extend(frame.caller);
                self.drain()?;
            }
        }
        self.out.write_all(&self.json.raw("}}\n").bytes)
    }

    /// With those that the functions inlined there are called from.
    fn stack_frame(&mut self, names: &Names, id: u32, caller: Option<u32>, is_first: bool) {
        let key = |depth: usize| if depth == 0 { id.to_string() } else { format!("{id}.{depth}") };
        for (depth, place) in names.stacks.places(id).enumerate() {
            let caller = caller.filter(|caller| names.definitions.stacks.contains_key(caller));
            let parent = if place.is_inlined { Some(key(depth + 1)) } else { caller.map(|id| id.to_string()) };
            self.json.raw(if is_first && depth == 0 { "\n" } else { ",\n" }).string(&key(depth)).raw(":").object(
                |out| {
                    out.text("name", Some(&names.stacks.name(place.function)));
                    out.text("category", names.stacks.module(place.function).or(Some("")));
                    out.text("parent", parent.as_deref());
                },
            );
            if !place.is_inlined {
                break;
            }
        }
    }
}

impl DefinitionVisitor for Chrome<'_> {
    fn table<T: Definition>(&mut self, rows: &BTreeMap<u32, T>) {
        rows.values().for_each(|row| self.row(row));
    }
}

impl<'a> Canvas<'a> for Chrome<'_> {
    type Fields = Json;

    fn group(&mut self, group: &Group) {
        self.name("process_name", Track { pid: group.pid, tid: group.pid }, &group.name);
    }

    fn track(&mut self, track: Track, name: &str, _: &Group, _: bool) {
        self.name("thread_name", track, name);
    }

    fn series(&mut self, _: &Series, _: &Group) {}

    #[inline]
    fn slice(&mut self, track: Track, slice: Slice<'a, '_>, fields: impl FnOnce(&mut Json)) {
        self.stacks.extend(slice.stack);
        let out = match slice.shape {
            Shape::Span(ns) => self.event_at("X", track, slice.time).raw(",\"dur\":").microseconds(ns),
            Shape::Open => self.event_at("B", track, slice.time),
            Shape::Instant => self.event_at("i", track, slice.time).raw(",\"s\":\"t\""),
        };
        out.raw(",\"cat\":\"").raw(slice.category).raw("\",\"name\":").string(&without_nul(&slice.name)).raw(",");
        out.number("owner", slice.owner);
        out.number("ref", slice.definition);
        out.number("sf", slice.stack);
        out.raw("\"args\":").object(fields).raw("},");
        const ARROW: &str = ",\"cat\":\"flow\",\"name\":\"work\",\"id\":";
        for &arrow in slice.arrows_out {
            self.event_at("s", track, slice.time).raw(ARROW).integer(arrow).raw("},");
        }
        if let Some(arrow) = slice.arrow_in {
            self.event_at("f", track, slice.time).raw(ARROW).integer(arrow).raw(",\"bp\":\"e\"},");
        }
    }

    fn reading(&mut self, series: &Series, time: u64, value: Plain) {
        let out = self.event_at("C", Track { tid: series.track.pid, ..series.track }, time);
        out.raw(",\"cat\":\"counter\",\"name\":")
            .string(&without_nul(&series.name))
            .raw(",")
            .number("ref", series.metric);
        out.raw("\"args\":").object(|out| out.put(series.unit.as_deref().unwrap_or("value"), value)).raw("},");
    }

    fn sample(&mut self, _: Track, _: &Sample) -> bool {
        false
    }

    #[inline]
    fn drain(&mut self) -> io::Result<()> {
        if self.json.bytes.len() >= WRITE_BYTES {
            self.out.write_all(&self.json.bytes)?;
            self.json.bytes.clear();
        }
        Ok(())
    }
}
