//! Appends rows to a file, in blocks.

mod calls;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use self::calls::Calls;
use crate::block::{Block, END_BLOCK, EVENTS, Extent, FORMAT_VERSION, FileHeader};
use crate::catalog::IndexEntry;
use crate::codec::batch::Batch;
use crate::codec::column::ColumnWriter;
use crate::codec::payload::{Layout, Packer};
use crate::{Definition, EVENT_TABLES, Event, Table};

/// A block closes at either limit. Larger blocks compress no better, and cost more when one is damaged.
const BLOCK_ROWS: u32 = 1 << 15;
const BLOCK_BYTES: usize = 1 << 20;
/// The index goes out in parts, so that the writer's memory does not grow with the file.
const INDEX_ROWS: u32 = 1024;

/// Writes a recording. Adding a row cannot fail: the first error stops all output, and [`Writer::error`],
/// [`Writer::flush`] and [`Writer::finish`] report it.
pub struct Writer<W: Write> {
    output: Output<W>,
    definitions: BTreeMap<u16, Rows>,
    /// By their places in [`EVENT_TABLES`].
    events: [Option<Box<Events>>; EVENT_TABLES.len()],
    calls: Box<Calls>,
    /// Definition blocks that still await their second copy.
    unrepeated: Vec<(Block, Vec<u8>)>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut sink: W) -> io::Result<Self> {
        let file_id = RandomState::new().hash_one(0);
        let header = FileHeader { version: FORMAT_VERSION, file_id }.encode();
        sink.write_all(&header)?;
        let output = Output {
            sink,
            packer: Packer::new()?,
            index: Rows::new::<IndexEntry>(0),
            file_id,
            offset: header.len() as u64,
            sequence: 0,
            events: 0,
            error: None,
        };
        Ok(Self {
            output,
            definitions: BTreeMap::new(),
            events: [const { None }; _],
            calls: Calls::new(),
            unrepeated: Vec::new(),
        })
    }

    pub fn define<T: Definition>(&mut self, row: &T) {
        let rows = self.definitions.entry(T::ID).or_insert_with(|| Rows::new::<T>(0));
        rows.push(row);
        if rows.is_full() {
            self.write_definitions();
        }
    }

    pub fn push<T: Event>(&mut self, row: &T) {
        self.push_inlined(row);
    }

    /// For rows that come by the million. The caller's constants and nulls then cost next to nothing.
    #[inline(always)]
    pub fn push_inlined<T: Event>(&mut self, row: &T) {
        let place = const { place(T::ID) };
        let events = self.events[place].get_or_insert_with(Events::boxed::<T>);
        if !events.hold(row) {
            events.push_alone(row);
        } else if !events.batch.is_full() {
            return;
        }
        self.close_batch(place);
    }

    pub fn error(&self) -> Option<&io::Error> {
        self.output.error.as_ref()
    }

    /// Hands every row so far to the sink.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_definitions();
        self.write_calls();
        (0..self.events.len()).for_each(|place| self.write_events(place));
        self.output.flush()
    }

    /// Writes what is left, the index, and the block that marks the file as whole. Returns the sink and the size.
    pub fn finish(mut self) -> io::Result<(W, u64)> {
        self.flush()?;
        self.write_definitions();
        let index = self.output.write_index();
        let payload = index.map_or(0, |block| block.offset).to_le_bytes();
        let end = self.output.describe(END_BLOCK, &payload);
        self.output.append(end, &payload);
        self.output.flush()?;
        Ok((self.output.sink, self.output.offset))
    }

    /// Repeats the previous round's definitions and writes the new ones. The delay keeps the two copies apart.
    #[inline(never)]
    fn write_definitions(&mut self) {
        for (original, payload) in std::mem::take(&mut self.unrepeated) {
            let place = self.output.describe(original.table, &payload);
            self.output.write_indexed(Block { original: original.sequence, rows: original.rows, ..place }, &payload);
        }
        self.unrepeated.extend(self.definitions.values_mut().filter_map(|rows| self.output.write_rows(rows)));
    }

    #[inline(never)]
    fn close_batch(&mut self, place: usize) {
        let Some(events) = &mut self.events[place] else { return };
        events.encode_batch();
        if events.rows.is_full() {
            self.write_definitions();
            self.write_events(place);
        }
    }

    fn write_events(&mut self, place: usize) {
        if let Some(events) = &mut self.events[place] {
            events.encode_batch();
            self.output.write_rows(&mut events.rows);
        }
    }
}

const fn place(table: u16) -> usize {
    let mut place = 0;
    while EVENT_TABLES[place].0 != table {
        place += 1;
    }
    place
}

