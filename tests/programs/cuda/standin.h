// What the stand-ins for NVIDIA's driver, runtime and CUPTI share. STANDIN names one way for them to misbehave.
#include <cupti.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel13 Kernel;
typedef CUpti_ActivityMemcpy7 Copy;
typedef CUpti_ActivityMemcpyPtoP5 PeerCopy;
typedef CUpti_ActivityMemset5 Fill;
typedef CUpti_ActivityUnifiedMemoryCounter3 Migration;
#elif CUDA_VERSION >= 12000
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopy;
typedef CUpti_ActivityMemset4 Fill;
typedef CUpti_ActivityUnifiedMemoryCounter3 Migration;
#else
typedef CUpti_ActivityKernel8 Kernel;
typedef CUpti_ActivityMemcpy5 Copy;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopy;
typedef CUpti_ActivityMemset4 Fill;
typedef CUpti_ActivityUnifiedMemoryCounter2 Migration;
#endif

// Its times are those of CLOCK_MONOTONIC, and its end may lie ahead.
typedef union {
    CUpti_ActivityKind kind;
    Kernel kernel;
    Copy copy;
    PeerCopy peer_copy;
    Fill fill;
    Migration migration;
} Record;

// The driver's side of CUPTI.
extern struct Tools {
    void (*notify)(CUpti_CallbackDomain, CUpti_CallbackId, const void *);
    void (*record)(Record);
    _Atomic int is_shut_down;
    const char *names[CUPTI_CB_DOMAIN_RUNTIME_API + 1][2048];
} standin_tools;

struct CUctx_st {
    int device;
};

typedef struct {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t shared;
    char name[64];
} Call;

void standin_enter(Call *, CUpti_CallbackDomain, CUpti_CallbackId, const char *name, const void *parameters);
int standin_leave(Call *, int status);

#define TRACED(api, name, parameters, work)                                                                            \
    Call call;                                                                                                         \
    standin_enter(&call, CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##name, #name, parameters);             \
    return standin_leave(&call, work)

static inline uint64_t now_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static inline int has_quirk(const char *name) {
    const char *quirk = getenv("STANDIN");
    return quirk && !strcmp(quirk, name);
}
