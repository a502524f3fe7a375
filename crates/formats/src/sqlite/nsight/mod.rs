//! The SQLite export of NVIDIA's Nsight Systems.

mod facts;
mod nvtx;

use gpuscope_trace::{Direction, MemoryKind, Work, WorkKind};

use self::facts::Facts;
use super::database::{Cell, Database, Strings};
use crate::Result;
use crate::rows::{Correlation, ForeignCall, Id, Rows};

/// `cudaErrorNotReady` answers a query, and is no failure.
const NOT_READY: i64 = 600;
/// They return the error of an earlier call, which counts there.
const RECALLING_ERRORS: [&[u8]; 2] = [b"cudaGetLastError", b"cudaPeekAtLastError"];
/// The kinds of copy by which unified memory follows a page fault.
const MIGRATIONS: std::ops::RangeInclusive<i64> = 11..=13;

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
            let name = without_version(strings.get(name).unwrap_or(b"(unnamed)"));
            let (function, duration, status) = (self.rows.known.function(name), Some(duration), status.integer());
            let failed = !matches!(status, None | Some(0 | NOT_READY)) && !RECALLING_ERRORS.contains(&name);
            let correlation = correlation(process, id);
            self.rows.call(ForeignCall { thread, function, start, duration, status, failed, correlation, bytes: None });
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
                let is_migration = copy.integer().is_some_and(|copy| MIGRATIONS.contains(&copy));
                let kind = if is_migration { WorkKind::MIGRATE } else { kind };
                let (bytes, direction) = (bytes.integer(), direction(copy));
                let (source_memory, destination_memory) = (memory(source), memory(destination));
                self.work(place, Work { kind, bytes, direction, source_memory, destination_memory, ..Work::default() })
            })?;
        }
        Ok(())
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
