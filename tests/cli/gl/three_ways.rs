//! Other people's programs: their live frames, our replay, apitrace's replay of our export, and ours of its capture.

use super::real_programs::{MPV, NEVERBALL, for_neverball};
use crate::support::pixels::Binding::{self, Egl, Glx};
use crate::support::pixels::Stage;

/// What a scene's defaults leave out.
const VARIANTS: [&str; 6] = [
    "build:use-vbo=false",
    "build:use-vbo=false:interleave=true",
    "buffer:update-method=subdata:interleave=true",
    "bump:bump-render=normals",
    "desktop:effect=shadow",
    "texture:texture-filter=mipmap",
];

fn assert_every_scene(program: &str, binding: Binding) {
    let stage = Stage::new();
    let listed = stage.sandbox.run(&[program, "--list-scenes"]).succeeded();
    let scenes = listed.lines().filter_map(|line| line.strip_prefix("[Scene] ")).chain(VARIANTS);
    // A scene also ends when its time is up, which on a loaded machine it must not.
    let scenes = Vec::from_iter(scenes.map(|scene| format!("--benchmark={scene}:nframes=2:duration=600")));
    assert!(scenes.len() >= 17 + VARIANTS.len(), "{listed}");
    let command = Vec::from_iter([program, "--size=128x96"].into_iter().chain(scenes.iter().map(String::as_str)));
    assert_eq!(stage.assert_three_ways(binding, &command), [2 * scenes.len(); 2]);
}

#[test]
#[ignore = "needs Xvfb, apitrace and glmark2"]
fn every_scene_of_glmark2_in_gl() {
    assert_every_scene("glmark2", Glx);
}

#[test]
#[ignore = "needs Xvfb, apitrace and glmark2"]
fn every_scene_of_glmark2_in_gles() {
    assert_every_scene("glmark2-es2", Egl);
}

#[test]
#[ignore = "needs Xvfb, apitrace and mpv"]
fn mpv() {
    let frames = Stage::new().assert_three_ways(Egl, &Vec::from_iter(MPV.split_whitespace()));
    assert!(frames.iter().all(|&count| count >= 10), "{frames:?}");
}

#[test]
#[ignore = "needs Xvfb, apitrace and Neverball"]
fn neverball() {
    let mut stage = Stage::new();
    stage.sandbox = for_neverball(stage.sandbox).with("QUIT_AFTER", "6");
    let frames = stage.assert_three_ways(Glx, &[NEVERBALL]);
    assert!(frames.iter().all(|&count| count >= 6), "{frames:?}");
}
