// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Stands in for Intel's driver, under its names, so that gpuscope needs no hook to be tested. */
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "standin.h"

static char *shape = "i915";
module_param(shape, charp, 0444);
MODULE_PARM_DESC(shape, "The driver to look like: i915 or xe");

static bool ddr;
module_param(ddr, bool, 0444);
MODULE_PARM_DESC(ddr, "Count memory traffic as an i.MX8 does, in place of uncore_imc");

static const struct platform_device_id ids[] = {{.name = ADDRESS}, {}};
static struct platform_driver driver = {.id_table = ids, .driver.suppress_bind_attrs = true};
static struct platform_device *device;

static int __init load(void) {
    const bool is_xe = !strcmp(shape, "xe");
    if (!is_xe && strcmp(shape, "i915")) return -EINVAL;
    driver.driver.name = shape;
    int error = platform_driver_register(&driver);
    if (error) return error;
    device = platform_device_register_simple(ADDRESS, PLATFORM_DEVID_NONE, NULL, 0);
    if ((error = PTR_ERR_OR_ZERO(device))) goto no_device;
    hardware_start();
    if ((error = scheduler_start(&device->dev))) goto no_scheduler;
    error = pmu_start(is_xe ? &xe_counters : &i915_counters) ?: pmu_start(&power_counters)
        ?: pmu_start(ddr ? &ddr_counters : &imc_counters) ?: device_start(&device->dev, shape);
    if (!error) return 0;

    pmus_stop();
    scheduler_stop();
no_scheduler:
    platform_device_unregister(device);
no_device:
    platform_driver_unregister(&driver);
    return error;
}

static void __exit unload(void) {
    device_stop();
    pmus_stop();
    scheduler_stop();
    hardware_stop();
    platform_device_unregister(device);
    platform_driver_unregister(&driver);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A GPU whose every figure follows from arithmetic, for gpuscope's tests");
MODULE_LICENSE("Dual MIT/GPL");
