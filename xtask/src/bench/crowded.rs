//! Writes a recording as large and as uneven as a long training run's, which no software device would finish.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use gpuscope_trace::*;

const THREADS: u32 = 8;
const NAMES: u32 = 200;

/// As likely in each power of two between these.
pub fn spread(random: &mut Rng, least_power: u64, most_power: u64) -> u64 {
    let power = 1 << random.u64(least_power..most_power);
    random.u64(power..2 * power)
}

/// Each thread has steps, ranges in those, and calls in those, of which a quarter start work on its queue.
pub fn write(path: &Path, events: u64) -> Result<()> {
    let (mut writer, mut random) = (Writer::new(BufWriter::new(File::create(path)?))?, Rng::with_seed(1));
    writer.define(&Process { pid: Some(1), ..Process::default() });
    writer.define(&Device { key: "gpu".into(), ..Device::default() });
    for id in 0..NAMES {
        writer.define(&Text { id, text: format!("name_{id}") });
        writer.define(&Function { id, name: format!("function_{id}"), class: Class(id % 7), ..Function::default() });
    }
    for id in 0..THREADS {
        writer.define(&Thread { id, ..Thread::default() });
        writer.define(&Queue { id, process: Some(0), ..Queue::default() });
    }
    let (mut clocks, mut calls, mut written) = ([[0u64; 2]; THREADS as usize], 0, 0);
    while written < events {
        let Some((thread, [now, free])) = (0..).zip(&mut clocks).min_by_key(|(_, clock)| clock[0]) else { break };
        let range = |name, start, end: u64| Range {
            thread: Some(thread),
            name,
            start: Some(start),
            duration: Some(end - start),
            ..Range::default()
        };
        let step = *now;
        for _ in 0..spread(&mut random, 0, 7) {
            let begun = *now;
            for _ in 0..spread(&mut random, 1, 6) {
                let (name, id, start, duration) = (random.u32(..NAMES), calls, Some(*now), spread(&mut random, 6, 13));
                let call = Call { id, thread, function: name, start, duration: Some(duration), ..Call::default() };
                writer.push_call(&call, &[], &ValueWriter::default());
                (*now, calls, written) = (*now + duration + spread(&mut random, 4, 11), calls + 1, written + 1);
                if name % 4 == 0 {
                    let (begins, length) = (*now.max(free), spread(&mut random, 9, 15));
                    let direction = (name % 20 == 0).then_some(Direction(name / 20 % 2));
                    let kind = if direction.is_some() { WorkKind::COPY } else { WorkKind::KERNEL };
                    let work = Work {
                        id,
                        queue: thread,
                        kind,
                        name: Some(name),
                        call: Some(id),
                        issued: start,
                        ..Work::default()
                    };
                    let bytes = direction.map(|_| length * 10);
                    writer.push(&Work { start: Some(begins), duration: Some(length), direction, bytes, ..work });
                    (*free, written) = (begins + length, written + 1);
                }
            }
            writer.push(&range(1 + random.u32(..20), begun, *now));
            written += 1;
        }
        writer.push(&range(0, step, *now));
        (*now, written) = (*now.max(free) + spread(&mut random, 12, 26), written + 1);
    }
    writer.define(&Recording { end: clocks.into_iter().flatten().max(), ..Recording::default() });
    Ok(writer.finish().map(drop)?)
}
