/* Calls eglGetError once, and then three times in a forked child. */
#include <EGL/egl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    eglGetError();
    if (fork()) return wait(NULL) < 0;
    for (int call = 0; call < 3; call++) eglGetError();
}
