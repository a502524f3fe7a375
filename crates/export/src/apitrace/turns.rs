//! Makes the text of several items at once, and writes it in their order.

use std::io::{self, Write};
use std::sync::mpsc::{channel, sync_channel};

use crate::WRITE_BYTES;

/// With more, the one that writes could not keep up.
const MAX_THREADS: usize = 4;
/// The usual block's whole text fits, and memory stays bounded for any other.
const WAITING_PIECES: usize = 16;

/// Takes a piece of text and gives an empty buffer, or `None` once nothing more is wanted.
pub type Give<'a> = &'a dyn Fn(Vec<u8>) -> Option<Vec<u8>>;

/// `make` gets an empty buffer, and returns its last piece. Buffers go round, since new ones would fragment the heap.
pub fn in_turns<T: Sync>(
    items: &[T],
    out: &mut dyn Write,
    make: impl Fn(&T, Vec<u8>, Give) -> Option<Vec<u8>> + Sync,
) -> io::Result<()> {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(items.len());
    std::thread::scope(|scope| {
        let start = |first: usize| {
            let ((sender, pieces), (back, spares), make) = (sync_channel(WAITING_PIECES), channel(), &make);
            let work = move || {
                let spare = || spares.try_recv().unwrap_or_else(|_| Vec::with_capacity(WRITE_BYTES + WRITE_BYTES / 16));
                let give = |piece| sender.send(Some(piece)).ok().map(|()| spare());
                items[first..].iter().step_by(count).try_fold(spare(), |buffer, item| {
                    give(make(item, buffer, &give)?).filter(|_| sender.send(None).is_ok())
                })
            };
            std::thread::Builder::new().spawn_scoped(scope, work).map(|_| (pieces, back))
        };
        let threads = (0..count).map(start).collect::<io::Result<Vec<_>>>()?;
        for (pieces, back) in threads.iter().cycle().take(items.len()) {
            while let Ok(Some(mut piece)) = pieces.recv() {
                out.write_all(&piece)?;
                piece.clear();
                _ = back.send(piece);
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_their_order_and_a_full_output_ends_the_work() {
        let make = |&item: &u8, buffer, give: Give| {
            (0..item).try_fold(buffer, |buffer, _| give(buffer).map(|spare| [spare, vec![item]].concat()))
        };
        let (items, mut text) = (Vec::from_iter(0..50), Vec::new());
        in_turns(&items, &mut text, make).unwrap();
        assert_eq!(text, Vec::from_iter(items.iter().flat_map(|&item| vec![item; item.into()])));
        assert!(in_turns(&items, &mut &mut [0; 9][..], make).is_err());
    }
}
