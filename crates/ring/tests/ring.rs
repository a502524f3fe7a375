use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use gpuscope_ring::record::Kind;
use gpuscope_ring::{Attachment, Clock, Consumer, Record, Refusal, Sink, State, StreamId};

#[derive(Default)]
struct Log {
    /// The stream and the first argument of each entry.
    entries: Vec<(StreamId, u64)>,
    data: Vec<Vec<u8>>,
    stalls: usize,
    corruptions: usize,
    closed: usize,
}

impl Sink for Log {
    type Stream = StreamId;

    fn open(&mut self, id: StreamId) -> StreamId {
        id
    }

    fn record(&mut self, stream: &mut StreamId, record: Record) {
        self.data.extend(record.attached.map(|item| item.bytes().into_owned()));
        self.entries.extend(record.words.first().map(|&word| (*stream, word)));
    }

    fn call(&mut self, stream: &mut StreamId, enter: Record, leave: Record) -> bool {
        self.record(stream, enter);
        self.record(stream, leave);
        true
    }

    fn stall(&mut self, _: &mut StreamId, [from, until]: [u64; 2]) {
        assert!(from < until);
        self.stalls += 1;
    }

    fn corruption(&mut self, _: &mut StreamId) {
        self.corruptions += 1;
    }

    fn close(&mut self, _: StreamId) {
        self.closed += 1;
    }
}

fn ring(chunks: u32) -> (Consumer<Log>, &'static Attachment) {
    let consumer = Consumer::with_chunks(Clock::Monotonic, chunks).unwrap();
    consumer.set_state(State::Recording);
    let attachment = Attachment::open(&consumer.address()).unwrap();
    (consumer, Box::leak(Box::new(attachment)))
}

fn drain_until_closed(consumer: &mut Consumer<Log>, streams: usize) -> Log {
    let mut log = Log::default();
    while log.closed < streams {
        consumer.drain(Clock::Monotonic.ticks(), &mut log);
        thread::yield_now();
    }
    log
}

#[test]
fn a_full_pool_waits_and_loses_nothing() {
    let (mut consumer, ring) = ring(5);
    let member = ring.join();
    // All are opened first: this thread could not wait for a chunk, since it is also the one that frees them.
    for mut producer in [(); 4].map(|()| ring.producer(member, true).unwrap()) {
        thread::spawn(move || {
            (0..20_000).for_each(|count| producer.enter(0, [count]));
            producer.close();
        });
    }
    // Longer than the producers' patience: a recorder that is merely slow must not be given up on.
    thread::sleep(Duration::from_millis(250));
    let log = drain_until_closed(&mut consumer, 4);
    for number in 0..4 {
        let own = log.entries.iter().filter(|(stream, _)| stream.number == number);
        assert!(own.map(|(_, count)| *count).eq(0..20_000));
    }
    assert!(log.stalls > 0);
}

#[test]
fn threads_that_take_turns_are_delivered_in_turn() {
    static TURN: AtomicU64 = AtomicU64::new(0);
    let (mut consumer, ring) = ring(16);
    let member = ring.join();
    for first in 0..3 {
        thread::spawn(move || {
            let mut producer = ring.producer(member, true).unwrap();
            for turn in (first..9000).step_by(3) {
                while TURN.load(Ordering::Acquire) != turn {
                    thread::yield_now();
                }
                let kind = if turn % 2 == 0 { Kind::Enter } else { Kind::Leave };
                producer.record(kind, 0, 0, &[ring.clock.ticks(), turn]);
                TURN.store(turn + 1, Ordering::Release);
            }
            producer.close();
        });
    }
    assert!(drain_until_closed(&mut consumer, 3).entries.iter().map(|(_, turn)| *turn).eq(0..9000));
}

#[test]
fn data_of_any_length_arrives_whole_even_if_the_pool_is_smaller() {
    let (mut consumer, ring) = ring(3);
    let lengths = (0..20).chain([4095, 4096, 4097, 200_001]);
    let sent: Vec<Vec<u8>> = lengths.map(|length| (0..length).map(|index| (index % 251) as u8).collect()).collect();
    let copy = sent.clone();
    thread::spawn(move || {
        let mut producer = ring.producer(ring.join(), true).unwrap();
        copy.iter().for_each(|bytes| producer.data(0, 1, bytes, false));
        producer.enter(0, []);
        producer.close();
    });
    assert_eq!(drain_until_closed(&mut consumer, 1).data, sent);
}

#[test]
fn a_producer_switches_off_when_the_recorder_is_gone() {
    let (consumer, ring) = ring(3);
    let mut producer = ring.producer(ring.join(), true).unwrap();
    drop(consumer);
    (0..100_000).for_each(|count| producer.enter(0, [count]));
    assert_eq!(ring.state(), State::Stopped);
}

#[test]
fn threads_past_the_limit_are_refused_until_one_ends() {
    let (mut consumer, ring) = ring(3);
    let member = ring.join();
    let [first, _second] = [(); 2].map(|()| ring.producer(member, false).unwrap());
    assert_eq!(ring.producer(member, false).err(), Some(Refusal::TooManyThreads));
    first.close();
    drain_until_closed(&mut consumer, 1);
    assert!(ring.producer(member, false).is_ok());
}

#[test]
fn a_malformed_record_is_reported_and_a_time_in_the_future_blocks_nothing() {
    let (mut consumer, ring) = ring(3);
    let mut producer = ring.producer(ring.join(), true).unwrap();
    let mut log = Log::default();
    producer.record(Kind::Enter, 0, 0, &[]);
    consumer.drain(Clock::Monotonic.ticks(), &mut log);
    producer.record(Kind::Enter, 0, 0, &[u64::MAX, 7]);
    consumer.drain(Clock::Monotonic.ticks(), &mut log);
    assert_eq!((log.corruptions, log.entries.len()), (1, 1));
}

#[test]
fn leases_follow_the_mappings_and_a_stale_address_is_refused() {
    let consumer = Consumer::<Log>::with_chunks(Clock::Monotonic, 3).unwrap();
    let address = consumer.address();
    assert!(!consumer.has_members());
    let attachment = Attachment::open(&address).unwrap();
    assert!(consumer.has_members());
    drop(attachment);
    assert!(!consumer.has_members());
    assert!(Attachment::open(&format!("1:{}", address.split_once(':').unwrap().1)).is_err());
}
