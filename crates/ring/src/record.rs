//! The records of a thread's stream: whole 64-bit words, of which the first is a [`Head`].
//!
//! [`Kind::Data`] and [`Kind::Submit`] have no time and belong to the timed record that follows them, which is how
//! one event spans any number of chunks.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Detail: the function. Ticks, then a word per parameter.
    Enter = 1,
    /// Detail: the status. Ticks, then the result if it is not the status.
    Leave,
    /// Detail: a [`Piece`]. Its bytes, padded to a word.
    Data,
    /// The call gave the device work: its ticket, its queue, and the size of a pixel or 0.
    Submit,
    /// Detail: the work's status. Ticks, its ticket, then, if the driver has them, the device's times of
    /// queueing, submission, start and end.
    Done,
    /// Detail: a [`Fact`]. Ticks, then what the fact lists.
    Fact,
    /// A range begins or ends, or the like: see [`crate::named`].
    Named,
}

/// What the probe learned, apart from calls. Texts travel as data in the order listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    /// Opens every stream. Words: pid, parent pid, tid. Text: the thread's name.
    Thread = 1,
    /// Text: the arguments, each ended by a zero byte.
    Command,
    /// Word: the status given to `exit`.
    Exit,
    /// Word: its handle. Texts: the device's key and name.
    Queue,
    /// Word: its handle. Text: its name.
    Kernel,
    /// Words: the address and size of device memory that pointers can name.
    Region,
    /// Word: its address.
    RegionFreed,
    /// Text: why something is not traced.
    Problem,
    /// Words: a [`crate::cuda::News`], then what that lists.
    Cuda,
    /// Text: a line of `/proc/PID/maps` for code that a site lies in.
    Code,
    /// Word: a return address. Text: where the compiler says that it is, as `;file;function;line;column;;`.
    Place,
    /// Words: the return addresses that lead to the open call, innermost first.
    Site,
    /// Word: a handle for whatever holds allocations. Texts, if it is of one device: that device's key and name.
    Owner,
    /// Words: its address, a [`MemoryKind`], its owner, and its size if that is known.
    Allocated,
    /// Word: its address.
    Retained,
    /// Word: its address.
    Released,
    /// Word: the ticks since which the thread has been hashing.
    Hashing,
    /// Word: the ticket of a copy whose [`Fact::Content`] may come after its end has been told.
    ContentDue,
    /// Words: a copy's ticket, and unless it has none, its hash, the host's address, and the device's with an offset.
    Content,
    /// A present has returned. Word: the number of the frame that it ends.
    Frame,
    /// Words: a queue, the ticks before its device's clock was read, and that clock's nanoseconds.
    Calibration,
    /// The open call gives a device work that [`Fact::Timed`] will tell of. Words: a ticket and the queue.
    Submitted,
    /// Words: the ticket, a [`crate::Span`], its depth, and the device's start and end if it has them. Text: its name.
    Timed,
    /// Word: a ticket of which there is no more to tell.
    Settled,
    /// Text: its name.
    RangeBegin,
    RangeEnd,
    /// Text: its name.
    Mark,
    /// Words: an [`crate::argument::Argument`]. Text: its first part, if it has one.
    Argument,
    /// Text: the next part of it.
    ArgumentPart,
    /// A call that a replay needs and the program never made. Words: its function, its arguments and its result.
    MadeUp,
    /// Word: a function. Text: why a replay of this call of it may differ.
    Unfaithful,
    /// Word: the ticks since which the thread has been copying data for a replay.
    Copying,
    /// The next work that the thread submits or times ran a twin. Words, unless it only holds such work: the launch's
    /// number, the recorder's number for its layout, and how many work-items it has if that is known.
    Instrumented = 64,
    /// Word: a launch's number. Data, unless it could not be read: its buffer of counters.
    Counted,
    /// Texts: a chosen kernel that ran as it was, and why. Word, if that was not one launch: 0.
    NotInstrumented,
    /// Word: the ticks since which `--instrument` has held the thread up.
    Instrumenting,
    /// Attributes for the next [`Fact::Timed`] of a ticket. Words: that, and numbers. Text: their keys, apart by blanks.
    Figures = 96,
}

impl Fact {
    pub fn from_detail(detail: u32) -> Option<Self> {
        use Fact::*;
        let general = [Thread, Command, Exit, Queue, Kernel, Region, RegionFreed, Problem, Cuda];
        let memory = [Code, Place, Site, Owner, Allocated, Retained, Released, Hashing, ContentDue, Content];
        let graphics = [Frame, Calibration, Submitted, Timed, Settled, RangeBegin, RangeEnd, Mark, Figures];
        let counts = [Instrumented, Counted, NotInstrumented, Instrumenting];
        let replay = [Argument, ArgumentPart, MadeUp, Unfaithful, Copying];
        general.into_iter().chain(memory).chain(graphics).chain(replay).chain(counts).find(|&f| f as u32 == detail)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// On the host, where the device can reach it.
    Pinned,
    /// The driver moves it between them.
    Managed,
}

/// Flags of [`Kind::Leave`].
pub const FAILED: u8 = 1;
/// Flags of [`Kind::Data`]: the bytes extend the previous piece; more were left out.
pub const CONTINUED: u8 = 1;
pub const TRUNCATED: u8 = 2;
/// Flags of [`Kind::Fact`]: the last record of its stream.
pub(crate) const CLOSING: u8 = 1;

#[derive(Debug, Clone, Copy)]
pub struct Head(pub u64);

impl Head {
    #[inline(always)]
    pub fn new(kind: Kind, flags: u8, words: usize, detail: u32) -> Self {
        Self(kind as u64 | u64::from(flags) << 8 | (words as u64) << 16 | u64::from(detail) << 32)
    }

    #[inline(always)]
    pub fn kind(self) -> Option<Kind> {
        Some(match self.0 as u8 {
            1 => Kind::Enter,
            2 => Kind::Leave,
            3 => Kind::Data,
            4 => Kind::Submit,
            5 => Kind::Done,
            6 => Kind::Fact,
            7 => Kind::Named,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn is(self, kind: Kind) -> bool {
        self.0 as u8 == kind as u8
    }

    #[inline(always)]
    pub fn flags(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// The record's length, this word included.
    #[inline(always)]
    pub fn words(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    #[inline(always)]
    pub fn detail(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The detail of a [`Kind::Data`] record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    /// The parameter that pointed to it.
    pub position: u8,
    /// The size of one element, so that the reader need not know the program's word size.
    pub width: u8,
    pub bytes: u16,
}

impl Piece {
    #[inline(always)]
    pub fn to_detail(self) -> u32 {
        u32::from(self.position) | u32::from(self.width) << 8 | u32::from(self.bytes) << 16
    }

    #[inline(always)]
    pub fn from_detail(detail: u32) -> Self {
        Self { position: detail as u8, width: (detail >> 8) as u8, bytes: (detail >> 16) as u16 }
    }
}
