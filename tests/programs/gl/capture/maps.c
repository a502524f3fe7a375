/* Each way of writing to a mapped buffer. */
#include "stage.h"

#define FLOATS (6 * 6)
#define BYTES (FLOATS * sizeof(float))
#define LASTING (GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT)
static GLint tint;

/* Two triangles, from this offset in the bound buffer. */
static void draw_from(size_t offset) {
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 24, (void *)offset);
    glVertexAttribPointer(tint, 4, GL_FLOAT, GL_FALSE, 24, (void *)(offset + 8));
    glDrawArrays(GL_TRIANGLES, 0, 6);
}

static void wait_for_device(void) {
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    CHECK(glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 60000000000) != GL_TIMEOUT_EXPIRED);
    glDeleteSync(fence);
}

static GLuint new_storage(size_t size, GLbitfield flags) {
    PFNGLBUFFERSTORAGEPROC store = is_es ? (PFNGLBUFFERSTORAGEPROC)eglGetProcAddress("glBufferStorageEXT") : glBufferStorage;
    GLuint buffer = new_buffer(GL_ARRAY_BUFFER, 0, NULL);
    store(GL_ARRAY_BUFFER, size, NULL, flags);
    return buffer;
}

static void passing(void) {
    GLuint buffer = new_buffer(GL_ARRAY_BUFFER, 4 * BYTES, NULL);
    scatter(glMapBufferRange(GL_ARRAY_BUFFER, BYTES, BYTES, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT), FLOATS);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    draw_from(BYTES);
    END_FRAME();
    float *map = glMapBufferRange(GL_ARRAY_BUFFER, BYTES, 3 * BYTES, GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT);
    scatter(map + 2 * FLOATS, FLOATS);
    glFlushMappedBufferRange(GL_ARRAY_BUFFER, 2 * BYTES, BYTES);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    draw_from(3 * BYTES);
    END_FRAME();
    if (is_es) return;
    scatter(glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY), 4 * FLOATS);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    draw_from(3 * BYTES);
    scatter(glMapNamedBuffer(buffer, GL_READ_WRITE), FLOATS);
    glUnmapNamedBuffer(buffer);
    draw_from(0);
    END_FRAME();
}

static void coherent(void) {
    const size_t size = 1 << 20;
    GLuint buffer = new_storage(size, LASTING | GL_MAP_COHERENT_BIT);
    float *map = glMapBufferRange(GL_ARRAY_BUFFER, 4096, size - 4096, LASTING | GL_MAP_COHERENT_BIT);
    for (int frame = 0; frame < 3; frame++) {
        for (size_t first = 0; first < 200000; first += 70001) {
            scatter(map + first, frame == 2 ? 1 : FLOATS);
            draw_from(4096 + first * sizeof(float));
        }
        wait_for_device();
        END_FRAME();
    }
    /* That ends the map, and its memory may be gone. */
    glDeleteBuffers(1, &buffer);
}

static void not_coherent(void) {
    new_storage(2 * BYTES, LASTING);
    float *map = glMapBufferRange(GL_ARRAY_BUFFER, 0, 2 * BYTES, LASTING | GL_MAP_FLUSH_EXPLICIT_BIT);
    scatter(map + FLOATS, FLOATS);
    glFlushMappedBufferRange(GL_ARRAY_BUFFER, BYTES, BYTES);
    draw_from(BYTES);
    END_FRAME();
    if (!does_all) return;
    scatter(map, FLOATS);
    glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT);
    draw_from(0);
    END_FRAME();
}

/* The device replaces what the program wrote, and the program then writes the same again. */
static void written_by_both(void) {
    float *mine = floats(FLOATS);
    new_storage(BYTES, LASTING | GL_MAP_COHERENT_BIT | GL_MAP_READ_BIT);
    void *map = glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, LASTING | GL_MAP_COHERENT_BIT | GL_MAP_READ_BIT);
    memcpy(map, mine, BYTES);
    new_buffer(GL_COPY_READ_BUFFER, BYTES, floats(FLOATS));
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_ARRAY_BUFFER, 0, 0, BYTES);
    wait_for_device();
    memcpy(map, mine, BYTES);
    draw_from(0);
    END_FRAME();
}

/* Indices that only the map has, for vertices that only the program has. */
static void indexing(void) {
    GLuint buffer = new_storage(6, LASTING | GL_MAP_COHERENT_BIT);
    memcpy(glMapBufferRange(GL_ARRAY_BUFFER, 0, 6, LASTING | GL_MAP_COHERENT_BIT), (GLushort[]){1, 99, 4}, 6);
    glBindBuffer(GL_ARRAY_BUFFER, 0);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffer);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, floats(200));
    glVertexAttribPointer(tint, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, noise(400));
    glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, NULL);
    END_FRAME();
}

int main(int count, char **words) {
    open_stage(count, words);
    tint = glGetAttribLocation(use_shaders(TINTING, SHADED), "tint");
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(tint);
    END_FRAME();
    passing();
    /* apitrace does not follow the coherent maps of GLES. */
    if (does_all || !is_es) coherent();
    not_coherent();
    if (does_all) written_by_both(), indexing();
}
