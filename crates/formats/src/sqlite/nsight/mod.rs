//! The SQLite export of NVIDIA's Nsight Systems.

mod facts;

use gpuscope_trace::{Attributes, Direction, Mark, MemoryKind, Range, ValueWriter, Work, WorkKind};
use rustc_hash::FxHashMap;

use self::facts::Facts;
use super::database::{Cell, Database, Strings};
use crate::Result;
use crate::rows::{Correlation, ForeignCall, Id, ROW_BYTES, Rows};

/// `cudaErrorNotReady` answers a query, and is no failure.
const NOT_READY: i64 = 600;

pub fn recognise(database: &Database) -> bool {
    database.has("StringIds", "value")
        || ["CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_MEMCPY"]
            .iter()
            .any(|name| database.has(name, "globalPid"))
}

struct Export<'w, 'f> {
    rows: Rows<'w, 'f>,
    facts: Facts,
}

pub fn convert(database: &mut Database, mut rows: Rows) -> Result<()> {
    let strings = database.strings("StringIds", "value", &mut rows)?;
    let mut export = Export { facts: Facts::read(database, &mut rows)?, rows };
    export.calls(database, &strings)?;
    export.kernels(database, &strings)?;
    export.movements(database)?;
    export.nvtx(database, &strings)?;
    let Export { mut rows, facts } = export;
    database.leave_out_the_rest(&mut rows);
    let source = facts.finish(database, &strings, &mut rows)?;
    rows.finish("Nsight Systems", &source)
}

/// A `globalPid` or `globalTid` ends in 24 bits each of pid and tid.
fn split(global: Cell) -> [i64; 2] {
    let global: i64 = global.integer().unwrap_or(0);
    [global >> 24 & 0xff_ffff, global & 0xff_ffff]
}

impl Export<'_, '_> {
    /// With its process.
    fn thread(&mut self, global: Cell) -> (u32, u32) {
        let [pid, tid] = split(global).map(Id::Number);
        let process = self.rows.known.process(pid);
        (process, self.rows.known.thread(process, tid))
    }

    fn span(&mut self, start: Cell, end: Cell) -> Option<(u64, u64)> {
        self.rows.span(self.facts.time(start), self.facts.time(end))
    }

    fn calls(&mut self, database: &mut Database, strings: &Strings) -> Result<()> {
        let columns = ["start", "end", "globalTid", "correlationId", "nameId", "returnValue"];
        database.scan("CUPTI_ACTIVITY_KIND_RUNTIME", columns, |[start, end, thread, id, name, status]| {
            let Some((start, duration)) = self.span(start, end) else { return Ok(()) };
            let (process, thread) = self.thread(thread);
            let function = self.rows.known.function(without_version(strings.get(name).unwrap_or(b"(unnamed)")));
            let (duration, status) = (Some(duration), status.integer().filter(|&status| status != NOT_READY));
            let correlation = correlation(process, id);
            self.rows.call(ForeignCall { thread, function, start, duration, status, correlation, bytes: None });
            self.rows.check()
        })
    }

    /// `place` is the columns that all work has, and `work` the rest.
    fn work(&mut self, place: [Cell; 6], work: Work) -> Result<()> {
        let [start, end, process, device, stream, id] = place;
        let Some((start, duration)) = self.span(start, end) else { return Ok(()) };
        let ([pid, _], known) = (split(process), &mut self.rows.known);
        let (process, device) = (known.process(Id::Number(pid)), self.facts.device(pid, device, known));
        let queue = known.queue(device, Some(process), Id::Number(stream.integer().unwrap_or(-1)));
        self.rows.work(&Work { queue, start: Some(start), duration: Some(duration), ..work }, correlation(process, id));
        self.rows.check()
    }

