//! Other people's programs, with apitrace as the reference.

use std::collections::BTreeMap;

use super::{program, record_unchanged, sandbox};
use crate::support::{FILE, GPUSCOPE, Sandbox, Xvfb, assert_whole, calls_of, number, rows};

/// Its window begins at this size. At another, Mesa's first frame is cut, and apitrace's window may not follow.
pub const MPV: &str = "mpv --no-config --vo=gpu --gpu-context=x11egl --gpu-sw=yes --ao=null --untimed --frames=10 \
    av://lavfi:testsrc2=size=320x200";
pub const NEVERBALL: &str = "/usr/games/neverball";

/// A small window, and no sound.
pub fn for_neverball(sandbox: Sandbox) -> Sandbox {
    std::fs::create_dir(sandbox.path(".neverball")).unwrap();
    sandbox.write(".neverball/neverballrc", "width 320\nheight 240\nfullscreen 0\n");
    sandbox.with("SDL_AUDIODRIVER", "dummy").with("HOME", ".")
}

/// Without the calls that it makes up to help a replay.
fn apitrace_counts(sandbox: &Sandbox) -> BTreeMap<String, u64> {
    let dump = sandbox.run(&["apitrace", "dump", "-v", "--multiline=no", "--color=never", "run.trace"]).succeeded();
    let calls = dump.lines().filter(|line| !line.ends_with("// fake")).filter_map(|line| line.split_once(' '));
    let mut counts = BTreeMap::new();
    for (_, call) in calls.filter(|(number, _)| number.parse::<u64>().is_ok()) {
        *counts.entry(call.split('(').next().unwrap().to_owned()).or_default() += 1;
    }
    counts
}

/// `trace` leaves both tools' files, given the words that start apitrace.
#[track_caller]
fn assert_counts_equal_apitraces(api: &str, trace: impl Fn(&Sandbox, &[&str])) {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display);
    trace(&sandbox, &["apitrace", "trace", "-a", api, "-o", "run.trace"]);
    let (report, mut theirs) = (sandbox.report(), apitrace_counts(&sandbox));
    assert_whole(&report);
    assert!(rows(&report, "findings").is_empty(), "{:#}", report["findings"]);
    let ours = rows(&report, "calls").iter().map(|row| (row["name"].as_str().unwrap().into(), number(&row["count"])));
    let mut ours: BTreeMap<String, u64> = ours.collect();
    let swaps = theirs.iter().filter(|(name, _)| name.contains("SwapBuffers")).map(|(_, count)| count).sum::<u64>();
    assert_eq!(sandbox.dump("frame").len() as u64, swaps);
    // apitrace offers more extensions, and programs look up their functions.
    [&mut ours, &mut theirs].into_iter().for_each(|counts| counts.retain(|name, _| !name.contains("GetProcAddress")));
    assert_eq!(ours, theirs);
}

fn one_after_the_other(command: &[&str]) -> impl Fn(&Sandbox, &[&str]) {
    move |sandbox, apitrace| {
        sandbox.run(&[apitrace, command].concat()).succeeded();
        sandbox.record(command).succeeded();
    }
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn gears_have_apitraces_counts_and_their_own_pixels() {
    assert_counts_equal_apitraces("gl", one_after_the_other(&[program("gears")]));
    let xvfb = Xvfb::start();
    record_unchanged(
        &sandbox("llvmpipe").with("DISPLAY", &xvfb.display),
        &["--gpu-times", "draws"],
        &[program("gears")],
    );
}

#[test]
#[ignore = "needs Xvfb, apitrace and glmark2"]
fn glmark2_has_apitraces_counts() {
    let scenes = ["build:use-vbo=true", "texture", "shadow"].map(|scene| format!("--benchmark={scene}:nframes=5"));
    for (api, program) in [("gl", "glmark2"), ("egl", "glmark2-es2")] {
        let command = Vec::from_iter([program, "--size=160x120"].into_iter().chain(scenes.iter().map(String::as_str)));
        assert_counts_equal_apitraces(api, one_after_the_other(&command));
    }
}

#[test]
#[ignore = "needs Xvfb, apitrace and mpv"]
fn mpv_has_apitraces_counts() {
    // How often it redraws depends on timing, so both tools watch one run. apitrace would see our timer queries.
    assert_counts_equal_apitraces("egl", |sandbox, apitrace| {
        let record = [GPUSCOPE, "record", "--gpu-times", "none", "-o", FILE, "--"];
        sandbox.run(&[apitrace, &record, &Vec::from_iter(MPV.split_whitespace())].concat()).succeeded();
    });
}

#[test]
#[ignore = "needs Xvfb and Neverball"]
fn neverball_plays() {
    let xvfb = Xvfb::start();
    let sandbox = for_neverball(sandbox("llvmpipe").with("DISPLAY", &xvfb.display));
    // It never ends by itself, so it is stopped once the recording has its frames.
    let script = format!(
        "{NEVERBALL} & until {GPUSCOPE} dump run.scope 2>&1 | grep -q 'frame 5'; do sleep 1; kill -0 $! || exit; done; \
         kill $!; wait"
    );
    sandbox.record(&["timeout", "120", "sh", "-c", &script]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert!(calls_of(&report, "glXSwapBuffers") > 5 && calls_of(&report, "glDrawElements") > 100, "{report:#}");
}
