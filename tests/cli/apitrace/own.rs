//! Our own recordings, in apitrace's forms.

use super::{dump, export, their_dump};
use crate::gl::{program, sandbox};
use crate::support::{FILE, Sandbox, Xvfb, number, rows, source};

/// Pointers differ from run to run.
fn without_addresses(line: &str) -> String {
    line.split("0x").map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit())).collect()
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn a_recording_dumps_as_apitraces_trace_of_the_same_program() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display);
    sandbox.run(&["apitrace", "trace", "-o", "run.trace", program("gears")]).succeeded();
    sandbox.record(&[program("gears")]).succeeded();
    let ours = dump(&sandbox, FILE, &[]).succeeded();
    // GLX's structs are not recorded, and what is made up comes with --replayable.
    let calls = |text: &str| {
        let lines = text.lines().filter(|line| !line.contains(" glX") && !line.ends_with("// fake"));
        Vec::from_iter(lines.map(|line| without_addresses(line.trim_start_matches(|c: char| c.is_ascii_digit()))))
    };
    let theirs = calls(&their_dump(&sandbox, "run.trace"));
    assert!(theirs.len() > 100);
    assert_eq!(calls(&ours), theirs);

    assert!(export(&sandbox, FILE, &[]).stderr.contains("can list the trace but not replay it; record again with"));
    assert_eq!(their_dump(&sandbox, "out.trace"), ours);
}

#[test]
#[ignore = "needs Xvfb"]
fn an_export_holds_one_process() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display);
    sandbox.record(&["sh", "-c", "$0; $0; true", program("gears")]).succeeded();
    let report = sandbox.report();
    let [first, second] = [0, 1].map(|at| number(&rows(&report, "frames")[at]["pid"]).to_string());
    let warning = format!("this has pid {first}; --pid chooses another: {second}\n");
    assert!(export(&sandbox, FILE, &[]).stderr.contains(&warning));
    assert!(!export(&sandbox, FILE, &["--pid", &second]).stderr.contains("--pid"));
    let frames = dump(&sandbox, "out.trace", &["--calls", "frame"]).succeeded();
    assert_eq!(frames.matches("glXSwapBuffers").count() as u64, number(&report["frames"][1]["count"]));
}

#[test]
fn a_recording_without_opengl_is_not_exported() {
    let sandbox = Sandbox::new();
    let recording = source("recordings/version-1.scope").display().to_string();
    export(&sandbox, &recording, &[]).failed(1, "the recording has no OpenGL calls");
    assert!(sandbox.files().is_empty());
    assert!(dump(&sandbox, &recording, &[]).succeeded().contains(" clFinish("));
}
