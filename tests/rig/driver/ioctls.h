/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the driver and its client agree on. */
#pragma once
#include <linux/ioctl.h>
#include <linux/types.h>

enum ring { RENDER, COPY, RINGS };

struct standin_job {
    __u64 ring, length_ns;
};

/* 0x40 is DRM's first number for a driver's own use. */
#define DRM_STANDIN_PUSH 0
#define DRM_STANDIN_WAIT 1
#define DRM_STANDIN_MEMORY 2
#define DRM_IOCTL_STANDIN_PUSH _IOW('d', 0x40 + DRM_STANDIN_PUSH, struct standin_job)
#define DRM_IOCTL_STANDIN_WAIT _IO('d', 0x40 + DRM_STANDIN_WAIT)
#define DRM_IOCTL_STANDIN_MEMORY _IOW('d', 0x40 + DRM_STANDIN_MEMORY, __u64)
