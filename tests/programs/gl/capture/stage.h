/* A small window for the programs that are captured and replayed. The first argument is glx, egl or es. With a second,
   a program also does what apitrace cannot capture. */
#include "../common.h"

#include <GL/glx.h>
#include <sys/mman.h>

static Display *x_display;
static Window x_window;
static GLXContext glx_context;
static GLXFBConfig glx_config;
static EGLConfig egl_config;
static struct window egl;
static int is_glx, is_es, is_es_2, does_all;

static inline void *new_context(void *shared) {
    EGLint es[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
    if (is_glx) return glXCreateNewContext(x_display, glx_config, GLX_RGBA_TYPE, shared, True);
    CHECK(eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    return eglCreateContext(egl.display, egl_config, shared, is_es ? es : NULL);
}

static inline void open_stage(int count, char **words) {
    CHECK(count > 1 && XInitThreads() && (x_display = XOpenDisplay(NULL)));
    is_glx = !strcmp(words[1], "glx"), is_es = !strcmp(words[1], "es"), does_all = count > 2;
    XVisualInfo *visual, pattern;
    if (is_glx) {
        int wanted[] = {GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, GLX_ALPHA_SIZE, 8, GLX_DEPTH_SIZE, 24, None};
        glx_config = *glXChooseFBConfig(x_display, 0, wanted, &count);
        visual = glXGetVisualFromFBConfig(x_display, glx_config);
    } else {
        EGLint wanted[] = {EGL_RENDERABLE_TYPE, is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT, EGL_ALPHA_SIZE, 8,
                           EGL_DEPTH_SIZE, 24, EGL_NONE}, id;
        CHECK(eglInitialize(egl.display = eglGetDisplay(x_display), NULL, NULL));
        CHECK(eglChooseConfig(egl.display, wanted, &egl_config, 1, &count) && count == 1);
        CHECK(eglGetConfigAttrib(egl.display, egl_config, EGL_NATIVE_VISUAL_ID, &id));
        pattern.visualid = id;
        visual = XGetVisualInfo(x_display, VisualIDMask, &pattern, &count);
    }
    Window root = DefaultRootWindow(x_display);
    XSetWindowAttributes set = {.colormap = XCreateColormap(x_display, root, visual->visual, AllocNone)};
    x_window = XCreateWindow(x_display, root, 0, 0, SIZE, SIZE, 0, visual->depth, InputOutput, visual->visual,
                             CWColormap | CWBorderPixel, &set);
    XMapWindow(x_display, x_window);
    XSync(x_display, False);
    if (is_glx) {
        CHECK(glXMakeCurrent(x_display, x_window, glx_context = new_context(NULL)));
    } else {
        egl.surface = eglCreateWindowSurface(egl.display, egl_config, x_window, NULL);
        egl.context = new_context(NULL);
        make_current(egl);
    }
    is_es_2 = !strncmp((const char *)glGetString(GL_VERSION), "OpenGL ES 2", 11);
    glClear(GL_COLOR_BUFFER_BIT);
}

static inline void present(void) { is_glx ? glXSwapBuffers(x_display, x_window) : swap(egl); }

/* Our capture may not have caused an error. apitrace does, and so does reading the frame back on GLES 2. */
#define END_FRAME() (CHECK(glGetError() == GL_NO_ERROR || !does_all), end_frame())
static inline void end_frame(void) {
    present();
    if (is_es_2) glGetError();
    glClear(GL_COLOR_BUFFER_BIT);
}

/* Memory that ends at a page that cannot be read, so that a capture of one byte too many is noticed. */
static inline void *at_edge(size_t size) {
    size_t pages = (size + 0xffff) & ~0xffff;
    char *start = mmap(NULL, pages + 0x10000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && !mprotect(start + pages, 0x10000, PROT_NONE));
    return start + pages - size;
}

static inline void *copied(const void *data, size_t size) { return memcpy(at_edge(size), data, size); }
#define AT_EDGE(type, ...) ((type *)copied((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))

static inline unsigned next_random(void) {
    static _Thread_local unsigned state = 1;
    return (state = state * 1664525 + 1013904223) >> 8;
}

static inline void *scramble(void *memory, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)memory)[i] = next_random();
    return memory;
}

/* From -1 to 1. */
static inline float *scatter(float *floats, size_t count) {
    for (size_t i = 0; i < count; i++) floats[i] = next_random() % 2001 / 1000.f - 1;
    return floats;
}

static inline void *noise(size_t size) { return scramble(at_edge(size), size); }
static inline float *floats(size_t count) { return scatter(at_edge(count * sizeof(float)), count); }

static inline GLuint new_buffer(GLenum target, size_t size, const void *data) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(target, buffer);
    if (size) glBufferData(target, size, data, GL_DYNAMIC_DRAW);
    return buffer;
}

static inline GLuint new_texture(GLenum target) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexParameteri(target, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(target, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    return texture;
}

/* `corner` is attribute 0, and the linker places the others. */
static inline GLuint use_shaders(const char *vertex, const char *fragment) {
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, i ? &fragment : &vertex, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glBindAttribLocation(program, 0, "corner");
    glLinkProgram(program);
    glUseProgram(program);
    CHECK(glGetError() == GL_NO_ERROR);
    return program;
}

#define HEAD "#version 100\nprecision highp float;"
#define TINTING HEAD "attribute vec2 corner; attribute vec4 tint; varying vec4 shade;" \
    "void main() { shade = tint; gl_Position = vec4(corner, 0.0, 1.0); }"
#define SHADED HEAD "varying vec4 shade; void main() { gl_FragColor = shade; }"
#define PLACING HEAD "attribute vec2 corner; varying vec2 place;" \
    "void main() { place = corner * 0.5 + 0.5; gl_Position = vec4(corner, 0.0, 1.0); }"
#define TEXTURED HEAD "varying vec2 place; uniform sampler2D image; void main() { gl_FragColor = texture2D(image, place); }"
