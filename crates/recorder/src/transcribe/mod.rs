//! Turns the ring's records into rows. Nothing in a record is trusted: the program can overwrite the ring.

mod allocations;
mod answers;
mod arguments;
mod contents;
mod counts;
mod cuda;
mod devices;
mod facts;
mod frames;
mod functions;
mod named;
mod objects;
mod openmp;
mod processes;
mod quick;
mod replayable;
mod sites;
mod spans;
mod structs;

use gpuscope_api::Effect;
use gpuscope_ring::record::{FAILED, Kind};
use gpuscope_ring::{FlatCall, Record, Sink, StreamId};
use gpuscope_trace::{Call, CallFlags, Process, Stall, Thread, ValueWriter};

use self::arguments::{Arguments, Encoder};
use self::counts::{Layouts, Slowed};
use self::devices::{Devices, Report, Submission};
use self::frames::Ranges;
pub use self::frames::Schedule;
use self::functions::{Defined, Functions};
use self::named::{Namer, Pushed};
use self::openmp::{Operation, is_operation};
use self::processes::Processes;
pub use self::processes::{SampledImage, SampledThread};
use self::replayable::{Blobs, Prepared};
use self::sites::RecentLabels;
use crate::clock::HostClock;
use crate::code::{Modules, Stacks};
use crate::journal::Journal;
use crate::remark::Remark;

/// Calls nest only through callbacks. A `longjmp` or an exception leaves one open for good.
const MAX_NESTING: usize = 64;
/// Too short for a sleeping thread to learn that another has finished with a GL object. A replay allows none.
const OVERTAKING_NS: u64 = 2_000;

pub struct Transcriber {
    pub journal: Journal,
    pub clock: HostClock,
    pub processes: Processes,
    pub devices: Devices,
    pub schedule: Schedule,
    pub stacks: Stacks,
    pub namer: Namer,
    pub layouts: Layouts,
    /// Those that call sites lie in.
    modules: Modules,
    pub calls_entered: u64,
    calls_returned: u64,
    calls_abandoned: u64,
    /// Among those that were entered.
    pub calls_made_up: u64,
    blobs: Blobs,
    functions: Functions,
    encoder: Encoder,
    recent_labels: RecentLabels,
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
    prepared: Prepared,
    ranges: Ranges,
    pushed: Vec<Pushed>,
    slowed: Option<Slowed>,
    /// One of the open calls is OpenMP's.
    operation: Option<Operation>,
    /// By the device's number.
    openmp_queues: Vec<Option<u32>>,
}

impl Stream {
    /// Whether its next call needs nothing that came before it.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.operation.is_none() && self.prepared.is_empty()
    }
}

struct OpenCall {
    id: u64,
    start: u64,
    function: usize,
    site: Option<u32>,
}

impl OpenCall {
    /// What is known of a call from its entry.
    #[inline(always)]
    fn row(&self, thread: u32, function: Defined) -> Call {
        Call { id: self.id, thread, function: function.id, start: Some(self.start), site: self.site, ..Call::default() }
    }
}

impl Transcriber {
    pub fn new(mut journal: Journal, clock: HostClock, command: Option<Process>, schedule: Schedule) -> Self {
        Self {
            processes: Processes::new(command, &mut journal),
            journal,
            clock,
            devices: Devices::default(),
            schedule,
            stacks: Stacks::default(),
            namer: Namer::default(),
            layouts: Layouts::default(),
            modules: Modules::default(),
            calls_entered: 0,
            calls_returned: 0,
            calls_abandoned: 0,
            calls_made_up: 0,
            blobs: Blobs::default(),
            functions: Functions::new(),
            encoder: Encoder::default(),
            recent_labels: RecentLabels::default(),
        }
    }

    /// Whether every call has returned and all work has been reported.
    pub fn is_settled(&self) -> bool {
        self.calls_entered == self.calls_returned + self.calls_abandoned
            && self.devices.in_flight == 0
            && self.processes.are_settled()
    }

    /// A process has ended at `end`, or outlives the recording. Its streams are closed already.
    pub fn retire(&mut self, member: u32, end: Option<u64>) {
        if let Some(mut member) = self.processes.leave(member, end, &mut self.journal) {
            end.into_iter().for_each(|end| member.frames.set_within(false, end, &mut self.schedule));
            member.allocations.close(&self.schedule, &mut self.journal);
            member.names.close(&mut self.namer, &self.schedule, &mut self.journal);
            member.spans.close(&self.devices, &mut self.journal);
            member.cuda.close(&mut self.journal);
            self.devices.close(member.client, &mut self.journal);
        }
    }

