/* Uses NVTX in the way that its argument names. It checks the answers that a tool must give. */
#include "../common.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <sys/wait.h>

static nvtxEventAttributes_t called(const char *name) {
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
}

static void *end_it(void *id) {
    nvtxNameOsThreadW(gettid(), L"ender");
    REQUIRE(nvtxRangePop() < 0);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    nvtxRangePushA("left open");
    return NULL;
}

static void forms(void) {
    errno = EDOM;
    REQUIRE(nvtxRangePushA("outer") == 0 && errno == EDOM);
    char name[32];
    for (int length = 1; length <= 17; length++) {
        snprintf(name, sizeof name, "%.*s", length, "abcdefghijklmnopq");
        REQUIRE(nvtxRangePushA(name) == 1 && nvtxRangePop() == 1);
    }
    REQUIRE(nvtxRangePushW(L"wide \u03c0") == 1);
    usleep(20000);
    REQUIRE(nvtxRangePop() == 1);
    nvtxMarkA("narrow mark");
    nvtxMarkW(L"wide mark");
    nvtxNameOsThreadA(gettid(), "first");

    nvtxRangeId_t handed = nvtxRangeStartA("handed over"), wide = nvtxRangeStartW(L"started wide");
    REQUIRE(handed && wide && handed != wide);
    nvtxRangeEnd(wide);
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, end_it, &handed) && !pthread_join(thread, NULL));

    /* A domain has a stack of its own, so its range can outlast the one that it began in. */
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
    REQUIRE(domain && nvtxDomainIsEnabled(domain));
    nvtxDomainNameCategoryA(domain, 7, "input");
    nvtxNameCategoryW(7, L"of the default domain");
    nvtxEventAttributes_t event = called(NULL);
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    REQUIRE(event.message.registered = nvtxDomainRegisterStringA(domain, strcpy(name, "registered")));
    strcpy(name, "overwritten");
    event.category = 7, event.colorType = NVTX_COLOR_ARGB, event.color = 0xff00ff00;
    event.payloadType = NVTX_PAYLOAD_TYPE_INT32, event.payload.iValue = -5;
    REQUIRE(nvtxDomainRangePushEx(domain, &event) == 0);
    REQUIRE(nvtxRangePop() == 0 && nvtxRangePop() < 0);
    usleep(20000);
    REQUIRE(nvtxDomainRangePop(domain) == 0);
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));

    event = called("payload");
#define MARK(type, member, value) event.payloadType = type, event.payload.member = value, nvtxMarkEx(&event)
    MARK(NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, ullValue, UINT64_MAX);
    MARK(NVTX_PAYLOAD_TYPE_INT64, llValue, -(1LL << 40));
    MARK(NVTX_PAYLOAD_TYPE_DOUBLE, dValue, 0.25);
    MARK(NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, uiValue, UINT32_MAX);
    MARK(NVTX_PAYLOAD_TYPE_FLOAT, fValue, 1.5f);
    const int64_t whole = -3;
    const double real = 2.5;
    const nvtxPayloadData_t parts[] = {{NVTX_PAYLOAD_ENTRY_TYPE_INT64, 8, &whole}, {NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64, 8, &real}};
    event.reserved0 = 1;
    for (int i = 0; i < 2; i++) MARK(NVTX_PAYLOAD_TYPE_EXT, ullValue, (uintptr_t)&parts[i]);
    nvtxDomainDestroy(domain);
}

static void mistakes(void) {
    REQUIRE(nvtxRangePushA(NULL) == 0 && nvtxRangePushW(NULL) == 1 && nvtxRangePushEx(NULL) == 2);
    REQUIRE(nvtxRangePop() == 2 && nvtxRangePop() == 1 && nvtxRangePop() == 0);
    nvtxRangeEnd(0), nvtxRangeEnd(12345);
    static char endless[100000];
    nvtxMarkA(memset(endless, 'x', sizeof endless - 1));
    nvtxMarkA("\x1b[2J\xff");
    for (int i = 0; i < 5000; i++) REQUIRE(nvtxRangePushA("deep") == i);
    for (int i = 5000; i-- > 0;) REQUIRE(nvtxRangePop() == i);
}

static void family(const char *library) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("shared");
    nvtxDomainNameCategoryA(domain, 1, "one");
    nvtxEventAttributes_t event = called("before the fork");
    REQUIRE(nvtxDomainRangePushEx(domain, &event) == 0);
    int (*push_and_pop)(void) = dlsym(dlopen(library, RTLD_NOW), "push_and_pop");
    REQUIRE(push_and_pop && push_and_pop() == 1);
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED, event.category = 1;
    event.message.registered = nvtxDomainRegisterStringW(domain, L"after the fork");
    const pid_t child = fork();
    REQUIRE(nvtxDomainRangePushEx(domain, &event) == 1 && nvtxDomainRangePop(domain) == 1);
    REQUIRE(nvtxDomainRangePop(domain) == 0);
    int status = 0;
    REQUIRE(!child || (waitpid(child, &status, 0) == child && status == 0));
}

/* It goes on when the file `go` appears. */
static void late(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("early domain");
    nvtxEventAttributes_t event = called("whole run");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushA("start-up"), nvtxMarkA("early"), nvtxRangePop();
    while (access("go", F_OK)) usleep(1000);
    nvtxRangePushA("step"), nvtxMarkA("late"), nvtxRangePop();
    nvtxDomainRangePop(domain);
}

/* The device does it all after the ranges have ended. */
static void device(void) {
    const struct gpu gpu = open_gpu(0);
    cl_event gate = close_gate(&gpu);
    for (int step = 0; step < 3; step++) {
        nvtxRangePushA("solve"), launch(gpu.queue, gpu.increment, 4), nvtxRangePop();
        launch(gpu.queue, gpu.increment, 1);
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    REQUIRE(first_int(&gpu) == 15);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    if (!strcmp(argv[1], "forms")) forms();
    if (!strcmp(argv[1], "mistakes")) mistakes();
    if (!strcmp(argv[1], "family")) family(argv[2]);
    if (!strcmp(argv[1], "late")) late();
    if (!strcmp(argv[1], "device")) device();
    if (!strcmp(argv[1], "level")) printf("%d\n", nvtxRangePushA("level"));
}
