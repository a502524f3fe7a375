/* Fixed-function GL on GLX, in the manner of glxgears: display lists, lights and matrices, for 20 frames. */
#include <GL/glx.h>
#include <math.h>
#include <stdio.h>

int main(void) {
    Display *display = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_DEPTH_SIZE, 1, None});
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, 64, 64, 0, visual->depth, InputOutput, visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    GLXContext context = glXCreateContext(display, visual, NULL, True);
    glXMakeCurrent(display, window, context);
    glLightfv(GL_LIGHT0, GL_POSITION, (GLfloat[]){5, 5, 10, 0});
    glEnable(GL_LIGHTING), glEnable(GL_LIGHT0), glEnable(GL_DEPTH_TEST);
    GLuint gear = glGenLists(1);
    glNewList(gear, GL_COMPILE);
    glMaterialfv(GL_FRONT, GL_AMBIENT_AND_DIFFUSE, (GLfloat[]){0.8, 0.1, 0, 1});
    glBegin(GL_TRIANGLE_FAN);
    glVertex3f(0, 0, 0);
    for (int i = 0; i <= 40; i++) {
        float radius = i / 2 % 2 ? 0.9 : 0.6, angle = i * M_PI / 20;
        glNormal3f(0, sinf(angle), 1);
        glVertex3f(radius * cosf(angle), radius * sinf(angle), 0);
    }
    glEnd();
    glEndList();
    for (int frame = 0; frame < 20; frame++) {
        static unsigned char pixels[64 * 64 * 4];
        unsigned hash = 0;
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        glPushMatrix();
        glRotatef(frame * 3, 0, 0, 1);
        glCallList(gear);
        glPopMatrix();
        glReadPixels(0, 0, 64, 64, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        for (size_t i = 0; i < sizeof pixels; i++) hash = hash * 31 + pixels[i];
        printf("%08x\n", hash);
        glXSwapBuffers(display, window);
    }
    glXMakeCurrent(display, None, NULL);
    glXDestroyContext(display, context);
    XCloseDisplay(display);
}
