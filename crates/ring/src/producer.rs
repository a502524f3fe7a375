//! The traced program's end. Writing a record takes no lock, makes no system call and allocates nothing.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crate::descriptor::Descriptor;
use crate::named::{Extras, MAX_NAME_BYTES, Named};
use crate::os::{self, Clock, Mapping};
use crate::pool::{BACKLOG_CHUNKS, CHUNK_WORDS, FAMILY_LEASE, Pool, State, UNLEASED};
use crate::record::{CLOSING, CONTINUED, Fact, Head, Kind, Piece, TRUNCATED};
use crate::{Mailbox, NoReply, Settings};

const RETRY: Duration = Duration::from_micros(200);
/// How long a wait for room lasts before it asks whether the recorder still lives.
const PATIENCE: Duration = Duration::from_millis(100);
const DETACHED: u8 = 1;
const HELD_BACK: u8 = 2;
const PIECE_BYTES: usize = 4096;
/// Two cache lines, far enough ahead for them to come from another die.
const PREFETCH_WORDS: [usize; 2] = [192, 200];

/// A process's view of the ring. It keeps no descriptor, since programs may close them all, and it survives `fork`.
pub struct Attachment {
    pool: Pool,
    mailbox: Option<Mailbox>,
    path: String,
    token: u64,
    pub clock: Clock,
    pub settings: Settings,
    /// Of [`DETACHED`] and [`HELD_BACK`].
    flags: AtomicU8,
}

/// One process image's identity in the ring. A forked child needs its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Membership(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Stopped,
    TooManyThreads,
}

impl Attachment {
    /// Attaches to the ring at [`crate::Consumer::address`].
    pub fn open(address: &str) -> io::Result<Self> {
        let (token, path) = address.split_once(':').ok_or(io::ErrorKind::InvalidInput)?;
        let token = u64::from_str_radix(token, 16).map_err(|_| io::ErrorKind::InvalidInput)?;
        let file = open_ring(path, token)?;
        // Without it the recorder merely does not wait for this process.
        _ = os::lease(&file, FAMILY_LEASE);
        let pool = Pool::map(&file)?;
        let counts_cycles = pool.header().uses_cycle_counter.load(Relaxed) != 0;
        let clock = if counts_cycles { Clock::CycleCounter } else { Clock::Monotonic };
        let mailbox = pool.header().mailbox.load(Relaxed).checked_sub(1).and_then(|descriptor| {
            let (folder, _) = path.rsplit_once('/')?;
            Mailbox::map(&open_ring(&format!("{folder}/{descriptor}"), token).ok()?).ok()
        });
        Ok(Self { settings: pool.settings(), pool, mailbox, path: path.into(), token, clock, flags: AtomicU8::new(0) })
    }

    /// Whether the recorder takes requests, even if this process could not map its mailbox.
    pub fn has_mailbox(&self) -> bool {
        self.pool.header().mailbox.load(Relaxed) != 0
    }

    /// Sends the recorder a request, and waits for its reply.
    pub fn ask(&self, request: &[u8]) -> Result<Vec<u8>, NoReply> {
        let is_gone = || self.state() == State::Stopped || self.has_lost_recorder();
        os::keeping_errno(|| self.mailbox.as_ref().ok_or(NoReply::Gone)?.ask(request, is_gone))
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        match (self.flags.load(Relaxed), self.pool.state()) {
            (0, state) => state,
            (HELD_BACK, State::Recording | State::Paused) => State::Paused,
            _ => State::Stopped,
        }
    }

    /// Pauses this process alone, or ends that.
    pub fn hold_back(&self, is_held: bool) {
        _ = if is_held { self.flags.fetch_or(HELD_BACK, Relaxed) } else { self.flags.fetch_and(!HELD_BACK, Relaxed) };
    }

    /// Switches this process off for good.
    pub fn detach(&self) {
        if self.flags.fetch_or(DETACHED, Relaxed) & DETACHED == 0 {
            self.pool.header().processes_lost.fetch_add(1, Relaxed);
        }
    }

    pub fn count_lost_event(&self) {
        self.pool.header().events_lost.fetch_add(1, Relaxed);
    }

    /// Takes an id, and a lease that the kernel ends at exit, `exec` or `kill -9`.
    pub fn join(&self) -> Membership {
        let id = self.pool.header().processes_started.fetch_add(1, Relaxed) % (UNLEASED - 1) + 1;
        let leased = open_ring(&self.path, self.token).and_then(|file| os::lease(&file, id).and(Mapping::pin(&file)));
        Membership(if leased.is_ok() { id } else { id | UNLEASED })
    }

