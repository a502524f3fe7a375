//! OpenMP's kernels, copies and allocations. Each is a call, and the first two are work too, timed on the host.

use std::mem::ManuallyDrop;

use gpuscope_api::openmp::id;
use gpuscope_api::{API_SHIFT, OPENMP};
use gpuscope_ring::Record;
use gpuscope_ring::named::openmp_owner;
use gpuscope_trace::{Call, CallFlags, Direction, Layer, MemoryKind, Queue, Timing, Work, WorkKind};

use super::sites::Labelled;
use super::{OpenCall, Stream, Transcriber};

/// With the result, no function has more.
const MAX_WORDS: usize = 5;

/// The operation in progress on a thread.
#[derive(Clone, Copy)]
pub struct Operation {
    pub site: Option<u32>,
    label: u32,
    has_work: bool,
    /// The runtime has carried it out through another API, whose calls and work are the ones that count.
    is_wrapper: bool,
    /// The id of its work, once that is known to be the parent of other work.
    work: Option<u64>,
}

#[inline(always)]
pub fn is_operation(function: usize) -> bool {
    function >> API_SHIFT == OPENMP
}

#[inline(always)]
fn work_of(function: usize) -> Option<(WorkKind, Option<Direction>)> {
    Some(match function {
        id::SUBMIT => (WorkKind::KERNEL, None),
        id::TO_DEVICE => (WorkKind::COPY, Some(Direction::HOST_TO_DEVICE)),
        id::FROM_DEVICE => (WorkKind::COPY, Some(Direction::DEVICE_TO_HOST)),
        id::BETWEEN_DEVICES => (WorkKind::COPY, Some(Direction::DEVICE_TO_DEVICE)),
        id::MEMSET => (WorkKind::FILL, None),
        _ => return None,
    })
}

impl Transcriber {
    /// The quick way, where nothing came between the entry and the return.
    #[inline(always)]
    pub(super) fn whole_operation(&mut self, stream: &mut Stream, enter: Record, leave: Record) -> Option<()> {
        let (open, operation, arguments) = self.begin_operation(stream, enter)?;
        self.end_operation(stream, open, operation, arguments, leave);
        Some(())
    }

    #[inline(never)]
    pub(super) fn enter_operation(&mut self, stream: &mut Stream, enter: Record) -> Option<()> {
        // They do not nest, so the end of an earlier one was never told.
        while stream.operation.is_some() && self.abandon_innermost(stream).is_some() {}
        let (open, operation, arguments) = self.begin_operation(stream, enter)?;
        stream.open.push(open);
        stream.words.extend_from_slice(arguments);
        stream.operation = Some(operation);
        Some(())
    }

    #[inline(never)]
    pub(super) fn leave_operation(&mut self, stream: &mut Stream, open: OpenCall, leave: Record) -> Option<()> {
        let (mut words, count) = ([0; MAX_WORDS], gpuscope_api::function(open.function)?.parameters.len());
        let first = stream.words.len() - count;
        words[..count].copy_from_slice(&stream.words[first..]);
        stream.words.truncate(first);
        let operation = stream.operation.take()?;
        self.end_operation(stream, open, operation, &words[..count], leave)
    }

    /// Another API's call begins within the operation. It takes the operation's site, since its own is in the runtime.
    #[inline(never)]
    pub(super) fn nest_in_operation(&mut self, operation: &mut Operation, inner: &mut OpenCall) {
        (operation.is_wrapper, inner.site) = (true, operation.site);
        if operation.has_work {
            let parent = *operation.work.get_or_insert_with(|| self.devices.next_work_id());
            self.devices.adopt(inner.id, parent);
        }
    }

