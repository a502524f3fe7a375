/* Each way of drawing from generic arrays in the program's memory, a frame each. */
#include "stage.h"

static GLint tint;

/* The arrays are exactly as long as the draw needs, and are filled after they are pointed to. */
static void point(int corners, int tints) {
    float *places = at_edge((corners * 3 - 1) * sizeof(float));
    void *colours = at_edge(tints * 4);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 3 * sizeof(float), places);
    glVertexAttribPointer(tint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, colours);
    scatter(places, corners * 3 - 1);
    scramble(colours, tints * 4);
}

static void with_gles_2(void) {
    point(45, 45);
    glDrawArrays(GL_TRIANGLES, 36, 9);
    END_FRAME();
    point(201, 201);
    glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_BYTE, AT_EDGE(GLubyte, 3, 200, 7, 9, 1, 100));
    END_FRAME();
    /* On GLES apitrace cannot read the indices back. */
    if (does_all || !is_es) {
        point(5001, 5001);
        new_buffer(GL_ELEMENT_ARRAY_BUFFER, 16, (GLushort[]){60000, 4, 0, 17, 3, 2, 9, 60000});
        glBufferSubData(GL_ELEMENT_ARRAY_BUFFER, 4, 2, (GLushort[]){5000});
        glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_SHORT, (void *)2);
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 0);
        END_FRAME();
    }
    /* One array lies in a buffer, which is still bound when the next frame points to it again. */
    point(6, 1);
    new_buffer(GL_ARRAY_BUFFER, 48, noise(48));
    for (long offset = 0; offset <= 24; offset += 24) {
        glVertexAttribPointer(tint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, (void *)offset);
        glDrawArrays(GL_TRIANGLES, 0, 6);
        END_FRAME();
    }
    glBindBuffer(GL_ARRAY_BUFFER, 0);
}

static void with_gles_3(void) {
    point(70001, 70001);
    glDrawRangeElements(GL_TRIANGLES, 2, 70000, 3, GL_UNSIGNED_INT, AT_EDGE(GLuint, 2, 70000, 50));
    END_FRAME();
    point(31, 31);
    glDrawElementsBaseVertex(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, AT_EDGE(GLushort, 0, 10, 5), 20);
    END_FRAME();
    point(3, 3);
    glVertexAttribDivisor(tint, 2);
    glDrawArraysInstanced(GL_TRIANGLES, 0, 3, does_all ? 5 : 6);
    glVertexAttribDivisor(tint, 0);
    END_FRAME();
    if (!does_all) return;
    point(9, 9);
    glEnable(GL_PRIMITIVE_RESTART_FIXED_INDEX);
    glDrawElements(GL_TRIANGLE_STRIP, 7, GL_UNSIGNED_SHORT, AT_EDGE(GLushort, 0, 1, 2, 0xffff, 8, 4, 5));
    glDisable(GL_PRIMITIVE_RESTART_FIXED_INDEX);
    END_FRAME();
}

static void with_gl(void) {
    point(23, 23);
    glMultiDrawArrays(GL_TRIANGLES, AT_EDGE(GLint, 20, 0), AT_EDGE(GLsizei, 3, 6), 2);
    END_FRAME();
    point(100, 100);
    const void *lists[] = {AT_EDGE(GLushort, 9, 1, 2), AT_EDGE(GLushort, 3, 4, 5, 6, 7, 50)};
    glMultiDrawElementsBaseVertex(GL_TRIANGLES, AT_EDGE(GLsizei, 3, 6), GL_UNSIGNED_SHORT, lists, 2, AT_EDGE(GLint, 90, 0));
    END_FRAME();
    if (!does_all) return;
    point(9, 9);
    glEnable(GL_PRIMITIVE_RESTART);
    glPrimitiveRestartIndex(5000);
    glDrawElements(GL_TRIANGLE_STRIP, 7, GL_UNSIGNED_INT, AT_EDGE(GLuint, 0, 1, 2, 5000, 8, 4, 5));
    glDisable(GL_PRIMITIVE_RESTART);
    END_FRAME();
    point(13, 43);
    glVertexAttribDivisor(tint, 2);
    glDrawElementsInstancedBaseVertexBaseInstance(GL_TRIANGLES, 3, GL_UNSIGNED_BYTE, AT_EDGE(GLubyte, 0, 1, 2), 5, 10, 40);
    glVertexAttribDivisor(tint, 0);
    END_FRAME();
    point(33, 33);
    glDrawArraysIndirect(GL_TRIANGLES, AT_EDGE(GLuint, 3, 1, 30, 0));
    END_FRAME();
    point(60, 60);
    new_buffer(GL_ELEMENT_ARRAY_BUFFER, 12, (GLushort[]){0, 1, 2, 7, 8, 9});
    glMultiDrawElements(GL_TRIANGLES, AT_EDGE(GLsizei, 3, 3), GL_UNSIGNED_SHORT, (const void *[]){(void *)6, NULL}, 2);
    END_FRAME();
    point(60, 60);
    new_buffer(GL_DRAW_INDIRECT_BUFFER, 48, (GLuint[]){~0, 3, 1, 0, 2, 0, ~0, 3, 1, 3, 50, 0});
    glMultiDrawElementsIndirect(GL_TRIANGLES, GL_UNSIGNED_SHORT, (void *)4, 2, 24);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 0);
    END_FRAME();
}

int main(int count, char **words) {
    open_stage(count, words);
    tint = glGetAttribLocation(use_shaders(TINTING, SHADED), "tint");
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(tint);
    END_FRAME();
    with_gles_2();
    if (!is_es_2) with_gles_3();
    if (!is_es) with_gl();
    if (is_es_2 || !does_all) return 0;
    GLuint program = use_shaders("#version 300 es\nin vec2 corner; in ivec4 tint; out vec4 shade;"
                                 "void main() { shade = vec4(tint & 7) / 7.0; gl_Position = vec4(corner, 0, 1); }",
                                 "#version 300 es\nin highp vec4 shade; out highp vec4 o; void main() { o = shade; }");
    point(6, 1);
    glVertexAttribIPointer(glGetAttribLocation(program, "tint"), 4, GL_SHORT, 0, noise(6 * 8));
    glDrawArrays(GL_TRIANGLES, 0, 6);
    END_FRAME();
}
