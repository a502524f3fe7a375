/* A context without a display server, and a triangle that covers its surface. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define SIZE 64

struct window {
    EGLDisplay display;
    EGLSurface surface;
    EGLContext context;
};

static inline void make_current(struct window window) {
    CHECK(eglMakeCurrent(window.display, window.surface, window.surface, window.context));
}

static inline void release(struct window window) {
    CHECK(eglMakeCurrent(window.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
}

static inline struct window open_window(EGLenum api, EGLContext shared) {
    struct window window = {eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL)};
    CHECK(eglInitialize(window.display, NULL, NULL) && eglBindAPI(api));
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLint size[] = {EGL_WIDTH, SIZE, EGL_HEIGHT, SIZE, EGL_NONE}, es[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    EGLint count;
    EGLConfig config;
    CHECK(eglChooseConfig(window.display, wanted, &config, 1, &count) && count == 1);
    window.surface = eglCreatePbufferSurface(window.display, config, size);
    window.context = eglCreateContext(window.display, config, shared, api == EGL_OPENGL_API ? NULL : es);
    make_current(window);
    return window;
}

static inline void swap(struct window window) { CHECK(eglSwapBuffers(window.display, window.surface)); }

/* `body` is that of the fragment shader, which has the uniform `value`. */
static inline GLuint build_program(const char *body) {
    const char *vertex = "#version 100\nattribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }";
    const char *fragment[] = {"#version 100\nprecision highp float; uniform vec4 value; void main() {", body, "}"};
    GLuint program = glCreateProgram(), shaders[] = {glCreateShader(GL_VERTEX_SHADER), glCreateShader(GL_FRAGMENT_SHADER)};
    glShaderSource(shaders[0], 1, &vertex, NULL);
    glShaderSource(shaders[1], 3, fragment, NULL);
    for (int i = 0; i < 2; i++) {
        glCompileShader(shaders[i]);
        glAttachShader(program, shaders[i]);
    }
    glLinkProgram(program);
    GLint is_linked;
    glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    CHECK(is_linked);
    glUseProgram(program);
    return program;
}

#define PLAIN "gl_FragColor = value + gl_FragCoord / 64.0;"
/* It takes as many turns as `value.x` says. */
#define LOOPING \
    "vec4 sum = gl_FragCoord; for (float i = 0.0; i < value.x; i++) sum = sin(sum + i); gl_FragColor = sum;"

static inline void draw(void) {
    static const float corners[] = {-1, -1, 3, -1, -1, 3};
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static inline unsigned hash_pixels(void) {
    static unsigned char pixels[SIZE * SIZE * 4];
    unsigned hash = 0;
    glReadPixels(0, 0, SIZE, SIZE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (size_t i = 0; i < sizeof pixels; i++) hash = hash * 31 + pixels[i];
    return hash;
}

static inline long long clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}
