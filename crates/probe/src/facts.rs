//! Tells the recorder what later calls depend on, which it must also hear while recording is paused.

use gpuscope_ring::State;
use gpuscope_ring::record::Fact;

use crate::process;
use crate::thread::with_producer;

pub fn tell(fact: Fact, words: &[u64], texts: &[&[u8]]) {
    if process::state() != State::Stopped {
        with_producer(|producer| producer.fact(fact, words, texts));
    }
}
