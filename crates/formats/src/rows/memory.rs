//! Pairs each allocation with its release. Files list them thread by thread, so they too wait until the end.

use std::io;

use gpuscope_trace::{Allocation, MemoryKind};

use super::sorter::Sorter;
use crate::Output;

pub struct MemoryEvent {
    pub process: u32,
    pub device: u32,
    pub address: u64,
    pub time: u64,
    /// `None` for a release.
    pub bytes: Option<u64>,
}

#[derive(Default)]
pub struct Memory(Sorter);

impl Memory {
    pub fn add(&mut self, event: MemoryEvent) {
        let owner = u64::from(event.process) << 32 | u64::from(event.device);
        self.0.push([owner, event.address, event.time], |body| _ = body.numbers([event.bytes]));
    }

    pub fn write(mut self, writer: &mut Output) -> io::Result<()> {
        let (mut events, mut open) = (self.0.sorted()?, None::<Allocation>);
        while let Some(([owner, address, time], mut body)) = events.next()? {
            let (process, device, [bytes]) = ((owner >> 32) as u32, Some(owner as u32), body.numbers());
            if let Some(row) = open.take() {
                // An address that is given out again was released by then, seen or not.
                let is_same = (row.process, row.device, row.address) == (process, device, address);
                writer.push(&Allocation { duration: row.start.filter(|_| is_same).map(|start| time - start), ..row });
            }
            let (memory, start) = (Some(MemoryKind::DEVICE), Some(time));
            open =
                bytes.map(|_| Allocation { process, device, address, bytes, memory, start, ..Allocation::default() });
        }
        open.iter().for_each(|row| writer.push(row));
        Ok(())
    }
}
