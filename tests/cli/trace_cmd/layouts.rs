//! Every way in which a file can hold the same three jobs, and the ways in which it can be broken.

use std::fs;

use gpuscope_trace::Reader;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::made::Entry::{Discarded, Event, Extend, Long, Stamp};
use super::made::{DONE, Dat, Entry, PAGE, Page, QUEUE, RUN};
use super::{holding, note, printed};
use crate::support::{FILE, Sandbox, figures, notes, rows};

const START: u64 = 5_000_000_000_000;
const SECOND: u64 = 1_000_000_000;
/// When each job is queued, handed over and done, from the start.
const TIMES: [[u64; 3]; 3] =
    [[0, 10, 100], [SECOND + 200, SECOND + 237, SECOND + 300], [3 * SECOND, 3 * SECOND + 5, 3 * SECOND + 50]];

fn page(time: u64, entries: &[Entry]) -> Page {
    Page { time: START + time, entries: entries.into(), missed: None }
}

fn plain() -> Dat {
    let first = [Event(0, QUEUE, 1), Long(10, RUN, 1), Extend(SECOND), Event(190, QUEUE, 2), Discarded(7)];
    let submitter = vec![
        page(0, &[&first[..], &[Event(30, RUN, 2)]].concat()),
        page(2 * SECOND, &[Stamp(START + 3 * SECOND), Event(0, QUEUE, 3), Event(5, RUN, 3)]),
    ];
    let interrupts = [0, 1, 2].map(|job| page(TIMES[job][2] - 1, &[Event(1, DONE, job as u64 + 1)])).into();
    let buffers = vec![[submitter, interrupts]];
    Dat { version: 6, is_big: false, compression: "none", clock: "mono", rate: None, buffers }
}

fn layouts() -> impl Iterator<Item = Dat> {
    let kinds = [(6, "none"), (7, "none"), (7, "zlib"), (7, "zstd")];
    kinds
        .into_iter()
        .flat_map(|(version, compression)| [false, true].map(|is_big| Dat { version, compression, is_big, ..plain() }))
}

fn jobs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.dump("work").iter().map(|job| figures(job, "queued_ns start_ns duration_ns")).collect()
}

fn expected(scale: u64) -> [Value; 3] {
    TIMES.map(|[queued, start, end]| json!([queued * scale, start * scale, (end - start) * scale]))
}

#[test]
fn every_layout_gives_the_same_jobs() {
    for dat in layouts() {
        let sandbox = holding(&dat.bytes());
        assert_eq!(jobs(&sandbox), expected(1));
        assert_eq!(
            figures(&sandbox.dump("work")[0], "pid device kind name timing"),
            json!([41, "gpu", "job", "gfx", "host"])
        );
        let report = sandbox.report();
        assert_eq!(figures(&report, "complete elapsed_ns"), json!([true, TIMES[2][2]]));
        assert_eq!(rows(&report, "processes")[0]["command"], json!(["painter"]));
        assert_eq!(notes(&report), ["imported", "threads_as_processes"]);
    }
}

/// The scheduler's ends are in a second buffer, which also repeats the first one's events.
fn with_instance(mut dat: Dat) -> Dat {
    dat.buffers.push(dat.buffers[0].clone());
    dat.buffers[0][1].clear();
    dat
}

#[test]
fn buffer_instances_are_merged_and_repeat_no_job() {
    for dat in layouts().map(with_instance) {
        let sandbox = holding(&dat.bytes());
        assert_eq!(jobs(&sandbox), expected(1));
        assert!(note(&sandbox.report(), "imported").contains("with 15 events"));
    }
}

#[test]
#[ignore = "needs trace-cmd; scripts/test runs it"]
fn trace_cmd_reads_our_files_as_we_do() {
    // Debian builds it without zlib.
    for dat in layouts().filter(|dat| dat.compression != "zlib") {
        let times =
            |dat: &Dat| printed(&holding(&dat.bytes())).iter().map(|(time, _)| time - START).collect::<Vec<_>>();
        assert_eq!(times(&dat), TIMES.concat());
        assert_eq!(times(&with_instance(dat)).len(), 15);
    }
}

