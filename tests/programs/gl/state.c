/* Looks for traces of injected queries, in every frame. */
#include "common.h"

#define NAMES 40

static int messages;

static void hear(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *_) {
    messages++;
}

static void triangle(void) {
    glBegin(GL_TRIANGLES);
    glVertex2f(-1, -1), glVertex2f(1, -1), glVertex2f(0, 1);
    glEnd();
}

int main(void) {
    struct window window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(hear, NULL);
    GLuint list = glGenLists(2), buffer, samples, names[NAMES];
    glNewList(list, GL_COMPILE);
    triangle();
    glEndList();
    glNewList(list + 1, GL_COMPILE);
    glVertex2f(0, 0);
    glEndList();
    glGenBuffers(1, &buffer);
    for (int frame = 0; frame < 6; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glBegin(GL_POINTS);
        glCallList(list + 1);
        glEnd();
        for (GLuint name = 1; name <= NAMES && frame % 2; name++) CHECK(!glIsQuery(name));
        /* Names of its own choosing. */
        for (GLuint name = 1; name <= NAMES && frame == 2; name++) {
            glBeginQuery(GL_SAMPLES_PASSED, names[name - 1] = name);
            glCallList(list);
            glEndQuery(GL_SAMPLES_PASSED);
            glGetQueryObjectuiv(name, GL_QUERY_RESULT, &samples);
            CHECK(samples == SIZE * SIZE / 2);
        }
        if (frame == 2 || frame == 4) glDeleteQueries(NAMES, names);
        glCallList(list);
        CHECK(glGetError() == GL_NO_ERROR);

        glBindBuffer(GL_QUERY_BUFFER, buffer);
        glEnable(0);
        glFinish();
        swap(window);
        GLint bound;
        glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
        CHECK(bound == buffer && glGetError() == GL_INVALID_ENUM && glGetError() == GL_NO_ERROR && messages == frame + 1);
        glBindBuffer(GL_QUERY_BUFFER, 0);
    }
    release(window);
}
