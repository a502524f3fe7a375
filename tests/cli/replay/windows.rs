//! Contexts, threads and the sizes of windows.

use super::*;

#[test]
fn threads_keep_their_contexts_which_share_objects_but_not_containers() {
    let script = format!(
        "{WINDOW}
        @1 eglBindAPI 0x30a2 = 1
        @1 eglCreateContext 0xd 0xa 0xc1 0 = 0xc2
        @1 eglMakeCurrent 0xd 0 0 0xc2 = 1
        glGenFramebuffers 2 &[3,4]
        @1 glGenFramebuffers 1 &[4]
        @1 glGenRenderbuffers 1 &[9]
        @1 glBindRenderbuffer GL_RENDERBUFFER 9
        @1 glRenderbufferStorage GL_RENDERBUFFER GL_RGBA8 8 8
        @1 glBindFramebuffer GL_FRAMEBUFFER 4
        @1 glFramebufferRenderbuffer GL_FRAMEBUFFER GL_COLOR_ATTACHMENT0 GL_RENDERBUFFER 9
        @1 glClearColor 0 1 0 1
        glClearColor 1 0 0 1
        @1 glClear GL_COLOR_BUFFER_BIT
        glClear GL_COLOR_BUFFER_BIT
        @1 glFinish
        {SWAP}
        glBindFramebuffer GL_READ_FRAMEBUFFER 4
        glFramebufferRenderbuffer GL_READ_FRAMEBUFFER GL_COLOR_ATTACHMENT0 GL_RENDERBUFFER 9
        @1 glDeleteFramebuffers 1 [4]
        glXDestroyContext 0xd 0xc1
        glBlitFramebuffer 0 0 8 8 0 0 8 8 GL_COLOR_BUFFER_BIT GL_NEAREST
        {SWAP}"
    );
    assert_eq!(colours(&script), [RED, GREEN]);
}

#[test]
fn a_window_has_its_recorded_size_and_grows_only_when_it_is_drawn_to() {
    let red = clear(RED);
    let script = format!(
        "{WINDOW}
        glViewport 0 0 64 64
        glBindFramebuffer GL_FRAMEBUFFER 5
        glBindRenderbuffer GL_RENDERBUFFER 5
        glRenderbufferStorage GL_RENDERBUFFER GL_RGBA8 64 64
        glFramebufferRenderbuffer GL_FRAMEBUFFER GL_COLOR_ATTACHMENT0 GL_RENDERBUFFER 5
        glPixelStorei GL_PACK_ROW_LENGTH 1000
        {}\n{SWAP}
        glBindFramebuffer GL_FRAMEBUFFER 0
        glViewport 0 0 8 8
        {red}
        glBindFramebuffer GL_FRAMEBUFFER 5
        {SWAP}
        glBindFramebuffer GL_FRAMEBUFFER 0
        glViewport 0 0 20 10
        glDrawBuffer GL_BACK
        glReadBuffer GL_BACK
        {red}\n{SWAP}
        made-up glXQueryDrawable 0xd 0x51 0x801d &[6]
        made-up glXQueryDrawable 0xd 0x51 0x801e &[4]
        {red}
        glEnable GL_SCISSOR_TEST
        glScissor 0 3 1 1
        {}\n{SWAP}",
        clear(GREEN),
        clear(BLUE)
    );
    let filled = |colour, width, height| vec![vec![colour; width]; height];
    let mut marked = filled(RED, 6, 4);
    marked[0][0] = BLUE;
    assert_eq!(frames(&script), [filled(GREEN, 64, 64), filled(RED, 8, 8), filled(RED, 20, 10), marked]);
}

#[test]
fn a_window_has_the_buffers_of_its_recorded_config() {
    // llvmpipe reads only the first sample of a window, so frame 1 shows them resolved.
    let draws = format!(
        "{}
        glEnable GL_DEPTH_TEST\nglDepthFunc GL_NEVER\nglColor3f 0 1 0\nglRectf -1 -1 1 1
        glDisable GL_DEPTH_TEST\nglColor3f 0 0 1\nglRectf -1 -1 -0.875 1
        {SWAP}
        glBindFramebuffer GL_DRAW_FRAMEBUFFER 5
        glBindRenderbuffer GL_RENDERBUFFER 5
        glRenderbufferStorage GL_RENDERBUFFER GL_RGBA8 8 8
        glFramebufferRenderbuffer GL_DRAW_FRAMEBUFFER GL_COLOR_ATTACHMENT0 GL_RENDERBUFFER 5
        glBlitFramebuffer 0 0 8 8 0 0 8 8 GL_COLOR_BUFFER_BIT GL_NEAREST
        {SWAP}",
        clear(RED)
    );
    let sandbox = sandbox();
    let with = |attribute: &str, options: &[&str]| {
        let script = format!("glXGetConfig 0xd 0xa {attribute} = 0\n{WINDOW}{draws}");
        replay(&sandbox, &script, &[&["--snapshots", "."], options].concat()).succeeded();
        snapshot(&sandbox, "000001.png").unwrap().remove(0)
    };
    // Without a depth buffer nothing fails the depth test.
    assert_eq!(with("GLX_DEPTH_SIZE &[0] = 0\nglXGetConfig 0xd 0xa GLX_STENCIL_SIZE &[0]", &[])[7], GREEN);
    // The second rectangle covers half of the first column.
    let is_mixed = |row: Vec<[u8; 3]>| row[7] == RED && [0, 2].iter().all(|&at| row[0][at].abs_diff(128) <= 1);
    assert!(is_mixed(with("100001 &[4]", &[])) && is_mixed(with("100001 &[0]", &["--samples=4"])));
    assert!(!is_mixed(with("100001 &[0]", &[])) && !is_mixed(with("100001 &[4]", &["--samples=1"])));
}

#[test]
fn what_cannot_be_replayed_is_refused_with_what_to_do() {
    let sandbox = sandbox();
    let one = format!("{WINDOW}{}\n{SWAP}", clear(RED));
    let other = Vec::from_iter(script::lines(&one).map(|line| format!("@{} {line}", script::OTHER_PROCESS))).join("\n");
    replay(&sandbox, &format!("{one}\n{other}\n@8 {SWAP}"), &[])
        .failed(1, "several processes: pid 101, pid 100; choose");
    assert!(sandbox.gpuscope(&["replay", FILE, "--pid", "101"]).succeeded().starts_with("Replayed 2 frames in "));
    sandbox.gpuscope(&["replay", FILE, "--pid", "7"]).failed(1, "no OpenGL calls of pid 7");

    let future = "glXCreateContextAttribsARB 0xd 0xa 0 1 [0x2091,9,0x2092,0,0] = 0xc1";
    replay(&sandbox, future, &[]).failed(1, "call 0, glXCreateContextAttribsARB: the driver has no OpenGL 9.0 core");
    sandbox.run(&["env", "__EGL_VENDOR_LIBRARY_FILENAMES=none", GPUSCOPE, "replay"]).failed(1, "EGL has no driver");
    sandbox.write("libEGL.so.1", "");
    sandbox.run(&["env", "LD_LIBRARY_PATH=.", GPUSCOPE, "replay"]).failed(1, "sudo apt install libegl1");

    sandbox.record(&[crate::gl::program("arguments")]).succeeded();
    sandbox.gpuscope(&["replay", FILE]).failed(1, "record it again with: gpuscope record --replayable");
    sandbox.gpuscope(&["replay", FILE, "--profile", "profile.scope"]).failed(1, "--replayable");
    sandbox.record(&["true"]).succeeded();
    sandbox.gpuscope(&["replay", FILE]).failed(1, "it has no OpenGL calls");
}
