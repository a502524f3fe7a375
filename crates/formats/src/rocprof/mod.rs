//! The output of AMD's rocprofv3, as JSON or CSV. Both hold the same records.

pub mod csv;
pub mod folder;
pub mod json;
mod sheet;

use gpuscope_trace::{Direction, Mark, Range, Work, WorkKind};

use crate::rows::{Correlation, ForeignCall, Id, Rows};

const TOOL: &str = "rocprofv3";

/// What all records have.
#[derive(Clone, Copy)]
struct Record {
    process: u32,
    thread: Option<u64>,
    correlation: Option<u64>,
    start: u64,
    duration: u64,
}

impl Record {
    fn correlation(self) -> Correlation {
        Some((self.process, self.correlation.filter(|&id| id != 0)?))
    }

    fn thread(self, rows: &mut Rows) -> u32 {
        // A range that may end on another thread has 0.
        let tid = self.thread.filter(|&tid| tid != 0).map(|tid| Id::Number(tid as i64));
        let tid = tid.unwrap_or_else(|| Id::Name(rows.known.intern(b"")));
        rows.known.thread(self.process, tid)
    }

    fn call(self, name: &[u8], rows: &mut Rows) {
        let (thread, function) = (self.thread(rows), rows.known.function(name));
        let (start, duration, correlation) = (self.start, Some(self.duration), self.correlation());
        rows.call(ForeignCall { thread, function, start, duration, correlation, ..ForeignCall::default() });
    }

    fn marker(self, text: &[u8], rows: &mut Rows) {
        let (thread, name, start) = (Some(self.thread(rows)), rows.known.intern(text), Some(self.start));
        match self.duration {
            0 => rows.push(&Mark { thread, name, time: start, ..Mark::default() }),
            duration => rows.push(&Range { thread, name, start, duration: Some(duration), ..Range::default() }),
        }
    }

    /// `sizes` are those of the grid, in work-items, and of a group.
    fn kernel(self, device: u32, queue: Option<u64>, name: Option<u32>, sizes: [Option<u64>; 6], rows: &mut Rows) {
        let attributes = rows.sizes(["global_size", "local_size"], sizes);
        let queue = queue.map_or("kernels".into(), |queue| format!("queue {queue}"));
        self.work(device, &queue, Work { kind: WorkKind::KERNEL, name, attributes, ..Work::default() }, rows);
    }

    /// `device` gives the row of the destination if asked with `true`, else that of the source.
    fn copy(self, operation: &[u8], bytes: Option<u64>, device: impl FnOnce(bool, &mut Rows) -> u32, rows: &mut Rows) {
        let direction = match operation.strip_prefix(b"MEMORY_COPY_").unwrap_or(operation) {
            b"HOST_TO_DEVICE" => Some(Direction::HOST_TO_DEVICE),
            b"DEVICE_TO_HOST" => Some(Direction::DEVICE_TO_HOST),
            b"DEVICE_TO_DEVICE" => Some(Direction::DEVICE_TO_DEVICE),
            b"HOST_TO_HOST" => return rows.leave_out("copies within the host", 1),
            _ => None,
        };
        let device = device(direction == Some(Direction::HOST_TO_DEVICE), rows);
        self.work(device, "copies", Work { kind: WorkKind::COPY, bytes, direction, ..Work::default() }, rows);
    }

    fn work(self, device: u32, queue: &str, work: Work, rows: &mut Rows) {
        let queue = Id::Name(rows.known.intern(queue.as_bytes()));
        let queue = rows.known.queue(device, Some(self.process), queue);
        rows.work(&Work { queue, start: Some(self.start), duration: Some(self.duration), ..work }, self.correlation());
    }
}

/// A GPU, which rocprofv3 calls an agent.
#[derive(Default)]
struct Agent {
    /// The PCI domain, and the bus, device and function in one number.
    place: Option<(u16, u16)>,
    name: Option<String>,
}

impl Agent {
    /// The partitions of one card differ in their function.
    fn device(agent: Option<&Self>, number: u64, rows: &mut Rows) -> u32 {
        let key = match agent.and_then(|agent| agent.place) {
            Some((domain, place)) => format!("{domain:04x}:{:02x}:{:02x}.{}", place >> 8, place >> 3 & 31, place & 7),
            None => format!("agent:{number}"),
        };
        let key = Id::Name(rows.known.intern(key.as_bytes()));
        let id = rows.known.device(key);
        let name = &mut rows.known.devices.rows[id as usize].name;
        *name = name.take().or_else(|| agent?.name.clone());
        id
    }
}
