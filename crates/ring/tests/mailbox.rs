use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gpuscope_ring::instrument::{Build, Code, Request, Unit};
use gpuscope_ring::{Attachment, Clock, Consumer, MAILBOX_SLOTS, NoReply, Record, Sink, State, StreamId, Wire};

const FOR_EVER: Duration = Duration::from_secs(3600);

struct Nothing;

impl Sink for Nothing {
    type Stream = ();
    fn open(&mut self, _: StreamId) {}
    fn record(&mut self, _: &mut (), _: Record) {}
    fn call(&mut self, _: &mut (), _: Record, _: Record) -> bool {
        false
    }
    fn stall(&mut self, _: &mut (), _: [u64; 2]) {}
    fn corruption(&mut self, _: &mut ()) {}
    fn close(&mut self, _: ()) {}
}

/// Runs `asker` while this many slots are served.
fn with_servers(
    (slots, timeout): (usize, Duration),
    answer: impl Fn(&[u8]) -> Vec<u8> + Sync,
    asker: impl FnOnce(&Attachment, &Consumer<Nothing>),
) {
    let mut ring = Consumer::with_chunks(Clock::Monotonic, 2).unwrap();
    let (mailbox, is_over) = (&ring.open_mailbox(timeout).unwrap(), &AtomicBool::new(false));
    let (attachment, answer) = (Attachment::open(&ring.address()).unwrap(), &answer);
    thread::scope(|scope| {
        (0..slots).for_each(|slot| _ = scope.spawn(move || mailbox.serve(slot, || is_over.load(Relaxed), answer)));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| asker(&attachment, &ring)));
        is_over.store(true, Relaxed);
        outcome.unwrap();
    });
}

fn reversed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}

#[test]
fn more_askers_than_slots_each_get_their_own_replies() {
    with_servers((MAILBOX_SLOTS, FOR_EVER), reversed, |attachment, _| {
        let ask = |asker: usize| {
            for length in (0..20).chain([100_003]) {
                let request = Vec::from_iter((0..length).map(|index| (index * 7 + asker) as u8));
                assert_eq!(attachment.ask(&request), Ok(reversed(&request)));
            }
        };
        thread::scope(|scope| (0..3 * MAILBOX_SLOTS).for_each(|asker| _ = scope.spawn(move || ask(asker))));
        assert_eq!(attachment.ask(&vec![0; (32 << 20) + 1]), Err(NoReply::TooLong));
    });
}

#[test]
fn a_late_reply_reaches_nobody() {
    let may_answer = AtomicBool::new(false);
    let answer = |request: &[u8]| {
        while request == b"slow" && !may_answer.load(Relaxed) {
            thread::sleep(Duration::from_millis(1));
        }
        reversed(request)
    };
    with_servers((MAILBOX_SLOTS, Duration::from_millis(500)), answer, |attachment, _| {
        let first = attachment.ask(b"slow");
        may_answer.store(true, Relaxed);
        assert_eq!((first.is_err(), attachment.ask(b"next")), (true, Ok(b"txen".into())));
    });
}

#[test]
fn nobody_waits_for_long_without_a_recorder() {
    with_servers((0, Duration::from_millis(10)), reversed, |attachment, _| {
        (0..=MAILBOX_SLOTS).for_each(|_| assert_eq!(attachment.ask(b"hello"), Err(NoReply::Deaf)));
    });
    with_servers((0, FOR_EVER), reversed, |attachment, ring| {
        ring.set_state(State::Stopped);
        assert_eq!(attachment.ask(b"hello"), Err(NoReply::Gone));
    });
}

#[test]
fn a_damaged_request_is_another_or_none() {
    let code = Code::Spirv { module: vec![3, 2, 0x23, 7], constants: vec![(1, vec![9])] };
    let unit = Unit { code, options: "-w".into(), headers: vec![("a.h".into(), b"b".into())], ..Unit::default() };
    let request = Request::Remember { binary: 5, build: Build::of(unit) };
    let bytes = request.encode();
    assert_eq!(Request::decode(&bytes).as_ref(), Some(&request));
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0xff;
        assert_ne!(Request::decode(&damaged).as_ref(), Some(&request));
        assert_eq!(Request::decode(&bytes[..at]), None);
    }
}
