//! Writes the recording of a made-up job, with a row in every table.

use std::fs::File;

use gpuscope_trace::*;

use crate::support::{FILE, Sandbox};

pub const START: u64 = 5_000_000_000;
/// Each step of a rank is a frame that holds a launch, a collective and a copy, each with its call.
pub const STEP: u64 = 100_000;
pub const AWKWARD: &str = "=1+1,\"é\"\x1b[2J\n";

/// The second `scale` is the same name under another id.
const STRINGS: [&str; 10] =
    ["scale", "scale", AWKWARD, "ncclAllReduce", "step", "grid", "main", "solve", "main.c", "/usr/include/solve.h"];
const FUNCTIONS: [(&str, Class); 3] = [("launch", Class::LAUNCH), ("reduce", Class::LAUNCH), ("copy", Class::TRANSFER)];

/// The ranks take turns, so that each block holds all of them. It is flushed every 50 steps.
pub fn record(ranks: u32, steps: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
    let (end, command) = (Some(START + steps * STEP), Some(vec!["./train".to_string(), "--fast".into()]));
    writer.define(&Recording { start: START, end, command: command.clone(), ..Recording::default() });
    (0..).zip(STRINGS).for_each(|(id, text)| writer.define(&Text { id, text: text.into() }));
    writer.define(&Parameter { name: "size".into(), kind: WordKind::UINT, ..Parameter::default() });
    for (id, (name, class)) in (0..).zip(FUNCTIONS) {
        let (api, name) = ("made_up".into(), name.into());
        writer.define(&Function { id, api, name, class, parameter_count: 1, ..Function::default() });
    }
    (0..2).for_each(|id| writer.define(&Host { id, name: format!("node{id}"), ..Host::default() }));
    for id in 0..ranks {
        let (host, pid, command) = (Some(id % 2), Some(100 + id), command.clone());
        writer.define(&Process { id, host, pid, rank: Some(id), command, start: Some(START), ..Process::default() });
        writer.define(&Thread { id, process: id, tid: pid.map(u64::from), name: None });
        writer.define(&Device { id, host, key: format!("gpu{id}"), ..Device::default() });
        writer.define(&Queue { id, device: id, process: Some(id), ..Queue::default() });
    }
    for step in 0..steps {
        (0..ranks).for_each(|rank| play(&mut writer, rank, step, (step * u64::from(ranks) + u64::from(rank)) * 3));
        if step % 50 == 49 {
            writer.flush().unwrap();
        }
    }
    add_the_rest(&mut writer);
    writer.finish().unwrap();
    sandbox
}

fn play(writer: &mut Writer<File>, rank: u32, step: u64, first: u64) {
    let began = START + step * STEP;
    let mut grid = ValueWriter::default();
    grid.key(5).value(&Value::Uint(64));
    let timing = Some(match step {
        7 if rank == 0 => Timing::INSTRUMENTED,
        9 => Timing::HOST,
        _ => Timing::DEVICE,
    });
    let kernel = Work { kind: WorkKind::KERNEL, name: Some(step as u32 % 3), timing, ..Work::default() };
    let copy = Work { kind: WorkKind::COPY, direction: Some(Direction::HOST_TO_DEVICE), ..Work::default() };
    let all = [
        // The collective overlaps the longer kernels.
        Work { duration: Some(10_000 + (first * 7919) % 30_000), attributes: Some((&grid).into()), ..kernel },
        Work { kind: WorkKind::COMMUNICATION, name: Some(3), duration: Some(15_000 + step), ..Work::default() },
        Work { bytes: Some(4096 + u64::from(rank)), duration: Some(2000), hash: Some(u64::MAX - step % 2), ..copy },
    ];
    for (place, work) in (0..).zip(all) {
        let (id, issued) = (first + place, began + place * 20_000);
        let (start, duration, site) = (Some(issued), Some(500 + step), Some(1));
        let flags = match step {
            3 => CallFlags::FAILED,
            4 => CallFlags::WRAPPER,
            _ => CallFlags::default(),
        };
        let call = Call { id, thread: rank, function: place as u32, start, duration, site, flags, ..Call::default() };
        writer.push_call(&call, &[id], &ValueWriter::default());
        // The device gave no times in one step.
        let (start, duration) = Some((issued + 1000, work.duration.unwrap())).filter(|_| step != 5).unzip();
        let layer = if flags == CallFlags::WRAPPER { Layer::RUNTIME } else { Layer::COMMAND };
        writer.push(&Work { id, queue: rank, layer, call: Some(id), issued: Some(issued), start, duration, ..work });
    }
    let (start, duration, first_call, last_call) = (Some(began), Some(STEP), Some(first), Some(first + 2));
    writer.push(&Frame { process: rank, index: step, start, duration, first_call, last_call });
    writer.push(&Range { thread: Some(rank), name: 4, start, duration, first_call, last_call, ..Range::default() });
}

fn add_the_rest(writer: &mut Writer<File>) {
    let (start, duration) = (Some(START + 10), Some(20));
    writer.define(&Metric { name: "power".into(), unit: Some("watts".into()), device: Some(0), ..Metric::default() });
    writer.define(&Module { path: "/bin/train".into(), build_id: Some(vec![0xab, 1]), ..Module::default() });
    for id in 0..2 {
        let offset = 0x100 + u64::from(id);
        writer.define(&Stack { id, caller: id.checked_sub(1), module: Some(0), offset });
        writer.define(&Symbol {
            id,
            module: Some(0),
            offset,
            name: 6 + id,
            file: Some(8 + id),
            line: Some(10 + id),
            inline_depth: 0,
        });
    }
    writer.define(&Source { id: 0, name: "scale.cl".into(), blob: Some(0) });
    writer.define(&Window { id: 0, start: START, end: None });
    writer.define(&Note { kind: "stalled".into(), message: "It waited.".into(), ..Note::default() });
    writer.push(&Allocation { address: 0x1000, bytes: Some(4096), device: Some(0), start, ..Allocation::default() });
    writer.push(&Mark { thread: Some(0), name: 4, time: start, ..Mark::default() });
    writer.push(&Counter { time: START, integer: Some((1 << 53) + 1), ..Counter::default() });
    writer.push(&Sample { time: START, stack: Some(1), ..Sample::default() });
    writer.push(&KernelLine { source: Some(0), line: Some(3), value: 64, ..KernelLine::default() });
    writer.push(&Blob { total_bytes: 2, data: vec![0, 0xff], ..Blob::default() });
    writer.push(&Stall { thread: 0, start: START, duration: duration.unwrap() });
    writer.push(&ClockSnapshot { host: 0, time: START, unix_time: 1_700_000_000_000_000_001 });
}
