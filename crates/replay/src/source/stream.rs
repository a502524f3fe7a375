//! Blocks of calls in the order in which they were written, which is that of their return.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use gpuscope_trace::{ArgumentBlock, Block, Call, Reader};

pub struct Decoded {
    /// Among the blocks of calls.
    pub index: usize,
    pub calls: Vec<Call>,
    pub arguments: ArgumentBlock,
}

/// Another thread decodes a little ahead, until the receiver is dropped.
pub fn from<'scope>(scope: &'scope Scope<'scope, '_>, reader: &'scope Reader, first: usize) -> Receiver<Decoded> {
    let (sender, receiver) = sync_channel(2);
    let mut blocks = reader.blocks_of::<Call>().enumerate().skip(first);
    scope.spawn(move || blocks.try_for_each(|block| sender.send(decode(reader, block)).ok()));
    receiver
}

pub fn backwards(reader: &Reader) -> impl Iterator<Item = Decoded> {
    Vec::from_iter(reader.blocks_of::<Call>().enumerate()).into_iter().rev().map(|block| decode(reader, block))
}

fn decode(reader: &Reader, (index, block): (usize, &Block)) -> Decoded {
    let (calls, arguments) = reader.calls_with_arguments(block);
    Decoded { index, calls, arguments }
}