    /// Opens a stream for the calling thread. A `patient` caller waits a little for other threads to end.
    pub fn producer(&'static self, member: Membership, patient: bool) -> Result<Producer, Refusal> {
        let header = self.pool.header();
        let deadline = Instant::now() + if patient { PATIENCE } else { Duration::ZERO };
        // One chunk always stays spare, so that an admitted thread can never wait for ever.
        let admit = |started: u32| (self.live_streams(started) < self.pool.chunks - 1).then(|| started.wrapping_add(1));
        let number = loop {
            match header.streams_started.fetch_update(Relaxed, Relaxed, admit) {
                Ok(number) => break number,
                Err(_) if Instant::now() >= deadline => return Err(Refusal::TooManyThreads),
                Err(_) => std::thread::sleep(RETRY),
            }
        };
        let owner = u64::from(member.0) << 32 | u64::from(number);
        let (room, descriptor) = self.claim(owner, 1).ok_or(Refusal::Stopped)?;
        Ok(Producer { ring: self, owner, sequence: 1, room, descriptor })
    }

    fn live_streams(&self, started: u32) -> u32 {
        // `started` may be older than the count it is compared with.
        (started.wrapping_sub(self.pool.header().streams_retired.load(Relaxed)) as i32).max(0) as u32
    }

    /// Waits for a free chunk, unless recording stops or the recorder is gone.
    fn claim(&self, owner: u64, sequence: u64) -> Option<(&[AtomicU64], &Descriptor)> {
        let mut waited = [0; 2];
        let chunk = self.try_claim(owner).or_else(|| {
            waited[0] = self.clock.ticks();
            let chunk = os::keeping_errno(|| self.wait_and_claim(owner));
            waited[1] = self.clock.ticks();
            chunk
        })?;
        let descriptor = &self.pool.descriptors()[chunk as usize];
        descriptor.announce(sequence, waited);
        Some((self.pool.words(chunk), descriptor))
    }

    fn wait_and_claim(&self, owner: u64) -> Option<u32> {
        let mut checked = Instant::now();
        while self.state() != State::Stopped {
            std::thread::sleep(RETRY);
            if let Some(chunk) = self.try_claim(owner) {
                return Some(chunk);
            }
            if checked.elapsed() >= PATIENCE {
                checked = Instant::now();
                if self.has_lost_recorder() {
                    self.detach();
                }
            }
        }
        None
    }

    fn has_lost_recorder(&self) -> bool {
        match self.pool.header().recorder.load(Relaxed) {
            0 => open_ring(&self.path, self.token).is_err(),
            mark => mark & os::OWNER_DIED != 0,
        }
    }

    fn try_claim(&self, owner: u64) -> Option<u32> {
        let header = self.pool.header();
        let live = self.live_streams(header.streams_started.load(Relaxed));
        let usable = self.pool.chunks.min(BACKLOG_CHUNKS.saturating_add(live));
        header.chunks_in_use.fetch_max(usable, Relaxed);
        let first = header.next_chunk.load(Relaxed) % usable;
        let chunk = (first..usable).chain(0..first).find(|&at| self.pool.descriptors()[at as usize].claim(owner))?;
        header.next_chunk.store(chunk + 1, Relaxed);
        Some(chunk)
    }
}

