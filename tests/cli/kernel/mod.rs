//! What needs a kernel's own DRM, perf and tracing. It runs in a guest, with the driver in `tests/rig`.

mod counting;
mod rig;
mod sampling;
mod system;

use serde_json::{Value, json};

use crate::support::*;

fn on_both_kernels(test: impl Fn(&Guest, Kernel)) {
    for kernel in [Kernel::Old, Kernel::New] {
        println!("On the kernel {kernel:?}:");
        test(&Guest::lock(kernel), kernel);
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 0.02 * expected, "{found} is not within 2% of {expected}");
}

#[track_caller]
fn assert_all_near<const N: usize>(found: [f64; N], expected: [f64; N]) {
    for (found, expected) in found.into_iter().zip(expected) {
        assert_near(found, expected);
    }
}

#[track_caller]
fn real(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn json_of(guest: &Guest, script: &str) -> Value {
    let printed = guest.sh(script).succeeded();
    println!("{printed}");
    serde_json::from_str(&printed).unwrap()
}
