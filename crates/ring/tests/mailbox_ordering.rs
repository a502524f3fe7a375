//! Runs a slot of the mailbox through the orders that weak memory allows, which an x86-64 processor would never show.
//! A word that comes too late spoils the checksum.
#![cfg(target_arch = "x86_64")]

#[allow(dead_code)]
#[path = "../src/mailbox/slot.rs"]
mod slot;

use std::time::Duration;

use loom::sync::{Arc, atomic};
use loom::thread::{self, JoinHandle};

use self::slot::{Envelope, NoReply, Slot};

/// A futex orders nothing.
mod os {
    pub fn wait_while(_: &super::atomic::AtomicU32, _: u32, _: super::Duration) {
        loom::thread::yield_now();
    }

    pub fn wake_all(_: &super::atomic::AtomicU32) {}
}

#[derive(Clone, Default)]
struct Shared(Arc<(Envelope, [atomic::AtomicU64; 1])>);

impl Shared {
    fn slot(&self) -> Slot<'_> {
        Slot { envelope: &self.0.0, words: &self.0.1 }
    }

    fn spawn<T: 'static>(&self, work: impl FnOnce(Slot) -> T + 'static) -> JoinHandle<T> {
        let shared = self.clone();
        thread::spawn(move || work(shared.slot()))
    }
}

fn reversed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(result) => return result,
            None => thread::yield_now(),
        }
    }
}

/// Gives the request, if it was whole.
fn serve_one(slot: Slot) -> Option<Vec<u8>> {
    let mut found = None;
    until(|| slot.serve(slot.state(), false, |request| reversed(found.insert(request.to_vec()))).then_some(()));
    found
}

fn ask_patiently(slot: Slot, request: &[u8]) -> Result<Vec<u8>, NoReply> {
    slot.ask(until(|| slot.claim()), request, |_| Ok(Duration::ZERO))
}

#[test]
fn a_request_and_its_reply_arrive_whole() {
    loom::model(|| {
        let shared = Shared::default();
        let recorder = shared.spawn(serve_one);
        assert_eq!(ask_patiently(shared.slot(), b"abc"), Ok(b"cba".into()));
        assert_eq!(recorder.join().unwrap(), Some(b"abc".into()));
    });
}

#[test]
fn a_request_that_was_withdrawn_does_not_land_on_the_next() {
    loom::model(|| {
        let shared = Shared::default();
        let ticket = shared.slot().claim().unwrap();
        let impatient = shared.spawn(move |slot| slot.ask(ticket, b"early", Err));
        // The recorder comes only now, and sees no more of the first request than this thread does.
        let slot = shared.slot();
        let serve = |_| {
            assert_eq!(serve_one(slot), Some(b"abc".into()));
            Ok(Duration::ZERO)
        };
        assert_eq!(slot.ask(until(|| slot.claim()), b"abc", serve), Ok(b"cba".into()));
        assert_eq!(impatient.join().unwrap(), Err(NoReply::Deaf));
    });
}

#[test]
fn an_asker_that_is_taken_for_dead_exchanges_no_message_with_the_next() {
    let is_own = |reply: Result<Vec<u8>, NoReply>, request: &[u8]| {
        // The recorder answers a spoilt request with nothing.
        assert!(
            reply.as_ref().is_ok_and(|it| it.is_empty() || *it == reversed(request)) || reply.is_err(),
            "{reply:?}"
        );
    };
    // Two let an asker be stopped anywhere, for any part of another's turn. Without a bound it takes minutes.
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let shared = Shared::default();
        let (slot, ticket) = (shared.slot(), shared.slot().claim().unwrap());
        let stopped = shared.spawn(move |slot| {
            let mut once = Some(Duration::ZERO);
            slot.ask(ticket, b"early", |why| once.take().ok_or(why))
        });
        let next = until(|| {
            slot.serve(slot.state(), true, reversed);
            slot.claim()
        });
        let serve = |_| {
            serve_one(slot);
            Ok(Duration::ZERO)
        };
        is_own(slot.ask(next, b"abc", serve), b"abc");
        is_own(stopped.join().unwrap(), b"early");
    });
}
