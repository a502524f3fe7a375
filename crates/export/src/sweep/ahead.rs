//! Decodes on a second thread while the first one encodes.

use std::sync::mpsc;
use std::thread;

/// `consume` gets the items in their order. Besides those that it holds, two at most exist.
pub fn ahead<T: Send, R>(
    items: impl Iterator<Item = T> + Send,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let (made, due) = mpsc::sync_channel(1);
    thread::scope(|scope| {
        scope.spawn(move || items.map(|item| made.send(item)).all(|sent| sent.is_ok()));
        consume(&mut due.into_iter())
    })
}
