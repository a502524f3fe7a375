//! Traces that apitrace made, and what its own tests expect of them.

use std::fs;

use super::{dump, export, their_dump};
use crate::support::{Sandbox, corpus};

/// Each with the first 16 hex digits of the SHA-256 of apitrace's dump, from the corpus's own list.
fn listed() -> Vec<(String, String)> {
    let Some(folder) = corpus("apitrace") else { return Vec::new() };
    let list = fs::read_to_string(folder.join("SOURCES.md")).unwrap();
    let rows = list.lines().map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let rows = rows.filter(|cells| cells.get(1).is_some_and(|name| name.ends_with(".trace")));
    let listed = Vec::from_iter(rows.map(|cells| (folder.join(cells[1]).display().to_string(), cells[6].into())));
    let files = fs::read_dir(folder)
        .unwrap()
        .filter(|file| file.as_ref().unwrap().path().extension() == Some("trace".as_ref()));
    assert_eq!(listed.len(), files.count());
    listed
}

fn hash(sandbox: &Sandbox, text: String) -> String {
    sandbox.write("text", text);
    sandbox.run(&["sha256sum", "text"]).succeeded()[..16].into()
}

#[test]
fn every_trace_dumps_to_its_hash() {
    let sandbox = Sandbox::new();
    for (path, listed) in listed() {
        assert_eq!(hash(&sandbox, dump(&sandbox, &path, &[]).succeeded()), listed, "{path}");
    }
}

#[test]
#[ignore = "needs apitrace"]
fn apitrace_dumps_every_export_to_the_same_hash() {
    let sandbox = Sandbox::new();
    for (path, listed) in listed() {
        export(&sandbox, &path, &[]).succeeded();
        assert_eq!(hash(&sandbox, their_dump(&sandbox, "out.trace")), listed, "{path}");
    }
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn apitrace_replays_an_export_as_it_does_the_original() {
    use crate::support::pixels::{Binding, Stage, assert_same_frames};
    let Some(folder) = corpus("apitrace") else { return };
    let stage = Stage::new();
    for (name, frames) in [("glxsimple.trace", "0-"), ("tri_glsl.trace", "0-"), ("textured_cube.trace", "0-2")] {
        let path = folder.join(name).display().to_string();
        let trim = ["apitrace", "trim", &format!("--frames={frames}"), "-o", "cut.trace", &path];
        stage.sandbox.run(&trim).succeeded();
        export(&stage.sandbox, &path, &["--frames", frames]).succeeded();
        let [original, exported] = ["cut.trace", "out.trace"].map(|file| stage.retrace(Binding::Glx, file));
        assert_same_frames(name, &original[1..], &exported[1..]);
    }
}

#[test]
fn call_sets_give_the_expected_text() {
    let Some(folder) = corpus("apitrace") else { return };
    let (sandbox, path) = (Sandbox::new(), |name: &str| folder.join(name).display().to_string());
    let check = |name: &str, trace: &str, sets: &str| {
        let sets = sets
            .split_whitespace()
            .map(|set| format!("--calls={}", set.replace('@', &format!("@{}/", path("expected")))));
        let sets = Vec::from_iter(sets);
        let text = dump(&sandbox, &path(trace), &Vec::from_iter(sets.iter().map(String::as_str))).succeeded();
        assert_eq!(text, fs::read_to_string(path(&format!("expected/{name}.txt"))).unwrap(), "{name}");
    };
    for (name, sets) in [
        ("callset-default", ""),
        ("callset-wildcard", "*"),
        ("callset-single", "10"),
        ("callset-range", "2-7"),
        ("callset-range-step", "2-11/3"),
        ("callset-set-comma", "1,2,3,5,7"),
        ("callset-draw", "draw"),
        ("callset-fbo", "fbo"),
        ("callset-frame", "frame"),
        ("callset-wildcard-draw", "*/draw"),
        ("callset-wildcard-fbo", "*/fbo"),
        ("callset-wildcard-frame", "*/frame"),
        ("callset-wildcard-step", "*/5"),
        ("callset-file", "@callset.calls"),
        ("multi-callset-file", "@multi-callset_1.calls @multi-callset_2.calls"),
    ] {
        check(name, "tri.trace", sets);
    }
    ["zlib-no-eof", "incomplete-call"].into_iter().for_each(|name| check(name, &format!("{name}.trace"), ""));
}
