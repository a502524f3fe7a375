//! The rules about transfers. In these scripts a call's work starts after 5 µs, and a wait returns 3 µs after the work.

use gpuscope_trace::{Direction, Layer, MemoryKind, Timing, Work, WorkKind};

use super::script::{LARGE, MB, Moving, at, looped, report};
use super::{assert_tidy, costs};

const BLOCKING: Moving = Moving { blocks: true, ..LARGE };
const SMALL: Moving = Moving { bytes: 1000, duration: 1, ..BLOCKING };
const PAGEABLE: Moving = Moving { host: Some(MemoryKind::PAGEABLE), ..LARGE };
const PINNED: Moving = Moving { host: Some(MemoryKind::PINNED), duration: 25, ..LARGE };

#[test]
fn a_duplicate_costs_its_time_and_the_gap_before_it() {
    let queued = looped(10, |script, _| script.upload(LARGE.of(7)).kernel(1000));
    assert_eq!(costs(&queued), [("duplicate_transfer", 9, 9.0 * 100.0)]);
    let waited = looped(10, |script, _| script.upload(LARGE.of(7)).kernel(1000).wait());
    assert_eq!(costs(&waited), [("duplicate_transfer", 9, 9.0 * (100.0 + 3.0 + 5.0))]);
    let downloads = looped(10, |script, _| script.kernel(1000).download(LARGE.of(7)));
    assert_eq!(costs(&downloads), [("duplicate_transfer", 9, 9.0 * 100.0)]);
}

#[test]
fn the_wait_in_a_needless_copy_is_not_blamed_again() {
    let found = looped(300, |script, _| script.upload(Moving { duration: 10, ..BLOCKING.of(7) }).kernel(20));
    assert_eq!(costs(&found), [("duplicate_transfer", 299, 299.0 * 10.0)]);
}

#[test]
fn one_needless_copy_counts_only_if_it_is_large() {
    let once = |duration| {
        let copy = Moving { duration, ..LARGE.of(7) };
        report(|script| _ = script.kernel(10_000).download(copy).upload(copy).kernel(10_000))
    };
    assert_eq!(costs(&once(2000)), [("round_trip", 1, 4000.0)]);
    assert_tidy(&once(800));
}

#[test]
fn a_mapping_hides_duplicates_only_if_it_was_written() {
    let mapped = |direction| {
        looped(10, |script, _| {
            let (issued, bytes) = (Some(at(script.upload(LARGE.of(7)).kernel(1000).wait().now)), Some(4));
            let (start, duration) = (issued, Some(1));
            let unmap = Work { kind: WorkKind::UNMAP, issued, start, duration, bytes, direction, ..Work::default() };
            script.writer.push(&unmap);
            script
        })
    };
    assert_eq!(mapped(None)["findings"][0]["count"], 9);
    assert_tidy(&mapped(Some(Direction::HOST_TO_DEVICE)));
}

#[test]
fn the_same_bytes_are_no_duplicate_where_they_are_needed() {
    let zeros = LARGE.of(0);
    assert_tidy(&looped(10, |script, buffer| script.upload(Moving { buffer: buffer + 1, ..zeros }).kernel(1000)));
    assert_tidy(&looped(10, |script, part| script.upload(Moving { offset: part * MB, ..zeros }).kernel(1000)));
    // A sum is cleared, filled and read.
    assert_tidy(&looped(10, |script, turn| script.upload(zeros).kernel(2000).download(LARGE.of(turn + 1))));
    // A part was overwritten meanwhile.
    let part = Moving { offset: 10, bytes: 40_000, ..LARGE };
    assert_tidy(&looped(10, |script, turn| script.upload(zeros).upload(part.of(turn + 1)).kernel(2000)));
    // Or may have been, by an upload without a hash.
    assert_tidy(&looped(10, |script, _| script.upload(zeros).upload(part).kernel(2000)));
    // A counter is reset, and a flag polled.
    let flag = Moving { bytes: 4, ..zeros };
    assert_tidy(&looped(10, |script, _| script.upload(flag).kernel(1000).download(Moving { buffer: 9, ..flag })));
}

#[test]
fn an_upload_to_memory_that_was_released_meanwhile_is_a_duplicate() {
    let found = looped(4, |script, turn| {
        let upload = Moving { buffer: turn + 1, ..LARGE.of(7) };
        script.with_memory(upload.buffer, MB + turn, |script| script.upload(upload).kernel(1000).wait())
    });
    assert_eq!(costs(&found), [("duplicate_transfer", 3, 3.0 * 108.0)]);
}

