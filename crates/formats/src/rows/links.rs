//! Numbers calls in their order of entry, and gives work the call that has its correlation id. Files hold both in any
//! order, so all of them wait until the end.

use std::io;

use gpuscope_trace::{Attributes, Call, CallFlags, Direction, MemoryKind, Timing, ValueWriter, Work, WorkKind};

use super::known::Known;
use super::sorter::{Key, Sorted, Sorter};
use crate::Output;

/// A correlation id, and the row of the process in which it is unique. That is 0 where the file does not say.
pub type Correlation = Option<(u32, u64)>;

#[derive(Default)]
pub struct ForeignCall {
    pub thread: u32,
    pub function: u32,
    pub start: u64,
    pub duration: Option<u64>,
    pub status: Option<i64>,
    pub failed: bool,
    pub correlation: Correlation,
    /// For a copy or fill that does not give its own.
    pub bytes: Option<u64>,
}

#[derive(Default)]
pub struct Links {
    calls: Sorter,
    work: Sorter,
}

/// A call, as its work needs it.
#[derive(Clone, Copy)]
struct Cause {
    key: Key,
    id: Option<u64>,
    thread: usize,
    bytes: Option<u64>,
}

/// Work without an id comes last, in order of time.
fn key(correlation: Correlation, time: u64) -> Key {
    correlation.map_or([u64::MAX, 0, time], |(process, id)| [process.into(), id, time])
}

impl Links {
    pub fn call(&mut self, call: ForeignCall) {
        let outer_first = call.duration.map_or(0, |ns| u64::MAX - ns);
        let (process, id) = call.correlation.unzip();
        let (function, status) = (Some(call.function.into()), call.status.map(|status| status as u64));
        let numbers =
            [function, call.duration, status, call.failed.then_some(1), process.map(u64::from), id, call.bytes];
        self.calls.push([call.start, outer_first, call.thread.into()], |body| _ = body.numbers(numbers));
    }

    pub fn work(&mut self, work: &Work, correlation: Correlation) {
        let codes = [
            Some(work.queue),
            Some(work.kind.0),
            work.name,
            work.direction.map(|code| code.0),
            work.source_memory.map(|code| code.0),
            work.destination_memory.map(|code| code.0),
        ];
        self.work.push(key(correlation, work.start.unwrap_or(0)), |body| {
            body.numbers(codes.map(|code| code.map(u64::from))).numbers([work.start, work.duration, work.bytes]);
            body.bytes(&work.attributes.as_ref().map(Attributes::encoded).unwrap_or_default());
        });
    }

    /// Gives how much work found no call.
    pub fn write(mut self, known: &mut Known, writer: &mut Output) -> io::Result<u64> {
        let mut causes = write_calls(self.calls, writer)?;
        let (mut causes, mut all) = (causes.sorted()?, self.work.sorted()?);
        let (mut earlier, mut later) = (None, next_cause(&mut causes)?);
        let (mut id, mut unlinked) = (0, 0);
        while let Some((key, mut body)) = all.next()? {
            while later.is_some_and(|cause| cause.key <= key) {
                (earlier, later) = (later, next_cause(&mut causes)?);
            }
            // Of several calls with one id, the last before the work. The device's clock may also run a little behind.
            let cause = earlier.into_iter().chain(later).find(|cause| cause.key[..2] == key[..2]);
            let [queue, kind, name, direction, source, destination] = body.numbers().map(|code| Some(code? as u32));
            let [start, duration, bytes] = body.numbers();
            let (queue, kind) = (queue.unwrap_or(0), WorkKind(kind.unwrap_or(0)));
            match cause {
                Some(cause) => {
                    _ = known.queues.rows[queue as usize]
                        .process
                        .get_or_insert(known.threads.rows[cause.thread].process)
                }
                // A page fault needs no call.
                None => unlinked += u64::from(kind != WorkKind::MIGRATE),
            }
            writer.push(&Work {
                id,
                queue,
                kind: name
                    .filter(|_| kind == WorkKind::KERNEL)
                    .map_or(kind, |name| WorkKind::of_kernel(known.text(name))),
                name,
                call: cause.and_then(|cause| cause.id),
                issued: cause.map(|cause| cause.key[2]),
                start,
                duration,
                timing: start.map(|_| Timing::DEVICE),
                bytes: bytes.or_else(|| cause?.bytes.filter(|_| [WorkKind::COPY, WorkKind::FILL].contains(&kind))),
                direction: direction.map(Direction),
                source_memory: source.map(MemoryKind),
                destination_memory: destination.map(MemoryKind),
                attributes: (!body.0.is_empty()).then(|| Attributes::from_encoded(body.0)),
                ..Work::default()
            });
            id += 1;
        }
        Ok(unlinked)
    }
}

/// Gives those that have a correlation id.
fn write_calls(mut calls: Sorter, writer: &mut Output) -> io::Result<Sorter> {
    let (mut calls, mut causes, mut id) = (calls.sorted()?, Sorter::default(), 0);
    while let Some(([start, _, thread], mut body)) = calls.next()? {
        let [function, duration, status, failed, process, correlation, bytes] = body.numbers();
        let flags = if failed.is_some() { CallFlags::FAILED } else { CallFlags::default() };
        let call = Call {
            id,
            thread: thread as u32,
            function: function.unwrap_or(0) as u32,
            start: Some(start),
            duration,
            flags,
            status: status.map(|status| status as i64),
            ..Call::default()
        };
        writer.push_call(&call, &[], &ValueWriter::default());
        if let Some((process, correlation)) = process.zip(correlation) {
            causes.push([process, correlation, start], |body| _ = body.numbers([Some(id), Some(thread), bytes]));
        }
        id += 1;
    }
    Ok(causes)
}

fn next_cause(causes: &mut Sorted) -> io::Result<Option<Cause>> {
    Ok(causes.next()?.map(|(key, mut body)| {
        let [id, thread, bytes] = body.numbers();
        Cause { key, id, thread: thread.unwrap_or(0) as usize, bytes }
    }))
}
