/* frames gl|es COUNT [TURNS]: draws to a texture and to the surface, with labels. Prints each frame's pixels, or with
   TURNS the wall time of its drawing. It exits without tidying up. */
#include "common.h"

int main(int count, char **arguments) {
    struct window window = open_window(strcmp(arguments[1], "es") ? EGL_OPENGL_API : EGL_OPENGL_ES_API, EGL_NO_CONTEXT);
    GLuint program = build_program(count > 3 ? LOOPING : PLAIN), texture, framebuffer;
    glObjectLabel(GL_PROGRAM, program, -1, "sky");
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIZE, SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glObjectLabel(GL_FRAMEBUFFER, framebuffer, 6, "shadow map");
    for (int frame = 0; frame < atoi(arguments[2]); frame++) {
        glUniform4f(0, count > 3 ? atoi(arguments[3]) : frame / 16.0, 0, 0, 1);
        long long start = clock_ns(CLOCK_MONOTONIC);
        glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "shadows");
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        draw();
        glPopDebugGroup();
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glClear(GL_COLOR_BUFFER_BIT);
        draw();
        glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_MARKER, 0, GL_DEBUG_SEVERITY_LOW, 5, "drawn!");
        printf("%lld\n", count > 3 ? clock_ns(CLOCK_MONOTONIC) - start : hash_pixels());
        swap(window);
    }
    CHECK(glGetError() == GL_NO_ERROR);
}
