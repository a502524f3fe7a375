/* One context passes through three threads, a frame in each. Another shares its objects and never presents. Then a
   forked child exits, and everything is destroyed. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static struct window window;

static void *render(void *_) {
    eglBindAPI(EGL_OPENGL_API);
    make_current(window);
    draw();
    swap(window);
    CHECK(glGetError() == GL_NO_ERROR);
    glFinish();
    CHECK(eglReleaseThread());
    return NULL;
}

int main(void) {
    window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    GLuint program = build_program(PLAIN);
    struct window helper = open_window(EGL_OPENGL_API, window.context);
    glUseProgram(program);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, render, NULL) && !pthread_join(thread, NULL));
        draw();
    }
    if (!fork()) _exit(0);
    wait(NULL);
    CHECK(eglDestroyContext(window.display, window.context) && eglDestroyContext(helper.display, helper.context));
    CHECK(glGetError() == GL_NO_ERROR && eglTerminate(window.display));
}
