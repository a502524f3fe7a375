//! A part of a recording, as a recording.

use std::io::{self, Write};

use gpuscope_analysis::Selection;
use gpuscope_trace::{
    Allocation, Blob, Call, ClockSnapshot, Counter, Event, Frame, KernelLine, Mark, Range, Reader, Sample, Stall, Work,
    Writer,
};
use rustc_hash::FxHashSet;

/// The writer keeps a slot for every id up to the largest.
const MAX_FUNCTION: u32 = 1 << 22;

pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = Writer::new(out)?;
    let mut definitions = reader.definitions().clone();
    definitions.notes.clear();
    definitions.write_to(&mut writer);
    copy_calls(reader, selection, &mut writer)?;

    let has_lines = reader.blocks_of::<KernelLine>().next().is_some();
    let mut launches = FxHashSet::default();
    let mut rows = Rows { reader, selection, writer: &mut writer };
    rows.copy(|work: &Work| {
        let is_kept = selection.includes_work(work);
        launches.extend((is_kept && has_lines).then_some(work.id));
        is_kept
    })?;
    let on_thread = |thread, time| selection.includes_thread(thread) && selection.includes_start(Some(time));
    let in_process = |process, start| selection.includes_process_id(process) && selection.includes_start(start);
    rows.copy(|allocation: &Allocation| in_process(allocation.process, allocation.start))?;
    rows.copy(|range: &Range| selection.includes_range(range))?;
    rows.copy(|mark: &Mark| {
        mark.thread.is_none_or(|id| selection.includes_thread(id)) && selection.includes_start(mark.time)
    })?;
    rows.copy(|frame: &Frame| in_process(frame.process, frame.start))?;
    rows.copy(|counter: &Counter| selection.includes_counter(counter))?;
    rows.copy(|sample: &Sample| on_thread(sample.thread, sample.time))?;
    rows.copy(|stall: &Stall| on_thread(stall.thread, stall.start))?;
    rows.copy_at_any_time(|line: &KernelLine| launches.contains(&line.work))?;
    rows.copy_at_any_time(|_: &Blob| true)?;
    rows.copy_at_any_time(|_: &ClockSnapshot| true)?;
    crate::notes(reader).iter().for_each(|note| writer.define(note));
    writer.finish().map(drop)
}

fn copy_calls(reader: &Reader, selection: &Selection, writer: &mut Writer<impl Write>) -> io::Result<()> {
    for block in reader.blocks_of::<Call>().filter(|block| selection.may_include(block)) {
        let (calls, arguments) = reader.calls_with_arguments(block);
        for (row, call) in calls.iter().enumerate() {
            if call.function > MAX_FUNCTION {
                return Err(io::Error::other(format!("the input numbers its functions past {MAX_FUNCTION}")));
            }
            if selection.includes_start(call.start) && selection.includes_thread(call.thread) {
                writer.copy_call(call, &arguments, row);
            }
        }
        check(writer)?;
    }
    Ok(())
}

struct Rows<'a, W: Write> {
    reader: &'a Reader,
    selection: &'a Selection,
    writer: &'a mut Writer<W>,
}

impl<W: Write> Rows<'_, W> {
    fn copy<T: Event>(&mut self, is_kept: impl FnMut(&T) -> bool) -> io::Result<()> {
        self.copy_blocks(true, is_kept)
    }

    fn copy_at_any_time<T: Event>(&mut self, is_kept: impl FnMut(&T) -> bool) -> io::Result<()> {
        self.copy_blocks(false, is_kept)
    }

    fn copy_blocks<T: Event>(&mut self, by_time: bool, mut is_kept: impl FnMut(&T) -> bool) -> io::Result<()> {
        for block in self.reader.blocks_of::<T>().filter(|block| !by_time || self.selection.may_include(block)) {
            self.reader.rows(block).iter().filter(|row| is_kept(row)).for_each(|row| self.writer.push(row));
            check(self.writer)?;
        }
        Ok(())
    }
}

/// Stops at a full disk, without reading the rest.
fn check(writer: &mut Writer<impl Write>) -> io::Result<()> {
    if writer.error().is_some() { writer.flush() } else { Ok(()) }
}
