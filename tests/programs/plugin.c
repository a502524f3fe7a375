/* A library whose work is done by a function with the name given as NAME. */
#include "spin.h"

static SPINNER(NAME)

void run(long ms) {
    NAME(ms);
    NO_TAIL_CALL;
}
