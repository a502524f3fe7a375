/* Prints what the dynamic loader answers. With an argument, it loads that plugin privately and runs its `main`.
   Built with PLUGIN, it is a library that only RUNPATH leads to, and that wraps a function of the C library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static void look(const char *where, void *handle, const char *name) {
    Dl_info info = {0};
    errno = EDOM;
    void *found = dlsym(handle, name);
    int is_errno_kept = errno == EDOM;
    const char *error = dlerror();
    if (found && !strstr(name, "gl")) dladdr(found, &info);
    printf("%s %s: %s, %s, errno %d, %s\n", where, name, found ? "found" : "missing",
           error ? strstr(error, "undefined") : "no error", is_errno_kept, info.dli_fname ? info.dli_fname : "-");
}

static void look_everywhere(void) {
    const char *names[] = {"getpid", "glob", "nothing", "glXSwapBuffers", "eglGetProcAddress", "glClear"};
    for (int i = 0; i < 6; i++) {
        look("default", RTLD_DEFAULT, names[i]);
        look("next", RTLD_NEXT, names[i]);
        look("program", dlopen(NULL, RTLD_LAZY), names[i]);
    }
}

#ifdef PLUGIN
int getpid(void) { return 0; }

int main(void) {
    look_everywhere();
    return 0;
}
#else
int main(int count, char **arguments) {
    look_everywhere();
    if (count == 1) return 0;
    void *plugin = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return puts(dlerror());
    look("plugin", plugin, "glClear");
    look("plugin", plugin, "glXSwapBuffers");
    int result = ((int (*)(void))dlsym(plugin, "main"))();
    dlclose(plugin);
    look_everywhere();
    return result;
}
#endif