fn open_ring(path: &str, token: u64) -> io::Result<File> {
    // After the recorder's death its pid, and so this path, may come to name anything at all.
    if !std::fs::read_link(path)?.to_string_lossy().starts_with("/memfd:gpuscope-ring") {
        return Err(io::ErrorKind::NotFound.into());
    }
    let file = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let mut found = [0; 8];
    file.read_exact_at(&mut found, 0)?;
    if u64::from_ne_bytes(found) == token { Ok(file) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// One thread's stream. Once the ring has stopped, records may be discarded.
pub struct Producer {
    ring: &'static Attachment,
    owner: u64,
    sequence: u64,
    /// The unwritten rest of the current chunk.
    room: &'static [AtomicU64],
    descriptor: &'static Descriptor,
}

/// Stands in for a chunk's count while a producer has no chunk.
static NOWHERE: Descriptor = Descriptor {
    owner: AtomicU64::new(0),
    sequence: AtomicU64::new(0),
    waited: [const { AtomicU64::new(0) }; 2],
    published: AtomicU32::new(0),
};

impl Producer {
    /// Reads the clock last, so that the call's time excludes the cost of recording it.
    #[inline(always)]
    pub fn enter<const N: usize>(&mut self, function: u32, arguments: [u64; N]) {
        self.enter_with(function, arguments.into_iter());
    }

    #[inline(always)]
    pub fn enter_with(&mut self, function: u32, arguments: impl ExactSizeIterator<Item = u64>) {
        // The recorder's core read these lines last, and stores that have to fetch them would hold the program up.
        PREFETCH_WORDS.iter().for_each(|&ahead| os::prefetch_for_writing(self.room.as_ptr().wrapping_add(ahead)));
        let clock = self.ring.clock;
        self.write(Head::new(Kind::Enter, 0, arguments.len() + 2, function), |body| {
            body[1..].iter().zip(arguments).for_each(|(slot, word)| slot.store(word, Relaxed));
            body[0].store(clock.ticks(), Relaxed);
        });
    }

    /// Writes a record whose words follow its head as they are.
    #[inline(always)]
    pub fn record(&mut self, kind: Kind, flags: u8, detail: u32, words: &[u64]) {
        self.write(Head::new(kind, flags, words.len() + 1, detail), |body| store(body, words));
    }

    #[inline(always)]
    pub fn data(&mut self, position: u8, width: u8, bytes: &[u8], truncated: bool) {
        let flags = if truncated { TRUNCATED } else { 0 };
        let mut one_word = |word: u64| {
            self.record(Kind::Data, flags, Piece { position, width, bytes: bytes.len() as u16 }.to_detail(), &[word]);
        };
        // Nearly all kernel arguments and outputs have one of these sizes.
        if let Ok(bytes) = bytes.try_into() {
            one_word(u64::from_le_bytes(bytes));
        } else if let Ok(bytes) = bytes.try_into() {
            one_word(u32::from_le_bytes(bytes).into());
        } else {
            self.pieces(position, width, bytes, flags);
        }
    }

    fn pieces(&mut self, position: u8, width: u8, mut bytes: &[u8], mut flags: u8) {
        loop {
            let (piece, rest) = bytes.split_at(bytes.len().min(PIECE_BYTES));
            let detail = Piece { position, width, bytes: piece.len() as u16 }.to_detail();
            self.write(Head::new(Kind::Data, flags, piece.len().div_ceil(8) + 1, detail), |body| {
                store_bytes(body, piece)
            });
            if rest.is_empty() {
                return;
            }
            (bytes, flags) = (rest, flags | CONTINUED);
        }
    }

    pub fn fact(&mut self, fact: Fact, words: &[u64], texts: &[&[u8]]) {
        for (position, text) in texts.iter().enumerate() {
            self.data(position as u8, 1, text, false);
        }
        let ticks = self.ring.clock.ticks();
        self.write(Head::new(Kind::Fact, 0, words.len() + 2, fact as u32), |body| {
            body[0].store(ticks, Relaxed);
            store(&body[1..], words);
        });
    }

    /// Reads the clock last, as [`Producer::enter`] does.
    #[inline(always)]
    pub fn named<const N: usize>(&mut self, named: Named, words: [u64; N], extras: Option<Extras>, text: &[u8]) {
        os::prefetch_for_writing(self.room.as_ptr().wrapping_add(PREFETCH_WORDS[0]));
        let (clock, text) = (self.ring.clock, &text[..text.len().min(MAX_NAME_BYTES)]);
        let (code, extra_words) = extras.map(Extras::to_words).unwrap_or_default();
        let before_text = 1 + N + if extras.is_some() { 2 } else { 0 };
        self.write(
            named.head(code, 1 + before_text + text.len().div_ceil(8)),
            #[inline(always)]
            |body| {
                let (front, back) = body.split_at(before_text);
                store(&front[1..], &words);
                store(&front[1 + N..], &extra_words);
                store_bytes(back, text);
                front[0].store(clock.ticks(), Relaxed);
            },
        );
    }

    /// No other stream has the same, and it is not 0.
    pub fn stream(&self) -> u64 {
        self.owner
    }

    /// It changes with every record.
    pub fn position(&self) -> u64 {
        self.sequence * (CHUNK_WORDS as u64 + 1) - self.room.len() as u64
    }

    /// Ends the stream and gives its chunk back.
    pub fn close(mut self) {
        self.record(Kind::Fact, CLOSING, 0, &[self.ring.clock.ticks()]);
    }

    #[inline(always)]
    fn write(&mut self, head: Head, fill: impl FnOnce(&[AtomicU64])) {
        let words = head.words();
        if self.room.len() < words {
            self.next_chunk();
        }
        let Some(([first, body @ ..], rest)) = self.room.split_at_checked(words) else { return };
        first.store(head.0, Relaxed);
        fill(body);
        self.room = rest;
        self.descriptor.publish(CHUNK_WORDS - rest.len());
    }

    #[cold]
    fn next_chunk(&mut self) {
        self.descriptor.seal(CHUNK_WORDS - self.room.len());
        self.sequence += 1;
        let claimed = (self.ring.state() != State::Stopped).then(|| self.ring.claim(self.owner, self.sequence));
        (self.room, self.descriptor) = claimed.flatten().unwrap_or((&[], &NOWHERE));
    }
}

/// Pads the last word with zeros.
#[inline(always)]
pub(crate) fn store_bytes(slots: &[AtomicU64], bytes: &[u8]) {
    let (whole, tail) = bytes.as_chunks();
    slots.iter().zip(whole).for_each(|(slot, &bytes)| slot.store(u64::from_le_bytes(bytes), Relaxed));
    if let Some(slot) = slots.get(whole.len()) {
        let word = match (tail.first_chunk(), tail.last_chunk()) {
            (Some(&low), Some(&high)) => {
                u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << ((tail.len() - 4) * 8)
            }
            _ => tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        slot.store(word, Relaxed);
    }
}

#[inline(always)]
fn store(slots: &[AtomicU64], words: &[u64]) {
    slots.iter().zip(words).for_each(|(slot, &word)| slot.store(word, Relaxed));
}