    #[inline(always)]
    fn begin(&mut self, enter: Record) -> OpenCall {
        self.calls_entered += 1;
        OpenCall {
            id: self.calls_entered - 1,
            start: self.clock.ns(enter.ticks),
            function: enter.head.detail() as usize,
            site: None,
        }
    }

    #[inline(always)]
    fn returned(&mut self, open: &OpenCall, thread: u32, function: Defined, leave: Record) -> Call {
        self.calls_returned += 1;
        Call {
            return_order: Some(self.calls_returned - 1),
            duration: Some(self.clock.ns(leave.ticks).saturating_sub(open.start)),
            flags: if leave.head.flags() & FAILED == 0 { CallFlags::default() } else { CallFlags::FAILED },
            status: function.has_status.then_some((leave.head.detail() as i32).into()),
            ..open.row(thread, function)
        }
    }

    fn enter(&mut self, stream: &mut Stream, enter: Record) -> Option<()> {
        if is_operation(enter.head.detail() as usize) {
            return self.enter_operation(stream, enter);
        }
        (gpuscope_api::function(enter.head.detail() as usize)?.parameters.len() == enter.words.len()).then_some(())?;
        if stream.open.len() == MAX_NESTING {
            self.abandon_innermost(stream);
        }
        let mut open = self.begin(enter);
        stream.operation.iter_mut().for_each(|operation| self.nest_in_operation(operation, &mut open));
        stream.open.push(open);
        stream.words.extend_from_slice(enter.words);
        Some(())
    }

    fn leave(&mut self, stream: &mut Stream, leave: Record) -> Option<()> {
        let open = stream.open.pop()?;
        if is_operation(open.function) {
            return self.leave_operation(stream, open, leave);
        }
        let (thread, described) = (self.thread(stream), gpuscope_api::function(open.function)?);
        let function = self.functions.get(open.function, described, &mut self.journal);
        let call = self.returned(&open, thread, function, leave);
        let first = stream.words.len() - usize::from(function.parameters);
        let mut data = leave.attached;
        let submitted = data.take_submission();
        let result = leave.words.first().copied().filter(|_| function.has_result_word);
        let arguments = Arguments { function: described, words: &stream.words[first..], result, data };
        let (words, values) = self.encoder.encode(&arguments, &mut self.journal);
        stream.prepared.encode(open.function, described, values, &mut self.journal);
        self.journal.writer.push_call(&call, words, values);
        for enumeration in self.encoder.structs.enumerations.drain(..) {
            self.functions.define_enumeration(enumeration as usize, &mut self.journal);
        }
        if let Some(submitted) = submitted {
            self.submit(
                (stream.member, stream.slowed.take()),
                submitted,
                &arguments,
                &open,
                open.start + call.duration.unwrap_or(0),
            );
        }
        stream.words.truncate(first);
        Some(())
    }

    #[cold]
    fn abandon_innermost(&mut self, stream: &mut Stream) -> Option<()> {
        let open = stream.open.pop()?;
        stream.operation.take_if(|_| is_operation(open.function));
        let (thread, described) = (self.thread(stream), gpuscope_api::function(open.function)?);
        let function = self.functions.get(open.function, described, &mut self.journal);
        let call = Call { flags: CallFlags::UNFINISHED, ..open.row(thread, function) };
        let words = stream.words.split_off(stream.words.len() - usize::from(function.parameters));
        let mut values = ValueWriter::default();
        stream.prepared.encode(open.function, described, &mut values, &mut self.journal);
        self.journal.writer.push_call(&call, &words, &values);
        self.calls_abandoned += 1;
        Some(())
    }

    #[inline(always)]
    fn thread(&mut self, stream: &mut Stream) -> u32 {
        stream.thread.unwrap_or_else(|| self.define_thread(stream))
    }

    #[cold]
    fn define_thread(&mut self, stream: &mut Stream) -> u32 {
        let mut row = stream.announced.clone();
        self.processes.get(stream.member).into_iter().for_each(|member| member.names.name_thread(&mut row));
        row.id = self.processes.define_thread(row.clone(), &mut self.journal);
        stream.thread = Some(row.id);
        self.processes.get(stream.member).into_iter().for_each(|member| member.names.add_thread(row.clone()));
        row.id
    }

