//-DN=3 -D S="a" -UX -I dir -cl-std=CL2.0
#include "a.h"
#define JOIN(a, b) a##b
#define ALL(f, ...) f(1 __VA_OPT__(,) __VA_ARGS__)
#define TEXT(x) #x
#pragma push_macro("N")
#if defined(cl_khr_fp64) && (N << 1) / 2 > '\1' ? !__has_include(<b>) : -0x1u
#line 9
constant char c[] = TEXT(__LINE__);
#elif __COUNTER__ % 2
#else
#endif
kernel void JOIN(k, 1)(global T *a, local float4 *l, read_only image2d_t i) {
    _Pragma("unroll") for (int n = 0; n < N; n++) a[n].x += ALL(min, 2);
    switch (a->x) { case 1: goto end; default: l[0].xy = (float2)(sizeof(T)); }
end:
    atomic_inc(&a->x);
}
#pragma once
typedef struct { int x; union { char y[2]; }; } T;
