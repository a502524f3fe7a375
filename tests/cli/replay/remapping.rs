//! Each script has names, locations and addresses that this driver would not give, and shows a known colour only if
//! they were translated.

use super::*;

#[test]
fn names_are_translated_and_those_that_a_program_chose_stay_apart() {
    let texture = |name, [r, g, b]: [u8; 3]| {
        format!(
            "glBindTexture GL_TEXTURE_2D {name}
            glTexParameteri GL_TEXTURE_2D GL_TEXTURE_MIN_FILTER GL_NEAREST
            glTexImage2D GL_TEXTURE_2D 0 GL_RGBA 1 1 0 GL_RGBA GL_UNSIGNED_BYTE u8:[{r},{g},{b},255]"
        )
    };
    let show = |name| format!("glBindTexture GL_TEXTURE_2D {name}\nglCallList 70\n{SWAP}");
    // The driver gives 1 for 900, and then the program picks 1 for another.
    let (red, green, blue) = (texture(900, RED), texture(1, GREEN), texture(2, BLUE));
    let script = format!(
        "{WINDOW}
        glGenTextures 2 &[900,2]
        {red}\n{green}\n{blue}
        glGenLists 3 = 69
        glNewList 70 GL_COMPILE\nglEnable GL_TEXTURE_2D\nglRectf -1 -1 1 1\nglEndList
        glCallList 71
        {}\n{}\n{}
        glCopyImageSubData 900 GL_TEXTURE_2D 0 0 0 0 2 GL_TEXTURE_2D 0 0 0 0 1 1 1
        glDeleteTextures 2 [900,555]
        glListBase 60
        glCallLists 1 GL_UNSIGNED_BYTE u8:[10]
        {SWAP}",
        show(900),
        show(1),
        show(2)
    );
    assert_eq!(colours(&script), [RED, GREEN, BLUE, RED]);
}

#[test]
fn locations_and_block_indices_are_translated_for_each_program() {
    let shader = "uniform vec4 tints[3]; uniform float scale; layout(std140) uniform Near { vec4 near; }; \
        layout(std430) buffer Far { vec4 far; }; void main() { colour = scale * (tints[2] - tints[0]) + near + far; }";
    let script = format!(
        r#"{WINDOW}{COVER}{}
        glGetUniformLocation 30 "tints" = 40
        glGetProgramResourceiv 30 GL_UNIFORM 9 1 [GL_LOCATION] 1 0 &[77]
        glGetProgramResourceName 30 GL_UNIFORM 9 64 0 &"scale"
        glGetUniformBlockIndex 30 "Near" = 5
        glGetProgramResourceIndex 30 GL_SHADER_STORAGE_BLOCK "Far" = 6
        {}
        glGetUniformLocation 20 "only" = 77
        glUniform4f 77 0 0 1 1
        {DRAW}
        {SWAP}
        glProgramUniform1f 30 77 1
        glUseProgram 30
        glUniform4fv 42 1 [1,0,0,0]
        glUniformBlockBinding 30 5 2
        glShaderStorageBlockBinding 30 6 3
        glCreateBuffers 2 &[11,12]
        glNamedBufferData 11 16 f32:[0,1,0,0] GL_STATIC_DRAW
        glNamedBufferData 12 16 f32:[0,0,1,0] GL_STATIC_DRAW
        glBindBufferBase GL_UNIFORM_BUFFER 2 11
        glBindBuffersBase GL_SHADER_STORAGE_BUFFER 3 1 [12]
        {DRAW}
        {SWAP}"#,
        program(30, "430", shader),
        program(20, "430", "uniform vec4 only; void main() { colour = only; }"),
    );
    assert_eq!(colours(&script), [BLUE, [255; 3]]);
}

#[test]
fn subroutines_are_translated_and_put_in_the_live_order() {
    let shader = "subroutine float Level(); subroutine uniform Level red; subroutine uniform Level green; \
        subroutine(Level) float dark() { return 0.0; } subroutine(Level) float light() { return 1.0; } \
        void main() { colour = vec4(red(), green(), 0, 1); }";
    let program = program(1, "400", shader);
    // One of the two orders is not the driver's.
    for (locations, chosen) in [([0, 1], "[8,7]"), ([1, 0], "[7,8]")] {
        let [red, green] = locations;
        let script = format!(
            r#"{WINDOW}{COVER}{program}
            glGetSubroutineIndex 1 GL_FRAGMENT_SHADER "dark" = 7
            glGetSubroutineIndex 1 GL_FRAGMENT_SHADER "light" = 8
            glGetSubroutineUniformLocation 1 GL_FRAGMENT_SHADER "red" = {red}
            glGetSubroutineUniformLocation 1 GL_FRAGMENT_SHADER "green" = {green}
            glUniformSubroutinesuiv GL_FRAGMENT_SHADER 2 {chosen}
            {DRAW}
            {SWAP}"#
        );
        assert_eq!(colours(&script), [RED]);
    }
}

#[test]
fn writes_to_mapped_buffers_land_at_their_offsets_after_fences() {
    let program = program(1, "330", "layout(std140) uniform Block { vec4 a; vec4 b; }; void main() { colour = b; }");
    let script = format!(
        "{WINDOW}{COVER}{program}
        glGenBuffers 2 &[50,51]
        glBindBufferBase GL_UNIFORM_BUFFER 0 50
        glBufferData GL_UNIFORM_BUFFER 32 0 GL_DYNAMIC_DRAW
        glMapBuffer GL_UNIFORM_BUFFER GL_WRITE_ONLY = 0x7000
        made-up memcpy 0x7010 f32:[0,1,0,1] 16
        glUnmapBuffer GL_UNIFORM_BUFFER = 1
        {DRAW}\n{SWAP}
        glBindBufferBase GL_UNIFORM_BUFFER 0 51
        glBufferStorage GL_UNIFORM_BUFFER 32 zeros:32 0xc2
        glMapBufferRange GL_UNIFORM_BUFFER 16 16 0xc2 = 0x7000
        made-up memcpy 0x7000 f32:[1] 4
        {DRAW}
        glFenceSync GL_SYNC_GPU_COMMANDS_COMPLETE 0 = 0xfe0ce
        glClientWaitSync 0xfe0ce 0 0 = GL_CONDITION_SATISFIED
        glWaitSync 0xfe0ce 0 -1
        glDeleteSync 0xfe0ce
        made-up memcpy 0x7000 f32:[0,0,1] 12
        {SWAP}\n{DRAW}\n{SWAP}"
    );
    assert_eq!(colours(&script), [GREEN, RED, BLUE]);
}

#[test]
fn pixels_are_read_to_their_offset_in_a_buffer() {
    let script = format!(
        "{WINDOW}{}
        glBindBuffer GL_PIXEL_PACK_BUFFER 9
        glBufferData GL_PIXEL_PACK_BUFFER 512 zeros:512 GL_STREAM_COPY
        glReadPixels 0 0 8 8 GL_RGBA GL_UNSIGNED_BYTE 256
        {}
        glBindBuffer GL_PIXEL_UNPACK_BUFFER 9
        glWindowPos2i 0 0
        glDrawPixels 8 8 GL_RGBA GL_UNSIGNED_BYTE 256
        {SWAP}",
        clear(GREEN),
        clear(RED)
    );
    assert_eq!(colours(&script), [GREEN]);
}
