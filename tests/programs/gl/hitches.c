/* A steady renderer with planted hitches: hitches FRAMES [cpu=FRAME] [gpu=FRAME] [compile=FRAME] [ms=LENGTH]
   Use GALLIUM_DRIVER=softpipe for `gpu`, since llvmpipe's timers run short. */
#include "common.h"

#define STEADY_TURNS 2

static volatile unsigned sink;

/* It burns CPU time rather than waits for the clock, so a busy machine does not take its samples away. */
#define BURN(ms) \
    for (long long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (ms) * 1000000LL; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) \
        for (int i = 0; i < 100000; i++) sink = sink * 31 + i

__attribute__((noipa)) void update_world(void) { BURN(2); }

__attribute__((noipa)) void planted_stall(int ms) { BURN(ms); }

/* Each source is new, so that no cache has it. */
__attribute__((noipa)) void planted_compile(int ms) {
    static char body[1 << 16];
    for (long long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000LL; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
        int length = sprintf(body, "vec4 sum = value + %lld.0;", clock_ns(CLOCK_REALTIME) % 1000000007);
        for (int i = 0; i < 200; i++) length += sprintf(body + length, "sum = sin(sum.yzwx * %d.5) + gl_FragCoord;", i);
        strcpy(body + length, "gl_FragColor = sum;");
        build_program(body);
    }
}

static void render(GLuint program, float turns) {
    glUseProgram(program);
    glClear(GL_COLOR_BUFFER_BIT);
    glUniform4f(glGetUniformLocation(program, "value"), turns, 0, 0, 0);
    draw();
}

int main(int count, char **arguments) {
    int cpu = -1, gpu = -1, compile = -1, ms = 150;
    CHECK(count > 1);
    for (char **word = arguments + 2; *word; word++)
        CHECK(sscanf(*word, "cpu=%d", &cpu) || sscanf(*word, "gpu=%d", &gpu) || sscanf(*word, "compile=%d", &compile) ||
              sscanf(*word, "ms=%d", &ms));
    struct window window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    GLuint program = build_program(LOOPING);
    for (int frame = 0; frame < atoi(arguments[1]); frame++) {
        update_world();
        if (frame == cpu) planted_stall(ms);
        if (frame == compile) planted_compile(ms);
        /* On softpipe a turn takes about a millisecond. */
        render(program, frame == gpu ? ms : STEADY_TURNS);
        /* Swapping a pbuffer waits for nothing. */
        glFinish();
        swap(window);
    }
}
