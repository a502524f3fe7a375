//! Where many blocks cover the same time, as those of a job's ranks do, holding them all would take too much memory.
//! They are then copied to a temporary recording, each sorted and cut into small blocks.

use std::io::{self, BufWriter, Write};

use gpuscope_trace::{
    Allocation, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work, Writer,
};

use crate::selected::Timed;

/// About 80 MB, decoded.
const HELD_ROWS: u64 = 320_000;
/// Smaller blocks would cost more in headers than they save.
const FEWEST_ROWS: u64 = 512;

pub fn if_crowded(reader: &Reader, blocks: &[&Block]) -> io::Result<Option<Reader>> {
    let (most_blocks, most_rows) = peak(blocks);
    if most_rows <= HELD_ROWS {
        return Ok(None);
    }
    let split = split(reader, blocks, (HELD_ROWS / 2 / most_blocks).max(FEWEST_ROWS) as usize);
    split.map(Some).map_err(|error| {
        let folder = std::env::temp_dir();
        io::Error::other(format!("a temporary file in {} failed: {error}; TMPDIR chooses the folder", folder.display()))
    })
}

/// The most blocks, and the most rows, that cover one instant.
fn peak(blocks: &[&Block]) -> (u64, u64) {
    // Those without times are visited one after the other.
    let timed = blocks.iter().filter(|block| block.extent.has_times());
    let edges = timed.flat_map(|b| [(b.extent.first_ns, false, b.rows), (b.extent.last_ns, true, b.rows)]);
    let mut edges: Vec<_> = edges.collect();
    edges.sort_unstable();
    let (mut now, mut most) = ((0, 0), (0, 0));
    for (_, is_end, rows) in edges {
        now = if is_end { (now.0 - 1, now.1 - u64::from(rows)) } else { (now.0 + 1, now.1 + u64::from(rows)) };
        most = (most.0.max(now.0), most.1.max(now.1));
    }
    most
}

fn split(reader: &Reader, blocks: &[&Block], size: usize) -> io::Result<Reader> {
    let file = tempfile::tempfile()?;
    let mut writer = Writer::new(BufWriter::new(&file))?;
    for block in blocks {
        let copy = match block.table {
            Call::ID => copy_calls,
            Work::ID => copy::<Work, _>,
            Allocation::ID => copy::<Allocation, _>,
            Range::ID => copy::<Range, _>,
            Mark::ID => copy::<Mark, _>,
            Frame::ID => copy::<Frame, _>,
            Counter::ID => copy::<Counter, _>,
            Sample::ID => copy::<Sample, _>,
            _ => copy::<Stall, _>,
        };
        copy(reader, block, size, &mut writer)?;
    }
    writer.finish()?;
    Reader::from_file(file).map_err(io::Error::other)
}

fn copy_calls<W: Write>(reader: &Reader, block: &Block, size: usize, writer: &mut Writer<W>) -> io::Result<()> {
    let (calls, arguments) = reader.calls_with_arguments(block);
    order(&calls).chunks(size).try_for_each(|part| {
        part.iter().for_each(|&(_, row)| writer.copy_call(&calls[row], &arguments, row));
        writer.flush()
    })
}

fn copy<T: Timed, W: Write>(reader: &Reader, block: &Block, size: usize, writer: &mut Writer<W>) -> io::Result<()> {
    let rows = reader.rows::<T>(block);
    order(&rows).chunks(size).try_for_each(|part| {
        part.iter().for_each(|&(_, row)| writer.push(&rows[row]));
        writer.flush()
    })
}

fn order(rows: &[impl Timed]) -> Vec<(Option<u64>, usize)> {
    let mut order: Vec<_> = rows.iter().map(Timed::time).zip(0..).collect();
    order.sort();
    order
}
