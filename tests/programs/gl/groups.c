/* groups DEPTH: opens so many debug groups within each other, ends them all, and then opens and ends one more. */
#include "common.h"

int main(int count, char **arguments) {
    CHECK(count == 2);
    open_window(EGL_OPENGL_API, EGL_NO_CONTEXT);
    for (int depth = 0; depth < atoi(arguments[1]); depth++) glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "nested");
    for (int depth = 0; depth < atoi(arguments[1]); depth++) glPopDebugGroup();
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "after");
    glPopDebugGroup();
}
