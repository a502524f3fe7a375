/* Calls that cannot be captured faithfully, and calls that fail. It prints each error. */
#include "stage.h"

#define TRY(call) (call, printf("%s: %#x\n", #call, glGetError()))

int main(void) {
    struct window window = open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    build_program(PLAIN);
    /* The shader does not use this array, so GL never finds that it is too short. */
    glEnableVertexAttribArray(5);
    glVertexAttribPointer(5, 4, GL_FLOAT, GL_FALSE, 0, floats(4));
    TRY(draw());
    glDisableVertexAttribArray(5);
    TRY(((PFNGLWEIGHTFVARBPROC)eglGetProcAddress("glWeightfvARB"))(1, floats(1)));
    TRY(eglGetProcAddress("glFromTheFutureEXT"));
    TRY(((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)eglGetProcAddress("glEGLImageTargetTexture2DOES"))(GL_TEXTURE_2D, NULL));
    TRY(glTexImage2D(GL_TEXTURE_2D, -1, GL_RGBA, 8192, 8192, 0, GL_RGBA, GL_FLOAT, noise(16)));

    TRY(glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, -1, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise(16)));
    TRY(glVertexAttribPointer(1000, 4, GL_FLOAT, GL_FALSE, 0, floats(4)));
    TRY(glDrawElements(GL_TRIANGLES, 3, GL_FLOAT, floats(3)));
    TRY(glDrawArrays(GL_TRIANGLES, 0, -1));
    TRY(glLinkProgram(1000));
    TRY(glLinkProgram(glCreateShader(GL_VERTEX_SHADER)));
    new_buffer(GL_COPY_READ_BUFFER, 64, NULL);
    TRY(glMapBuffer(GL_COPY_READ_BUFFER, GL_WRITE_ONLY));
    TRY(glMapBuffer(GL_COPY_READ_BUFFER, GL_WRITE_ONLY));
    TRY(glFlushMappedBufferRange(GL_COPY_READ_BUFFER, 32, 1 << 30));
    TRY(glUnmapBuffer(GL_COPY_WRITE_BUFFER));
    TRY(glBufferData(GL_COPY_READ_BUFFER, 1 << 20, NULL, GL_STATIC_DRAW));
    TRY(glUnmapBuffer(GL_COPY_READ_BUFFER));
    /* An error waits through calls for which the capture asks the driver much. */
    glEnable(0);
    draw();
    glViewport(0, 0, 9, 9);
    TRY(swap(window));
    /* So does one of EGL's. */
    eglBindAPI(0);
    glViewport(0, 0, 8, 8);
    printf("%#x %#x\n", eglGetError(), hash_pixels());
}
