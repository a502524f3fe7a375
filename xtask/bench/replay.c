/* replay calls|uploads COUNT: what the benchmark of replay records. A frame is 10,000 calls, or 100 uploads of 256 KiB
 * that all differ. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLint size[] = {EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE}, found;
    EGLConfig config;
    eglChooseConfig(display, wanted, &config, 1, &found);
    eglBindAPI(EGL_OPENGL_API);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    if (!eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL))) return 1;
    const char *source = "uniform vec4 v; void main() { gl_Position = v; }";
    GLuint program = glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source);
    glUseProgram(program);
    GLint vector = glGetUniformLocation(program, "v");
    glBindBuffer(GL_ARRAY_BUFFER, 1);

    static int data[1 << 16];
    int uploads = !strcmp(argv[1], "uploads");
    for (int i = 1, count = atoi(argv[2]); i <= count; i++) {
        if (uploads) data[0] = i, glBufferData(GL_ARRAY_BUFFER, sizeof data, data, GL_STREAM_DRAW);
        else glUniform4f(vector, i, 1, 2, 3);
        if (i % (uploads ? 100 : 10000) == 0) eglSwapBuffers(display, surface);
    }
    return glGetError() != GL_NO_ERROR;
}
