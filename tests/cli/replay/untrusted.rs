//! Calls that would have the driver, or us, go beyond their data.

use super::*;

/// Each `!` is followed by the warning for the call before it, and there must be no other.
#[track_caller]
fn assert_warns(script: &str) {
    let (mut calls, mut expected) = (String::new(), Vec::new());
    for (call, line) in script::lines(script).enumerate() {
        let (line, warning) = line.split_once(" ! ").unwrap_or((line, ""));
        let function = line.split(' ').find(|token| !token.starts_with(['@']) && *token != "made-up").unwrap();
        expected
            .extend((!warning.is_empty()).then(|| (format!("gpuscope: warning: call {call}, {function}: "), warning)));
        calls += &format!("{line}\n");
    }
    let sandbox = sandbox();
    let ran = replay(&sandbox, &format!("{calls}{}\n{SWAP}", clear(GREEN)), &["--snapshots", "."]);
    let found = Vec::from_iter(ran.stderr.lines().filter(|line| line.contains("warning: call")));
    for (line, (start, warning)) in found.iter().zip(&expected) {
        assert!(line.starts_with(start) && line.contains(warning), "expected {start}{warning}, in {}", ran.stderr);
    }
    assert!(ran.code == Some(0) && found.len() == expected.len(), "{}", ran.stderr);
    assert_eq!(snapshot(&sandbox, "000000.png").unwrap()[0][0], GREEN, "the replay goes on");
}

#[test]
fn data_that_is_short_absent_or_an_address_is_refused() {
    assert_warns(&format!(
        r#"{WINDOW}
        glBindBuffer GL_ARRAY_BUFFER 1
        glBufferData GL_ARRAY_BUFFER 1000 zeros:999 GL_STATIC_DRAW ! `data` has 999 bytes, but the call needs 1000; skipped
        glBufferData GL_ARRAY_BUFFER 1000 lost:77 GL_STATIC_DRAW ! the file lacks its data
        glBufferData GL_ARRAY_BUFFER 1000 0x1234 GL_STATIC_DRAW ! `data` is the bare address 0x1234
        glBufferSubData GL_ARRAY_BUFFER 0 4 0 ! `data` is null
        glBufferData 0x9160 4096 zeros:4096 GL_STATIC_DRAW ! the target 0x9160 cannot be replayed
        glTexImage2D GL_TEXTURE_2D 0 GL_RGB 3 2 0 GL_RGB GL_UNSIGNED_BYTE zeros:21
        glTexImage2D GL_TEXTURE_2D 0 GL_RGB 3 2 0 GL_RGB GL_UNSIGNED_BYTE zeros:20 ! has 20 bytes, but the call needs 21
        glPixelStorei GL_UNPACK_ROW_LENGTH 100
        glTexSubImage2D GL_TEXTURE_2D 0 0 0 3 2 GL_RGB GL_UNSIGNED_BYTE zeros:21 ! has 21 bytes, but the call needs 309
        glTexImage2D GL_TEXTURE_2D 0 GL_RGB 3 2 0 0x1234 GL_UNSIGNED_BYTE zeros:21 ! cannot be checked
        glCompressedTexImage2D GL_TEXTURE_2D 0 0x83f0 4 4 0 8 zeros:7 ! has 7 bytes, but the call needs 8
        glLoadMatrixf [1,0,0,0] ! has 16 bytes, but the call needs 64
        glUniform4fv 0 -4294967294 [1,2,3,4] ! has 16 bytes, but the call needs 32
        glCreateShader GL_VERTEX_SHADER = 1
        glShaderSource 1 2 ["one"] 0 ! has 1 elements, but the call needs 2
        glShaderSource 1 1 ["one"] [400] ! has 3 bytes, but the call needs 400
        glPushDebugGroup GL_DEBUG_SOURCE_APPLICATION 0 9 "short" ! has 5 bytes, but the call needs 9
        glGenTextures 1000 &[5] ! has room for 1 of the 1000 names
        glReadPixels 0 0 8 8 GL_RGBA GL_UNSIGNED_BYTE 0x1234
        glReadPixels 0 0 60000 60000 GL_RGBA GL_UNSIGNED_BYTE 0x1234 ! over the limit of 1 GiB
        glGetIntegerv GL_VIEWPORT &[]
        glSelectBuffer 16 0x1234
        glClearColor 1 ! its arguments are damaged
        glEGLImageTargetTexture2DOES GL_TEXTURE_2D 0x1234 ! from outside OpenGL
        made-up glViewport 0 0 100000 8 ! over the limit of 16384 a side
        glViewport 0 0 8 8"#
    ));
}

