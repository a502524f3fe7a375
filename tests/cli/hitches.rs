//! From a program with a planted hitch to the report's verdict, on real drivers.

use serde_json::{Value, json};

use crate::support::*;
use crate::{gl, vulkan};

fn record(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> Ran {
    let ran = sandbox.gpuscope(&[&["record", "-o", FILE], options, &["--"], command].concat());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran
}

/// A busy machine adds hitches of its own.
#[track_caller]
fn hitch(report: &Value, frame: u64) -> &Value {
    let hitches = rows(&report["frames"][0], "hitches");
    hitches.iter().find(|hitch| hitch["index"] == frame).unwrap_or_else(|| panic!("{:#}", report["frames"]))
}

#[track_caller]
fn assert_verdict(report: &Value, frame: u64, verdict: &str, cause: &str) {
    let hitch = hitch(report, frame);
    assert!(hitch["verdict"] == verdict && hitch["evidence"]["cause"] == cause, "{hitch:#}");
}

#[test]
#[ignore = "needs Mesa, and the right to sample"]
fn opengl_hitches_get_their_verdicts_and_a_stall_its_function() {
    let flags = ["-O2", "-fomit-frame-pointer", "-lEGL", "-lGL", "-lX11", "-lm"];
    let (sandbox, program) = (gl::sandbox("softpipe"), compile("gl/hitches", "gl-hitches-optimised", &flags));
    record(&sandbox, &["--sample-cpu"], &[program, "80", "cpu=41", "gpu=20", "compile=60", "ms=300"]);
    let report = sandbox.report();
    assert_eq!(report["frames"][0]["count"], 80);
    assert_verdict(&report, 20, "gpu", "wait");
    assert_verdict(&report, 60, "driver", "compile");
    let stall = hitch(&report, 41);
    assert!(stall["verdict"] == "cpu" && stall["evidence"]["function"] == "planted_stall", "{stall:#}");

    let [slow, before] = ["41", "1-40"].map(|frames| sandbox.report_with(&["--frames", frames]));
    assert_eq!(slow["comparison"]["functions"][0]["name"], "planted_stall");
    assert!(rows(&before["cpu"], "functions").iter().all(|function| function["name"] != "planted_stall"));
    assert_eq!(calls_of(&slow, "eglSwapBuffers"), 1);
}

#[test]
#[ignore = "needs lavapipe and Xvfb"]
fn vulkan_hitches_get_their_verdicts() {
    let server = Xvfb::start();
    let sandbox = vulkan::sandbox().with("DISPLAY", &server.display);
    record(&sandbox, &[], &[vulkan::program("hitches"), "70", "gpu", "20", "compile", "50"]);
    let report = sandbox.report();
    assert_verdict(&report, 20, "gpu", "wait");
    assert_verdict(&report, 50, "driver", "compile");
}

#[test]
#[ignore = "needs Mesa, and the right to sample"]
fn chosen_frames_keep_their_own_samples_and_no_others() {
    let (sandbox, program) = (gl::sandbox("softpipe"), gl::program("hitches"));
    record(&sandbox, &["--sample-cpu", "--frames", "10-11"], &[program, "30", "cpu=11", "compile=5", "gpu=12"]);
    let report = sandbox.report();
    assert_eq!(figures(&report["frames"][0], "count first_index last_index"), json!([2, 10, 11]));
    assert_eq!(report["cpu"]["functions"][0]["name"], "planted_stall");
    let window = ["start_ns", "end_ns"].map(|key| number(&report["windows"][0][key]));
    assert_eq!(window[1] - window[0], number(&report["frames"][0]["total_ns"]));
    assert!(sandbox.dump("sample").iter().all(|sample| (window[0]..window[1]).contains(&number(&sample["start_ns"]))));

    std::fs::remove_file(sandbox.path(FILE)).unwrap();
    let told = record(&sandbox, &["--frames", "30-"], &[program, "30"]).stderr;
    assert!(told.contains("last frame that was presented is number 29"), "{told}");
}

#[test]
#[ignore = "needs Mesa and Valgrind"]
fn callgrind_counts_in_the_chosen_frames_alone() {
    let sandbox = gl::sandbox("softpipe");
    let script = format!("/bin/true; {} 6 cpu=3 compile=1 ms=20", gl::program("hitches"));
    let told = record(&sandbox, &["--frames", "3-4", "--callgrind"], &["sh", "-c", &script]).stderr;
    let [profile, _] = sandbox.files().try_into().unwrap();
    assert!(told.contains(&format!("wrote {profile}")), "{told}");
    let calls = sandbox.run(&["callgrind_annotate", "--tree=calling", "--threshold=100", &profile]).succeeded();
    let is_called = |name: &str, times: &str| calls.lines().any(|line| line.contains(&format!(":{name} ({times})")));
    assert!(
        is_called("planted_stall", "1x") && is_called("update_world", "2x") && !calls.contains("planted_compile"),
        "{calls}"
    );
    assert_eq!(notes(&sandbox.report()).last(), Some(&"under_callgrind"));
}

#[test]
fn callgrind_needs_frames_and_valgrind() {
    Sandbox::new().gpuscope(&["record", "--callgrind", "true"]).failed(125, "--frames");
    let ran =
        Sandbox::new().with("PATH", "/nowhere").gpuscope(&["record", "--frames", "1", "--callgrind", "/bin/true"]);
    ran.failed(125, "install valgrind");
}
