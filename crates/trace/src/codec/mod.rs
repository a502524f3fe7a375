//! From rows to a block's payload and back.

pub mod arguments;
pub mod buffer;
pub mod call_batch;
pub mod cell;
pub mod column;
pub mod payload;
pub mod table;
pub mod value;
pub mod varint;
