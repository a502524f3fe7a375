//! What things are called in an export.

use std::borrow::Cow;

use gpuscope_analysis::Names;
pub use gpuscope_analysis::labels::*;
use gpuscope_trace::MemoryKind;

use crate::sweep::Level;

/// Without its owner: the process that allocated, or the device that copies.
pub fn level(names: &Names, level: Level) -> String {
    match level {
        Level::Allocated { device: id, memory, .. } => {
            let on_device = id.map(|id| format!(" on {}", device(names, id))).unwrap_or_default();
            format!("{} memory allocated{on_device}", memory.unwrap_or(MemoryKind::DEVICE).name())
        }
        Level::InFlight { direction, .. } => {
            format!("{} in flight", direction.map_or("copies", |direction| direction.name()))
        }
    }
}

/// For formats and viewers in which a NUL ends the text.
#[inline(always)]
pub fn without_nul(text: &str) -> Cow<'_, str> {
    // Without an early exit, so that many bytes are checked at once.
    if text.bytes().fold(false, |found, byte| found | (byte == 0)) {
        text.replace('\0', "\\0").into()
    } else {
        text.into()
    }
}
