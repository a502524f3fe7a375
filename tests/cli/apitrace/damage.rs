//! Traces that are cut, damaged, past a limit, or no traces at all.

use gpuscope_analysis::{Filter, Selection};
use gpuscope_export::apitrace::{self, CallSet};
use gpuscope_trace::Reader;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::made::*;
use super::{dump, holding};
use crate::support::{FILE, notes};

/// As `dump` and `export` do, in this process. `None` if the file is refused.
fn text_and_export(bytes: &[u8]) -> Option<(String, Vec<u8>)> {
    let reader = Reader::from_file(gpuscope_formats::import(&holding(bytes).path(FILE)).ok()??).unwrap();
    let (selection, mut text, mut trace) =
        (Selection::new(&reader, &Filter::default()).unwrap(), Vec::new(), Vec::new());
    apitrace::text::write(&reader, &selection, &CallSet::all(), str::to_owned, &mut text).unwrap();
    apitrace::write(&reader, &selection, &mut trace).unwrap();
    assert_eq!(reader.integrity().lost_events, 0, "the conversion is beyond what a recording can hold");
    Some((String::from_utf8(text).unwrap(), trace))
}

fn steps(count: i64) -> Trace {
    let mut trace = Trace::new(6);
    (0..count).for_each(|step| _ = trace.call("glUniform1i location v0", &[integer(0), integer(step * step)]));
    trace
}

#[test]
fn a_cut_at_any_byte_keeps_the_calls_before_it() {
    let (whole, mut kept) = (steps(40).packed(), 0);
    let (all, _) = text_and_export(&whole).unwrap();
    for length in 0..=whole.len() {
        let text = text_and_export(&whole[..length]).map(|(text, _)| text).unwrap_or_default();
        assert!(all.starts_with(text.trim_end_matches(" // incomplete\n")), "{length}: {text}");
        let calls = text.matches("glUniform1i").count();
        assert!((kept..=kept + 1).contains(&calls), "{length}: {kept} calls, then {calls}");
        kept = calls;
    }
    assert_eq!(kept, 40);
    let report = holding(&whole[..whole.len() - 20]).report();
    assert!(report["complete"] == false && notes(&report) == ["cut_short", "imported"], "{report:#}");
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_is_read_of_a_damaged_trace_can_be_exported(
        version in 2..=6u64,
        is_packed_first in prop::bool::weighted(0.2),
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..16u8, any::<u8>()]), 1..4),
    ) {
        let trace = varied(version);
        let mut bytes = if is_packed_first { snappy(&trace.events, 200) } else { trace.events };
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let bytes = if is_packed_first { bytes } else { snappy(&bytes, 200) };
        if let Some((text, exported)) = text_and_export(&bytes) {
            let (again, _) = text_and_export(&exported).unwrap();
            prop_assert_eq!(again.lines().count(), text.lines().count());
        }
    }
}

#[test]
fn what_precedes_damage_or_a_limit_is_kept() {
    let nested = |depth| (0..depth).fold(vec![0], |inner, _| array(&[inner]));
    let within = dump(&holding(steps(2).call("glAnything value", &[nested(32)]).packed()), FILE, &["--calls", "2"]);
    assert!(within.succeeded().ends_with(&format!("(value = {}NULL)\n", "&".repeat(32))));

    let with = |value| steps(2).call("glAnything value", &[value]).packed();
    let mut crowded = steps(2);
    (0..5000).for_each(|thread| _ = crowded.enter(thread, "glFinish", &[]));
    for (bytes, cause) in [
        (with(nested(33)), "nested past the limit of 32 levels"),
        (with([11, 1].repeat(100_000)), "nested past the limit of 32 levels"),
        (with(tagged(7, &[uint(1 << 40)])), "longer than the limit of 16 MiB"),
        (with(tagged(11, &[uint(u64::MAX), vec![0; 1 << 22]])), "limit of 4 million values"),
        (with(tagged(4, &[vec![0xff; 11]])), "more than 64 bits"),
        (with(vec![16]), "unknown kind 16"),
        (steps(2).call("glFlush", &[integer(0)]).packed(), "more arguments than its function takes"),
        (steps(2).call(&["a"; 65].join(" "), &[]).packed(), "limit of 63 parameters"),
        (snappy(&[steps(2).events, vec![1, 9, 0]].concat(), 99), "call 9 returns, but is not open"),
        ([steps(2).packed(), vec![0xff; 9]].concat(), "larger than the limit of 16 MiB"),
        ([steps(2).packed(), vec![3, 0, 0, 0, 9, 0xff, 0xff]].concat(), "cannot be unpacked"),
        (crowded.packed(), "open calls are past the limit of 4096"),
    ] {
        let ran = dump(&holding(bytes), FILE, &[]);
        assert!(
            ran.stderr.contains("warning: The file is damaged after call") && ran.stderr.contains(cause),
            "{ran:?}"
        );
        assert!(ran.succeeded().contains("\n1 glUniform1i(location = 0, v0 = 1)\n"));
    }
    // Memory follows what is there, not what is claimed.
    assert_eq!(notes(&holding(with(tagged(8, &[uint(u64::MAX)]))).report()), ["cut_short", "imported"]);
}

#[test]
fn files_without_a_call_are_refused() {
    for (bytes, cause) in [
        (b"at".to_vec(), "an apitrace file that ends before its first event"),
        (Trace::new(6).packed(), "an apitrace file that ends before its first event"),
        (snappy(&[7, 7, 0], 9), "of version 7, and gpuscope reads 6 and earlier"),
        (snappy(&[5, 9], 9), "damaged before its first call"),
        (b"at noon the game crashed\n".to_vec(), "not a"),
        (b"Some notes about the trace, which apitrace would take for Brotli.\n".repeat(99), "not a"),
    ] {
        holding(bytes).gpuscope(&["report", FILE]).failed(1, cause);
    }
}