    #[rustfmt::skip]
    fn kernels(&mut self, database: &mut Database, strings: &Strings) -> Result<()> {
        let columns = [
            "start", "end", "globalPid", "deviceId", "streamId", "correlationId", "demangledName", "shortName",
            "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
        ];
        database.scan("CUPTI_ACTIVITY_KIND_KERNEL", columns, |cells| {
            let [start, end, process, device, stream, id, name, short, sizes @ ..] = cells;
            let name = strings.get(name).or_else(|| strings.get(short)).map(|name| self.rows.known.intern(name));
            let attributes = self.rows.sizes(["grid", "block"], sizes.map(Cell::integer));
            let work = Work { kind: WorkKind::KERNEL, name, attributes, ..Work::default() };
            self.work([start, end, process, device, stream, id], work)
        })?;
        // By default a graph is timed as a whole, and its kernels are not listed.
        let columns = ["start", "end", "globalPid", "deviceId", "streamId", "correlationId"];
        database.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", columns, |place| {
            self.work(place, Work { kind: WorkKind::BATCH, ..Work::default() })
        })
    }

    #[rustfmt::skip]
    fn movements(&mut self, database: &mut Database) -> Result<()> {
        let tables = [("MEMCPY", WorkKind::COPY, "dstKind"), ("MEMSET", WorkKind::FILL, "memKind")];
        for (table, kind, destination) in tables {
            let columns = [
                "start", "end", "globalPid", "deviceId", "streamId", "correlationId", "bytes", "copyKind", "srcKind",
                destination,
            ];
            database.scan(&format!("CUPTI_ACTIVITY_KIND_{table}"), columns, |cells| {
                let [place @ .., bytes, copy, source, destination] = cells;
                let (bytes, direction) = (bytes.integer(), direction(copy));
                let (source_memory, destination_memory) = (memory(source), memory(destination));
                self.work(place, Work { kind, bytes, direction, source_memory, destination_memory, ..Work::default() })
            })?;
        }
        Ok(())
    }

    fn nvtx(&mut self, database: &mut Database, strings: &Strings) -> Result<()> {
        const MARKS: [i64; 2] = [34, 65];
        const RANGES: [i64; 4] = [59, 60, 70, 71];
        const DOMAIN_CREATED: i64 = 75;
        let mut domains = FxHashMap::default();
        let columns = ["eventType", "start", "end", "globalTid", "domainId", "text", "textId"];
        database.scan("NVTX_EVENTS", columns, |[kind, start, end, thread, domain, text, registered]| {
            let (kind, text) = (kind.integer().unwrap_or(RANGES[0]), text.text().or_else(|| strings.get(registered)));
            let domain = (split(thread)[0], domain.integer::<i64>());
            if kind == DOMAIN_CREATED {
                domains.insert(domain, self.rows.known.intern(text.unwrap_or_default()));
                self.rows.known.bytes += ROW_BYTES;
            }
            // The other types only give names.
            if MARKS.contains(&kind) || RANGES.contains(&kind) {
                let (start, end) = (self.facts.time(start), self.facts.time(end));
                let Some((start, duration)) = self.rows.span(start, end.or(start)) else { return Ok(()) };
                let (name, attributes) = self.label(text.unwrap_or(b"(unnamed)"));
                let (thread, domain, start) = (Some(self.thread(thread).1), domains.get(&domain).copied(), Some(start));
                if MARKS.contains(&kind) {
                    self.rows.push(&Mark { thread, name, domain, time: start, call: None, attributes });
                } else {
                    let duration = end.map(|_| duration);
                    self.rows.push(&Range { thread, name, domain, start, duration, attributes, ..Range::default() });
                }
            }
            self.rows.check()
        })
    }

    /// PyTorch numbers each range in its text, which would give every instance a name of its own.
    fn label(&mut self, text: &[u8]) -> (u32, Option<Attributes>) {
        let starts = [&b", seq = "[..], b", op_id = "].map(|start| memchr::memmem::find(text, start));
        let Some(end) = starts.into_iter().flatten().min() else { return (self.rows.known.intern(text), None) };
        let mut details = ValueWriter::default();
        details.key(self.rows.known.intern(b"details")).text(&text[end + 2..]);
        (self.rows.known.intern(&text[..end]), Some((&details).into()))
    }
}

fn correlation(process: u32, id: Cell) -> Correlation {
    Some((process, id.integer().filter(|&id| id != 0)?))
}

/// CUPTI calls `cudaMalloc` `cudaMalloc_v3020`, after the release that brought it. A `_v2` is part of the name.
fn without_version(name: &[u8]) -> &[u8] {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    name[..name.len() - digits].strip_suffix(b"_v").filter(|_| digits >= 4).unwrap_or(name)
}

/// As in the export's table `ENUM_CUDA_MEMCPY_OPER`.
fn direction(kind: Cell) -> Option<Direction> {
    match kind.integer::<i64>()? {
        1 | 3 | 11 => Some(Direction::HOST_TO_DEVICE),
        2 | 4 | 12 => Some(Direction::DEVICE_TO_HOST),
        5..=8 | 10 | 13 => Some(Direction::DEVICE_TO_DEVICE),
        9 => Some(Direction::HOST_TO_HOST),
        _ => None,
    }
}

/// As in `ENUM_CUDA_MEM_KIND`.
fn memory(kind: Cell) -> Option<MemoryKind> {
    match kind.integer::<i64>()? {
        0 => Some(MemoryKind::PAGEABLE),
        1 => Some(MemoryKind::PINNED),
        2 | 3 | 5 => Some(MemoryKind::DEVICE),
        4 | 6 => Some(MemoryKind::MANAGED),
        _ => None,
    }
}
