/* A libnvidia-ml.so.1 whose driver never answers. */
#include <unistd.h>

int nvmlInit_v2(void) {
    for (;;) pause();
}
