// A user's own injection library. With RIVAL it is a profiler.
#include <stdio.h>

#include "standin.h"

#ifdef RIVAL
static void observe(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {}
#endif

int InitializeInjection(void) {
#ifdef RIVAL
    CUpti_SubscriberHandle handle;
    if (cuptiSubscribe(&handle, observe, NULL)) abort();
#endif
    return puts("injected") > 0;
}
