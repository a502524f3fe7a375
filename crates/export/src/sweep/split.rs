//! Where many blocks cover the same time, as those of a job's ranks do, holding them all would take too much memory.
//! They are then copied to a temporary recording, each sorted and cut into small blocks.

use std::io::{self, BufWriter, Write};

use gpuscope_trace::{
    Allocation, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work, Writer,
};

use super::ahead::ahead;
use crate::selected::Timed;

/// About 80 MB, decoded.
const HELD_ROWS: u64 = 320_000;
/// Smaller blocks would cost more in headers than they save.
const FEWEST_ROWS: u64 = 512;
/// Larger ones would leave the processor's cache before their last rows are visited.
const MOST_ROWS: u64 = 2048;

pub fn if_crowded(reader: &Reader, blocks: &[&Block]) -> io::Result<Option<Reader>> {
    let (most_blocks, most_rows) = peak(blocks);
    if most_rows <= HELD_ROWS {
        return Ok(None);
    }
    let split = split(reader, blocks, (HELD_ROWS / 2 / most_blocks).clamp(FEWEST_ROWS, MOST_ROWS) as usize);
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
    let decoded = blocks.iter().map(|block| {
        let decode = match block.table {
            Call::ID => decode_calls,
            Work::ID => decode::<Work, _>,
            Allocation::ID => decode::<Allocation, _>,
            Range::ID => decode::<Range, _>,
            Mark::ID => decode::<Mark, _>,
            Frame::ID => decode::<Frame, _>,
            Counter::ID => decode::<Counter, _>,
            Sample::ID => decode::<Sample, _>,
            _ => decode::<Stall, _>,
        };
        decode(reader, block)
    });
    ahead(decoded, |decoded| -> io::Result<()> {
        for Sorted { order, copy_row } in decoded {
            for part in order.chunks(size) {
                part.iter().for_each(|&(_, row)| copy_row(row, &mut writer));
                writer.flush()?;
            }
        }
        Ok(())
    })?;
    writer.finish()?;
    Reader::from_file(file).map_err(io::Error::other)
}

type CopyRow<W> = Box<dyn Fn(usize, &mut Writer<W>) + Send>;

/// A block of any table.
struct Sorted<W: Write> {
    order: Vec<(Option<u64>, usize)>,
    copy_row: CopyRow<W>,
}

fn decode_calls<W: Write>(reader: &Reader, block: &Block) -> Sorted<W> {
    let (calls, arguments) = reader.calls_with_arguments(block);
    Sorted { order: order(&calls), copy_row: Box::new(move |row, to| to.copy_call(&calls[row], &arguments, row)) }
}

fn decode<T: Timed + Send + 'static, W: Write>(reader: &Reader, block: &Block) -> Sorted<W> {
    let rows = reader.rows::<T>(block);
    Sorted { order: order(&rows), copy_row: Box::new(move |row, to| to.push(&rows[row])) }
}

fn order(rows: &[impl Timed]) -> Vec<(Option<u64>, usize)> {
    let mut order: Vec<_> = rows.iter().map(Timed::time).zip(0..).collect();
    order.sort();
    order
}
