//! The tables that grow with the run. Columns named `name` hold ids of `strings`.

use super::{Attributes, CallFlags, Direction, Layer, MemoryKind, Timing, WorkKind};
use crate::codec::table::table;
use crate::{Event, Extent, Table};

/// A table's id, its name, and the id and name of each column.
pub type TableSchema = (u16, &'static str, &'static [(u16, &'static str)]);

table! {
    /// One API call. Its arguments are read apart from it: see [`crate::Reader::calls_with_arguments`].
    Call = 64, "calls" {
        /// Counts calls in their order of entry, over all threads.
        1 Runs id: u64,
        /// Counts them in their order of return.
        2 Runs return_order: Option<u64>,
        3 Runs thread: u32,
        4 Plain function: u32,
        5 Delta start: Option<u64>,
        6 Plain duration: Option<u64>,
        7 Runs flags: CallFlags,
        /// The API's code for the outcome.
        8 Runs status: Option<i64>,
        /// The stack it was made from.
        9 Delta site: Option<u32>,
    }
}

table! {
    /// One thing that a device did.
    Work = 65, "work" {
        1 Runs id: u64,
        2 Runs queue: u32,
        3 Plain kind: WorkKind,
        4 Plain name: Option<u32>,
        /// The call that caused it, and when that call began.
        5 Delta call: Option<u64>,
        6 Delta issued: Option<u64>,
        7 Delta queued: Option<u64>,
        8 Delta submitted: Option<u64>,
        9 Delta start: Option<u64>,
        10 Plain duration: Option<u64>,
        11 Runs timing: Option<Timing>,
        12 Runs layer: Layer,
        /// The work, in another layer, that this is part of.
        13 Delta parent: Option<u64>,
        14 Delta bytes: Option<u64>,
        15 Plain direction: Option<Direction>,
        16 Plain source_memory: Option<MemoryKind>,
        17 Plain destination_memory: Option<MemoryKind>,
        /// Equal for transfers of equal content.
        18 Plain hash: Option<u64>,
        19 Bytes attributes: Option<Attributes>,
    }
}

/// The attributes of a draw that a replay timed. Its call, frame and program are those of the replayed trace.
pub struct DrawKeys;

impl DrawKeys {
    pub const CALL: &str = "trace_call";
    pub const FRAME: &str = "trace_frame";
    /// 0 stands for the fixed functions.
    pub const PROGRAM: &str = "program";
    /// The call that made the program.
    pub const PROGRAM_CALL: &str = "program_call";
    pub const CPU_NS: &str = "cpu_ns";
    pub const PIXELS: &str = "pixels";
}

impl Work {
    /// Where it stands on the timeline: at its start, or at its call if the device gave no times.
    #[inline]
    pub fn time(&self) -> Option<u64> {
        self.start.or(self.issued)
    }

    /// Whether it is or holds a kernel that was rewritten, so that its duration is not the program's own.
    #[inline]
    pub fn is_instrumented(&self) -> bool {
        self.timing == Some(Timing::INSTRUMENTED)
    }
}

table! {
    /// Device memory from birth to release.
    Allocation = 66, "allocations" {
        1 Runs process: u32,
        2 Runs device: Option<u32>,
        /// Its address, or the handle that stands for it.
        3 Delta address: u64,
        4 Delta bytes: Option<u64>,
        5 Plain memory: Option<MemoryKind>,
        6 Delta start: Option<u64>,
        7 Plain duration: Option<u64>,
        8 Delta call: Option<u64>,
        9 Delta release_call: Option<u64>,
    }
}

table! {
    /// A span that the program named, on a thread or on a device's queue.
    Range = 67, "ranges" {
        1 Runs thread: Option<u32>,
        2 Runs queue: Option<u32>,
        3 Plain name: u32,
        4 Runs domain: Option<u32>,
        5 Delta start: Option<u64>,
        6 Plain duration: Option<u64>,
        7 Delta first_call: Option<u64>,
        8 Delta last_call: Option<u64>,
        9 Bytes attributes: Option<Attributes>,
    }
}

table! {
    /// An instant that the program named.
    Mark = 68, "marks" {
        1 Runs thread: Option<u32>,
        2 Plain name: u32,
        3 Runs domain: Option<u32>,
        4 Delta time: Option<u64>,
        5 Delta call: Option<u64>,
        6 Bytes attributes: Option<Attributes>,
    }
}

table! {
    /// From the end of one present to the end of the next.
    Frame = 69, "frames" {
        1 Runs process: u32,
        /// Counted from 0 in each process.
        2 Runs index: u64,
        3 Delta start: Option<u64>,
        4 Plain duration: Option<u64>,
        5 Delta first_call: Option<u64>,
        6 Delta last_call: Option<u64>,
    }
}

table! {
    /// One reading of a metric.
    Counter = 70, "counters" {
        1 Plain metric: u32,
        2 Delta time: u64,
        /// A reading is one or the other, so that large counts stay exact.
        3 Delta integer: Option<i64>,
        4 Plain real: Option<f64>,
    }
}

impl Counter {
    pub fn value(&self) -> Option<f64> {
        self.integer.map(|integer| integer as f64).or(self.real).filter(|value| value.is_finite())
    }
}

table! {
    /// Where a thread was when the CPU profiler looked.
    Sample = 71, "samples" {
        1 Plain thread: u32,
        2 Delta time: u64,
        3 Plain stack: Option<u32>,
        /// How much of `metric` the sample stands for.
        4 Delta weight: Option<u64>,
        5 Runs metric: Option<u32>,
        6 Plain cpu: Option<u32>,
    }
}

impl Sample {
    /// The names of the metrics for weights in nanoseconds and in cycles. A row with either says that sampling was on.
    pub const CPU_TIME: &str = "sampled_cpu_time";
    pub const CYCLES: &str = "sampled_cycles";
}

table! {
    /// A metric for one launch and one source line. [`super::kernel_metrics`] has the names.
    KernelLine = 72, "kernel_lines" {
        1 Runs work: u64,
        2 Runs source: Option<u32>,
        3 Delta line: Option<u32>,
        4 Plain metric: u32,
        5 Plain value: u64,
        /// Below 1 if the value was scaled up from that share of the work-items.
        6 Runs sampled_share: Option<f64>,
        /// Which of the line's blocks, branches, loops, accesses or regions it is about.
        7 Plain site: Option<u32>,
    }
}

table! {
    /// One part of the data that calls point to. Parts let a blob outgrow a block.
    Blob = 73, "blobs" {
        1 Delta id: u64,
        2 Plain total_bytes: u64,
        3 Plain offset: u64,
        4 Bytes data: Vec<u8>,
    }
}

table! {
    /// A thread waited for the recorder to make room.
    Stall = 74, "stalls" {
        1 Plain thread: u32,
        2 Delta start: u64,
        3 Plain duration: u64,
    }
}

table! {
    /// Both of a host's clocks at one instant, to line up recordings from several hosts.
    ClockSnapshot = 75, "clock_snapshots" {
        1 Runs host: u32,
        2 Delta time: u64,
        /// `CLOCK_REALTIME`.
        3 Delta unix_time: i64,
    }
}

macro_rules! events {
    ($($row:ident: |$this:pat_param, $extent:pat_param| $cover:block)+) => {
        $(impl Event for $row {
            #[inline(always)]
            fn cover(&self, $extent: &mut Extent) {
                let $this = self;
                $cover
            }
        })+

        pub const EVENT_TABLES: &[TableSchema] = &[$(($row::ID, $row::NAME, $row::COLUMN_NAMES)),+];
    };
}

events! {
    Call: |call, extent| {
        extent.cover_span(call.start, call.duration);
        extent.cover_call(Some(call.id));
    }
    Work: |work, extent| {
        extent.cover_span(work.time(), work.duration);
        extent.cover_call(work.call);
    }
    Allocation: |allocation, extent| {
        extent.cover_span(allocation.start, allocation.duration);
        extent.cover_call(allocation.call);
        extent.cover_call(allocation.release_call);
    }
    Range: |range, extent| {
        extent.cover_span(range.start, range.duration);
        extent.cover_call(range.first_call);
        extent.cover_call(range.last_call);
    }
    Mark: |mark, extent| {
        extent.cover_span(mark.time, None);
        extent.cover_call(mark.call);
    }
    Frame: |frame, extent| {
        extent.cover_span(frame.start, frame.duration);
        extent.cover_call(frame.first_call);
        extent.cover_call(frame.last_call);
    }
    Counter: |counter, extent| { extent.cover_span(Some(counter.time), None) }
    Sample: |sample, extent| { extent.cover_span(Some(sample.time), None) }
    KernelLine: |_, _| {}
    Blob: |_, _| {}
    Stall: |stall, extent| { extent.cover_span(Some(stall.start), Some(stall.duration)) }
    ClockSnapshot: |snapshot, extent| { extent.cover_span(Some(snapshot.time), None) }
}
