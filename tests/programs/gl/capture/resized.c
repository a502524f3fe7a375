/* The window grows and then shrinks, and no viewport ever covers it. */
#include "stage.h"

int main(int count, char **words) {
    open_stage(count, words);
    use_shaders(PLACING, TEXTURED);
    new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise(256));
    const int sizes[][2] = {{SIZE, SIZE}, {100, 80}, {40, 50}};
    for (int i = 0; i < 3; i++) {
        XResizeWindow(x_display, x_window, sizes[i][0], sizes[i][1]);
        XSync(x_display, False);
        glViewport(2, 2, sizes[i][0] - 10, sizes[i][1] - 10);
        for (int frame = 0; frame < 2; frame++) {
            glClear(GL_COLOR_BUFFER_BIT);
            draw();
            /* Nothing is drawn before the next change of size, or Mesa would keep the old one for that frame. */
            present();
        }
    }
}
