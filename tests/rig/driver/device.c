// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The DRM device: its nodes, ioctls and fdinfo. */
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_print.h>

#include "standin.h"

static int open_file(struct drm_device *drm, struct drm_file *file) {
    file->driver_priv = client_open(file->client_id);
    return file->driver_priv ? 0 : -ENOMEM;
}

static void close_file(struct drm_device *drm, struct drm_file *file) { client_close(file->driver_priv); }

/* The DRM core has printed drm-driver and drm-client-id. */
static void show_fdinfo(struct drm_printer *printer, struct drm_file *file) {
    const struct client *client = file->driver_priv;
    const u64 kib = READ_ONCE(client->memory_bytes) / 1024;
    drm_printf(printer, "drm-total-memory:\t%llu KiB\ndrm-resident-memory:\t%llu KiB\n", kib, kib);
    for (int ring = 0; ring < RINGS; ring++) {
        drm_printf(printer, "drm-engine-%s:\t%llu ns\n", ring_names[ring], hardware_client_ns(client, ring));
    }
}

static int push(struct drm_device *drm, void *data, struct drm_file *file) {
    const struct standin_job *job = data;
    if (job->ring >= RINGS || job->length_ns > 60 * NSEC_PER_SEC) return -EINVAL;
    return client_push(file->driver_priv, job->ring, job->length_ns);
}

static int wait(struct drm_device *drm, void *data, struct drm_file *file) { return client_wait(file->driver_priv); }

static int set_memory(struct drm_device *drm, void *data, struct drm_file *file) {
    struct client *client = file->driver_priv;
    WRITE_ONCE(client->memory_bytes, *(u64 *)data);
    return 0;
}

static const struct drm_ioctl_desc ioctls[] = {
    DRM_IOCTL_DEF_DRV(STANDIN_PUSH, push, DRM_RENDER_ALLOW),
    DRM_IOCTL_DEF_DRV(STANDIN_WAIT, wait, DRM_RENDER_ALLOW),
    DRM_IOCTL_DEF_DRV(STANDIN_MEMORY, set_memory, DRM_RENDER_ALLOW),
};

static const struct file_operations file_operations = {
    .owner = THIS_MODULE, .open = drm_open, .release = drm_release, .unlocked_ioctl = drm_ioctl,
    .show_fdinfo = drm_show_fdinfo, .fop_flags = FOP_UNSIGNED_OFFSET,
};

static struct drm_driver driver = {
    .driver_features = DRIVER_GEM | DRIVER_RENDER, .desc = "Stand-in", .major = 1,
    .open = open_file, .postclose = close_file, .show_fdinfo = show_fdinfo,
    .ioctls = ioctls, .num_ioctls = ARRAY_SIZE(ioctls), .fops = &file_operations,
};

static struct drm_device *drm;

int device_start(struct device *parent, const char *name) {
    driver.name = (char *)name;
    drm = drm_dev_alloc(&driver, parent);
    if (IS_ERR(drm)) return PTR_ERR(drm);
    const int error = drm_dev_register(drm, 0);
    if (error) drm_dev_put(drm);
    return error;
}

void device_stop(void) {
    drm_dev_unregister(drm);
    drm_dev_put(drm);
}
