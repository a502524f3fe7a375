/* Five frames, among mistakes that GL forgives. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

/* As a hand-written loader has it. */
void (*glGenFencesNV_variable)(void) __asm__("glGenFencesNV");

int main(void) {
    struct window window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    CHECK(dlsym(RTLD_DEFAULT, "glGenFencesNV") == &glGenFencesNV_variable);
    GLint value = glGetUniformLocation(build_program("gl_FragColor = value;"), "value");
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    glUniform4fv(value, 1, (float *)(pages + page));
    munmap(pages + page, page);
    /* The count is too large, so GL does not read that far. */
    glUniform4fv(value, 2, (float *)(pages + page) - 4);
    glNewList(0, GL_COMPILE);
    for (int frame = 0; frame < 5; frame++) {
        draw();
        CHECK(!eglSwapBuffers(window.display, EGL_NO_SURFACE));
        swap(window);
    }
}
