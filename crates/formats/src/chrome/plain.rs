//! Events with no more meaning than the format gives them: ranges, marks and counters.

use gpuscope_trace::{Counter, Mark, Range};
use rustc_hash::FxHashMap;

use super::event::{Event, id};
use crate::rows::{Id, ROW_BYTES, Rows, hash};

/// What an end must share with its beginning.
#[derive(PartialEq, Eq, Hash)]
enum Track {
    Thread(u32),
    /// The process unless the id is global, and a hash of the category, scope and id.
    Async(Option<u32>, u64),
}

#[derive(Default)]
pub struct Plain {
    /// Innermost last.
    open: FxHashMap<Track, Vec<Range>>,
    /// Rows of `strings`, by pid and for a thread its tid. Files name many that have no events.
    names: FxHashMap<(Id, Option<Id>), u32>,
}

impl Plain {
    pub fn metadata(&mut self, event: &Event, rows: &mut Rows) {
        let known = &mut rows.known;
        let tid = match event.name.raw() {
            b"process_name" => None,
            b"thread_name" => Some(id(event.tid, known)),
            _ => return,
        };
        if let Some(name) = event.args.get("name").string()
            && self.names.insert((id(event.pid, known), tid), known.intern(name.trim().as_bytes())).is_none()
        {
            known.bytes += ROW_BYTES;
        }
    }

    pub fn event(&mut self, event: &Event, time: u64, rows: &mut Rows) {
        match event.phase {
            b"X" => {
                let range = Range { duration: event.duration(), ..range(event, time, rows) };
                rows.push(&range);
            }
            b"B" | b"b" | b"S" => {
                let range = range(event, time, rows);
                rows.known.bytes += bytes(&range);
                self.open.entry(track(event, rows)).or_default().push(range);
            }
            b"E" | b"e" | b"F" => self.end(event, time, rows),
            b"i" | b"I" | b"n" | b"R" => {
                let Range { thread, name, domain, attributes, .. } = range(event, time, rows);
                rows.push(&Mark { thread, name, domain, time: Some(time), call: None, attributes });
            }
            b"C" => counters(event, time, rows),
            b"s" | b"t" | b"f" => rows.leave_out("flow arrows", 1),
            phase => rows.leave_out(&format!("phase {:.8}", String::from_utf8_lossy(phase)), 1),
        }
    }

    fn end(&mut self, event: &Event, time: u64, rows: &mut Rows) {
        /// Asynchronous spans of one id may overlap, so an end looks for its name among this many.
        const SEARCHED: usize = 64;
        let track = track(event, rows);
        let Some(open) = self.open.get_mut(&track) else { return rows.leave_out("ends without a beginning", 1) };
        let name = (event.phase != b"E").then(|| rows.known.intern(&event.name.bytes()));
        let depth = open.iter().rev().take(SEARCHED).position(|range| Some(range.name) == name).unwrap_or(0);
        let mut range = open.remove(open.len() - 1 - depth);
        if open.is_empty() {
            self.open.remove(&track);
        }
        rows.known.bytes -= bytes(&range);
        range.duration = range.start.and_then(|start| time.checked_sub(start));
        range.attributes = range.attributes.or_else(|| event.attributes(&mut rows.known, |_| false));
        rows.push(&range);
    }

    pub fn finish(self, rows: &mut Rows) {
        self.open.values().flatten().for_each(|range| rows.push(range));
        for ((pid, tid), name) in self.names {
            let name = rows.known.text(name).to_owned();
            let Some(process) = rows.known.processes.find(&pid) else { continue };
            match (tid, process.id) {
                (None, _) => process.command = Some(vec![name]),
                (Some(tid), id) => _ = rows.known.threads.find(&(id, tid)).map(|thread| thread.name = Some(name)),
            }
        }
    }
}

fn bytes(range: &Range) -> usize {
    2 * ROW_BYTES + range.attributes.as_ref().map_or(0, |attributes| attributes.encoded().len())
}

fn process(event: &Event, rows: &mut Rows) -> u32 {
    let pid = id(event.pid, &mut rows.known);
    rows.known.process(pid)
}

fn thread(event: &Event, rows: &mut Rows) -> u32 {
    let (process, tid) = (process(event, rows), id(event.tid, &mut rows.known));
    rows.known.thread(process, tid)
}

fn range(event: &Event, time: u64, rows: &mut Rows) -> Range {
    Range {
        thread: Some(thread(event, rows)),
        name: rows.known.intern(&event.name.bytes()),
        domain: (!event.category.is_null()).then(|| rows.known.intern(&event.category.bytes())),
        start: Some(time),
        attributes: event.attributes(&mut rows.known, |_| false),
        ..Range::default()
    }
}

fn track(event: &Event, rows: &mut Rows) -> Track {
    if matches!(event.phase, b"B" | b"E") {
        return Track::Thread(thread(event, rows));
    }
    let (whole, id2) = (event.whole, event.whole.get("id2"));
    let id = [id2.get("local"), id2.get("global"), whole.get("id")].into_iter().find(|id| !id.is_null());
    let id = id.map(|id| id.integer::<i128>().ok_or(id.raw()));
    let process = (!id2.get("local").is_null()).then(|| process(event, rows));
    Track::Async(process, hash((event.category.raw(), whole.get("scope").raw(), id)))
}

/// Each argument is a series.
fn counters(event: &Event, time: u64, rows: &mut Rows) {
    /// Each series gets a copy of the event's name and id.
    const NAME_CHARS: usize = 256;
    let process = process(event, rows);
    let start = [event.name, event.whole.get("id")].map(|part| Some(format!("{:.NAME_CHARS$}", part.string()?)));
    for (series, value) in event.args.members() {
        let (integer, real) = (value.integer(), value.real().filter(|real| real.is_finite()));
        if integer.is_none() && real.is_none() {
            rows.leave_out("counter values that are not numbers", 1);
            continue;
        }
        let series = series.string().filter(|series| series != "value" && series.as_bytes() != event.name.raw());
        let parts: Vec<_> = start.iter().chain([&series]).flatten().map(String::as_str).collect();
        let metric = rows.known.metric(parts.join(" ").as_bytes(), None, None, Some(process));
        rows.push(&Counter { metric, time, integer, real: real.filter(|_| integer.is_none()) });
        if rows.check().is_err() {
            return;
        }
    }
}
