//! Reads the fields of one record. Whatever the record or its format says, nothing is read outside it.

use std::borrow::Cow;

use crate::{FieldKind, Format};

/// Names of rings and devices are far shorter, and what is kept of them must be bounded.
const MAX_TEXT: usize = 128;

/// That of the kernel which wrote the records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// The unsigned integer of `size` bytes, from 1 to 8, at `offset`.
    pub fn read(self, bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
        let bytes = bytes.get(offset..)?.get(..size).filter(|_| (1..=8).contains(&size))?.iter();
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        Some(if self == Self::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }
}

pub struct Event<'a> {
    pub time: u64,
    /// The thread that it ran in, as the reader knows it.
    pub thread: Option<u32>,
    /// The same thread as the kernel knows it, which tells apart those outside the reader's namespace too.
    pub task: u32,
    format: &'a Format,
    order: ByteOrder,
    raw: &'a [u8],
}

impl<'a> Event<'a> {
    pub fn new(time: u64, thread: Option<u32>, format: &'a Format, order: ByteOrder, raw: &'a [u8]) -> Option<Self> {
        let event = Self { time, thread, task: 0, format, order, raw };
        let task = event.integer("common_pid")? as u32;
        Some(Self { task, thread: Some(thread.unwrap_or(task)).filter(|&thread| thread != 0), ..event })
    }

    /// A signed field is extended to 64 bits.
    pub fn integer(&self, name: &str) -> Option<u64> {
        let field = self.format.field(name).filter(|field| field.kind == FieldKind::Scalar)?;
        let value = self.order.read(self.raw, field.offset, field.size)?;
        let unused = 64 - 8 * field.size;
        Some(if field.signed { ((value << unused) as i64 >> unused) as u64 } else { value })
    }

    /// `None` too where the record holds only a pointer to the text, as some old tracepoints do.
    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        let field = self.format.field(name)?;
        let located = |base: usize| {
            let place = self.order.read(self.raw, field.offset, 4)? as usize;
            self.raw.get(base..)?.get(place & 0xffff..)?.get(..place >> 16)
        };
        let bytes = match field.kind {
            FieldKind::Scalar => None,
            FieldKind::Array if field.size == 0 => self.raw.get(field.offset..),
            FieldKind::Array => self.raw.get(field.offset..)?.get(..field.size),
            FieldKind::DataLoc => located(0),
            FieldKind::RelLoc => located(field.offset.checked_add(4)?),
        }?;
        let length = bytes.iter().take(MAX_TEXT).take_while(|&&byte| byte != 0).count();
        Some(String::from_utf8_lossy(&bytes[..length]))
    }
}