/// The events of one table that are not yet in a block. The extent covers those in the batch too.
struct Events {
    rows: Rows,
    batch: Batch,
    /// Those of the row type, which come first.
    own_columns: usize,
}

impl Events {
    fn new<T: Event>() -> Self {
        Self { rows: Rows::new::<T>(EVENTS), batch: Batch::new(), own_columns: T::COLUMNS.len() }
    }

    #[cold]
    fn boxed<T: Event>() -> Box<Self> {
        Box::new(Self::new::<T>())
    }

    /// False if the batch does not take it.
    #[inline(always)]
    fn hold(&mut self, row: &impl Event) -> bool {
        row.cover(&mut self.rows.extent);
        self.batch.push(row)
    }

    #[inline(never)]
    fn push_alone(&mut self, row: &impl Event) {
        self.encode_batch();
        self.rows.push(row);
    }

    fn encode_batch(&mut self) {
        let Rows { layout, columns, count, .. } = &mut self.rows;
        let encodings = layout[..self.own_columns].iter().map(|column| column.encoding);
        *count += self.batch.drain_into(encodings.zip(columns), *count);
    }
}

/// The rows of one table that are not yet in a block.
struct Rows {
    table: u16,
    flags: u16,
    layout: Vec<Layout>,
    columns: Vec<ColumnWriter>,
    count: u32,
    extent: Extent,
}

impl Rows {
    fn new<T: Table>(flags: u16) -> Self {
        let columns = T::COLUMNS.iter().map(|_| ColumnWriter::default()).collect();
        let layout =
            T::COLUMNS.iter().zip(T::COLUMN_NAMES).map(|(&column, (_, name))| Layout::new(column, name)).collect();
        Self { table: T::ID, flags, layout, columns, count: 0, extent: Extent::EMPTY }
    }

    #[inline(always)]
    fn push(&mut self, row: &impl Table) {
        row.put(&mut self.columns, self.count);
        self.count += 1;
    }

    fn is_full(&self) -> bool {
        self.count >= BLOCK_ROWS || self.columns.iter().any(|column| column.values.len() >= BLOCK_BYTES)
    }
}

/// Frames payloads as blocks and keeps the index.
struct Output<W> {
    sink: W,
    packer: Packer,
    index: Rows,
    file_id: u64,
    offset: u64,
    sequence: u32,
    events: u64,
    error: Option<io::Error>,
}

impl<W: Write> Output<W> {
    /// The header of a block without rows that would come next.
    fn describe(&self, table: u16, payload: &[u8]) -> Block {
        Block {
            part: 0,
            offset: self.offset,
            file_id: self.file_id,
            table,
            flags: 0,
            sequence: self.sequence,
            original: self.sequence,
            rows: 0,
            payload_bytes: payload.len() as u32,
            events_before: self.events,
            extent: Extent::EMPTY,
            payload_crc: crc32fast::hash(payload),
        }
    }

    fn pack(&mut self, rows: &mut Rows) -> Option<(Block, Vec<u8>)> {
        let count = std::mem::take(&mut rows.count);
        let extent = std::mem::replace(&mut rows.extent, Extent::EMPTY);
        if count == 0 {
            return None;
        }
        let payload = self.packer.pack(&rows.layout, &mut rows.columns);
        let payload = payload.map_err(|error| self.error.get_or_insert(error)).ok()?;
        Some((Block { flags: rows.flags, rows: count, extent, ..self.describe(rows.table, &payload) }, payload))
    }

    fn write_rows(&mut self, rows: &mut Rows) -> Option<(Block, Vec<u8>)> {
        let (block, payload) = self.pack(rows)?;
        self.write_indexed(block, &payload);
        Some((block, payload))
    }

    fn write_indexed(&mut self, block: Block, payload: &[u8]) {
        self.append(block, payload);
        self.index.push(&IndexEntry::from(&block));
        if self.index.count >= INDEX_ROWS
            && let Some(part) = self.write_index()
        {
            // Each part begins with the one before it, which chains them.
            self.index.push(&IndexEntry::from(&part));
        }
    }

    fn write_index(&mut self) -> Option<Block> {
        let mut index = std::mem::replace(&mut self.index, Rows::new::<IndexEntry>(0));
        let (block, payload) = self.pack(&mut index)?;
        self.append(block, &payload);
        Some(block)
    }

    fn append(&mut self, block: Block, payload: &[u8]) {
        if self.error.is_none() {
            self.error = self.sink.write_all(&[&block.header(), payload].concat()).err();
        }
        self.offset = block.end();
        self.sequence += 1;
        self.events += block.events();
    }

    fn flush(&mut self) -> io::Result<()> {
        match &self.error {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => self.sink.flush(),
        }
    }
}
