//! Other people's traces, beside apitrace's snapshots of them.

use super::*;
use crate::support::{Xvfb, corpus};

/// The numbers of the frames that differ.
#[track_caller]
fn differing(name: &str, frames: usize) -> Option<Vec<usize>> {
    let path = corpus("apitrace")?.join(format!("{name}.trace")).display().to_string();
    let (sandbox, xvfb) = (sandbox(), Xvfb::start());
    let display = format!("DISPLAY={}", xvfb.display);
    let replayer = if name == "fbo-render" { "eglretrace" } else { "glretrace" };
    sandbox.run(&["env", &display, replayer, "--snapshot-prefix=call", &path]).succeeded();
    // apitrace names them after their calls.
    let theirs = sandbox.files();
    assert_eq!(theirs.len(), frames, "{name}");
    for (frame, file) in theirs.iter().enumerate() {
        std::fs::rename(sandbox.path(file), sandbox.path(&format!("{frame:06}.png"))).unwrap();
    }
    let ran = sandbox.gpuscope(&["replay", &path, "--compare", "."]);
    assert!(matches!(ran.code, Some(0 | 3)), "{ran:#?}");
    assert!(
        ran.stdout.contains(&format!("Replayed {frames} frames")) && !ran.stderr.contains("warning: call"),
        "{ran:#?}"
    );
    let frames = ran.stdout.lines().filter_map(|line| line.strip_prefix("Frame ")?.split(' ').next()?.parse().ok());
    Some(frames.collect())
}

/// apitrace may show noise for the first frame of each of its `windows`.
#[track_caller]
fn assert_matches(name: &str, frames: usize, windows: usize) {
    let differing = differing(name, frames).unwrap_or_default();
    assert!(differing.iter().all(|&frame| frame < windows), "{name} differs in frames {differing:?}");
}

#[test]
#[ignore = "needs apitrace"]
fn the_small_traces_match_apitrace() {
    assert_matches("glthreads", 3, 2);
    assert_matches("glxsimple", 6, 1);
    assert_matches("tri_glsl", 2, 1);
    assert_matches("glxgears", 376, 1);
}

#[test]
#[ignore = "needs apitrace"]
fn gles_framebuffers_match_apitrace() {
    assert_matches("fbo-render", 57, 0);
}

#[test]
#[ignore = "needs apitrace"]
fn the_large_multisampled_traces_match_apitrace() {
    assert_matches("textured_cube", 146, 0);
    assert_matches("shadowmaps", 561, 0);
}

/// apitrace's snapshot of their one frame is no reference, but their calls say what it shows.
#[test]
fn the_traces_of_one_triangle_show_it_and_the_one_without_a_frame_says_so() {
    let Some(folder) = corpus("apitrace") else { return };
    let sandbox = sandbox();
    let replay = |name: &str| {
        let ran = sandbox.gpuscope(&[
            "replay",
            &folder.join(format!("{name}.trace")).display().to_string(),
            "--snapshots",
            name,
        ]);
        assert!(!ran.stderr.contains("warning: call"), "{ran:#?}");
        (ran.succeeded(), snapshot(&sandbox, &format!("{name}/000000.png")))
    };
    for name in ["tri", "tri.brotli", "zlib-no-eof"] {
        let rows = replay(name).1.unwrap();
        // The background is (0.3, 0.1, 0.3), and the corners lie at 0.9 of the way out.
        let is_background = |pixel: &[u8; 3]| (0..3).all(|at| pixel[at].abs_diff([77, 26, 77][at]) <= 1);
        let covered = rows.concat().iter().filter(|pixel| !is_background(pixel)).count();
        assert!([rows.len(), rows[0].len()] == [250; 2] && covered.abs_diff(225 * 225 / 2) < 250, "{name}: {covered}");
    }
    let (printed, frame) = replay("incomplete-call");
    assert!(printed.starts_with("Replayed 0 frames") && frame.is_none(), "{printed}");
}