    /// Tracing kept the thread from its own work between these ticks.
    fn hold_up(&mut self, stream: &mut Stream, ticks: [u64; 2], cause: Remark) {
        let [start, end] = ticks.map(|ticks| self.clock.ns(ticks));
        let duration = end.saturating_sub(start);
        self.journal.remark(cause, duration);
        // A thread that waited for its first chunk has not said who it is.
        if stream.thread.is_some() || stream.announced.tid.is_some() {
            let thread = self.thread(stream);
            self.journal.writer.push(&Stall { thread, start, duration });
        }
    }

    #[inline(never)]
    fn submit(
        &mut self,
        (member, slowed): (u32, Option<Slowed>),
        submitted: [u64; 3],
        call: &Arguments,
        open: &OpenCall,
        returned: u64,
    ) {
        let [ticket, queue, pixel_bytes] = submitted;
        let (Effect::Work(command), Some(member)) = (call.function.effect, self.processes.get(member)) else { return };
        let shape = member.objects.shape(command, call, pixel_bytes, &mut self.journal);
        let queue = self.devices.queue(&mut member.client, member.row.id, queue, &mut self.journal);
        let submission = Submission { shape, queue, call: open.id, entered: open.start, returned, slowed };
        self.devices.submit(&mut member.client, ticket, submission, &mut self.journal);
    }

    #[inline(never)]
    fn done(&mut self, stream: &Stream, done: Record) -> Option<()> {
        let (&ticket, stamps) = done.words.split_first()?;
        let (time, failed) = (self.clock.ns(done.ticks), done.head.detail() != 0);
        let report = Report { ticket, time, failed, stamps: stamps.try_into().ok() };
        self.devices.complete(&mut self.processes.get(stream.member)?.client, report, &mut self.journal);
        Some(())
    }
}

impl Sink for Transcriber {
    type Stream = Stream;

    fn open(&mut self, id: StreamId) -> Stream {
        Stream { member: id.process, ..Stream::default() }
    }

    #[inline(never)]
    fn record(&mut self, stream: &mut Stream, record: Record) {
        let understood = record.head.kind().and_then(|kind| match kind {
            Kind::Enter => self.enter(stream, record),
            Kind::Leave => self.leave(stream, record),
            Kind::Done => self.done(stream, record),
            Kind::Fact => self.fact(stream, record),
            Kind::Named => self.take_named(stream, record),
            Kind::Data | Kind::Submit => None,
        });
        if understood.is_none() {
            self.corruption(stream);
        }
    }

    #[inline(always)]
    fn call(&mut self, stream: &mut Stream, enter: Record, leave: Record) -> bool {
        stream.is_plain()
            && match is_operation(enter.head.detail() as usize) {
                true => self.whole_operation(stream, enter, leave).is_some(),
                false => self.private_call(stream, enter, leave).is_some(),
            }
    }

    #[inline(always)]
    fn flat_call(&mut self, stream: &mut Stream, call: FlatCall) -> bool {
        stream.is_plain() && self.quick_call(stream, call).is_some()
    }

    #[inline(always)]
    fn named(&mut self, stream: &mut Stream, record: Record) -> bool {
        self.plain_named(stream, record).is_some()
    }

    fn overtaking_ticks(&self) -> u64 {
        if self.processes.are_replayable() { 0 } else { self.clock.ticks_in(OVERTAKING_NS) }
    }

    #[inline(always)]
    fn may_overtake(&self, enter: Record) -> bool {
        self.functions.defined(enter.head.detail() as usize).is_some_and(|function| function.is_private)
    }

    fn stall(&mut self, stream: &mut Stream, ticks: [u64; 2]) {
        self.hold_up(stream, ticks, Remark::Stalled);
    }

    #[cold]
    fn corruption(&mut self, _: &mut Stream) {
        self.journal.remark(Remark::Corrupt, 1);
    }

    fn close(&mut self, mut stream: Stream) {
        while self.abandon_innermost(&mut stream).is_some() {}
        while self.end_range(&mut stream, None).is_some() {}
        self.close_named(&mut stream);
    }
}
