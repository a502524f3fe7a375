//! Files that are cut, damaged or not ours. The `trace` crate tries every byte; these go through the commands.

use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

fn recording() -> Vec<u8> {
    fs::read(source("recordings/version-1.scope")).unwrap()
}

/// Either an error that names the file, or a warning and only events that the whole file has.
fn check_is_not_misleading(bytes: &[u8]) {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path(FILE), recording()).unwrap();
    let events = |line_type, keys: &[&str]| -> Vec<Vec<_>> {
        sandbox.dump(line_type).iter().map(|event| keys.iter().map(|&key| event[key].clone()).collect()).collect()
    };
    let all =
        || [events("call", &["id", "name", "duration_ns"]), events("work", &["id", "bytes", "duration_ns"])].concat();
    let whole = all();

    fs::write(sandbox.path(FILE), bytes).unwrap();
    let ran = sandbox.gpuscope(&["report", FILE]);
    if ran.code != Some(0) {
        assert!(bytes.len() < 24, "{ran:?}");
        return ran.failed(1, "cannot read run.scope");
    }
    assert!(ran.stderr.contains("The file"), "{ran:?}");
    let (report, left) = (sandbox.report(), all());
    assert_eq!(report["complete"], false);
    assert!(left.iter().all(|event| whole.contains(event)));
    if !notes(&report).contains(&"cut_short") {
        assert!(left.len() as u64 + number(&report["lost_events"]) >= whole.len() as u64);
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_file_cut_anywhere(length: Index) {
        let bytes = recording();
        check_is_not_misleading(&bytes[..length.index(bytes.len())]);
    }

    #[test]
    fn a_file_with_any_byte_flipped(place: Index, bits in 1u8..) {
        let mut bytes = recording();
        *place.get_mut(&mut bytes) ^= bits;
        check_is_not_misleading(&bytes);
    }
}

#[test]
fn files_that_cannot_be_read_get_a_message_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.gpuscope(&["report"]).failed(1, "no .scope file in this folder");
    let mut too_new = recording();
    too_new[8] = 99;
    let checksum = crc32fast::hash(&too_new[..20]);
    too_new[20..24].copy_from_slice(&checksum.to_le_bytes());
    for (bytes, cause) in [
        (&b""[..], "the file is empty"),
        (b"hello", "not a gpuscope recording"),
        (b"\xef\xbb\xbf{\"other\": []}", "it is JSON with no list"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"BZh91AY", "bzip2"),
        (&[&[b'a'; 257][..], b"ustar\0"].concat(), "a tar archive"),
        (b"PK\x03\x04 [Content_Types].xml", "a spreadsheet's workbook"),
        (b"PERFILE2", "perf.data"),
        (&recording()[..10], "cut short inside its header"),
        (&too_new, "format version 99"),
    ] {
        fs::write(sandbox.path(FILE), bytes).unwrap();
        ["report", "dump"].iter().for_each(|command| sandbox.gpuscope(&[command, FILE]).failed(1, cause));
    }
    sandbox.gpuscope(&["report", "absent.scope"]).failed(1, "absent.scope: No such file");
    sandbox.gpuscope(&["report", "/dev/null"]).failed(1, "a pipe or a device");
}
