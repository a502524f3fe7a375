//! The format's promises: what is written is read back, and damage neither crashes nor misleads.

use std::io::{self, Write};

use gpuscope_trace::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const FILE_HEADER: usize = 24;
const BLOCK_HEADER: usize = 84;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}

fn open(bytes: &[u8]) -> Result<Reader, OpenError> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Reader::open(file.path())
}

fn all<T: Event>(reader: &Reader) -> Vec<T> {
    reader.blocks_of::<T>().flat_map(|block| reader.rows(block)).collect()
}

fn calls(reader: &Reader) -> Vec<(Call, Arguments)> {
    let block = |block| {
        let (calls, arguments) = reader.calls_with_arguments(block);
        calls.into_iter().enumerate().map(move |(row, call)| (call, arguments.get(row).unwrap()))
    };
    reader.blocks_of::<Call>().flat_map(block).collect()
}

fn push_call(writer: &mut Writer<impl Write>, call: &Call, arguments: &Arguments) {
    let mut values = ValueWriter::default();
    for (position, after_call, value) in &arguments.values {
        values.argument(*position, *after_call).value(value);
    }
    writer.push_call(call, &arguments.words, &values);
}

const ROUNDS: u64 = 4;
const CALLS_PER_ROUND: u64 = 20;
const EVENTS: u64 = ROUNDS * (CALLS_PER_ROUND + 1);

/// A small recording of several blocks, with a definition that is replaced as it goes.
fn sample() -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for round in 0..ROUNDS {
        writer.define(&Text { id: round as u32, text: format!("kernel {round}") });
        writer.define(&Window { id: 0, start: 5, end: Some(round) });
        for id in round * CALLS_PER_ROUND..(round + 1) * CALLS_PER_ROUND {
            let call = Call { id, start: Some(id * 100), duration: Some(id % 7), ..Call::default() };
            let values = vec![(1, false, Value::Text(format!("text {id}").into()))];
            push_call(&mut writer, &call, &Arguments { words: vec![id, 7], values });
        }
        writer.push(&Work { id: round, name: Some(round as u32), start: Some(round * 2000), ..Work::default() });
        writer.flush().unwrap();
    }
    writer.finish().unwrap().0
}

/// The offset and size of each block, found as `docs/format.md` describes.
fn frames(file: &[u8]) -> Vec<(usize, usize)> {
    let mut frames = Vec::new();
    let mut offset = FILE_HEADER;
    while offset < file.len() {
        let size = BLOCK_HEADER + u32::from_le_bytes(file[offset + 72..offset + 76].try_into().unwrap()) as usize;
        frames.push((offset, size));
        offset += size;
    }
    frames
}

/// Makes a changed block's checksums right again.
fn reseal(block: &mut [u8]) {
    let size = (block.len() - BLOCK_HEADER) as u32;
    let crc = crc32fast::hash(&block[BLOCK_HEADER..]);
    block[72..76].copy_from_slice(&size.to_le_bytes());
    block[76..80].copy_from_slice(&crc.to_le_bytes());
    let crc = crc32fast::hash(&block[..80]);
    block[80..84].copy_from_slice(&crc.to_le_bytes());
}

/// The sample with its first block of `table` changed.
fn with_changed_block(table: u16, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut file = sample();
    let (offset, size) =
        frames(&file).into_iter().find(|(at, _)| file[at + 16..at + 18] == table.to_le_bytes()).unwrap();
    let mut block = file[offset..offset + size].to_vec();
    change(&mut block);
    reseal(&mut block);
    file.splice(offset..offset + size, block);
    file
}

/// Reads everything, checks that each row is one that was written, and counts the events.
fn events_in_subset(damaged: &Reader, whole: &(Vec<(Call, Arguments)>, Vec<Work>)) -> u64 {
    let (calls, work) = (calls(damaged), all::<Work>(damaged));
    assert!(calls.iter().all(|call| whole.0[call.0.id as usize] == *call));
    assert!(calls.is_sorted_by(|a, b| a.0.id < b.0.id));
    assert!(work.iter().all(|work| whole.1[work.id as usize] == *work));
    (calls.len() + work.len()) as u64
}

