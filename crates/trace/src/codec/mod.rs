//! From rows to a block's payload and back.

pub mod arguments;
pub mod batch;
pub mod buffer;
pub mod cell;
pub mod column;
pub mod payload;
pub mod table;
pub mod value;
pub mod varint;
