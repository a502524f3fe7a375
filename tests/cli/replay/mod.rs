//! `replay`, on llvmpipe and without a display.

mod corpus;
mod gate;
mod mutation;
mod profile;
mod remapping;
mod script;
mod untrusted;
mod windows;

use std::fs::File;
use std::io::BufReader;

use crate::support::{FILE, GPUSCOPE, Ran, Sandbox, compile};

/// A compatibility context on a window of 8x8.
const WINDOW: &str = "
    glXCreateContext 0xd 0xa 0 1 = 0xc1
    glXMakeCurrent 0xd 0x51 0xc1 = 1
    made-up glViewport 0 0 8 8
    made-up glScissor 0 0 8 8
";
/// The same in GLES.
const ES_WINDOW: &str = "
    eglCreateContext 0xd 0xa 0 [0x3098,3,0x3038] = 0xc1
    eglCreatePbufferSurface 0xd 0xa [0x3057,8,0x3056,8,0x3038] = 0x51
    eglMakeCurrent 0xd 0x51 0x51 0xc1 = 1
";
const SWAP: &str = "glXSwapBuffers 0xd 0x51";
/// Attribute 0 of a triangle that covers the window.
const COVER: &str = "
    glEnableVertexAttribArray 0
    made-up glVertexAttribPointer 0 2 GL_FLOAT 0 0 f32:[-1,-1,3,-1,-1,3]
";
const DRAW: &str = "glDrawArrays GL_TRIANGLES 0 3";

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];

/// Makes and uses the program `name`, whose shaders have the two names after it.
fn program(name: u32, version: &str, fragment: &str) -> String {
    let (vertex, other) = (name + 1, name + 2);
    format!(
        r##"
        glCreateProgram = {name}
        glCreateShader GL_VERTEX_SHADER = {vertex}
        glShaderSource {vertex} 1 ["#version {version}\nin vec4 corner; void main() {{ gl_Position = corner; }}"] 0
        glCompileShader {vertex}
        glAttachShader {name} {vertex}
        glCreateShader GL_FRAGMENT_SHADER = {other}
        glShaderSource {other} 1 ["#version {version}\nprecision highp float; out vec4 colour; {fragment}"] 0
        glCompileShader {other}
        glAttachShader {name} {other}
        glLinkProgram {name}
        glUseProgram {name}
        "##
    )
}

fn clear([red, green, blue]: [u8; 3]) -> String {
    format!("glClearColor {} {} {} 1\nglClear GL_COLOR_BUFFER_BIT", red / 255, green / 255, blue / 255)
}

fn sandbox() -> Sandbox {
    crate::gl::sandbox("llvmpipe")
}

/// With `tests/programs/gl/faulty_egl.c` in front of the driver.
fn faulty(fault: &str) -> Sandbox {
    let (sandbox, library) =
        (sandbox(), compile("gl/faulty_egl", "gl-faulty-egl", &["-shared", "-fPIC", "-ldl", "-pthread"]));
    std::os::unix::fs::symlink(library, sandbox.path("libEGL.so.1")).unwrap();
    let folder = sandbox.path("").display().to_string();
    sandbox.with("LD_LIBRARY_PATH", &folder).with("FAULT", fault)
}

fn replay(sandbox: &Sandbox, script: &str, options: &[&str]) -> Ran {
    script::write(sandbox, FILE, script);
    sandbox.gpuscope(&[&["replay", FILE], options].concat())
}

/// The number of the first call whose line has this text.
#[track_caller]
fn call_of(script: &str, text: &str) -> usize {
    script::lines(script).position(|line| line.contains(text)).unwrap()
}

/// Rows of pixels, from the top down.
fn snapshot(sandbox: &Sandbox, path: &str) -> Option<Vec<Vec<[u8; 3]>>> {
    let mut reader = png::Decoder::new(BufReader::new(File::open(sandbox.path(path)).ok()?)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width;
    Some(bytes.as_chunks().0.chunks(width as usize).map(Vec::from).collect())
}

/// Of a script that must replay without a warning.
#[track_caller]
fn frames(script: &str) -> Vec<Vec<Vec<[u8; 3]>>> {
    let sandbox = sandbox();
    let ran = replay(&sandbox, script, &["--snapshots", "frames"]);
    assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{ran:#?}");
    (0..).map_while(|frame| snapshot(&sandbox, &format!("frames/{frame:06}.png"))).collect()
}

/// The one colour of each frame.
#[track_caller]
fn colours(script: &str) -> Vec<[u8; 3]> {
    let frames = frames(script);
    assert!(frames.iter().all(|rows| rows.concat().iter().all(|&pixel| pixel == rows[0][0])), "{frames:?}");
    frames.iter().map(|rows| rows[0][0]).collect()
}
