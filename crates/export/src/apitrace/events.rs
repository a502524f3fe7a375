//! Splits calls into entries and returns. Rows are in order of return, and apitrace numbers calls by their entry.

use std::collections::BTreeMap;
use std::io;

use gpuscope_trace::{Block, Call, CallFlags, Reader};
use rustc_hash::FxHashMap;

use super::catalog::{Arguments, Catalog, Signature};
use super::encoder::Encoder;

pub struct Events<'a, F> {
    pub reader: &'a Reader,
    pub catalog: &'a Catalog<'a>,
    pub blocks: Vec<&'a Block>,
    /// The number of a call's thread, if the call is to be written.
    pub thread: F,
}

/// A call that began before one of an earlier block.
type Early<'a> = (Call, u64, &'a Signature<'a>, Arguments);

impl<'a, F: Fn(&Call) -> Option<u64>> Events<'a, F> {
    fn chosen(&self, call: &Call) -> Option<(u64, &'a Signature<'a>)> {
        let function = self.catalog.functions.get(&call.function).filter(|function| function.is_graphics)?;
        Some(((self.thread)(call)?, function))
    }

    /// There are few: at most one for each thread at each block's end.
    fn early(&self) -> BTreeMap<u64, Early<'a>> {
        let (mut early, mut reached) = (BTreeMap::new(), 0);
        for block in &self.blocks {
            if block.extent.first_call < reached {
                let (calls, all) = self.reader.calls_with_arguments(block);
                for (row, call) in calls.into_iter().enumerate().filter(|(_, call)| call.id < reached) {
                    let (Some((thread, function)), mut arguments) = (self.chosen(&call), Vec::new()) else { continue };
                    function.read(&all, row, &mut arguments);
                    early.insert(call.id, (call, thread, function, arguments));
                }
            }
            reached = reached.max(block.extent.last_call);
        }
        early
    }

    pub fn write(&self, encoder: &mut Encoder) -> io::Result<()> {
        let mut early = self.early();
        // The trace's number for each open call.
        let mut open = FxHashMap::<u64, u64>::default();
        let (mut count, mut arguments) = (0, Vec::new());
        for block in &self.blocks {
            let (calls, all) = self.reader.calls_with_arguments(block);
            let rows = calls.iter().enumerate().filter_map(|(row, call)| Some((row, call, self.chosen(call)?)));
            let rows = Vec::from_iter(rows);
            let is_new = |(_, call, _): &&(_, &Call, _)| !open.contains_key(&call.id) && !early.contains_key(&call.id);
            let mut entries = Vec::from_iter(rows.iter().filter(is_new));
            entries.sort_by_key(|(_, call, _)| call.id);
            let mut entries = entries.into_iter().peekable();
            for &(row, call, (_, function)) in &rows {
                let mut row_read = None;
                loop {
                    let next = entries.peek().map(|(_, call, _)| call.id).filter(|&id| id <= call.id);
                    let id = if let Some(first) = early.first_entry().filter(|e| *e.key() <= next.unwrap_or(call.id)) {
                        let (call, thread, function, arguments) = first.remove();
                        encoder.enter(&call, thread, function, &arguments);
                        call.id
                    } else if let Some(&(row, call, (thread, function))) = next.and_then(|_| entries.next()) {
                        function.read(&all, row, &mut arguments);
                        encoder.enter(call, thread, function, &arguments);
                        row_read = Some(row);
                        call.id
                    } else {
                        break;
                    };
                    open.insert(id, count);
                    count += 1;
                    encoder.flush(false)?;
                }
                if let Some(number) = open.remove(&call.id).filter(|_| !call.flags.contains(CallFlags::UNFINISHED)) {
                    if row_read != Some(row) {
                        function.read(&all, row, &mut arguments);
                    }
                    encoder.leave(number, function, &arguments);
                    encoder.flush(false)?;
                }
            }
        }
        Ok(())
    }
}
