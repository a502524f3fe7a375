//! Blocks of calls in the order in which they were written, which is that of their return.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use gpuscope_trace::{ArgumentBlock, Call, Reader};

pub struct Decoded {
    /// Among the blocks of calls.
    pub index: usize,
    pub calls: Vec<Call>,
    pub arguments: ArgumentBlock,
}

/// Another thread decodes a little ahead, until the receiver is dropped.
pub fn from<'scope>(scope: &'scope Scope<'scope, '_>, reader: &'scope Reader, first: usize) -> Receiver<Decoded> {
    let (sender, receiver) = sync_channel(2);
    scope.spawn(move || {
        reader.blocks_of::<Call>().enumerate().skip(first).try_for_each(|(index, block)| {
            let (calls, arguments) = reader.calls_with_arguments(block);
            sender.send(Decoded { index, calls, arguments }).ok()
        })
    });
    receiver
}
