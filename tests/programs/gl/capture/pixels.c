/* Textures by every rule of the pixel store, from pixel buffers, compressed, large and repeated. */
#include "stage.h"

static void show(void) {
    draw();
    END_FRAME();
}

static void store(int alignment, int row_length, int skip_pixels, int skip_rows) {
    glPixelStorei(GL_UNPACK_ALIGNMENT, alignment);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, row_length);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, skip_pixels);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, skip_rows);
}

static void stored(void) {
    store(8, 0, 0, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB, 11, 9, 0, GL_RGB, GL_UNSIGNED_BYTE, noise(8 * 40 + 33));
    show();
    store(2, 21, 3, 4);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 1, 1, 7, 5, GL_RGB, GL_UNSIGNED_BYTE, noise(8 * 64 + 30));
    show();
    store(4, 0, 0, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 5, 5, 0, GL_RGBA, GL_UNSIGNED_SHORT_4_4_4_4, noise(4 * 12 + 10));
    show();
}

static void buffered(void) {
    GLuint buffer = new_buffer(GL_PIXEL_UNPACK_BUFFER, 4096, noise(4096));
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, (void *)1024);
    draw();
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    /* apitrace's replay would drop an offset here. */
    glPixelStorei(GL_PACK_SKIP_ROWS, 1);
    glReadPixels(8, 8, 16, 16, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glPixelStorei(GL_PACK_SKIP_ROWS, 0);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 16, 8, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    show();
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB8_ETC2, 16, 16, 0, 128, (void *)2048);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    show();
}

static void compressed(void) {
    const GLenum format = GL_COMPRESSED_RGB_S3TC_DXT1_EXT;
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, format, 32, 32, 0, 512, noise(512));
    show();
    if (is_es) return;
    const GLenum blocks[] = {GL_UNPACK_COMPRESSED_BLOCK_WIDTH, GL_UNPACK_COMPRESSED_BLOCK_HEIGHT, GL_UNPACK_COMPRESSED_BLOCK_SIZE};
    for (int i = 0; i < 3; i++) glPixelStorei(blocks[i], i < 2 ? 4 : 8);
    store(4, 40, 8, 4);
    glCompressedTexSubImage2D(GL_TEXTURE_2D, 0, 4, 4, 16, 8, format, 64, noise(2 * 80 + 6 * 8));
    for (int i = 0; i < 3; i++) glPixelStorei(blocks[i], 0);
    store(4, 0, 0, 0);
    show();
}

/* It is more than the ring holds, and is given three times. */
static void large(void) {
    const int side = 2200, size = side * side * 4;
    unsigned char *image = memset(at_edge(size), 90, size);
    for (int row = 0; row < side; row += 3) scramble(image + row * side * 4 + row * 4 / 2, 200);
    scramble(image + size - 100 * side * 4, 100 * side * 4);
    for (int i = 0; i < 3; i++) glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, image);
    show();
}

static void layered(void) {
    use_shaders("#version 300 es\nin vec2 corner; out vec2 place;"
                "void main() { place = corner * 0.5 + 0.5; gl_Position = vec4(corner, 0, 1); }",
                "#version 300 es\nprecision highp float; in vec2 place; uniform highp sampler3D image; out vec4 o;"
                "void main() { o = texture(image, vec3(fract(place * 3.0), place.x)); }");
    new_texture(GL_TEXTURE_3D);
    store(4, 6, 1, 2);
    glPixelStorei(GL_UNPACK_IMAGE_HEIGHT, 7);
    glPixelStorei(GL_UNPACK_SKIP_IMAGES, 2);
    glTexImage3D(GL_TEXTURE_3D, 0, GL_RGBA, 4, 4, 3, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise((4 * 7 + 5) * 24 + 20));
    show();
}

int main(int count, char **words) {
    open_stage(count, words);
    use_shaders(PLACING, TEXTURED);
    new_texture(GL_TEXTURE_2D);
    END_FRAME();
    stored();
    buffered();
    compressed();
    if (does_all) large();
    layered();
}