#[test]
fn a_packed_file_is_unpacked() {
    let sandbox = holding(&plain().bytes());
    let gzip = sandbox.command(&["gzip", "-c", FILE]).output().unwrap().stdout;
    let padded = [&gzip[..], &[0; 512]].concat();
    for packed in [&gzip, &padded, &zstd::encode_all(&plain().bytes()[..], 1).unwrap()] {
        assert_eq!(jobs(&holding(packed)), expected(1));
    }
    let cut = holding(&gzip[..gzip.len() - 4]);
    assert!(jobs(&cut) == expected(1) && cut.report()["complete"] == false);
    let wrong_checksum = [&gzip[..gzip.len() - 8], &[0; 8]].concat();
    holding(&wrong_checksum).gpuscope(&["report", FILE]).failed(1, "its gzip data is damaged");
}

#[test]
#[ignore = "needs Python; scripts/test runs it"]
fn a_zip_may_hold_one_trace_among_other_files() {
    let zip = |members: &str| {
        let sandbox = Sandbox::new();
        ["a.dat", "b.dat"].iter().for_each(|name| fs::write(sandbox.path(name), plain().bytes()).unwrap());
        fs::write(sandbox.path("README"), "words").unwrap();
        sandbox.run(&["sh", "-c", &format!("python3 -m zipfile -c {FILE} {members}")]).succeeded();
        sandbox
    };
    assert_eq!(jobs(&zip("README a.dat")), expected(1));
    zip("a.dat b.dat").gpuscope(&["report", FILE]).failed(1, "a zip archive of 2 traces");
    zip("README").gpuscope(&["report", FILE]).failed(1, "it is a zip archive; unpack it first");
}

#[test]
fn lost_events_are_counted() {
    for mut dat in layouts() {
        dat.buffers[0][0][1].missed = Some(Some(70));
        assert_eq!(figures(&holding(&dat.bytes()).report(), "complete lost_events"), json!([false, 70]));
        dat.buffers[0][1][0].missed = Some(None);
        assert!(note(&holding(&dat.bytes()).report(), "kernel_events_lost").contains("at least 71"));
    }
}

#[test]
fn a_clock_of_cycles_needs_its_rate() {
    for dat in layouts().map(|dat| Dat { clock: "x86-tsc", ..dat }) {
        holding(&dat.bytes()).gpuscope(&["report", FILE]).failed(1, "record again with: trace-cmd record -C mono");
        assert_eq!(jobs(&holding(&Dat { rate: Some((3 << 10, 10)), ..dat }.bytes())), expected(3));
    }
}

#[test]
fn a_cut_file_gives_every_intact_event() {
    for dat in layouts() {
        // The first CPU's two pages begin at the second page of the file, and the other CPU's follow.
        let length = if dat.compression == "none" { 4 * PAGE + 48 } else { 2 * PAGE + 10 };
        let sandbox = holding(&dat.bytes()[..length]);
        let (report, events) = (sandbox.report(), if dat.compression == "none" { 8 } else { 6 });
        assert!(note(&report, "imported").contains(&format!("with {events} events")), "{report:#}");
        assert_eq!((notes(&report)[0], figures(&report, "complete lost_events")), ("cut_short", json!([false, 0])));
        assert!(sandbox.gpuscope(&["dump", FILE]).stderr.contains("copied in part"));
    }
}

#[test]
fn a_damaged_page_costs_only_its_events() {
    let mut bytes = plain().bytes();
    bytes[3 * PAGE + 8..][..3].fill(0xff);
    let sandbox = holding(&bytes);
    assert_eq!(jobs(&sandbox)[1..], expected(1)[1..]);
    let report = sandbox.report();
    assert!(report["complete"] == false && note(&report, "damaged").contains("1 of its pages"));
}

