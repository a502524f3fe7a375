/* Each frame has a new texture. After as many as the second argument says, it uploads one more and kills itself. If that
   number is negative it kills the recorder first, once that has had a second to write. */
#include "stage.h"

#include <signal.h>
#include <unistd.h>

int main(int count, char **words) {
    open_stage(count, words);
    use_shaders(PLACING, TEXTURED);
    new_texture(GL_TEXTURE_2D);
    const int frames = atoi(words[2]);
    const pid_t recorder = getppid();
    for (int frame = 0; frame <= abs(frames); frame++) {
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 64, 64, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise(64 * 64 * 4));
        draw();
        if (frame < abs(frames)) END_FRAME();
    }
    if (frames < 0 && getenv("GPUSCOPE_RING")) sleep(2), kill(recorder, SIGKILL);
    raise(SIGKILL);
}
