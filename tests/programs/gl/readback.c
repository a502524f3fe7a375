// Appends each frame to the file named by $READBACK, as a PPM image, just before it is swapped.
//
// It is loaded as libglvnd's driver and hands everything on to Mesa. So it lies below any tracer, however the program
// finds its functions, and no tracer sees its calls.
#include <GL/gl.h>
#include <dlfcn.h>
#include <glvnd/libeglabi.h>
#include <glvnd/libglxabi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *(*mesa)(const char *name);
#define MESA(name) ((__typeof__(&name))mesa(#name))

// A game never ends by itself, and a signal would end it within a frame. So SDL is asked after $QUIT_AFTER frames.
static void count_frame(void) {
    static int frames;
    const char *limit = getenv("QUIT_AFTER");
    if (!limit || ++frames != atoi(limit)) return;
    int (*push_event)(void *) = dlsym(RTLD_DEFAULT, "SDL_PushEvent");
    push_event((uint32_t[16]){0x100 /* SDL_QUIT */});
}

static void save(int width, int height) {
    static const GLenum stores[] = {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_PACK_ALIGNMENT};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *path = getenv("READBACK");
    if (!path) return;
    PFNGLBINDFRAMEBUFFERPROC bind_framebuffer = mesa("glBindFramebuffer");
    PFNGLBINDBUFFERPROC bind_buffer = mesa("glBindBuffer");
    GLint framebuffer = 0, buffer = 0, stored[4] = {0};
    MESA(glGetIntegerv)(GL_READ_FRAMEBUFFER_BINDING, &framebuffer);
    MESA(glGetIntegerv)(GL_PIXEL_PACK_BUFFER_BINDING, &buffer);
    bind_framebuffer(GL_READ_FRAMEBUFFER, 0);
    bind_buffer(GL_PIXEL_PACK_BUFFER, 0);
    for (int i = 0; i < 4; i++) {
        MESA(glGetIntegerv)(stores[i], &stored[i]);
        MESA(glPixelStorei)(stores[i], stores[i] == GL_PACK_ALIGNMENT);
    }
    unsigned char *pixels = calloc(width * height, 4);
    MESA(glReadPixels)(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (int i = 0; i < 4; i++) MESA(glPixelStorei)(stores[i], stored[i]);
    bind_buffer(GL_PIXEL_PACK_BUFFER, buffer);
    bind_framebuffer(GL_READ_FRAMEBUFFER, framebuffer);

    pthread_mutex_lock(&lock);
    FILE *file = fopen(path, "ab");
    if (!file) abort();
    fprintf(file, "P6\n%d %d\n255\n", width, height);
    for (int y = height - 1; y >= 0; y--)
        for (int x = 0; x < width; x++) fwrite_unlocked(pixels + 4 * (y * width + x), 1, 3, file);
    fclose(file);
    count_frame();
    pthread_mutex_unlock(&lock);
    free(pixels);
}

static void *(*mesa_glx)(const GLubyte *name);
static void *(*mesa_egl)(const char *name);

static void *from_glx(const char *name) { return mesa_glx((const GLubyte *)name); }

static void swap_glx(Display *display, GLXDrawable drawable) {
    unsigned width = 0, height = 0;
    mesa = from_glx;
    MESA(glXQueryDrawable)(display, drawable, GLX_WIDTH, &width);
    MESA(glXQueryDrawable)(display, drawable, GLX_HEIGHT, &height);
    save(width, height);
    MESA(glXSwapBuffers)(display, drawable);
}

static EGLBoolean swap_egl(EGLDisplay display, EGLSurface surface) {
    EGLint width = 0, height = 0;
    mesa = mesa_egl;
    MESA(eglQuerySurface)(display, surface, EGL_WIDTH, &width);
    MESA(eglQuerySurface)(display, surface, EGL_HEIGHT, &height);
    save(width, height);
    return MESA(eglSwapBuffers)(display, surface);
}

static void *find_glx(const GLubyte *name) {
    return strcmp((const char *)name, "glXSwapBuffers") ? mesa_glx(name) : (void *)swap_glx;
}

// Swaps with damage take more arguments, and a whole swap does for them.
static void *find_egl(const char *name) {
    return strncmp(name, "eglSwapBuffers", strlen("eglSwapBuffers")) ? mesa_egl(name) : (void *)swap_egl;
}

Bool __glx_Main(uint32_t version, const __GLXapiExports *exports, __GLXvendorInfo *vendor, __GLXapiImports *imports) {
    __PFNGLXMAINPROC start = dlsym(dlopen("libGLX_mesa.so.0", RTLD_LAZY), "__glx_Main");
    if (!start(version, exports, vendor, imports)) return False;
    mesa_glx = imports->getProcAddress;
    imports->getProcAddress = find_glx;
    return True;
}

EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports *exports, __EGLvendorInfo *vendor,
                      __EGLapiImports *imports) {
    __PFNEGLMAINPROC start = dlsym(dlopen("libEGL_mesa.so.0", RTLD_LAZY), "__egl_Main");
    if (!start(version, exports, vendor, imports)) return EGL_FALSE;
    mesa_egl = imports->getProcAddress;
    imports->getProcAddress = find_egl;
    return EGL_TRUE;
}