#[test]
fn a_draw_stays_within_its_client_arrays() {
    assert_warns(&format!(
        "{WINDOW}
        glEnableClientState GL_VERTEX_ARRAY
        glVertexPointer 2 GL_FLOAT 0 0x1234
        {DRAW} ! the array of glVertexPointer, from call 5, has neither data nor a buffer
        glVertexPointer 2 GL_FLOAT 12 zeros:32
        {DRAW}
        glDrawArrays GL_POINTS 3 1 ! from call 7, has 32 bytes, but the draw needs 44
        glDrawElements GL_POINTS 2 GL_UNSIGNED_SHORT u16:[0,9] ! the draw needs 116
        glDrawElements GL_POINTS 3 GL_UNSIGNED_SHORT u16:[0,1] ! `indices` has 4 bytes, but the call needs 6
        glDrawElements GL_POINTS 3 GL_UNSIGNED_SHORT 0x10 ! `indices` is the bare address 0x10
        glDrawRangeElements GL_POINTS 0 1000000 1 GL_UNSIGNED_BYTE u8:[2]
        glDrawElementsBaseVertex GL_POINTS 1 GL_UNSIGNED_BYTE u8:[2] -3 ! it reads vertex -1
        glDrawElementsBaseVertex GL_POINTS 1 GL_UNSIGNED_BYTE u8:[2] 2 ! the draw needs 56
        glMultiDrawArrays GL_POINTS [0,5] [1,1] 2 ! the draw needs 68
        glMultiDrawElements GL_POINTS [1,1] GL_UNSIGNED_BYTE [u8:[0]+u8:[6]] 2 ! the draw needs 80
        glMultiDrawElements GL_POINTS [1,2] GL_UNSIGNED_BYTE [u8:[0]+u8:[1]] 2 ! has 1 bytes, but the call needs 2
        glEnable GL_PRIMITIVE_RESTART_FIXED_INDEX
        glDrawElements GL_POINTS 2 GL_UNSIGNED_BYTE u8:[255,2]
        glBindBuffer GL_ELEMENT_ARRAY_BUFFER 1
        glBufferData GL_ELEMENT_ARRAY_BUFFER 2 u8:[1,7] GL_STATIC_DRAW
        glDrawElements GL_POINTS 1 GL_UNSIGNED_BYTE 0
        glDrawElements GL_POINTS 1 GL_UNSIGNED_BYTE 1 ! the draw needs 92
        glMultiDrawElements GL_POINTS [1,1] GL_UNSIGNED_BYTE [0,1] 2 ! the draw needs 92
        glBegin GL_POINTS
        glArrayElement 2
        glArrayElement 8 ! the draw needs 104
        glEnd
        glVertexAttribPointer 3 4 GL_FLOAT 0 0 zeros:32
        glVertexAttribDivisor 3 2
        glEnableVertexAttribArray 3
        glDrawArraysInstanced GL_POINTS 0 3 4
        glDrawArraysInstanced GL_POINTS 0 3 5 ! vertex attribute 3, from call 30, has 32 bytes, but the draw needs 48
        glBindBuffer GL_ARRAY_BUFFER 2
        glColorPointer 3 GL_FLOAT 0 0x1000
        glEnableClientState GL_COLOR_ARRAY
        glDeleteBuffers 1 [2]
        glDrawArrays GL_POINTS 0 1 ! the array of glColorPointer has neither data nor a buffer
        glInterleavedArrays GL_T2F_V3F 0 zeros:39
        glDrawArrays GL_POINTS 0 2 ! the draw needs 32"
    ));
}

