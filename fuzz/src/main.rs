//! One program for all targets, since each would take as long to link. `scripts/fuzz` runs it.

#![no_main]

use std::sync::LazyLock;

use gpuscope_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("GPUSCOPE_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("GPUSCOPE_FUZZ_TARGET names a folder of fuzz/inputs").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    CHOSEN(input);
});
