/* A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's nvml.h. With -DOLD it has only the oldest names.
 * NVML_FIGURES gives utilisation, used bytes, total bytes, milliwatts and degrees. NVML_QUIRK is one of: mig, lost,
 * unsupported, long_items, crowded, desktop, mismatch, energy. Starting and stopping are noted in the file nvml.log. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define GPU ((nvmlDevice_t)100)
#define INSTANCE(device) ((size_t)(device) - 200)
#define MIB (1ull << 20)
#define ANSWER(out, value) (is("lost") ? NVML_ERROR_GPU_IS_LOST : (*(out) = (value), NVML_SUCCESS))
#define OPTIONAL(out, value) (is("unsupported") ? NVML_ERROR_NOT_SUPPORTED : ANSWER(out, value))

static unsigned long long busy = 40, used = 3072 * MIB, total = 16384 * MIB, milliwatts = 123456, celsius = 61;

static int is(const char *quirk) { return getenv("NVML_QUIRK") && !strcmp(getenv("NVML_QUIRK"), quirk); }

static nvmlReturn_t note(const char *event) {
    FILE *log = fopen("nvml.log", "a");
    fprintf(log, "%s\n", event);
    fclose(log);
    return NVML_SUCCESS;
}

static nvmlReturn_t start(void) {
    if (getenv("NVML_FIGURES")) sscanf(getenv("NVML_FIGURES"), "%llu %llu %llu %llu %llu", &busy, &used, &total, &milliwatts, &celsius);
    return is("mismatch") ? NVML_ERROR_LIB_RM_VERSION_MISMATCH : note("init");
}

/* Pids from 500 on, with 100 MiB more each. Under MIG they are in GPU instance 3. */
static nvmlReturn_t list(unsigned int *room, void *items, size_t item_bytes, unsigned int count) {
    const unsigned int had = *room;
    *room = count;
    if (had < count) return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned int i = 0; i < count; i++) {
        const struct { nvmlProcessInfo_t info; unsigned long long more; } item = {
            {500 + i, is("unsupported") ? NVML_VALUE_NOT_AVAILABLE : (i + 1) * 100 * MIB, is("mig") ? 3 : ~0u, is("mig") ? 0 : ~0u}, 0};
        memcpy((char *)items + i * item_bytes, &item, item_bytes);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) { return note("shutdown"); }
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t d, char *name, unsigned int room) { return snprintf(name, room, "Stand-in"), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t d, unsigned int *out) { return OPTIONAL(out, milliwatts); }
/* At 50 W. */
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t d, unsigned long long *out) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return is("energy") ? ANSWER(out, now.tv_sec * 50000ull + now.tv_nsec / 20000) : NVML_ERROR_NOT_SUPPORTED;
}
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t d, unsigned int *out) { return OPTIONAL(out, 700000); }
nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t d, unsigned int *out) { return OPTIONAL(out, 30); }
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t d, nvmlClockType_t type, unsigned int *out) {
    return ANSWER(out, type == NVML_CLOCK_GRAPHICS ? 1980 : type == NVML_CLOCK_MEM ? 2619 : 1545);
}
nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t d, unsigned int *out, unsigned int *period) {
    return *period = 1000, is("mig") ? NVML_ERROR_NOT_SUPPORTED : OPTIONAL(out, busy / 5);
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t d, nvmlUtilization_t *out) {
    return is("mig") ? NVML_ERROR_NOT_SUPPORTED : ANSWER(out, ((nvmlUtilization_t){.gpu = busy, .memory = 11}));
}

#ifdef OLD
nvmlReturn_t nvmlInit(void) { return start(); }
nvmlReturn_t nvmlDeviceGetCount(unsigned int *out) { return *out = 1, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned int index, nvmlDevice_t *out) { return *out = GPU, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t d, nvmlPciInfo_t *out) { return strcpy(out->busIdLegacy, "0000:C1:00.0"), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t d, nvmlTemperatureSensors_t s, unsigned int *out) { return ANSWER(out, celsius); }
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t d, nvmlMemory_t *out) {
    return ANSWER(out, ((nvmlMemory_t){.total = total, .free = total - used, .used = used}));
}
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t d, unsigned long long *out) {
    return ANSWER(out, nvmlClocksEventReasonGpuIdle | nvmlClocksEventReasonSwPowerCap);
}
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t d, unsigned int *room, nvmlProcessInfo_v1_t *items) {
    return list(room, items, sizeof *items, 2);
}
#else
nvmlReturn_t nvmlInit_v2(void) { return start(); }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *out) { return *out = 1, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *out) { return note("by index"), *out = GPU, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *out) { return note(id), *out = GPU, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t d, nvmlPciInfo_t *out) { return strcpy(out->busId, "00000000:C1:00.0"), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t d, nvmlTemperature_t *out) {
    if (out->version != nvmlTemperature_v1 || out->sensorType != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
    return ANSWER(&out->temperature, celsius);
}
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t d, nvmlMemory_v2_t *out) {
    if (out->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (d != GPU) return ANSWER(out, ((nvmlMemory_v2_t){.total = 4096 * MIB, .used = INSTANCE(d) * MIB}));
    return OPTIONAL(out, ((nvmlMemory_v2_t){.total = total, .reserved = MIB, .free = total - used - MIB, .used = used}));
}
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t d, unsigned long long *out) {
    return OPTIONAL(out, nvmlClocksEventReasonGpuIdle | nvmlClocksEventReasonSwPowerCap);
}
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t d, unsigned int *room, nvmlProcessInfo_t *items) {
    if (is("mig") && d == GPU) return NVML_ERROR_NO_PERMISSION;
    return list(room, items, sizeof *items + (is("long_items") ? 8 : 0), is("crowded") ? 300 : is("desktop") ? 0 : d == GPU || INSTANCE(d) == 2 ? 2 : 0);
}
/* The first process draws too. */
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t d, unsigned int *room, nvmlProcessInfo_t *items) {
    return list(room, items, sizeof *items + (is("long_items") ? 8 : 0), !is("mig"));
}
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t d, nvmlProcessUtilizationSample_t *out, unsigned int *room, unsigned long long since) {
    const nvmlProcessUtilizationSample_t samples[] = {
        {.pid = 500, .timeStamp = since + 1, .smUtil = 20, .encUtil = 4},
        {.pid = 500, .timeStamp = since + 2, .smUtil = 40, .encUtil = 6},
        {.pid = 500, .timeStamp = since, .smUtil = 99},
        {.pid = 501, .timeStamp = since + 1, .smUtil = 4000},
        {.pid = 999, .timeStamp = since + 1, .smUtil = 50},
    };
    if (is("mig") || is("unsupported")) return NVML_ERROR_NOT_SUPPORTED;
    *room = sizeof samples / sizeof *samples;
    return out ? (memcpy(out, samples, sizeof samples), NVML_SUCCESS) : NVML_ERROR_INSUFFICIENT_SIZE;
}
nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t d, unsigned int *now, unsigned int *pending) { return *pending = 0, OPTIONAL(now, is("mig")); }
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t d, unsigned int *out) { return ANSWER(out, 7); }
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t d, unsigned int index, nvmlDevice_t *out) {
    return index == 0 || index == 2 ? ANSWER(out, (nvmlDevice_t)(size_t)(200 + index)) : NVML_ERROR_NOT_FOUND;
}
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t d, unsigned int *out) { return ANSWER(out, INSTANCE(d) + 1); }
nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t d, unsigned int *out) { return ANSWER(out, 0); }
#endif
