/* gl calls|matrices|uploads|draws|threads|children COUNT: prints the nanoseconds that each took. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static const char *mode;
static long count;
static pthread_barrier_t start;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void set_up(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE}, size[] = {EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE}, found;
    EGLConfig config;
    eglChooseConfig(display, wanted, &config, 1, &found);
    eglBindAPI(EGL_OPENGL_API);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    if (!eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL))) exit(1);
    const char *source = "uniform vec4 v; uniform mat4 m; void main() { gl_Position = m * v; }";
    glUseProgram(glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source));
}

static void *call(void *result) {
    set_up();
    GLint program;
    glGetIntegerv(GL_CURRENT_PROGRAM, &program);
    GLint vector = glGetUniformLocation(program, "v"), matrix = glGetUniformLocation(program, "m");
    GLfloat values[64] = {1, 2, 3};
    if (!strcmp(mode, "uploads")) glBindBuffer(GL_ARRAY_BUFFER, 1), glBufferData(GL_ARRAY_BUFFER, sizeof values, NULL, GL_STREAM_DRAW);
    if (!strcmp(mode, "draws")) glEnableVertexAttribArray(0), glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, values), glDrawArraysInstanced(GL_TRIANGLES, 0, 15, 1);
    /* Waits for the recorder count, unless two threads and the recorder would have to share two cores. */
    clockid_t clock = !strcmp(mode, "threads") && sysconf(_SC_NPROCESSORS_ONLN) < 3 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    pthread_barrier_wait(&start);
    double began = now(clock);
    if (!strcmp(mode, "matrices"))
        for (long i = 0; i < count; i++) values[12] = i, glUniformMatrix4fv(matrix, 1, GL_FALSE, values);
    else if (!strcmp(mode, "uploads"))
        for (long i = 0; i < count; i++) values[12] = i, glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof values, values);
    else if (!strcmp(mode, "draws"))
        for (long i = 0; i < count; i++) glDrawArrays(GL_TRIANGLES, 0, 15);
    else
        for (long i = 0; i < count; i++) glUniform4f(vector, i, 1, 2, 3);
    *(double *)result = now(clock) - began;
    if (glGetError()) exit(1);
    return NULL;
}

int main(int argc, char **argv) {
    mode = argv[1], count = atol(argv[2]);
    double spent[2], began = now(CLOCK_MONOTONIC);
    int threads = strcmp(mode, "threads") ? 1 : 2;
    if (!strcmp(mode, "children")) {
        for (long i = 0; i < count; i++) {
            pid_t child;
            if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) || wait(NULL) < 0) return 1;
        }
        spent[0] = now(CLOCK_MONOTONIC) - began;
    } else {
        pthread_t other;
        pthread_barrier_init(&start, NULL, threads);
        if (threads == 2) pthread_create(&other, NULL, call, &spent[1]);
        call(&spent[0]);
        if (threads == 2) pthread_join(other, NULL), spent[0] = (spent[0] + spent[1]) / 2;
    }
    printf("%f\n", spent[0] / count);
}
