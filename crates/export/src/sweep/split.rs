//! Where many blocks cover the same time, as those of a job's ranks do, holding them all would take too much memory.
//! They are then copied to temporary recordings, each sorted and cut into small blocks.

use std::io::{self, BufWriter, Write};
use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

use gpuscope_analysis::rows::{Event, Rows};
use gpuscope_trace::{Block, Reader, Writer};

use crate::restated::Restater;

/// About 80 MB, decoded.
const HELD_ROWS: u64 = 320_000;
/// Smaller blocks would cost more in headers than they save.
const FEWEST_ROWS: u64 = 512;
/// Larger ones would leave the processor's cache before their last rows are visited.
const MOST_ROWS: u64 = 2048;
/// Each holds a decoded block.
const MAX_THREADS: usize = 4;

/// The temporary recordings, or none if they are not needed.
pub fn if_crowded(reader: &Reader, blocks: &[&Block]) -> io::Result<Vec<Reader>> {
    let (most_blocks, most_rows) = peak(blocks);
    if most_rows <= HELD_ROWS {
        return Ok(Vec::new());
    }
    let size = (HELD_ROWS / 2 / most_blocks).clamp(FEWEST_ROWS, MOST_ROWS) as usize;
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let copies = thread::scope(|scope| {
        let shares = blocks.chunks(blocks.len().div_ceil(threads));
        let workers = Vec::from_iter(shares.map(|share| scope.spawn(move || split(reader, share, size))));
        let join = |worker: ScopedJoinHandle<_>| worker.join().unwrap_or_else(|panic| resume_unwind(panic));
        workers.into_iter().map(join).collect::<io::Result<_>>()
    });
    copies.map_err(|error| {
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
    let mut restater = Restater::new(reader);
    for block in blocks {
        let mut rows = Rows::read(reader, block);
        if let Rows::Work(work) = &mut rows {
            work.iter_mut().for_each(|work| restater.restate(work));
        }
        for part in rows.order(|event| Some(event.time())).chunks(size) {
            part.iter().for_each(|&(_, row)| copy(rows.event(row), &mut writer));
            writer.flush()?;
        }
    }
    writer.finish()?;
    Reader::from_file(file).map_err(io::Error::other)
}

fn copy(event: Event, to: &mut Writer<impl Write>) {
    match event {
        Event::Call(call, arguments) => to.copy_call(call, arguments.block, arguments.row),
        Event::Work(row) => to.push(row),
        Event::Allocation(row) => to.push(row),
        Event::Range(row) => to.push(row),
        Event::Mark(row) => to.push(row),
        Event::Frame(row) => to.push(row),
        Event::Counter(row) => to.push(row),
        Event::Sample(row) => to.push(row),
        Event::Stall(row) => to.push(row),
    }
}
