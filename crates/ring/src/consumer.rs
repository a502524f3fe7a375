//! The recorder's end: it merges all threads' streams by time.
//!
//! A pass takes only records stamped before it began. A record that was published before another was stamped is
//! therefore always delivered first, so a handle is known before any thread uses it. Nothing in the shared memory
//! is trusted, since the program can scribble on it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::os::{self, Clock};
use crate::parse::{FlatCall, NoRecord, Record};
use crate::pool::{CHUNK_WORDS, FAMILY_LEASE, MAX_CHUNKS, Pool, State, UNLEASED};
use crate::record::{CLOSING, Kind};
use crate::{Mailbox, Settings};

/// More untimed words in a row than the probe ever writes.
const MAX_ATTACHED_WORDS: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId {
    pub process: u32,
    pub number: u32,
}

/// Receives what a pass finds.
pub trait Sink {
    /// What the sink keeps for each stream.
    type Stream;

    fn open(&mut self, id: StreamId) -> Self::Stream;
    fn record(&mut self, stream: &mut Self::Stream, record: Record);
    /// Offers an entry and its return, with no record of any thread between them, which spares the sink from keeping
    /// the entry. If it declines, they come through [`Sink::record`].
    fn call(&mut self, stream: &mut Self::Stream, enter: Record, leave: Record) -> bool;
    /// Offers the simplest of those first.
    fn flat_call(&mut self, _stream: &mut Self::Stream, _call: FlatCall) -> bool {
        false
    }
    /// Offers a record of [`Kind::Named`] likewise.
    fn named(&mut self, _stream: &mut Self::Stream, _record: Record) -> bool {
        false
    }
    /// Busy threads would otherwise take turns at every record. A call that [`Sink::may_overtake`] is offered even if
    /// it ends up to this many ticks after another thread's next record.
    fn overtaking_ticks(&self) -> u64 {
        0
    }
    fn may_overtake(&self, _enter: Record) -> bool {
        false
    }
    /// The thread waited for a chunk between these ticks.
    fn stall(&mut self, stream: &mut Self::Stream, ticks: [u64; 2]);
    /// Words that were no record had to be skipped.
    fn corruption(&mut self, stream: &mut Self::Stream);
    fn close(&mut self, stream: Self::Stream);
}

pub struct Consumer<S: Sink> {
    file: File,
    mailbox: Option<File>,
    chunks: Chunks,
    token: u64,
    clock: Clock,
    streams: BTreeMap<StreamId, Stream<S::Stream>>,
    /// Processes that have written and have not been retired.
    processes: BTreeSet<u32>,
}

impl<S: Sink> Consumer<S> {
    /// Makes a paused ring of the full size, or as large as `ulimit -f` allows. It ends with the calling thread.
    pub fn new(clock: Clock) -> io::Result<Self> {
        Self::with_chunks(clock, Pool::chunks_in(os::file_size_limit()).clamp(2, MAX_CHUNKS))
    }

    pub fn with_chunks(clock: Clock, chunks: u32) -> io::Result<Self> {
        let file = os::shared_memory(Pool::bytes_for(chunks))?;
        let pool = Pool::map(&file)?;
        let token = RandomState::new().hash_one(0);
        pool.header().token.store(token, Relaxed);
        pool.header().uses_cycle_counter.store((clock == Clock::CycleCounter).into(), Relaxed);
        os::mark_at_death(&pool.header().recorder);
        pool.set_settings(Settings::default());
        let chunks = Chunks { adopted: vec![false; pool.chunks as usize], pool };
        Ok(Self { file, mailbox: None, chunks, token, clock, streams: BTreeMap::new(), processes: BTreeSet::new() })
    }

    /// The value for [`crate::ADDRESS_VARIABLE`]. It names this process's descriptor, which children cannot close.
    pub fn address(&self) -> String {
        // In a pid namespace that kept its parent's /proc, the link differs from our own idea of our pid.
        let pid = std::fs::read_link("/proc/self").unwrap_or_else(|_| std::process::id().to_string().into());
        format!("{:x}:/proc/{}/fd/{}", self.token, pid.display(), self.file.as_raw_fd())
    }

    /// Before any process attaches.
    pub fn set_settings(&self, settings: Settings) {
        self.chunks.pool.set_settings(settings);
    }

    /// Before any process attaches. A probe waits for each reply for `timeout` at most.
    pub fn open_mailbox(&mut self, timeout: Duration) -> io::Result<Mailbox> {
        let (file, mailbox) = Mailbox::create(self.token, timeout)?;
        self.chunks.pool.header().mailbox.store(self.mailbox.insert(file).as_raw_fd() as u32 + 1, Relaxed);
        Ok(mailbox)
    }

    pub fn set_state(&self, state: State) {
        self.chunks.pool.header().state.store(state as u32, Relaxed);
    }

    /// How many threads can have a stream at once.
    pub fn thread_limit(&self) -> u32 {
        self.chunks.pool.chunks - 1
    }

    pub fn events_lost(&self) -> u64 {
        self.chunks.pool.header().events_lost.load(Relaxed)
    }

