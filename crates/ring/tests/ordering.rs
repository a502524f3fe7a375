//! Runs the chunks' protocol through the orders that weak memory allows, which an x86-64 processor would never show.
//! loom fails a run in which a word is read and written with no order between the two.
#![cfg(target_arch = "x86_64")]

#[path = "../src/descriptor.rs"]
mod descriptor;

use loom::cell::Cell;
use loom::sync::{Arc, atomic};
use loom::thread;

use self::descriptor::Descriptor;

#[derive(Default)]
struct Chunk {
    descriptor: Descriptor,
    words: [Cell<u64>; 2],
}

/// As a producer does, but without waiting for the chunk. Says whether it got it.
fn write(chunk: &Chunk, owner: u64) -> bool {
    if !chunk.descriptor.claim(owner) {
        return false;
    }
    chunk.descriptor.announce(owner + 10, [owner; 2]);
    chunk.words[0].set(owner);
    chunk.descriptor.publish(1);
    chunk.words[1].set(owner);
    chunk.descriptor.seal(2);
    true
}

/// One pass of the consumer. Gives the owner of the chunk if it has read all of it.
fn read(chunk: &Chunk) -> Option<u64> {
    let (owner, sequence) = chunk.descriptor.announced()?;
    let waited = chunk.descriptor.waited[0].load(atomic::Ordering::Relaxed);
    assert_eq!((sequence, waited), (owner + 10, owner));
    let (words, is_sealed) = chunk.descriptor.readable();
    chunk.words[..words].iter().for_each(|word| assert_eq!(word.get(), owner));
    is_sealed.then(|| {
        assert_eq!(words, 2);
        chunk.descriptor.free();
        owner
    })
}

#[test]
fn a_chunk_is_read_as_it_was_written_and_then_used_again() {
    loom::model(|| {
        let chunk = Arc::new(Chunk::default());
        let producers = [1, 2].map(|owner| {
            let chunk = chunk.clone();
            thread::spawn(move || write(&chunk, owner).then_some(owner))
        });
        let mut taken = Vec::from_iter(read(&chunk));
        let written = Vec::from_iter(producers.into_iter().filter_map(|producer| producer.join().unwrap()));
        taken.extend(read(&chunk));
        taken.sort_unstable();
        assert_eq!(taken, written);
    });
}
