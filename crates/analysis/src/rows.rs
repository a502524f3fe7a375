//! Reads rows whatever their table: all of them, the selected ones, or a block's in some order.

use gpuscope_trace::{
    Allocation, ArgumentBlock, Arguments, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work,
};

use crate::Selection;

/// In the order of the file.
pub fn all<T: gpuscope_trace::Event>(reader: &Reader) -> impl Iterator<Item = T> {
    reader.blocks_of::<T>().flat_map(|block| reader.rows(block))
}

/// In the order of the file.
pub fn selected<T: Timed>(reader: &Reader, selection: &Selection) -> impl Iterator<Item = T> {
    let rows = selection.blocks::<T>(reader).flat_map(|block| reader.rows::<T>(block));
    rows.filter(|row| row.is_selected(selection))
}

/// A row that has a place in time.
pub trait Timed: gpuscope_trace::Event {
    fn time(&self) -> Option<u64>;
    fn is_selected(&self, selection: &Selection) -> bool;
}

macro_rules! timed {
    ($($row:ident: |$this:ident, $selection:ident| $time:expr, $is_selected:expr;)+) => {
        $(impl Timed for $row {
            #[inline]
            fn time(&self) -> Option<u64> {
                let $this = self;
                $time
            }

            #[inline]
            fn is_selected(&self, $selection: &Selection) -> bool {
                let $this = self;
                $is_selected
            }
        })+

        pub const TABLES: &[u16] = &[$($row::ID),+];

        impl Event<'_> {
            #[inline(always)]
            pub fn time(self) -> Option<u64> {
                match self {
                    $(Self::$row(row, ..) => Timed::time(row),)+
                }
            }

            #[inline(always)]
            pub fn is_selected(self, selection: &Selection) -> bool {
                match self {
                    $(Self::$row(row, ..) => row.is_selected(selection),)+
                }
            }
        }
    };
}

// What starts at one instant is listed in this order: a frame before its calls, and a call before its work.
timed! {
    Frame: |frame, s| frame.start, s.includes_frame(frame);
    Range: |range, s| range.start, s.includes_range(range);
    Call: |call, s| call.start, s.includes_call(call);
    Allocation: |one, s| one.start, s.includes_process_id(one.process) && s.includes_start(one.start);
    Work: |work, s| Work::time(work), s.includes_work(work);
    Mark: |mark, s| mark.time, mark.thread.is_none_or(|id| s.includes_thread(id)) && s.includes_start(mark.time);
    Counter: |counter, s| Some(counter.time), s.includes_counter(counter);
    Sample: |sample, s| Some(sample.time), s.includes_thread(sample.thread) && s.includes_start(Some(sample.time));
    Stall: |stall, s| Some(stall.start), s.includes_thread(stall.thread) && s.includes_start(Some(stall.start));
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Frame(&'a Frame),
    Range(&'a Range),
    Call(&'a Call, StoredArguments<'a>),
    Allocation(&'a Allocation),
    Work(&'a Work),
    Mark(&'a Mark),
    Counter(&'a Counter),
    Sample(&'a Sample),
    Stall(&'a Stall),
}

/// A call's arguments, which are decoded only on demand.
#[derive(Clone, Copy)]
pub struct StoredArguments<'a> {
    pub block: &'a ArgumentBlock,
    pub row: usize,
}

impl StoredArguments<'_> {
    pub fn decode(self) -> Option<Arguments> {
        self.block.get(self.row)
    }
}

/// One block.
pub enum Rows {
    Frames(Vec<Frame>),
    Ranges(Vec<Range>),
    Calls(Vec<Call>, ArgumentBlock),
    Allocations(Vec<Allocation>),
    Work(Vec<Work>),
    Marks(Vec<Mark>),
    Counters(Vec<Counter>),
    Samples(Vec<Sample>),
    Stalls(Vec<Stall>),
}

impl Rows {
    /// The block must be of one of the [`TABLES`].
    pub fn read(reader: &Reader, block: &Block) -> Self {
        match block.table {
            Frame::ID => Self::Frames(reader.rows(block)),
            Range::ID => Self::Ranges(reader.rows(block)),
            Call::ID => {
                let (calls, arguments) = reader.calls_with_arguments(block);
                Self::Calls(calls, arguments)
            }
            Allocation::ID => Self::Allocations(reader.rows(block)),
            Work::ID => Self::Work(reader.rows(block)),
            Mark::ID => Self::Marks(reader.rows(block)),
            Counter::ID => Self::Counters(reader.rows(block)),
            Sample::ID => Self::Samples(reader.rows(block)),
            _ => Self::Stalls(reader.rows(block)),
        }
    }

    #[inline(always)]
    fn get(&self, row: usize) -> Option<Event<'_>> {
        match self {
            Self::Frames(rows) => rows.get(row).map(Event::Frame),
            Self::Ranges(rows) => rows.get(row).map(Event::Range),
            Self::Calls(rows, block) => rows.get(row).map(|call| Event::Call(call, StoredArguments { block, row })),
            Self::Allocations(rows) => rows.get(row).map(Event::Allocation),
            Self::Work(rows) => rows.get(row).map(Event::Work),
            Self::Marks(rows) => rows.get(row).map(Event::Mark),
            Self::Counters(rows) => rows.get(row).map(Event::Counter),
            Self::Samples(rows) => rows.get(row).map(Event::Sample),
            Self::Stalls(rows) => rows.get(row).map(Event::Stall),
        }
    }

    /// Of a row that [`Self::order`] gave.
    #[inline(always)]
    pub fn event(&self, row: u32) -> Event<'_> {
        self.get(row as usize).expect("the block has this row")
    }

    /// The rows that have a key, in its order.
    #[inline]
    pub fn order<K: Ord>(&self, mut key: impl FnMut(Event) -> Option<K>) -> Vec<(K, u32)> {
        let events = (0..).map_while(|row| Some((self.get(row as usize)?, row)));
        let mut order = Vec::from_iter(events.filter_map(|(event, row)| Some((key(event)?, row))));
        // This sort is the one that gains from runs already in order.
        order.sort();
        order
    }
}