#[test]
fn a_copy_stays_within_a_buffer_that_is_mapped() {
    let map = "glMapBufferRange GL_ARRAY_BUFFER 16 32 GL_MAP_WRITE_BIT";
    assert_warns(&format!(
        "{ES_WINDOW}
        glBindBuffer GL_ARRAY_BUFFER 1
        glBufferData GL_ARRAY_BUFFER 64 0 GL_STATIC_DRAW
        {map} = 0x1000
        memcpy 0x1010 zeros:16 16
        memcpy 0x1010 zeros:17 17 ! it writes 17 bytes where the mapped buffer has 16
        memcpy 0x1000 zeros:8 9 ! `src` has 8 bytes, but the call needs 9
        memcpy 0xfff zeros:1 1 ! no buffer is mapped for writing at 0xfff
        glUnmapBuffer GL_ARRAY_BUFFER = 1
        memcpy 0x1000 zeros:1 1 ! no buffer is mapped for writing at 0x1000
        {map} = 0x2000
        glBufferData GL_ARRAY_BUFFER 48 0 GL_STATIC_DRAW
        memcpy 0x2000 zeros:1 1 ! no buffer is mapped
        glMapBufferRange GL_ARRAY_BUFFER 0 8 GL_MAP_READ_BIT = 0x3000
        memcpy 0x3000 zeros:1 1 ! no buffer is mapped
        glUnmapBuffer GL_ARRAY_BUFFER = 1
        glMapBufferRange GL_ARRAY_BUFFER 0 9999 GL_MAP_WRITE_BIT = 0x4000 ! the driver says: GL_INVALID_VALUE
        memcpy 0x4000 zeros:1 1 ! no buffer is mapped
        {map} = 0x5000
        glDeleteBuffers 1 [1]
        memcpy 0x5000 zeros:1 1 ! no buffer is mapped"
    ));
}

#[test]
fn what_is_missing_from_the_trace_or_the_driver_is_named() {
    assert_warns(&format!(
        r#"
        glFlush ! its thread has no current context
        glXMakeCurrent 0xd 0x51 0xbad = 1 ! there is no context 0xbad
        {WINDOW}
        glUseProgram 77 ! there is no program or shader 77
        glUseProgram 77
        glBindVertexArray 5 ! there is no vertex array 5
        glCallList 6 ! there is no display list 6
        glWaitSync 0x1234 0 -1 ! there is no sync 0x1234
        glGenTextures 1 &[8]
        glDeleteTextures 1 [8]
        glGenerateTextureMipmap 8 ! there is no texture 8
        glStencilFillPathNV 1 0 0 ! it needs GL_NV_path_rendering, which the driver lacks in OpenGL 4.
        glTexImage2D GL_TEXTURE_2D 0 0x8c00 4 4 0 GL_RGB GL_UNSIGNED_BYTE 0 ! the driver says: GL_INVALID_
        wglSwapBuffers 0 0 0 ! no function of OpenGL, GLX or EGL
        glXCreateContextAttribsARB 0xd 0xa 0 1 [0x2091,3,0x2092,3,0] = 0xc2
        glXMakeCurrent 0xd 0x51 0xc2 = 1
        glBindTexture GL_TEXTURE_2D 9 ! there is no texture 9"#
    ));
    let broken = format!("{WINDOW}{}", program(1, "330", "void main() { colour = nothing; }"));
    let stderr = replay(&sandbox(), &broken, &[]).stderr;
    for (line, warning) in
        [("glCompileShader 3", "glCompileShader: the driver says"), ("glLink", "glLinkProgram: the program did not")]
    {
        assert!(stderr.contains(&format!("call {}, {warning}", call_of(&broken, line))), "{stderr}");
    }
}

#[test]
fn a_crash_of_the_driver_is_reported_with_its_call() {
    let script = format!("{WINDOW}{SWAP}\nglHint GL_FOG_HINT GL_NICEST\n{SWAP}");
    for (fault, how) in
        [("crash", "the driver crashed with SIGSEGV"), ("abort", "crashed with SIGABRT"), ("exit", "the replay ended")]
    {
        let sandbox = faulty(fault);
        replay(&sandbox, &script, &["--snapshots", "."]).failed(1, &format!("{how} at call 5, glHint"));
        assert!(sandbox.path("000000.png").exists());
    }
}
