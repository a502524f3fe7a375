#include "../../tests/programs/kernels.c"
