//! Runs the inputs that are kept: those that fuzzing starts from, and those that once showed a fault.

use std::fs;
use std::path::Path;

use gpuscope_fuzz::TARGETS;

#[test]
fn no_kept_input_shows_a_fault_and_every_seed_gets_through_its_parser() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs");
    assert_eq!(inputs.read_dir().unwrap().count(), TARGETS.len());
    for (target, run) in TARGETS {
        let mut seeds = 0;
        for entry in inputs.join(target).read_dir().unwrap().map(Result::unwrap) {
            println!("{}", entry.path().display());
            let is_seed = !entry.file_name().to_string_lossy().starts_with("fault-");
            assert!(run(&fs::read(entry.path()).unwrap()) || !is_seed, "the seed is refused");
            seeds += usize::from(is_seed);
        }
        assert!(seeds > 0, "{target} has no seed");
    }
}
