/* Five frames, by one way of reaching GL. Build it with GLX, EGL or SDL for the window, and with one of:
   LINKED, EPOXY, or LIBRARY="name" (then functions come from dlsym, or with BY_PROC from GetProcAddress). */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef EPOXY
#include <epoxy/glx.h>
#else
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#endif

static inline void *found(void *address, const char *name) {
    if (!address) exit(fprintf(stderr, "no %s\n", name));
    return address;
}

#ifdef LIBRARY
static void *library;
#define SYMBOL(name) found(dlsym(library, name), name)
#endif

#if !defined(LIBRARY)
#define F(name) name
#elif defined(SDL)
#define F(name) ((typeof(&name))((void *(*)(const char *))SYMBOL("SDL_GL_GetProcAddress"))(#name))
#elif !defined(BY_PROC)
#define F(name) ((typeof(&name))SYMBOL(#name))
#elif defined(EGL)
#define F(name) ((typeof(&name))((void *(*)(const char *))SYMBOL("eglGetProcAddress"))(#name))
#else
#define F(name) ((typeof(&name))((void *(*)(const char *))SYMBOL("glXGetProcAddress"))(#name))
#endif

int main(void) {
#ifdef LIBRARY
    library = found(dlopen(LIBRARY, RTLD_LAZY), LIBRARY);
#endif
#if defined(SDL)
    enum { VIDEO = 0x20, OPENGL = 2 };
    ((int (*)(int))SYMBOL("SDL_Init"))(VIDEO);
    void *(*create)(const char *, int, int, int, int, int) = SYMBOL("SDL_CreateWindow");
    void *window = found(create("", 0, 0, 64, 64, OPENGL), "window");
    found(((void *(*)(void *))SYMBOL("SDL_GL_CreateContext"))(window), "context");
#define SWAP() ((void (*)(void *))SYMBOL("SDL_GL_SwapWindow"))(window)
#define CLOSE() ((void (*)(void))SYMBOL("SDL_Quit"))()
#elif defined(EGL)
    EGLDisplay display = F(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    EGLConfig config;
    EGLint count, wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_NONE};
    F(eglInitialize)(display, NULL, NULL);
    F(eglChooseConfig)(display, wanted, &config, 1, &count);
    EGLSurface surface = F(eglCreatePbufferSurface)(display, config, (EGLint[]){EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE});
    EGLContext context = F(eglCreateContext)(display, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    F(eglMakeCurrent)(display, surface, surface, found(context, "context"));
#define SWAP() F(eglSwapBuffers)(display, surface)
#define CLOSE() F(eglTerminate)(display)
#else
    Display *display = found(XOpenDisplay(NULL), "display");
    XVisualInfo *visual = found(F(glXChooseVisual)(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None}), "visual");
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, 64, 64, 0, visual->depth, InputOutput, visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    F(glXMakeCurrent)(display, window, F(glXCreateContext)(display, visual, NULL, True));
#define SWAP() F(glXSwapBuffers)(display, window)
/* With its context still current. */
#define CLOSE() XCloseDisplay(display)
#endif
    for (int frame = 0; frame < 5; frame++) {
        unsigned char pixel[4];
        F(glClearColor)(frame / 4.0, 0, 1, 1);
        F(glClear)(GL_COLOR_BUFFER_BIT);
        F(glReadPixels)(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
        printf("%d ", pixel[0]);
        SWAP();
    }
    CLOSE();
    return 0;
}
