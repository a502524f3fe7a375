//! Turns the ring's records into rows. Nothing in a record is trusted: the program can overwrite the ring.

mod arguments;
mod data;
mod devices;
mod functions;
mod objects;
mod processes;

use gpuscope_api::Effect;
use gpuscope_api::opencl::FUNCTIONS;
use gpuscope_ring::record::{FAILED, Fact, Head, Kind};
use gpuscope_ring::{Sink, StreamId};
use gpuscope_trace::{Call, CallFlags, Process, Stall, Thread, ValueWriter};

use self::arguments::Arguments;
use self::data::Data;
use self::devices::{Devices, Report, Submission};
use self::functions::{Functions, has_result_word, has_status};
use self::processes::Processes;
use crate::clock::HostClock;
use crate::journal::Journal;
use crate::remark::Remark;

/// Calls nest only through callbacks. A `longjmp` or an exception leaves one open for good.
const MAX_NESTING: usize = 64;

pub struct Transcriber {
    pub journal: Journal,
    pub clock: HostClock,
    pub processes: Processes,
    pub devices: Devices,
    pub calls_entered: u64,
    calls_returned: u64,
    calls_abandoned: u64,
    functions: Functions,
    values: ValueWriter,
}

/// One thread's records so far.
#[derive(Default)]
pub struct Stream {
    member: u32,
    /// The thread's row waits for its first call, so that a driver's own threads get none.
    announced: Thread,
    thread: Option<u32>,
    open: Vec<OpenCall>,
    /// The arguments of the open calls, innermost last.
    words: Vec<u64>,
    data: Data,
    submitted: Option<[u64; 3]>,
}

struct OpenCall {
    id: u64,
    start: u64,
    function: usize,
}

impl Transcriber {
    pub fn new(mut journal: Journal, clock: HostClock, command: Process) -> Self {
        Self {
            processes: Processes::new(command, &mut journal),
            journal,
            clock,
            devices: Devices::default(),
            calls_entered: 0,
            calls_returned: 0,
            calls_abandoned: 0,
            functions: Functions::new(),
            values: ValueWriter::default(),
        }
    }

    /// Whether every call has returned and all work has been reported.
    pub fn is_settled(&self) -> bool {
        self.calls_entered == self.calls_returned + self.calls_abandoned && self.devices.in_flight == 0
    }

    /// A process has ended at `end`, or outlives the recording. Its streams are closed already.
    pub fn retire(&mut self, member: u32, end: Option<u64>) {
        if let Some(client) = self.processes.leave(member, end, &mut self.journal) {
            self.devices.close(client, &mut self.journal);
        }
    }

    #[inline(always)]
    fn enter(&mut self, stream: &mut Stream, function: usize, words: &[u64]) -> Option<()> {
        let (&ticks, arguments) = words.split_first()?;
        (FUNCTIONS.get(function)?.parameters.len() == arguments.len()).then_some(())?;
        if stream.open.len() == MAX_NESTING {
            self.abandon_innermost(stream);
        }
        stream.open.push(OpenCall { id: self.calls_entered, start: self.clock.ns(ticks), function });
        stream.words.extend_from_slice(arguments);
        self.calls_entered += 1;
        Some(())
    }

    #[inline(always)]
    fn leave(&mut self, stream: &mut Stream, head: Head, words: &[u64]) -> Option<()> {
        let (&ticks, result) = words.split_first()?;
        let open = stream.open.pop()?;
        let function = &FUNCTIONS[open.function];
        let first_word = stream.words.len() - function.parameters.len();
        if has_result_word(function) {
            stream.words.push(result.first().copied().unwrap_or(0));
        }
        let end = self.clock.ns(ticks).max(open.start);
        let call = Call {
            return_order: Some(self.calls_returned),
            duration: Some(end - open.start),
            flags: if head.flags() & FAILED == 0 { CallFlags::default() } else { CallFlags::FAILED },
            status: has_status(function).then_some((head.detail() as i32).into()),
            ..self.call(stream, &open)
        };
        self.calls_returned += 1;
        let arguments = Arguments { function, words: &stream.words[first_word..], data: &stream.data };
        self.values.clear();
        arguments.encode(&mut self.values, &mut self.journal);
        self.journal.writer.push_call(&call, arguments.words, &self.values);
        if let Some(submitted) = stream.submitted.take() {
            self.submit(stream.member, submitted, &arguments, &open, end);
        }
        stream.words.truncate(first_word);
        stream.data.clear();
        Some(())
    }

    /// What is known of a call from its entry.
    #[inline(always)]
    fn call(&mut self, stream: &mut Stream, open: &OpenCall) -> Call {
        let (thread, function) = (self.thread(stream), self.functions.id(open.function, &mut self.journal));
        Call { id: open.id, thread, function, start: Some(open.start), ..Call::default() }
    }