#[test]
fn a_file_that_gives_nothing_gets_a_message_with_the_cause() {
    let bytes = plain().bytes();
    let replaced = |old: &[u8], new: &[u8]| {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        [&bytes[..at], new, &bytes[at + new.len()..]].concat()
    };
    for (bytes, cause) in [
        (bytes[..100].to_vec(), "ends inside its header"),
        (Dat { version: 7, ..plain() }.bytes()[..100].to_vec(), "ends inside its header"),
        (Dat { version: 8, ..plain() }.bytes(), "of version \"8\""),
        (Dat { version: 7, compression: "lz4", ..plain() }.bytes(), "trace-cmd convert --compression none"),
        (replaced(b"flyrecord", b"latency  "), "latency tracer"),
        (replaced(b"header_page\0", b"header_page\0\xff\xff\xff\xff\xff\xff\xff\x7f"), "header is damaged"),
        (replaced(b"tracing6", b"tracing6\0\0\x08\0\0\0\0"), "its pages have 0 bytes"),
        (replaced(b"tracing6", b"tracing6\0\0\x08\xff\xff\xff\xff"), "pages of 4294967295 bytes"),
    ] {
        ["report", "dump"].iter().for_each(|command| holding(&bytes).gpuscope(&[command, FILE]).failed(1, cause));
    }
    let empty = holding(&Dat { buffers: vec![Default::default()], ..plain() }.bytes());
    assert_eq!(notes(&empty.report()), ["imported", "no_gpu_jobs"]);
}

#[test]
fn compressed_sections_and_chunks_have_a_limit() {
    let sound = Dat { version: 7, compression: "zstd", ..plain() }.bytes();
    // The file's first 33 bytes, then a section's header, and its packed size.
    let mut section = sound.clone();
    section[33 + 16 + 4..][..4].copy_from_slice(&(65u32 << 20).to_le_bytes());
    holding(&section).gpuscope(&["report", FILE]).failed(1, "unpacks to more than the limit of 64 MiB");

    // The last CPU's offset and size stand before the option that ends the file.
    let (zeros, extent) = (zstd::encode_all(&vec![0; 50 << 20][..], 1).unwrap(), sound.len() - 14 - 16);
    let chunk = [[zeros.len() as u32, 50 << 20].map(u32::to_le_bytes).concat(), zeros].concat();
    let mut chunks = [&sound[..], &2u32.to_le_bytes(), &chunk.repeat(2)].concat();
    let place = [sound.len() as u64, 2 * chunk.len() as u64].map(u64::to_le_bytes);
    chunks[extent..][..16].copy_from_slice(place.as_flattened());
    holding(&chunks).gpuscope(&["report", FILE]).failed(1, "more than 500 times its size");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

    #[test]
    fn any_damage_gives_an_error_or_a_recording(
        layout in 0..8_usize,
        changes in vec((any::<Index>(), 0..4_usize, prop_oneof![Just(0), Just(0xff), any::<u8>()]), 0..6),
        cut in prop::option::of(any::<Index>()),
    ) {
        let mut bytes = with_instance(layouts().nth(layout).unwrap()).bytes();
        // Most of the file is padding, and most of what matters is at or just after a byte that is not 0.
        let places: Vec<_> = (0..bytes.len() - 4).filter(|&place| bytes[place] != 0).collect();
        changes.into_iter().for_each(|(place, past, byte)| bytes[place.get(&places) + past] = byte);
        bytes.truncate(cut.map_or(usize::MAX, |cut| *cut.get(&places)));
        if let Ok(Some(converted)) = gpuscope_formats::import(&holding(&bytes).path(FILE)) {
            prop_assert_eq!(Reader::from_file(converted).unwrap().integrity().damaged_bytes, 0);
        }
    }
}
