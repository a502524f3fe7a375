//! `--frames`, `--loop`, `--snapshots` and `--compare`.

use serde_json::{Value, json};

use super::*;
use crate::support::{figures, number};

fn film(colours: &[[u8; 3]]) -> String {
    let frames = colours.iter().map(|&colour| format!("{}\n{SWAP}\n", clear(colour)));
    format!("{WINDOW}{}glXMakeCurrent 0xd 0 0 = 1\nglXDestroyContext 0xd 0xc1", String::from_iter(frames))
}

#[test]
fn frames_choose_what_is_saved_counted_and_looped() {
    let (sandbox, script) = (sandbox(), film(&[RED, GREEN, BLUE, RED]));
    let ran = replay(&sandbox, &script, &["--frames", "1-2", "--loop", "3", "--snapshots", "saved/here"]);
    assert!(ran.stdout.starts_with("Replayed 6 frames in ") && ran.stdout.ends_with(" fps\n"), "{ran:#?}");
    let saved = |frame| snapshot(&sandbox, &format!("saved/here/00000{frame}.png")).map(|rows| rows[0][0]);
    assert_eq!([0, 1, 2, 3].map(saved), [None, Some(GREEN), Some(BLUE), None]);
    // A loop must stop short of the calls that destroy the context.
    for (options, count) in [(["--frames=3-", "--loop=5"], 5), (["--frames=0-9", "--loop=2"], 8)] {
        let ran = replay(&sandbox, &script, &options);
        assert!(ran.stdout.starts_with(&format!("Replayed {count} frames")) && ran.stderr.is_empty(), "{ran:#?}");
    }
    replay(&sandbox, &script, &["--frames", "4"]).failed(1, "it has no frame 4: its last whole frame is 3");
    replay(&sandbox, &script, &["--loop", "0"]).failed(2, "--loop");
}

#[test]
fn the_device_finishes_the_last_frame_before_its_time_is_taken() {
    let sandbox = sandbox();
    script::write(&sandbox, "film.scope", &format!("{WINDOW}{SWAP}\n{SWAP}\nglLineWidth 2"));
    sandbox.record(&[GPUSCOPE, "replay", "film.scope"]).succeeded();
    let calls = sandbox.dump("call");
    let names = calls.iter().map(|call| call["name"].as_str().unwrap());
    let names = names.filter(|name| ["eglSwapBuffers", "glFinish", "glLineWidth"].contains(name));
    assert_eq!(Vec::from_iter(names.take(4)), ["eglSwapBuffers", "eglSwapBuffers", "glFinish", "glLineWidth"]);
}

#[test]
fn a_loop_ends_at_the_last_swap_that_succeeded() {
    let swaps = "eglSwapBuffers 0xd 0x51 = 1\nglLineWidth -1\neglSwapBuffers 0xd 0x51 = 0";
    let ran = replay(&sandbox(), &format!("{ES_WINDOW}{swaps}"), &["--loop", "3"]);
    assert!(ran.stdout.starts_with("Replayed 3 frames") && ran.stderr.is_empty(), "{ran:#?}");
}

#[test]
fn a_comparison_names_the_frames_that_differ_and_marks_their_pixels() {
    let (sandbox, script) = (sandbox(), film(&[RED, GREEN, BLUE, RED]));
    replay(&sandbox, &script, &["--snapshots", "before"]).succeeded();
    let compare = |script: &str| replay(&sandbox, script, &["--compare", "before"]);

    let spot = "glEnable GL_SCISSOR_TEST\nglScissor 1 0 2 3\nglClearColor 0 0.8 0 1\nglClear GL_COLOR_BUFFER_BIT";
    let changed = script.replacen(&clear(GREEN), &format!("{}\n{spot}\nglDisable GL_SCISSOR_TEST", clear(GREEN)), 1);
    let ran = compare(&changed);
    assert!(ran.code == Some(3) && ran.stderr.contains("1 of 4 frames differ from before: 1"), "{ran:#?}");
    let first = "Frame 1 differs: 6 of 64 pixels, by up to 51 of 255. See before/000001.diff.png";
    assert_eq!(ran.stdout.lines().next(), Some(first));
    let marked = snapshot(&sandbox, "before/000001.diff.png").unwrap();
    assert!((0..64).all(|at| (marked[at / 8][at % 8] == RED) == (at / 8 >= 5 && [1, 2].contains(&(at % 8)))));

    let ran = replay(&sandbox, &changed, &["--compare", "before", "--json"]);
    let printed: Value = serde_json::from_str(&ran.stdout).unwrap();
    let difference = json!({
        "frame": 1, "earlier_size": [8, 8], "size": [8, 8], "pixels": 6, "largest_step": 51,
        "image": "before/000001.diff.png",
    });
    let comparison = json!({"compared": 4, "differences": [difference], "not_replayed": [], "not_saved": []});
    assert_eq!((ran.code, figures(&printed, "frames skipped_calls comparison")), (Some(3), json!([4, 0, comparison])));
    assert!((printed["fps"].as_f64().unwrap() * number(&printed["elapsed_ns"]) as f64 / 4e9 - 1.0).abs() < 1e-6);

    compare(&script).succeeded();
    assert!(!sandbox.path("before/000001.diff.png").exists());
    let ran = compare(&script.replace("0 0 8 8", "0 0 9 8"));
    assert!(ran.code == Some(3) && ran.stdout.contains("Frame 3 differs: it was 8x8, and is 9x8"), "{ran:#?}");
    let ran = compare(&film(&[RED, GREEN]));
    assert!(ran.code == Some(3) && ran.stderr.contains("has frames that this replay lacks: 2-3"), "{ran:#?}");
}

#[test]
fn a_gate_that_cannot_tell_fails() {
    let (sandbox, script) = (sandbox(), film(&[RED, GREEN]));
    replay(&sandbox, &script, &["--snapshots", "before", "--frames", "1"]).succeeded();
    let fails = |options: &[&str], code, cause: &str| {
        let ran = sandbox.gpuscope(&[&["replay", FILE, "--compare"], options].concat());
        assert!(ran.code == Some(code) && ran.stderr.contains(cause), "{ran:#?}");
    };
    fails(&["before"], 1, "before has no snapshot of frames 0");
    fails(&["nowhere"], 1, "cannot list nowhere");
    fails(&["before", "--snapshots", "./before"], 2, "give it another folder");
    sandbox.write("before/000000.png", "no image");
    fails(&["before"], 1, "cannot read before/000000.png");

    let whole = std::fs::read(sandbox.path(FILE)).unwrap();
    sandbox.write(FILE, &whole[..whole.len() - 1]);
    fails(&["before", "--frames", "1"], 1, "could be read only in part");
    assert!(sandbox.gpuscope(&["replay", FILE]).succeeded().starts_with("Replayed 2 frames"));
}
