//! The fixed-size headers that frame a file and its blocks.

pub const FORMAT_VERSION: u32 = 1;

pub(crate) const MAGIC: [u8; 8] = *b"\x89SCOPE\r\n";
pub(crate) const SYNC: [u8; 8] = *b"\xb1\x0c\x6b\x5c\x09\xe7\xd3\xa5";
pub(crate) const FILE_HEADER_BYTES: usize = 24;
pub(crate) const BLOCK_HEADER_BYTES: usize = 84;

/// Limits that keep a hostile block from exhausting memory.
pub(crate) const MAX_ROWS: u32 = 1 << 17;
pub(crate) const MAX_PAYLOAD_BYTES: usize = 64 << 20;

pub(crate) const END_BLOCK: u16 = 1;

/// A reader that does not know the block's type must refuse the file.
pub(crate) const MUST_UNDERSTAND: u16 = 1;
/// The block's rows count in `events_before`.
pub(crate) const EVENTS: u16 = 2;

/// The times and call ids that some rows cover, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    pub first_ns: u64,
    pub last_ns: u64,
    pub first_call: u64,
    pub last_call: u64,
}

impl Extent {
    pub const EMPTY: Self = Self { first_ns: u64::MAX, last_ns: 0, first_call: u64::MAX, last_call: 0 };

    #[inline]
    pub(crate) fn cover_span(&mut self, start: Option<u64>, duration: Option<u64>) {
        if let Some(start) = start {
            self.first_ns = self.first_ns.min(start);
            self.last_ns = self.last_ns.max(start.saturating_add(duration.unwrap_or(0)));
        }
    }

    #[inline]
    pub(crate) fn cover_call(&mut self, call: Option<u64>) {
        if let Some(call) = call {
            self.first_call = self.first_call.min(call);
            self.last_call = self.last_call.max(call);
        }
    }

    pub fn has_times(&self) -> bool {
        self.first_ns <= self.last_ns
    }
}

/// A block's place in the file and its header.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    /// Which of a job's files it is in.
    pub part: usize,
    pub(crate) offset: u64,
    pub(crate) file_id: u64,
    /// The id of the table that the rows belong to.
    pub table: u16,
    pub(crate) flags: u16,
    pub(crate) sequence: u32,
    /// The sequence number of the block that this one repeats, or its own.
    pub(crate) original: u32,
    pub rows: u32,
    pub(crate) payload_bytes: u32,
    pub(crate) events_before: u64,
    pub extent: Extent,
    pub(crate) payload_crc: u32,
}

impl Block {
    pub(crate) fn header(&self) -> Vec<u8> {
        with_checksum(&[
            &SYNC,
            &self.file_id.to_le_bytes(),
            &self.table.to_le_bytes(),
            &self.flags.to_le_bytes(),
            &self.sequence.to_le_bytes(),
            &self.original.to_le_bytes(),
            &self.rows.to_le_bytes(),
            &self.events_before.to_le_bytes(),
            &self.extent.first_ns.to_le_bytes(),
            &self.extent.last_ns.to_le_bytes(),
            &self.extent.first_call.to_le_bytes(),
            &self.extent.last_call.to_le_bytes(),
            &self.payload_bytes.to_le_bytes(),
            &self.payload_crc.to_le_bytes(),
        ])
    }

    pub(crate) fn parse(offset: u64, header: &[u8]) -> Option<Self> {
        let mut fields = Fields::checked(header.get(..BLOCK_HEADER_BYTES)?, SYNC)?;
        let block = Self {
            part: 0,
            offset,
            file_id: fields.u64()?,
            table: fields.u16()?,
            flags: fields.u16()?,
            sequence: fields.u32()?,
            original: fields.u32()?,
            rows: fields.u32()?,
            events_before: fields.u64()?,
            extent: Extent {
                first_ns: fields.u64()?,
                last_ns: fields.u64()?,
                first_call: fields.u64()?,
                last_call: fields.u64()?,
            },
            payload_bytes: fields.u32()?,
            payload_crc: fields.u32()?,
        };
        (block.rows <= MAX_ROWS && block.payload_bytes as usize <= MAX_PAYLOAD_BYTES).then_some(block)
    }

    /// The size in the file, header included.
    pub(crate) fn bytes(&self) -> u64 {
        BLOCK_HEADER_BYTES as u64 + u64::from(self.payload_bytes)
    }

    pub(crate) fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes())
    }

    pub(crate) fn events(&self) -> u64 {
        if self.flags & EVENTS == 0 { 0 } else { self.rows.into() }
    }
}

pub(crate) struct FileHeader {
    pub version: u32,
    /// Repeated in every block, so that a search for the next block cannot land in another recording's bytes.
    pub file_id: u64,
}

impl FileHeader {
    pub fn encode(&self) -> Vec<u8> {
        with_checksum(&[&MAGIC, &self.version.to_le_bytes(), &self.file_id.to_le_bytes()])
    }

    pub fn parse(start: &[u8]) -> Option<Self> {
        let mut fields = Fields::checked(start.get(..FILE_HEADER_BYTES)?, MAGIC)?;
        Some(Self { version: fields.u32()?, file_id: fields.u64()? })
    }
}

fn with_checksum(fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = fields.concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// The fields between a header's marker and its checksum, if both are right.
    fn checked(header: &'a [u8], marker: [u8; 8]) -> Option<Self> {
        let (body, crc) = header.split_last_chunk()?;
        let fields = body.strip_prefix(&marker)?;
        (crc32fast::hash(body) == u32::from_le_bytes(*crc)).then_some(Self(fields))
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn u16(&mut self) -> Option<u16> {
        self.take().map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.take().map(u64::from_le_bytes)
    }
}
