//! Other people's programs, with apitrace as the reference.

use std::collections::BTreeMap;

use super::{program, record_unchanged, sandbox};
use crate::support::{Sandbox, Xvfb, assert_whole, calls_of, number, rows};

/// apitrace leaves these out, or answers them itself.
fn is_comparable(function: &str) -> bool {
    !function.contains("GetProcAddress")
}

/// Without the calls that it makes up to help a replay.
fn apitrace_counts(sandbox: &Sandbox, api: &str, command: &[&str]) -> BTreeMap<String, u64> {
    sandbox.run(&[&["apitrace", "trace", "-a", api, "-o", "run.trace"], command].concat()).succeeded();
    let dump = sandbox.run(&["apitrace", "dump", "-v", "--multiline=no", "--color=never", "run.trace"]).succeeded();
    let mut counts = BTreeMap::new();
    for line in dump.lines().filter(|line| !line.ends_with("// fake")) {
        let Some((_, call)) = line.split_once(' ').filter(|(number, _)| number.parse::<u64>().is_ok()) else {
            continue;
        };
        *counts.entry(call.split('(').next().unwrap().to_owned()).or_default() += 1;
    }
    counts.retain(|function: &String, _| is_comparable(function));
    counts
}

#[track_caller]
fn assert_counts_equal_apitraces(api: &str, command: &[&str], is_compared: impl Fn(&str) -> bool) {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display);
    let mut theirs = apitrace_counts(&sandbox, api, command);
    sandbox.record(command).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    let ours = rows(&report, "calls").iter().map(|row| (row["name"].as_str().unwrap().into(), number(&row["count"])));
    let mut ours: BTreeMap<String, u64> = ours.collect();
    let swaps = theirs.iter().filter(|(name, _)| name.contains("SwapBuffers")).map(|(_, count)| count).sum::<u64>();
    assert_eq!(sandbox.dump("frame").len() as u64, swaps);
    [&mut ours, &mut theirs]
        .into_iter()
        .for_each(|counts| counts.retain(|name, _| is_comparable(name) && is_compared(name)));
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn gears_have_apitraces_counts_and_their_own_pixels() {
    assert_counts_equal_apitraces("gl", &[program("gears")], |_| true);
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
        assert_counts_equal_apitraces(api, &command, |_| true);
    }
}

#[test]
#[ignore = "needs Xvfb, apitrace and mpv"]
fn mpv_has_apitraces_counts() {
    let command = "mpv --no-config --vo=gpu --gpu-context=x11egl --gpu-sw=yes --ao=null --untimed --frames=10 \
        av://lavfi:testsrc2=size=160x120";
    assert_counts_equal_apitraces("egl", &Vec::from_iter(command.split_whitespace()), |_| true);
}

#[test]
#[ignore = "needs Xvfb and Neverball"]
fn neverball_plays() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display).with("SDL_AUDIODRIVER", "dummy");
    let sandbox = sandbox.with("HOME", ".");
    std::fs::create_dir(sandbox.path(".neverball")).unwrap();
    std::fs::write(sandbox.path(".neverball/neverballrc"), "width 320\nheight 240\nfullscreen 0\n").unwrap();
    // It never ends by itself, so it is stopped once the recording has its frames.
    let script = format!(
        "/usr/games/neverball & until {} dump run.scope 2>&1 | grep -q 'frame 5'; do sleep 1; kill -0 $! || exit; done; \
         kill $!; wait",
        crate::support::GPUSCOPE
    );
    sandbox.record(&["timeout", "120", "sh", "-c", &script]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert!(calls_of(&report, "glXSwapBuffers") > 5 && calls_of(&report, "glDrawElements") > 100, "{report:#}");
}