    #[inline(always)]
    fn begin_operation<'a>(&mut self, stream: &Stream, enter: Record<'a>) -> Option<(OpenCall, Operation, &'a [u64])> {
        let (function, (&code, arguments)) = (enter.head.detail() as usize, enter.words.split_last()?);
        let described = gpuscope_api::openmp::FUNCTIONS.get(function.wrapping_sub(id::SUBMIT))?;
        (described.parameters.len() == arguments.len()).then_some(())?;
        let Labelled { stack: site, label } = self.labelled(stream.member, code, None)?;
        let operation = Operation { site, label, has_work: work_of(function).is_some(), is_wrapper: false, work: None };
        Some((OpenCall { site, ..self.begin(enter) }, operation, arguments))
    }

    #[inline(always)]
    fn end_operation(
        &mut self,
        stream: &mut Stream,
        open: OpenCall,
        operation: Operation,
        arguments: &[u64],
        leave: Record,
    ) -> Option<()> {
        let (thread, described) = (self.thread(stream), &gpuscope_api::openmp::FUNCTIONS[open.function - id::SUBMIT]);
        let function = self.functions.get(open.function, described, &mut self.journal);
        let call = self.returned(&open, thread, function, leave);
        let (start, duration) = (call.start, call.duration);
        let call = Call { flags: if operation.is_wrapper { CallFlags::WRAPPER } else { call.flags }, ..call };
        self.journal.writer.push_flat_call(&call, arguments, |arguments| {
            if let (true, &[address]) = (function.has_result_word, leave.words) {
                arguments.add_result(address);
            }
        });
        let (Some((kind, direction)), &[device, bytes, ..]) = (work_of(open.function), arguments) else {
            return Some(());
        };
        let on_device = |is_there: bool| is_there.then_some(MemoryKind::DEVICE);
        let queue = self.openmp_queue(stream, device)?;
        let id = operation.work.unwrap_or_else(|| self.devices.next_work_id());
        // It owns nothing. Not dropped, and copied for the rare case, it needs no place in memory.
        let work = ManuallyDrop::new(Work {
            id,
            queue,
            kind,
            name: Some(operation.label),
            call: Some(open.id),
            issued: start,
            start,
            duration,
            timing: Some(Timing::HOST),
            layer: if operation.is_wrapper { Layer::RUNTIME } else { Layer::COMMAND },
            bytes: (kind != WorkKind::KERNEL).then_some(bytes),
            direction,
            source_memory: on_device(matches!(open.function, id::FROM_DEVICE | id::BETWEEN_DEVICES)),
            destination_memory: on_device(matches!(open.function, id::TO_DEVICE | id::BETWEEN_DEVICES)),
            ..Work::default()
        });
        self.devices.commands += u64::from(!operation.is_wrapper);
        match leave.words {
            &[ticket] => self.processes.get(stream.member)?.client.contents.write(
                ticket,
                Work { attributes: None, ..*work },
                &mut self.journal,
            ),
            _ => self.journal.writer.push_inlined(&*work),
        }
        Some(())
    }

    /// OpenMP shows no queues. Each thread gets one on each device, so that work on a queue never overlaps.
    #[inline(always)]
    fn openmp_queue(&mut self, stream: &mut Stream, device: u64) -> Option<u32> {
        match stream.openmp_queues.get(usize::from(device as u8)) {
            Some(&Some(queue)) => Some(queue),
            _ => self.add_openmp_queue(stream, device),
        }
    }

    #[cold]
    fn add_openmp_queue(&mut self, stream: &mut Stream, number: u64) -> Option<u32> {
        let member = self.processes.get(stream.member)?;
        let device = member.allocations.owners.get(&openmp_owner(number)).copied().flatten();
        let device = device.unwrap_or_else(|| self.devices.id("unknown", None, &mut self.journal));
        let name = stream.announced.tid.map(|tid| format!("OpenMP thread {tid}"));
        let queue = Queue { device, process: Some(member.row.id), name, ..Queue::default() };
        let id = self.devices.add_queue(queue, &mut self.journal);
        let (queues, place) = (&mut stream.openmp_queues, usize::from(number as u8));
        queues.resize(queues.len().max(place + 1), None);
        queues[place] = Some(id);
        Some(id)
    }
}