    pub fn processes_lost(&self) -> u32 {
        self.chunks.pool.header().processes_lost.load(Relaxed)
    }

    /// Whether any process still has the ring mapped, forked children that have not written yet included.
    pub fn has_members(&self) -> bool {
        os::is_leased(&self.file, FAMILY_LEASE).unwrap_or(false)
    }

    /// Processes that will write no more. Drain once after this, then [`Consumer::retire`] them.
    pub fn ended_processes(&self) -> Vec<u32> {
        let has_ended = |&id: &u32| id & UNLEASED == 0 && matches!(os::is_leased(&self.file, id), Ok(false));
        self.processes.iter().copied().filter(has_ended).collect()
    }

    pub fn processes(&self) -> Vec<u32> {
        self.processes.iter().copied().collect()
    }

    /// Delivers every record stamped up to `until`, which was read before this call. Returns how many words it read.
    pub fn drain(&mut self, until: u64, sink: &mut S) -> usize {
        self.adopt_chunks(sink);
        let mut streams: Vec<_> = self.streams.values_mut().collect();
        let overtaking = sink.overtaking_ticks();
        let mut pass = Pass { chunks: &mut self.chunks, sink, until, overtaking, clock: self.clock, words: 0 };
        let mut due = BinaryHeap::new();
        for (index, stream) in streams.iter_mut().enumerate() {
            due.extend(pass.deliver(stream, 0).map(|ticks| Reverse((ticks, index))));
        }
        while let Some(Reverse((_, index))) = due.pop().filter(|&Reverse((ticks, _))| ticks <= until) {
            let limit = due.peek().map_or(until, |&Reverse((ticks, _))| ticks.min(until));
            due.extend(pass.deliver(streams[index], limit).map(|ticks| Reverse((ticks, index))));
        }
        let words = pass.words;
        self.close_streams(sink, |_, stream| stream.closed);
        words
    }

    /// Closes a process's streams and frees its chunks.
    pub fn retire(&mut self, process: u32, sink: &mut S) {
        self.close_streams(sink, |id, _| id.process == process);
        // It may have died between claiming a chunk and announcing it.
        for chunk in 0..self.chunks.in_use() {
            if self.chunks.pool.descriptors()[chunk as usize].owner.load(Relaxed) >> 32 == u64::from(process) {
                self.chunks.free(chunk);
            }
        }
        self.processes.remove(&process);
    }

    fn close_streams(&mut self, sink: &mut S, mut select: impl FnMut(StreamId, &Stream<S::Stream>) -> bool) {
        for (_, stream) in self.streams.extract_if(.., |&id, stream| select(id, stream)) {
            stream.chunks.values().for_each(|&chunk| self.chunks.free(chunk));
            self.chunks.pool.header().streams_retired.fetch_add(1, Relaxed);
            sink.close(stream.state);
        }
    }

    fn adopt_chunks(&mut self, sink: &mut S) {
        for chunk in 0..self.chunks.in_use() {
            if self.chunks.adopted[chunk as usize] {
                continue;
            }
            let Some((owner, sequence)) = self.chunks.pool.descriptors()[chunk as usize].announced() else { continue };
            let id = StreamId { process: (owner >> 32) as u32, number: owner as u32 };
            let stream = self.streams.entry(id).or_insert_with(|| {
                self.processes.insert(id.process);
                Stream::new(sink.open(id))
            });
            stream.chunks.insert(sequence, chunk);
            self.chunks.adopted[chunk as usize] = true;
        }
    }
}

impl<S: Sink> Drop for Consumer<S> {
    fn drop(&mut self) {
        self.set_state(State::Stopped);
    }
}

struct Chunks {
    pool: Pool,
    /// Whether each chunk is in some stream's list.
    adopted: Vec<bool>,
}

impl Chunks {
    fn in_use(&self) -> u32 {
        self.pool.header().chunks_in_use.load(Relaxed).min(self.pool.chunks)
    }

    fn free(&mut self, chunk: u32) {
        self.pool.descriptors()[chunk as usize].free();
        self.adopted[chunk as usize] = false;
    }
}

struct Stream<T> {
    state: T,
    /// By sequence number.
    chunks: BTreeMap<u64, u32>,
    /// The chunk being read, and how many of its words have been copied.
    sequence: u64,
    copied: usize,
    /// Whole records copied out of the ring, and how many words of them have been delivered.
    buffer: Vec<u64>,
    delivered: usize,
    /// What to add to an address in the buffer for the same place in the next chunk, if that is full. Otherwise 0.
    to_next_chunk: usize,
    closed: bool,
}

impl<T> Stream<T> {
    fn new(state: T) -> Self {
        let (chunks, buffer) = Default::default();
        Self { state, chunks, sequence: 1, copied: 0, buffer, delivered: 0, to_next_chunk: 0, closed: false }
    }
}

struct Pass<'a, S> {
    chunks: &'a mut Chunks,
    sink: &'a mut S,
    until: u64,
    overtaking: u64,
    clock: Clock,
    words: usize,
}

