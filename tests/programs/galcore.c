/* Preloaded, it stands in for the register-read ioctl of galcore 6.4.11. Of every four samples, one finds the core
 * powered down, one has only the front end busy, and two have it drawing with the shaders busy too. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The driver's own headers can take the place of this. */
#ifndef INTERFACE
#define INTERFACE struct interface
struct interface {
    uint32_t command, hardwareType, devIndex, coreIndex;
    int32_t status;
    uint32_t unused[3];
    uint64_t context;
    union {
        struct { uint32_t address, data; } ReadRegisterData;
        char largest[344];
    } u;
};
enum { gcvHAL_READ_REGISTER = 29, gcvHARDWARE_3D = 2, gcvSTATUS_CHIP_NOT_READY = 11 };
#endif

int ioctl(int descriptor, unsigned long request, ...) {
    static unsigned samples;
    va_list rest;
    va_start(rest, request);
    uint64_t *arguments = va_arg(rest, uint64_t *);
    va_end(rest);
    if (request != 30000) return syscall(SYS_ioctl, descriptor, request, arguments);

    INTERFACE *in = (void *)arguments[0], *out = (void *)arguments[2];
    if (arguments[1] != sizeof *in || arguments[3] != sizeof *out || in->command != gcvHAL_READ_REGISTER ||
        in->hardwareType != gcvHARDWARE_3D || in->coreIndex != 0)
        return errno = ENOTTY, -1;
    const unsigned phase = samples % 4, is_idle_state = in->u.ReadRegisterData.address == 0x004;
    samples += in->u.ReadRegisterData.address == 0x660;
    out->status = phase == 0 ? gcvSTATUS_CHIP_NOT_READY : 0;
    out->u.ReadRegisterData.data = phase == 0 ? 0 : is_idle_state ? (phase == 1 ? 0x7ffe : 0x7ff6) : phase == 1 ? 18 : 12 | 2 << 8;
    return 0;
}
