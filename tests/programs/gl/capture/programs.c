/* Attributes that the linker places, a program from its binary, and a source and an array longer than records hold. */
#include "stage.h"

#define PLACED HEAD "attribute vec4 first, second; attribute vec2 corner; attribute mat2 turn; varying vec4 shade;" \
    "void main() { shade = second - first * 0.25; gl_Position = vec4(turn * corner, 0.0, 1.0); }"

static void show(GLuint program) {
    glUseProgram(program);
    glVertexAttrib4fv(glGetAttribLocation(program, "first"), floats(4));
    glVertexAttrib4f(glGetAttribLocation(program, "second"), 0.7, 0.6, 0.5, 1);
    for (int i = 0; i < 2; i++) glVertexAttrib2fv(glGetAttribLocation(program, "turn") + i, floats(2));
    draw();
    END_FRAME();
}

static GLuint reloaded(GLuint program) {
    GLint length = 0;
    GLenum format;
    glGetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &length);
    /* apitrace says that there is none. */
    CHECK(length > 0 || !does_all);
    if (!length) return program;
    void *binary = at_edge(length);
    glGetProgramBinary(program, length, NULL, &format, binary);
    glDeleteProgram(program);
    glProgramBinary(program = glCreateProgram(), format, binary, length);
    return program;
}

int main(int count, char **words) {
    open_stage(count, words);
    END_FRAME();
    GLuint program = use_shaders(PLACED, SHADED);
    show(program);
    show(reloaded(program));
    if (!does_all) return 0;

    const size_t size = 5 << 20;
    char *source = memset(at_edge(size), ' ', size);
    memcpy(source, "#version 100\n", 13);
    const char end[] = "varying highp vec4 shade; void main() { gl_FragColor = shade.bgra; }";
    memcpy(source + size - sizeof end, end, sizeof end);
    show(use_shaders(PLACED, source));

    enum { NAMES = 20000 };
    static GLuint buffers[NAMES];
    glGenBuffers(NAMES, buffers);
    glBindBuffer(GL_ARRAY_BUFFER, buffers[NAMES - 1]);
    glBufferData(GL_ARRAY_BUFFER, 24, floats(6), GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    GLint *firsts = at_edge(NAMES * 4), *counts = at_edge(NAMES * 4);
    counts[NAMES - 1] = 3;
    glMultiDrawArrays(GL_TRIANGLES, firsts, counts, NAMES);
    END_FRAME();
}
