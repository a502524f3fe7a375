//! What processes, devices, queues and events are called on a timeline.

use std::borrow::Cow;

use gpuscope_trace::{Work, WorkKind};

use crate::Names;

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

/// Without its process.
pub fn own_queue(names: &Names, id: u32) -> String {
    match names.definitions.queues.get(&id).map_or((None, None), |queue| (queue.name.clone(), queue.handle)) {
        (Some(name), _) => name,
        (None, Some(number @ ..=0xffff)) => format!("queue {number}"),
        (None, Some(handle)) => format!("queue {handle:#x}"),
        (None, None) => format!("queue #{id}"),
    }
}

pub fn queue(names: &Names, id: u32) -> String {
    let name = own_queue(names, id);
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
