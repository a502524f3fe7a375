//! What needs a kernel's own DRM, perf and tracing. It runs in a guest, with the driver in `tests/rig`.

mod rig;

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
