/* A thread with a shared context makes the textures that the first draws with. They hand over by spinning, which is
   quicker than any sleep, and meanwhile both make and delete names. */
#include "stage.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define FRAMES 6
static atomic_int step;
static GLuint texture;
static unsigned char *map;

static void await(int wanted) {
    for (int turn = 0; step != wanted; turn++) {
        GLuint buffer;
        if (turn < 50 && does_all) buffer = new_buffer(GL_COPY_READ_BUFFER, 4, NULL), glDeleteBuffers(1, &buffer);
        if (turn > 10000) sched_yield();
    }
}

static void *load(void *context) {
    if (is_glx) {
        GLXPbuffer pbuffer = glXCreatePbuffer(x_display, glx_config, (int[]){GLX_PBUFFER_WIDTH, 8, GLX_PBUFFER_HEIGHT, 8, None});
        CHECK(glXMakeContextCurrent(x_display, pbuffer, pbuffer, context));
    } else {
        CHECK(eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
        make_current((struct window){egl.display, EGL_NO_SURFACE, context});
    }
    for (int frame = 0; frame < FRAMES; frame++) {
        await(2 * frame);
        glDeleteTextures(1, &texture);
        texture = new_texture(GL_TEXTURE_2D);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise(256));
        /* The other context made this map. */
        if (map) {
            scramble(map, 64);
            glBindBuffer(GL_PIXEL_UNPACK_BUFFER, *(GLuint *)(map + 64));
            glTexSubImage2D(GL_TEXTURE_2D, 0, 2, 2, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
            glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
        }
        glFinish();
        CHECK(glGetError() == GL_NO_ERROR);
        step++;
    }
    return NULL;
}

int main(int count, char **words) {
    open_stage(count, words);
    use_shaders(PLACING, TEXTURED);
    if (!is_es && does_all) {
        GLbitfield flags = GL_MAP_WRITE_BIT | GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
        GLuint buffer = new_buffer(GL_COPY_WRITE_BUFFER, 0, NULL);
        glBufferStorage(GL_COPY_WRITE_BUFFER, 128, NULL, flags);
        map = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, 128, flags);
        memcpy(map + 64, &buffer, sizeof buffer);
    }
    END_FRAME();
    pthread_t loader;
    CHECK(!pthread_create(&loader, NULL, load, new_context(is_glx ? glx_context : egl.context)));
    for (int frame = 0; frame < FRAMES; frame++) {
        await(2 * frame + 1);
        glBindTexture(GL_TEXTURE_2D, texture);
        draw();
        glFinish();
        step++;
        END_FRAME();
    }
    CHECK(!pthread_join(loader, NULL));
}
