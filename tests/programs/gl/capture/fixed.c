/* What only the compatibility profile has: fixed arrays, display lists, bitmaps and evaluators. */
#include "stage.h"

static void arrays(void) {
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glVertexPointer(2, GL_FLOAT, 0, floats(18));
    glColorPointer(GL_BGRA, GL_UNSIGNED_BYTE, 0, noise(36));
    for (int unit = 1; unit >= 0; unit--) {
        glActiveTexture(GL_TEXTURE0 + unit);
        new_texture(GL_TEXTURE_2D);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, noise(256));
        glEnable(GL_TEXTURE_2D);
        glClientActiveTexture(GL_TEXTURE0 + unit);
        glEnableClientState(GL_TEXTURE_COORD_ARRAY);
        glTexCoordPointer(2, GL_FLOAT, 0, floats(18));
    }
    glLockArraysEXT(0, 9);
    glDrawArrays(GL_TRIANGLES, 0, 6);
    glUnlockArraysEXT();
    END_FRAME();

    /* This points the unit that was chosen last, whichever the capture has looked at since. */
    glPushClientAttrib(GL_CLIENT_VERTEX_ARRAY_BIT);
    glInterleavedArrays(GL_T2F_C3F_V3F, 0, floats(9 * 8));
    glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_BYTE, AT_EDGE(GLubyte, 8, 1, 2, 3, 4, 5));
    glPopClientAttrib();
    END_FRAME();

    GLuint lists = glGenLists(2);
    /* apitrace goes on reading as many as were once locked. */
    float *corners = floats(does_all ? 6 : 18);
    glVertexPointer(2, GL_FLOAT, 0, corners);
    for (int i = 0; i < 2; i++) {
        glNewList(lists + i, GL_COMPILE);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glEndList();
        scatter(corners, 6);
    }
    glCallLists(2, GL_3_BYTES, AT_EDGE(GLubyte, 0, 0, lists + 1, 0, 0, lists));
    END_FRAME();
}

/* First the vertices are the program's and the colours a buffer's, and then the other way round. */
static void elements(void) {
    for (int turn = 0; turn < 2; turn++) {
        glVertexPointer(2, GL_FLOAT, 12, floats(26));
        glColorPointer(3, GL_UNSIGNED_SHORT, 0, noise(54));
        new_buffer(GL_ARRAY_BUFFER, 18 * sizeof(float), floats(18));
        turn ? glVertexPointer(2, GL_FLOAT, 0, NULL) : glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
        glBindBuffer(GL_ARRAY_BUFFER, 0);
        glBegin(GL_TRIANGLES);
        for (int i = 8; i > 2; i--) glArrayElement(i);
        glEnd();
        glDrawArrays(GL_TRIANGLES, 0, 3);
        END_FRAME();
    }
    GLint tint = glGetAttribLocation(use_shaders(TINTING, SHADED), "tint");
    glPushClientAttrib(GL_CLIENT_VERTEX_ARRAY_BIT);
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(tint);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, floats(12));
    glVertexAttribPointer(tint, 3, GL_UNSIGNED_BYTE, GL_TRUE, 0, noise(18));
    glBegin(GL_TRIANGLES);
    for (int i = 0; i < 6; i++) glArrayElement(i);
    glEnd();
    glPopClientAttrib();
    glUseProgram(0);
    END_FRAME();
}

static void rasters(void) {
    for (int unit = 1; unit >= 0; unit--) glActiveTexture(GL_TEXTURE0 + unit), glDisable(GL_TEXTURE_2D);
    glColor3f(1, 0.5, 0);
    glWindowPos2i(3, 3);
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 5);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 40);
    glBitmap(20, 10, 0, 0, 24, 0, noise(9 * 8 + 4));
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 0);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    glDrawPixels(7, 5, GL_RGB, GL_UNSIGNED_BYTE, noise(4 * 24 + 21));
    glPolygonStipple(noise(128));
    glEnable(GL_POLYGON_STIPPLE);
    glRectf(0, 0, 1, 1);
    glDisable(GL_POLYGON_STIPPLE);
    END_FRAME();

    glMap2f(GL_MAP2_VERTEX_3, 0, 1, 4, 3, 0, 1, 12, 3, floats(2 * 12 + 2 * 4 + 3));
    glEnable(GL_MAP2_VERTEX_3);
    glMapGrid2f(4, 0, 1, 4, 0, 1);
    glClearBufferfv(GL_COLOR, 0, AT_EDGE(float, 0.1, 0.2, 0.7, 1));
    glEvalMesh2(GL_FILL, 0, 4, 0, 4);
    END_FRAME();
}

int main(int count, char **words) {
    open_stage(count, words);
    END_FRAME();
    arrays();
    if (does_all) elements();
    rasters();
}
