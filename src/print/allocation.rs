//! An allocation's line in `dump`. The field names are the keys of `dump --json`.

use std::fmt::{self, Display};

use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::Allocation;
use serde::Serialize;

#[derive(Serialize)]
pub struct AllocationLine<'a> {
    pub pid: Option<u32>,
    device: Option<&'a str>,
    pub start_ns: Option<i64>,
    /// `None` if it was never released.
    pub duration_ns: Option<u64>,
    address: String,
    bytes: Option<u64>,
    memory: Option<&'static str>,
    call: Option<u64>,
    release_call: Option<u64>,
}

impl<'a> AllocationLine<'a> {
    pub fn new(allocation: &Allocation, names: &Names<'a>, selection: &Selection) -> Self {
        let &Allocation { process, device, address, bytes, memory, start, duration, call, release_call } = allocation;
        Self {
            pid: names.definitions.processes.get(&process).and_then(|process| process.pid),
            device: device.and_then(|id| names.definitions.devices.get(&id)).map(|device| device.key.as_str()),
            start_ns: start.map(|start| selection.relative(start)),
            duration_ns: duration,
            address: format!("{address:#x}"),
            bytes,
            memory: memory.map(|memory| memory.name()),
            call,
            release_call,
        }
    }
}

impl Display for AllocationLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "allocation {}", self.address)?;
        self.bytes.iter().try_for_each(|bytes| write!(out, " {bytes} bytes"))?;
        self.memory.iter().try_for_each(|memory| write!(out, " {memory}"))?;
        self.call.iter().try_for_each(|call| write!(out, " from #{call}"))?;
        match (self.release_call, self.duration_ns) {
            (Some(call), _) => write!(out, ", released by #{call}"),
            (None, Some(_)) => Ok(()),
            (None, None) => out.write_str(", never released"),
        }
    }
}