#[test]
fn a_copy_that_compute_hides_costs_nothing() {
    assert_tidy(&report(|script| {
        _ = script.kernel(2000).on_queue(2).repeat(10, |script, _| script.upload(LARGE.of(7)))
    }));
    let half_hidden = report(|script| {
        script.on_queue(2).repeat(10, |script, _| script.upload(LARGE.of(7)));
        script.think(530).on_queue(0).kernel(2000);
    });
    // The copies run from 5 to 1,005 µs, and the kernel from 555.
    assert_eq!(costs(&half_hidden), [("duplicate_transfer", 9, 450.0)]);
}

#[test]
fn a_round_trip_costs_both_ways_and_is_blamed_once() {
    let pageable = Moving { host: Some(MemoryKind::PAGEABLE), ..BLOCKING };
    let found = looped(10, |script, turn| script.upload(pageable.of(turn)).kernel(200).download(pageable.of(turn + 1)));
    assert_eq!(costs(&found), [("round_trip", 9, 9.0 * (100.0 + 108.0))]);
    let unchanged = looped(10, |script, turn| script.upload(LARGE.of(turn)).kernel(1000).download(LARGE.of(turn)));
    assert_eq!(costs(&unchanged), [("round_trip", 10, 10.0 * 100.0)]);
    assert_tidy(&looped(10, |script, turn| {
        script.upload(LARGE.of(2 * turn)).kernel(2000).download(LARGE.of(2 * turn + 1))
    }));
}

#[test]
fn small_transfers_cost_all_but_the_first_of_a_run_and_their_bytes() {
    let found = looped(2, |script, _| script.repeat(100, |script, _| script.upload(SMALL)).kernel(1000));
    assert_eq!(costs(&found), [("small_transfers", 198, (198 * (1000 + 3000 + 5000 - 100)) as f64 / 1000.0)]);
    // There is nothing to join one to.
    assert_tidy(&looped(300, |script, _| script.upload(Moving { blocks: false, duration: 10, ..SMALL }).kernel(20)));
    assert_tidy(&looped(2, |script, _| script.repeat(100, |script, _| script.upload(SMALL)).kernel(50_000)));
}

#[test]
fn pageable_copies_cost_half_or_what_pinned_ones_show() {
    let found = looped(31, |script, _| script.upload(PAGEABLE).kernel(1000));
    assert_eq!(costs(&found), [("pageable_transfer", 30, 30.0 * 50.0)]);
    assert_eq!(found["findings"][0]["worst"][0]["cost_ns"], 50_000);
    let compared =
        report(|script| _ = script.upload(PINNED).repeat(31, |script, _| script.upload(PAGEABLE).kernel(1000)));
    assert_eq!(costs(&compared), [("pageable_transfer", 30, 30.0 * 75.0)]);

    assert_tidy(&looped(31, |script, _| script.upload(PINNED).kernel(1000)));
    let no_faster = Moving { duration: 100, ..PINNED };
    assert_tidy(&report(|script| {
        _ = script.upload(no_faster).repeat(31, |script, _| script.upload(PAGEABLE).kernel(1000))
    }));
    assert_tidy(&report(|script| {
        script.repeat(50, |script, _| script.upload(PAGEABLE)).repeat(10, |script, _| script.kernel(1000));
        script.repeat(50, |script, _| script.download(PAGEABLE));
    }));
}

#[test]
fn copies_in_turn_with_kernels_cost_the_shorter_of_the_two() {
    assert_eq!(costs(&looped(21, |script, _| script.upload(LARGE).kernel(150))), [("no_overlap", 20, 20.0 * 100.0)]);
    assert_eq!(costs(&looped(21, |script, _| script.upload(LARGE).kernel(60))), [("no_overlap", 20, 21.0 * 60.0)]);
    assert_tidy(&looped(21, |script, _| script.on_queue(2).upload(LARGE).on_queue(0).kernel(150)));
    for (timing, layer) in [(Timing::HOST, Layer::COMMAND), (Timing::DEVICE, Layer::RUNTIME)] {
        assert_tidy(&report(|script| {
            (script.template.timing, script.template.layer) = (Some(timing), layer);
            script.repeat(21, |script, _| script.upload(LARGE).kernel(150));
        }));
    }
}

#[test]
fn collectives_count_unless_some_are_hidden() {
    let found = looped(21, |script, _| script.kernel(150).launch("ncclAllReduce", 100));
    assert_eq!(costs(&found), [("no_overlap", 20, 20.0 * 100.0)]);
    assert_eq!(found["findings"][0]["worst"][0]["what"], "ncclAllReduce");
    assert_tidy(&looped(21, |script, _| {
        script.on_queue(0).kernel(150).on_queue(2).launch("ncclAllReduce", 300).wait()
    }));
}
