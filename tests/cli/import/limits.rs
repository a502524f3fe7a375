//! Input past a limit of `docs/import.md` is refused, and input just within it is read.

use super::{gzip, holding};
use crate::support::FILE;

fn event(name: &str, argument: &str) -> String {
    format!(r#"[{{"ph": "i", "ts": 1, "name": "{name}", "args": {{"a": {argument}}}}}]"#)
}

#[test]
fn deep_nesting() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(holding(event("deep", &nested(62))).dump("mark").len(), 1);
    let skipped = format!(r#"{{"other": {}, "traceEvents": []}}"#, nested(100_000));
    for text in [event("deep", &nested(63)), nested(100_000), skipped] {
        holding(text).gpuscope(&["report", FILE]).failed(1, "nested past the limit of 64 levels");
    }
}

#[test]
fn a_giant_string_or_line() {
    assert_eq!(holding(event("long", &format!("\"{}\"", "x".repeat(15 << 20)))).dump("mark").len(), 1);
    let giant = "x".repeat(17 << 20);
    for text in [event(&giant, "0"), format!("Function,Start_Timestamp,End_Timestamp\n\"{giant}")] {
        holding(text).gpuscope(&["report", FILE]).failed(1, "longer than the limit of 16 MiB");
    }
}

/// Each would unpack to 64 GiB.
#[test]
fn a_decompression_bomb() {
    let pack = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let blanks = pack(&vec![b' '; 16 << 20]).repeat(4096);
    for start in [&b"[{\"ph\": \"i\"},"[..], b"\x17\x08\x44tracing6\0", b"SQLite format 3\0"] {
        let sandbox = holding([pack(start), blanks.clone()].concat());
        let sandbox = sandbox.with("TMPDIR", ".");
        sandbox.gpuscope(&["report", FILE]).failed(1, "unpacks to more than 500 times its size");
        assert_eq!(sandbox.files(), [FILE]);
    }
    // Below the allowance any ratio will do.
    let padded = event("padded", "0") + &" ".repeat(4 << 20);
    assert_eq!(holding(gzip(padded.as_bytes())).dump("mark").len(), 1);
}

#[test]
fn a_long_name_is_not_copied_whole_for_each_series_of_a_counter() {
    let series: String = (0..2000).map(|number| format!(r#""{number}": 1,"#)).collect();
    let sandbox =
        holding(format!(r#"[{{"ph": "C", "ts": 1, "name": "{}", "args": {{{series}}}}}]"#, "x".repeat(1 << 20)));
    let metrics = super::open(&sandbox).definitions().metrics.clone();
    assert_eq!((metrics.len(), &metrics[&7].name), (2000, &format!("{} 7", "x".repeat(256))));
}
