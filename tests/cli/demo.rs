//! `demo`, with each of its parts and without.

use serde_json::{Value, json};

use crate::support::*;

const NO_EGL: (&str, &str) = ("__EGL_VENDOR_LIBRARY_DIRS", ".");
const NO_OPENCL: (&str, &str) = ("OCL_ICD_VENDORS", ".");

fn demo(sandbox: &Sandbox) -> (Ran, Value) {
    let ran = sandbox.gpuscope(&["demo"]);
    assert!(ran.code == Some(0) && sandbox.files() == ["demo.scope"], "{ran:#?}");
    (ran, sandbox.gpuscope(&["report", "--json"]).json())
}

#[track_caller]
fn assert_slow_frame(report: &Value) {
    let frames = &report["frames"][0];
    let hitch = rows(frames, "hitches").iter().find(|hitch| hitch["index"] == 41);
    let hitch = hitch.unwrap_or_else(|| panic!("{frames:#}"));
    assert_eq!(json!([frames["count"], hitch["verdict"]]), json!([100, "driver"]), "{hitch:#}");
    assert!(hitch["evidence"]["cause"].as_str().unwrap().contains("compile"), "{hitch:#}");
}

#[test]
fn it_shows_a_finding_and_a_slow_frame_and_no_failed_call() {
    // Mesa's OpenCL platforms have no device here, and say so with an error.
    let (ran, report) = demo(&Sandbox::new().with("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"));
    assert!(ran.stdout.starts_with("gpuscope demo\n") && !ran.stderr.contains("warning"), "{ran:#?}");
    // All but the first of 100 uploads, of 2^20 + 2 floats.
    for part in ["round_trip costs", "99 transfers (415 MB) came back unchanged", "HITCH", "frame 41", "KERNEL"] {
        assert!(ran.stdout.contains(part), "{part} is missing from {}", ran.stdout);
    }
    assert_eq!(report["failures"], json!([]));
    assert_slow_frame(&report);
}

#[test]
fn without_one_api_it_does_the_other_and_says_so() {
    let (ran, report) = demo(&Sandbox::new().with(NO_OPENCL.0, NO_OPENCL.1));
    assert!(ran.stderr.contains("leaving out the OpenCL") && ran.stderr.contains("pocl-opencl-icd"), "{ran:#?}");
    assert_slow_frame(&report);
    let (ran, report) = demo(&Sandbox::new().with(NO_EGL.0, NO_EGL.1));
    assert!(ran.stderr.contains("leaving out the OpenGL") && ran.stderr.contains("libgl1-mesa-dri"), "{ran:#?}");
    assert_eq!((launches(&report), &report["frames"]), ([100, 100], &json!([])));
}

#[test]
fn without_both_it_says_what_to_install() {
    let sandbox = Sandbox::new().with(NO_OPENCL.0, NO_OPENCL.1).with(NO_EGL.0, NO_EGL.1);
    sandbox.gpuscope(&["demo"]).failed(1, "pocl-opencl-icd");
    assert!(sandbox.files().is_empty());
}