#[test]
fn a_file_cut_at_any_byte_yields_every_block_before_the_cut() {
    let file = sample();
    let reader = open(&file).unwrap();
    let whole = (calls(&reader), all(&reader));
    assert!(reader.integrity().is_whole());
    let ends: Vec<_> = frames(&file).iter().map(|(offset, size)| offset + size).collect();
    for length in 0..file.len() {
        match open(&file[..length]) {
            Err(OpenError::Empty) => assert_eq!(length, 0),
            Err(OpenError::CutInHeader(_)) => assert!(length < FILE_HEADER),
            Err(error) => panic!("{error} at {length}"),
            Ok(cut) => {
                let kept =
                    reader.blocks().iter().zip(&ends).filter(|(block, end)| block.table >= 64 && **end <= length);
                assert_eq!(events_in_subset(&cut, &whole), kept.map(|(block, _)| u64::from(block.rows)).sum());
                assert!(cut.integrity().cut_short, "at {length}");
                assert!(
                    all::<Work>(&cut).iter().all(|work| cut.definitions().strings.contains_key(&work.name.unwrap()))
                );
            }
        }
    }
}

#[test]
fn any_flipped_byte_is_noticed_and_costs_at_most_one_block_of_counted_events() {
    let file = sample();
    let reader = open(&file).unwrap();
    let whole = (calls(&reader), all(&reader));
    for index in 0..file.len() {
        let mut flipped = file.clone();
        flipped[index] ^= if index % 3 == 0 { 0xff } else { 1 << (index % 8) };
        let damaged = open(&flipped).unwrap_or_else(|error| panic!("{error} at {index}"));
        let found = events_in_subset(&damaged, &whole);
        let integrity = damaged.integrity();
        assert!(!integrity.is_whole(), "at {index}");
        assert_eq!(found + integrity.lost_events, EVENTS, "at {index}");
        assert!(integrity.lost_events <= CALLS_PER_ROUND);
        assert_eq!(damaged.definitions(), reader.definitions(), "at {index}");
    }
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::Int),
        any::<u64>().prop_map(Value::Uint),
        (-1e30f32..1e30).prop_map(Value::Float32),
        (-1e300..1e300).prop_map(Value::Float64),
        any::<u64>().prop_map(Value::Pointer),
        any::<(u32, i64)>().prop_map(|(set, value)| Value::Enum(set, value)),
        any::<(u32, u64)>().prop_map(|(set, bits)| Value::Bitmask(set, bits)),
        any::<u64>().prop_map(Value::Blob),
        any::<Vec<u8>>().prop_map(Value::Text),
        any::<Vec<u32>>().prop_map(Value::WideText),
        any::<Vec<u8>>().prop_map(Value::Bytes),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            prop::collection::vec((any::<u32>(), inner.clone()), 0..4).prop_map(Value::Struct),
            [inner.clone(), inner.clone()].prop_map(|pair| Value::Described(Box::new(pair))),
            inner.prop_map(|start| Value::Truncated(Box::new(start))),
        ]
    })
}

