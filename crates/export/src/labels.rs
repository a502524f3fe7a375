//! What processes, devices, queues and series are called in an export.

use std::borrow::Cow;

use gpuscope_analysis::Names;
use gpuscope_trace::{MemoryKind, Work, WorkKind};

use crate::sweep::Level;

/// A wait for room, or hashing.
pub const STALL: &str = "held up by recording";

pub fn program(names: &Names, process: Option<u32>) -> String {
    process
        .and_then(|id| names.definitions.processes.get(&id))
        .and_then(Names::program)
        .unwrap_or_else(|| "process".into())
}

/// Its program, with its rank and host where those tell it from others.
pub fn process(names: &Names, id: u32) -> String {
    let process = names.definitions.processes.get(&id);
    let rank = process.and_then(|process| process.rank).map(|rank| format!(", rank {rank}")).unwrap_or_default();
    program(names, Some(id)) + &rank + &on_host(names, process.and_then(|process| process.host))
}

pub fn device(names: &Names, id: u32) -> String {
    let Some(device) = names.definitions.devices.get(&id) else { return "GPU".into() };
    let name =
        device.name.as_ref().map_or_else(|| format!("GPU {}", device.key), |name| format!("{name} ({})", device.key));
    name + &on_host(names, device.host)
}

fn on_host(names: &Names, host: Option<u32>) -> String {
    names.host(host).filter(|_| names.definitions.hosts.len() > 1).map(|host| format!(" on {host}")).unwrap_or_default()
}

pub fn queue(names: &Names, id: u32) -> String {
    let queue = names.definitions.queues.get(&id);
    let name = match queue.map_or((None, None), |queue| (queue.name.clone(), queue.handle)) {
        (Some(name), _) => name,
        (None, Some(number @ ..=0xffff)) => format!("queue {number}"),
        (None, Some(handle)) => format!("queue {handle:#x}"),
        (None, None) => format!("queue #{id}"),
    };
    let Some(process) = names.process_of_queue(id) else { return name };
    let number = process.rank.map(|rank| format!(", rank {rank}")).or(process.pid.map(|pid| format!(" {pid}")));
    format!("{name} of {}{}", program(names, Some(process.id)), number.unwrap_or_default())
}

pub fn string<'a>(names: &Names<'a>, id: u32) -> &'a str {
    names.string(id).unwrap_or("(unnamed)")
}

pub fn work<'a>(names: &Names<'a>, work: &Work) -> Cow<'a, str> {
    let name = work.name.and_then(|id| names.string(id)).unwrap_or_else(|| unnamed_work(work));
    if work.is_instrumented() { instrumented(name).into() } else { name.into() }
}

/// Viewers add up times by name.
pub fn instrumented(name: &str) -> String {
    format!("{name} (instrumented)")
}

pub fn unnamed_work(work: &Work) -> &'static str {
    work.direction.filter(|_| work.kind == WorkKind::COPY).map_or(work.kind.name(), |direction| direction.name())
}

/// Without its owner: the process that allocated, or the device that copies.
pub fn level(names: &Names, level: Level) -> String {
    match level {
        Level::Allocated { device: id, memory, .. } => {
            let on_device = id.map(|id| format!(" on {}", device(names, id))).unwrap_or_default();
            format!("{} memory allocated{on_device}", memory.unwrap_or(MemoryKind::DEVICE).name())
        }
        Level::InFlight { direction, .. } => {
            format!("{} in flight", direction.map_or("copies", |direction| direction.name()))
        }
    }
}

/// For formats and viewers in which a NUL ends the text.
#[inline(always)]
pub fn without_nul(text: &str) -> Cow<'_, str> {
    // Without an early exit, so that many bytes are checked at once.
    if text.bytes().fold(false, |found, byte| found | (byte == 0)) {
        text.replace('\0', "\\0").into()
    } else {
        text.into()
    }
}