impl<S: Sink> Pass<'_, S> {
    /// Delivers a stream's records up to `limit`, and returns the time of the first one left.
    fn deliver(&mut self, stream: &mut Stream<S::Stream>, limit: u64) -> Option<u64> {
        let horizon = limit.saturating_add(self.overtaking).min(self.until);
        loop {
            let mut rest = &stream.buffer[stream.delivered..];
            let next = loop {
                rest = offer_all(self.sink, &mut stream.state, rest, [limit, horizon], stream.to_next_chunk);
                let (record, after) = match Record::split(rest) {
                    Ok(split) => split,
                    Err(NoRecord::NotYet) if rest.len() <= MAX_ATTACHED_WORDS => break None,
                    Err(_) => {
                        self.sink.corruption(&mut stream.state);
                        rest = &[];
                        break None;
                    }
                };
                // A time in the future, as after a counter reset, must not hold its stream up for ever.
                if record.ticks > limit && record.ticks <= self.clock.ticks() {
                    break Some(record.ticks);
                }
                rest = after;
                if record.head.is(Kind::Fact) && record.head.flags() & CLOSING != 0 {
                    stream.closed = true;
                } else {
                    self.sink.record(&mut stream.state, record);
                }
            };
            stream.delivered = stream.buffer.len() - rest.len();
            if next.is_some() {
                return next;
            }
            if !self.refill(stream) {
                // Idle threads may be many, and should cost nothing.
                stream.buffer.shrink_to_fit();
                return None;
            }
        }
    }

    fn refill(&mut self, stream: &mut Stream<S::Stream>) -> bool {
        stream.buffer.drain(..std::mem::take(&mut stream.delivered));
        let kept = stream.buffer.len();
        while stream.buffer.len() == kept {
            let Some(&chunk) = stream.chunks.get(&stream.sequence) else { return false };
            let descriptor = &self.chunks.pool.descriptors()[chunk as usize];
            let (words, is_sealed) = descriptor.readable();
            let end = words.clamp(stream.copied, CHUNK_WORDS);
            let waited = descriptor.waited.each_ref().map(|ticks| ticks.load(Relaxed));
            if stream.copied == 0 && end > 0 && waited != [0; 2] {
                self.sink.stall(&mut stream.state, waited);
            }
            self.chunks.pool.copy_published(chunk, stream.copied..end, &mut stream.buffer);
            self.words += end - std::mem::replace(&mut stream.copied, end);
            if !is_sealed {
                break;
            }
            self.chunks.free(chunk);
            stream.chunks.remove(&stream.sequence);
            (stream.sequence, stream.copied) = (stream.sequence + 1, 0);
        }
        let is_full = |&&chunk: &&u32| self.chunks.pool.descriptors()[chunk as usize].readable().1;
        let next = stream.chunks.get(&stream.sequence).filter(is_full).map(|&chunk| self.chunks.pool.words(chunk));
        stream.to_next_chunk = next.map_or(0, |next| next.as_ptr().addr().wrapping_sub(stream.buffer.as_ptr().addr()));
        stream.buffer.len() > kept
    }
}

/// Takes the quick ways for as long as one of them gets further, and returns the rest.
#[inline(never)]
fn offer_all<'a, S: Sink>(
    sink: &mut S,
    stream: &mut S::Stream,
    mut words: &'a [u64],
    limits: [u64; 2],
    to_next_chunk: usize,
) -> &'a [u64] {
    loop {
        // Another core wrote that chunk, and copying it unannounced would take a fifth of the recorder's time.
        for line in [0, 64] {
            os::prefetch_for_later(words.as_ptr().addr().wrapping_add(to_next_chunk).wrapping_add(line));
        }
        if let Some((call, after)) = FlatCall::split(words)
            && is_due(sink, call.enter, call.leave, limits)
            && sink.flat_call(stream, call)
        {
            words = after;
        } else if let Some((record, after)) = Record::split_bare(words, Kind::Named)
            && record.ticks <= limits[0]
            && sink.named(stream, record)
        {
            words = after;
        } else if let Some(after) = offer_call(sink, stream, words, limits) {
            words = after;
        } else {
            return words;
        }
    }
}

/// Apart, so that the other ways have the registers to themselves.
#[inline(never)]
fn offer_call<'a, S: Sink>(
    sink: &mut S,
    stream: &mut S::Stream,
    words: &'a [u64],
    limits: [u64; 2],
) -> Option<&'a [u64]> {
    let (enter, after) = Record::split_bare(words, Kind::Enter)?;
    let (leave, after) = Record::split(after).ok().filter(|(leave, _)| leave.head.is(Kind::Leave))?;
    (is_due(sink, enter, leave, limits) && sink.call(stream, enter, leave)).then_some(after)
}

#[inline(always)]
fn is_due(sink: &impl Sink, enter: Record, leave: Record, [limit, horizon]: [u64; 2]) -> bool {
    leave.ticks <= limit || leave.ticks <= horizon && sink.may_overtake(enter)
}