fn call() -> impl Strategy<Value = (Call, Arguments)> {
    let number = || prop_oneof![0..3u64, any::<u64>()];
    let optional = move || prop::option::of(number());
    let words = prop::collection::vec(number(), 0..=64);
    let values = prop::collection::vec((0..65u32, any::<bool>(), value()), 0..3);
    (number(), [optional(), optional(), optional()], [0..3u32, 0..3, 0..8], any::<Option<i64>>(), words, values)
        .prop_map(|(id, [return_order, start, duration], [thread, function, flags], status, words, values)| {
            let flags = CallFlags(flags);
            let call = Call { id, return_order, thread, function, start, duration, flags, status, site: None };
            (call, Arguments { words, values })
        })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn calls_and_every_kind_of_value_survive(written in prop::collection::vec((call(), prop::bool::weighted(0.1)), 0..30)) {
        let mut writer = Writer::new(Vec::new()).unwrap();
        for ((call, arguments), flush) in &written {
            push_call(&mut writer, call, arguments);
            if *flush {
                writer.flush().unwrap();
            }
        }
        let reader = open(&writer.finish().unwrap().0).unwrap();
        prop_assert_eq!(calls(&reader), written.into_iter().map(|(call, _)| call).collect::<Vec<_>>());
        prop_assert!(reader.integrity().is_whole());
    }

    #[test]
    fn streaks_of_calls_survive_whatever_breaks_them(streaks in prop::collection::vec((call(), 1..400u64), 1..8)) {
        let mut writer = Writer::new(Vec::new()).unwrap();
        let follow = |(first, step): (&Call, u64)| Call {
            id: (first.id >> 1) + step,
            return_order: first.return_order.map(|order| order.wrapping_add(step)),
            start: first.start.map(|start| start.wrapping_add(step * 50)),
            ..first.clone()
        };
        let steps = streaks.iter().flat_map(|((first, _), length)| (0..*length).map(move |step| (first, step)));
        let written: Vec<_> = steps.map(follow).collect();
        written.iter().for_each(|call| push_call(&mut writer, call, &Arguments::default()));
        let reader = open(&writer.finish().unwrap().0).unwrap();
        let (extent, ids) = (reader.blocks_of::<Call>().next().unwrap().extent, written.iter().map(|call| call.id));
        prop_assert_eq!((Some(extent.first_call), Some(extent.last_call)), (ids.clone().min(), ids.max()));
        prop_assert_eq!(calls(&reader).into_iter().map(|(call, _)| call).collect::<Vec<_>>(), written);
    }

    #[test]
    fn flat_calls_survive_among_others(streaks in prop::collection::vec((call(), 1..150u64, any::<bool>()), 1..8)) {
        let (mut writer, mut written) = (Writer::new(Vec::new()).unwrap(), Vec::new());
        for ((first, mut arguments), length, is_flat) in streaks {
            if is_flat {
                arguments.words.truncate(arguments.words.len() % (FlatArguments::WORDS + 1));
                arguments.values.clear();
            }
            for step in 0..length {
                let call = Call { id: first.id.wrapping_add(step), ..first.clone() };
                arguments.words.iter_mut().step_by(2).for_each(|word| *word = word.wrapping_add(step));
                match arguments.words.split_last() {
                    Some((&result, words)) if is_flat => writer.push_flat_call(&call, words, |it| it.add_result(result)),
                    _ => push_call(&mut writer, &call, &arguments),
                }
                written.push((call, arguments.clone()));
            }
        }
        prop_assert_eq!(calls(&open(&writer.finish().unwrap().0).unwrap()), written);
    }

    /// In each streak the columns rise, fall or stand still, with or without nulls and rows that hold bytes.
    #[test]
    fn progressions_survive_in_every_encoding(
        streaks in prop::collection::vec(
            (any::<u64>(), prop_oneof![-70..70i64, any::<i64>()], 1..200u64, [1..300u64, 1..5, 1..300]),
            1..8,
        ),
    ) {
        let mut attributes = ValueWriter::default();
        attributes.key(1).value(&Value::Uint(7));
        let streak = |&(first, step, length, [stray, null, bytes]): &(u64, i64, u64, [u64; 3])| {
            let attributes = &attributes;
            (1..=length).map(move |row| {
                let number = first.wrapping_add(row.wrapping_mul(step as u64)) ^ u64::from(row % stray == 0);
                Work {
                    id: number,
                    name: Some(first as u32 % 200),
                    start: Some(number),
                    duration: Some(number),
                    parent: (row % null != 0).then_some(number),
                    attributes: (row % bytes == 0).then(|| attributes.into()),
                    ..Work::default()
                }
            })
        };
        let written: Vec<_> = streaks.iter().flat_map(streak).collect();
        let mut writer = Writer::new(Vec::new()).unwrap();
        written.iter().for_each(|work| writer.push(work));
        prop_assert_eq!(all::<Work>(&open(&writer.finish().unwrap().0).unwrap()), written);
    }

    #[test]
    fn bytes_removed_inserted_or_zeroed_never_mislead(at in any::<prop::sample::Index>(), length in 1..600usize, how in 0..3) {
        let mut file = sample();
        let reader = open(&file).unwrap();
        let whole = (calls(&reader), all(&reader));
        let start = at.index(file.len());
        let end = (start + length).min(file.len());
        let original = file.clone();
        match how {
            0 => drop(file.drain(start..end)),
            1 => drop(file.splice(start..start, original[start / 2..end].iter().copied())),
            _ => file[start..end].fill(0),
        }
        let damaged = open(&file).unwrap();
        let found = events_in_subset(&damaged, &whole);
        let integrity = damaged.integrity();
        prop_assert!(found + integrity.lost_events == EVENTS || integrity.cut_short);
        prop_assert!(file == original || !integrity.is_whole());
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn nonsense_under_a_valid_checksum_spoils_only_its_block(
        table in prop::sample::select(vec![2, Text::ID, Call::ID, Work::ID]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let file = with_changed_block(table, |block| {
            for (at, byte) in changes {
                let index = BLOCK_HEADER + at.index(block.len() - BLOCK_HEADER);
                block[index] = byte;
            }
        });
        let reader = open(&file).unwrap();
        let mut found = all::<Work>(&reader).len();
        for block in reader.blocks_of::<Call>() {
            let (calls, arguments) = reader.calls_with_arguments(block);
            found += calls.len();
            (0..calls.len()).for_each(|row| _ = arguments.get(row));
        }
        prop_assert!(found as u64 >= EVENTS - CALLS_PER_ROUND);
        prop_assert_eq!(found as u64 + reader.integrity().lost_events, EVENTS);
    }
}

#[test]
fn later_columns_and_tables_are_skipped_unless_they_are_essential() {
    let extra_column = with_changed_block(Work::ID, |block| block.extend([99, 77, 5, 3, 3, 1, 2, 3]));
    let reader = open(&extra_column).unwrap();
    assert_eq!(all::<Work>(&reader), all::<Work>(&open(&sample()).unwrap()));
    assert!(reader.integrity().is_whole());

    let later_table = |flags: u8| {
        with_changed_block(Work::ID, |block| {
            block[16..19].copy_from_slice(&[0xe8, 3, flags]);
            block.push(0);
        })
    };
    let reader = open(&later_table(2)).unwrap();
    assert_eq!(all::<Work>(&reader).len() as u64, ROUNDS - 1);
    assert!(reader.integrity().is_whole());
    assert!(matches!(open(&later_table(3)), Err(OpenError::UnknownBlock(1000))));
}

#[test]
fn a_column_that_claims_to_unpack_past_the_limit_is_refused() {
    let one_terabyte = [0x80, 0x80, 0x80, 0x80, 0x80, 0x20];
    let bomb = with_changed_block(Work::ID, |block| block.extend([&[19, 4, 1][..], &one_terabyte, &[1, 0]].concat()));
    let reader = open(&bomb).unwrap();
    assert_eq!(all::<Work>(&reader).len() as u64, ROUNDS - 1);
    assert_eq!(reader.integrity().lost_events, 1);
}

fn defining<T: Definition>(rows: impl Iterator<Item = T>) -> Result<Reader, OpenError> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    rows.for_each(|row| writer.define(&row));
    open(&writer.finish().unwrap().0)
}

#[test]
fn a_small_file_cannot_fill_memory_with_definitions() {
    let texts = defining((0..40).map(|id| Text { id, text: "a".repeat(8 << 20) }));
    let words = |id| Process { id, command: Some(vec![String::new(); 1 << 20]), ..Process::default() };
    let rows = defining((0..400_000).map(|id| Process { id, ..Process::default() }));
    for refused in [texts, defining((0..4).map(words)), rows] {
        assert!(matches!(refused, Err(OpenError::TooManyDefinitions(_))));
    }
}

/// The longest names and the deepest stacks that the recorder keeps, as alike as they can be. Each kind takes over twice
/// the allowance, and is without the events that would use it.
#[test]
fn the_definitions_that_compress_best_in_a_real_run_are_read() {
    let names = defining((0..33_000).map(|id| Text { id, text: format!("{id:a>4096}") }));
    assert_eq!(names.unwrap().definitions().strings.len(), 33_000);
    let frame = |id: u32| match id % 512 {
        0 => Stack { id, caller: None, module: Some(0), offset: crc32fast::hash(&id.to_le_bytes()).into() },
        _ => Stack { id, caller: Some(id - 1), module: Some(0), offset: 7 },
    };
    assert_eq!(defining((0..2_100_000).map(frame)).unwrap().definitions().stacks.len(), 2_100_000);
}

/// Or else a file of blocks that each claim all the rest would be read once for each.
#[test]
fn a_block_that_holds_a_later_one_is_damaged() {
    let mut file = sample();
    let blocks = frames(&file);
    let place = blocks.iter().position(|(at, _)| file[at + 16..at + 18] == Work::ID.to_le_bytes()).unwrap();
    let ((offset, _), (next, size)) = (blocks[place], blocks[place + 1]);
    reseal(&mut file[offset..next + size]);
    // Without the block that follows them, the search for more begins inside the first.
    file.truncate(next + size);
    let reader = open(&file).unwrap();
    assert_eq!(reader.blocks().len(), place + 2);
    reader.verify(&reader.blocks()[place]);
    assert_eq!(reader.integrity().lost_events, 1);
}

#[test]
fn a_later_version_is_refused_by_number() {
    let mut file = sample();
    file[8] = 9;
    let crc = crc32fast::hash(&file[..20]);
    file[20..24].copy_from_slice(&crc.to_le_bytes());
    assert!(matches!(open(&file), Err(OpenError::TooNew(9))));
}

#[test]
fn a_second_recording_appended_to_the_first_is_not_mixed_in() {
    let second = sample();
    let reader = open(&[sample(), second.clone()].concat()).unwrap();
    assert_eq!(calls(&reader).len() as u64, ROUNDS * CALLS_PER_ROUND);
    assert_eq!(reader.integrity(), Integrity { damaged_bytes: second.len() as u64, ..Integrity::default() });
}

#[test]
fn an_index_of_several_parts_lists_what_a_scan_finds() {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for time in 0..2500 {
        writer.push(&Counter { time, integer: Some(-(time as i64)), ..Counter::default() });
        writer.flush().unwrap();
    }
    let mut file = writer.finish().unwrap().0;
    let scanned = open(&file[..file.len() - 1]).unwrap();
    assert_eq!(scanned.blocks().iter().filter(|block| block.table == 2).count(), 3);
    // Only the index can list a block whose header is gone.
    file[FILE_HEADER] ^= 1;
    let indexed = open(&file).unwrap();
    assert_eq!(indexed.blocks(), scanned.blocks());
    assert_eq!(all::<Counter>(&indexed).len(), 2499);
}

#[test]
fn blocks_know_their_times_and_calls() {
    let reader = open(&sample()).unwrap();
    let extent = reader.blocks_of::<Call>().nth(1).unwrap().extent;
    assert_eq!(extent, Extent { first_ns: 2000, last_ns: 3900 + 39 % 7, first_call: 20, last_call: 39 });
}

#[test]
fn a_full_sink_keeps_its_first_error_and_a_readable_start() {
    let mut room = [0; 900];
    let mut writer = Writer::new(&mut room[..]).unwrap();
    let failure = (0..).find_map(|time| {
        writer.push(&Sample { time, ..Sample::default() });
        writer.flush().err().map(|error| (time, error.kind()))
    });
    let (written, kind) = failure.unwrap();
    assert_eq!(kind, io::ErrorKind::WriteZero);
    assert!(writer.finish().is_err());
    assert_eq!(all::<Sample>(&open(&room).unwrap()).len() as u64, written);
}

#[test]
fn the_specification_lists_every_table_column_and_code() {
    let specification = include_str!("../../../docs/format.md");
    for (id, name, columns) in Definitions::TABLES.iter().chain(EVENT_TABLES) {
        let line = specification.lines().find(|line| line.starts_with(&format!("| {id} | `{name}` |")));
        let line = line.unwrap_or_else(|| panic!("table {name} is missing"));
        for (id, column) in *columns {
            assert!(line.contains(&format!(" {id} `{column}`")), "column {name}.{column} is missing");
        }
    }
    macro_rules! check_codes {
        ($($type:ident),+) => {$(
            let codes: Vec<_> = $type::NAMED.iter().map(|(code, name)| format!("{} `{name}`", code.0)).collect();
            assert!(specification.contains(&codes.join(", ")), "{codes:?} is missing");
        )+};
    }
    check_codes!(Class, WordKind, CallFlags, WorkKind, Layer, Timing, Direction, MemoryKind);
}
