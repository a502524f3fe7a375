/* Arguments of every shape, and then pointers that the driver never follows. */
#include <errno.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include "common.h"

int main(void) {
    const GLfloat *wild = (const GLfloat *)16;
    glVertex3fv(wild);
    struct window window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    CHECK(!eglBindAPI(0) && eglGetError() == EGL_BAD_PARAMETER);
    GLuint program = build_program(PLAIN), textures[2], buffer, query;
    glShaderSource(glCreateShader(GL_VERTEX_SHADER), 2, (const char *[]){"one two", "three"}, (GLint[]){3, -1});
    glUniform4fv(glGetUniformLocation(program, "value"), 1, (GLfloat[]){0.5, 1, 2, -3});
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glColor4b(-1, 2, -3, 4);
    glOrtho(-1, 2, -3, 4, -5, 6.5);
    glGenTextures(2, textures);
    glBindTexture(GL_TEXTURE_2D, textures[1]);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, "abcd");
    char pixel[5] = "", label[16];
    glGetTextureSubImage(textures[1], 0, 0, 0, 0, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, 4, pixel);
    CHECK(!strcmp(pixel, "abcd"));
    glObjectLabel(GL_TEXTURE, textures[1], -1, "wall");
    glGetObjectLabel(GL_TEXTURE, textures[1], sizeof label, NULL, label);
    GLint viewport[4];
    glGetIntegerv(GL_VIEWPORT, viewport);
    puts((const char *)glGetString(GL_VENDOR));
    CHECK(glGetError() == GL_NO_ERROR);

    /* A first call leaves these alone. */
    CHECK(!dlopen("libmissing.so", RTLD_LAZY));
    errno = EDOM;
    glLightfv(GL_LIGHT0, GL_SPOT_DIRECTION, (GLfloat[]){1, 2, 3});
    CHECK(errno == EDOM && strstr(dlerror(), "libmissing.so"));

    GLfloat *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    glUniform4fv(0, 1, page);
    munmap(page, 4096);
    glUniform4fv(-1, 1, page);
    glUniform4fv(77, 1, wild);
    glUniformMatrix4fv(0, -1, GL_FALSE, wild);
    glShaderSource(0, 3, (const char **)wild, NULL);
    glGetUniformLocation(0, (const char *)wild);
    glDeleteQueries(-1, (const GLuint *)wild);
    while (glGetError()) continue;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_QUERY_BUFFER, 64, NULL, GL_DYNAMIC_READ);
    glGenQueries(1, &query);
    glQueryCounter(query, GL_TIMESTAMP);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, (GLuint *)wild);
    swap(window);
    CHECK(glGetError() == GL_NO_ERROR);
}
