//! The latest calls, on their way into the columns of `calls`.
//!
//! Most calls follow on from the one before: the next id, on the same thread, with the same outcome. So only the
//! function and the times are kept for each, and the rest once for a whole streak.

use super::column::{ColumnWriter, Encoding};
use crate::{Call, CallFlags, Extent, Table};

/// So that a batch stays in the first-level cache.
const ROWS: usize = 256;

struct Timed {
    function: u32,
    start: u64,
    duration: u64,
}

/// What a call shares with the others of its streak.
#[derive(Clone, Copy, Default, PartialEq)]
struct Common {
    /// Each less the call's row in the batch.
    id: u64,
    return_order: u64,
    thread: u32,
    flags: CallFlags,
    status: Option<i64>,
}

#[derive(Default)]
pub struct CallBatch {
    calls: Vec<Timed>,
    latest: Common,
    /// Each with its first row.
    streaks: Vec<(usize, Common)>,
}

impl CallBatch {
    /// False for a call that lacks a time or has a site, which must be written by itself.
    #[inline(always)]
    pub fn push(&mut self, call: &Call) -> bool {
        let &Call { id, return_order, thread, function, start, duration, flags, status, site } = call;
        let (Some(return_order), Some(start), Some(duration), None) = (return_order, start, duration, site) else {
            return false;
        };
        let row = self.calls.len();
        let [id, return_order] = [id, return_order].map(|count| count.wrapping_sub(row as u64));
        let common = Common { id, return_order, thread, flags, status };
        if common != self.latest || row == 0 {
            self.latest = common;
            self.streaks.push((row, common));
        }
        self.calls.push(Timed { function, start, duration });
        true
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.calls.len() == ROWS
    }

    /// Appends the calls to a block that has `first_row` rows, and returns how many they were.
    pub fn drain_into(&mut self, columns: &mut [ColumnWriter], first_row: u32, extent: &mut Extent) -> u32 {
        const { assert!(Call::COLUMNS.len() == 9, "every column of `calls` must be written here") };
        let [id, return_order, thread, function, start, duration, flags, status, site, ..] = columns else {
            unreachable!("a writer has every column of its table")
        };
        let (calls, count) = (&self.calls, self.calls.len());
        function.put_integers(const { encoding(3) }, calls.iter().map(|call| call.function.into()), count);
        start.put_integers(const { encoding(4) }, calls.iter().map(|call| call.start), count);
        duration.put_integers(const { encoding(5) }, calls.iter().map(|call| call.duration), count);
        let mut covered = *extent;
        calls.iter().for_each(|call| covered.cover_span(Some(call.start), Some(call.duration)));

        let ends = self.streaks.iter().skip(1).map(|&(row, _)| row).chain([count]);
        for (&(row, common), end) in self.streaks.iter().zip(ends) {
            let (length, rows) = ((end - row) as u64, first_row + row as u32..first_row + end as u32);
            let first_id = common.id.wrapping_add(row as u64);
            id.put_progression(first_id, 1, length);
            return_order.put_progression(common.return_order.wrapping_add(row as u64), 1, length);
            thread.put_progression(common.thread.into(), 0, length);
            flags.put_progression(common.flags.0.into(), 0, length);
            match common.status {
                Some(code) => status.put_progression(code as u64, 0, length),
                None => status.put_nulls(rows.clone()),
            }
            site.put_nulls(rows);
            [first_id, first_id.saturating_add(length - 1)].into_iter().for_each(|id| covered.cover_call(Some(id)));
        }
        *extent = covered;
        self.calls.clear();
        self.streaks.clear();
        count as u32
    }
}

const fn encoding(column: usize) -> Encoding {
    Call::COLUMNS[column].1
}