    #[cold]
    fn abandon_innermost(&mut self, stream: &mut Stream) -> Option<()> {
        let open = stream.open.pop()?;
        let call = Call { flags: CallFlags::UNFINISHED, ..self.call(stream, &open) };
        let words = stream.words.split_off(stream.words.len() - FUNCTIONS[open.function].parameters.len());
        self.journal.writer.push_call(&call, &words, &ValueWriter::default());
        self.calls_abandoned += 1;
        Some(())
    }

    #[inline(always)]
    fn thread(&mut self, stream: &mut Stream) -> u32 {
        let define = || self.processes.define_thread(std::mem::take(&mut stream.announced), &mut self.journal);
        *stream.thread.get_or_insert_with(define)
    }

    #[inline(never)]
    fn submit(&mut self, member: u32, submitted: [u64; 3], call: &Arguments, open: &OpenCall, returned: u64) {
        let [ticket, queue, pixel_bytes] = submitted;
        let (Effect::Work(command), Some(member)) = (call.function.effect, self.processes.get(member)) else { return };
        let shape = member.objects.shape(command, call, pixel_bytes, &mut self.journal);
        let queue = self.devices.queue(&mut member.client, member.row.id, queue, &mut self.journal);
        let submission = Submission { shape, queue, call: open.id, entered: open.start, returned };
        self.devices.submit(&mut member.client, ticket, submission, &mut self.journal);
    }

    #[inline(never)]
    fn done(&mut self, stream: &Stream, status: u32, words: &[u64]) -> Option<()> {
        let &[ticks, ticket, ref stamps @ ..] = words else { return None };
        let report = Report { ticket, time: self.clock.ns(ticks), failed: status != 0, stamps: stamps.try_into().ok() };
        self.devices.complete(&mut self.processes.get(stream.member)?.client, report, &mut self.journal);
        Some(())
    }

    #[inline(never)]
    fn fact(&mut self, stream: &mut Stream, fact: Fact, words: &[u64]) -> Option<()> {
        let (&ticks, words) = words.split_first()?;
        let (data, journal) = (std::mem::take(&mut stream.data), &mut self.journal);
        if let (Fact::Thread, &[pid, parent_pid, tid]) = (fact, words) {
            let pids = [pid as u32, parent_pid as u32];
            let process = self.processes.join(stream.member, pids, self.clock.ns(ticks), journal);
            stream.announced = Thread { id: 0, process, tid: Some(tid), name: data.text(0) };
            return Some(());
        }
        let member = self.processes.get(stream.member)?;
        match (fact, words) {
            (Fact::Command, _) => {
                member.row.command = Some(data.text(0)?.split_terminator('\0').map(String::from).collect());
                journal.writer.define(&member.row);
            }
            (Fact::Exit, &[code]) => {
                (member.row.exit_code, member.row.end) = (Some(code as u32), Some(self.clock.ns(ticks)));
            }
            (Fact::Queue, &[handle]) => {
                let device = data.text(0).zip(data.text(1));
                self.devices.define_queue(&mut member.client, member.row.id, handle, device, journal);
            }
            (Fact::Kernel, &[handle]) => {
                member.objects.kernels.insert(handle, data.text(0).map(|name| journal.intern(&name)));
            }
            (Fact::Region, &[address, bytes]) => _ = member.objects.regions.insert(address, bytes),
            (Fact::RegionFreed, [address]) => _ = member.objects.regions.remove(address),
            (Fact::Problem, _) => journal.remark(Remark::Untraced(data.text(0)?), 1),
            _ => return None,
        }
        Some(())
    }
}

impl Sink for Transcriber {
    type Stream = Stream;

    fn open(&mut self, id: StreamId) -> Stream {
        Stream { member: id.process, ..Stream::default() }
    }

    #[inline(always)]
    fn record(&mut self, stream: &mut Stream, kind: Kind, head: Head, words: &[u64]) {
        let understood = match kind {
            Kind::Enter => self.enter(stream, head.detail() as usize, words),
            Kind::Leave => self.leave(stream, head, words),
            Kind::Data => stream.data.push(head, words).then_some(()),
            Kind::Submit => words.try_into().ok().map(|words| stream.submitted = Some(words)),
            Kind::Done => self.done(stream, head.detail(), words),
            Kind::Fact => Fact::from_detail(head.detail()).and_then(|fact| self.fact(stream, fact, words)),
        };
        if understood.is_none() {
            self.corruption(stream);
        }
    }

    fn stall(&mut self, stream: &mut Stream, ticks: [u64; 2]) {
        let [start, end] = ticks.map(|ticks| self.clock.ns(ticks));
        let duration = end.saturating_sub(start);
        self.journal.remark(Remark::Stalled, duration);
        // A thread that waited for its first chunk has not said who it is.
        if stream.thread.is_some() || stream.announced.tid.is_some() {
            let thread = self.thread(stream);
            self.journal.writer.push(&Stall { thread, start, duration });
        }
    }

    #[cold]
    fn corruption(&mut self, stream: &mut Stream) {
        stream.data.clear();
        stream.submitted = None;
        self.journal.remark(Remark::Corrupt, 1);
    }

    fn close(&mut self, mut stream: Stream) {
        while self.abandon_innermost(&mut stream).is_some() {}
    }
}
