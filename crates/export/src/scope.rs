//! A part of a recording, as a recording.

use std::io::{self, Write};

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::{all, selected};
use gpuscope_trace::{
    Allocation, Blob, Call, ClockSnapshot, Counter, Event, Frame, Mark, Range, Reader, Sample, Stall, Work, Writer,
};

use crate::restated::Restater;
use crate::selected::{allocations_at_the_edges, kernel_lines, work_at_the_edges};

pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let mut recording = Writer::new(out)?;
    let writer = &mut recording;
    crate::carried::definitions(reader, selection).write_to(writer);
    let replayed = selection.with_prelude(reader);
    for block in reader.blocks_of::<Call>().filter(|block| replayed.may_include(block)) {
        let (calls, arguments) = reader.calls_with_arguments(block);
        for (row, call) in calls.iter().enumerate().filter(|(_, call)| replayed.includes_call(call)) {
            writer.copy_call(call, &arguments, row);
        }
        check(writer)?;
    }
    let mut restater = Restater::new(reader);
    let work = selected::<Work>(reader, selection).chain(work_at_the_edges(reader, selection));
    let restated = |mut work| {
        restater.restate(&mut work);
        work
    };
    copy(writer, work.map(restated))?;
    copy(writer, selected::<Allocation>(reader, selection).chain(allocations_at_the_edges(reader, selection)))?;
    copy(writer, selected::<Range>(reader, selection))?;
    copy(writer, selected::<Mark>(reader, selection))?;
    copy(writer, selected::<Frame>(reader, selection))?;
    copy(writer, selected::<Counter>(reader, selection))?;
    copy(writer, selected::<Sample>(reader, selection))?;
    copy(writer, selected::<Stall>(reader, selection))?;
    copy(writer, kernel_lines(reader, selection))?;
    copy(writer, all::<Blob>(reader))?;
    copy(writer, all::<ClockSnapshot>(reader))?;
    crate::carried::notes(reader).iter().for_each(|note| writer.define(note));
    recording.finish().map(drop)
}

fn copy<T: Event>(writer: &mut Writer<impl Write>, mut rows: impl Iterator<Item = T>) -> io::Result<()> {
    rows.try_for_each(|row| {
        writer.push(&row);
        check(writer)
    })
}

/// Stops at a full disk, without reading the rest.
fn check(writer: &mut Writer<impl Write>) -> io::Result<()> {
    if writer.error().is_some() { writer.flush() } else { Ok(()) }
}
