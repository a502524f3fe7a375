//! Which GPUs there are, and which figures each gives.

use gpuscope_system::drivers::galcore::{POWERED_ON, is_checked_release};
use gpuscope_system::drivers::mali;
use gpuscope_system::drivers::nvidia::Problem;

use super::{Check, Machine};
use crate::snapshot::{Device, State};

pub fn gpus(machine: &Machine) -> Check {
    let describe = |device: &Device| format!("{} ({})", device.name.as_deref().unwrap_or(&device.id), device.driver);
    let found: Vec<_> = machine.snapshot.devices.iter().map(describe).collect();
    let is_driverless_gpu = |folder: &gpuscope_system::Node| {
        // A saved tree is not to list every PCI device.
        folder.join("class").unsaved_text().starts_with("0x03")
            && folder.join("class").text().is_some()
            && folder.join("uevent").property("DRIVER").is_none()
    };
    let pci = machine.root.at("sys/bus/pci/devices").children();
    let driverless: Vec<_> =
        pci.iter().filter(|folder| is_driverless_gpu(folder)).map(|folder| folder.name()).collect();
    let load_driver = "Install its driver and firmware; `lspci -k` and `dmesg` tell which.";
    match (found.join(", "), driverless.join(", ")) {
        (found, unbound) if unbound.is_empty() && !found.is_empty() => Check::ok("gpus", found),
        (found, unbound) if !found.is_empty() => {
            Check::limited("gpus", format!("{found}; {unbound} has no driver"), load_driver)
        }
        (_, unbound) if !unbound.is_empty() => {
            Check::missing("gpus", format!("The GPU at {unbound} has no driver"), load_driver)
        }
        _ => Check::missing(
            "gpus",
            "No GPU in sysfs, debugfs or NVML",
            match machine.root.at("sys/class").exists() {
                true => {
                    "Load the GPU's kernel driver; in a virtual machine, pass a GPU through. `record` and `demo` also work on a CPU's OpenCL driver."
                }
                false => {
                    "There is no sys/class here. Mount sysfs, or give --root a folder that holds `sys` and `proc`."
                }
            },
        ),
    }
}

pub fn each<'a>(machine: &'a Machine) -> impl Iterator<Item = Check> + 'a {
    machine.monitor.devices.iter().zip(&machine.snapshot.devices).map(|(device, figures)| {
        let id = format!("device:{}", device.id);
        let has_processes = machine.snapshot.processes.iter().any(|process| process.device == device.id);
        let all = [
            ("busy", figures.busy_percent.is_some()),
            ("memory", figures.memory_used_bytes.or(figures.client_memory_bytes).is_some()),
            ("clock", figures.clock_hz.is_some()),
            ("power", figures.power_watts.is_some()),
            ("temperature", figures.temperature_celsius.is_some()),
            ("processes", has_processes),
        ];
        let list =
            |wanted| all.iter().filter(|(_, has)| *has == wanted).map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let found = match (list(true), list(false)) {
            (has, lacks) if lacks.is_empty() => format!("Gives {has}"),
            (has, _) if has.is_empty() => "Gives no figures".into(),
            (has, lacks) => format!("Gives {has}; no {lacks}"),
        };
        if let Some(switch) = mali::switched_off(device) {
            let found = format!("{found}. Busy time is not counted, since {} is off", switch.own_path().display());
            return Check::limited(
                &id,
                found,
                "sudo gpuscope top --mali-profiling switches it on, and off again at the end.",
            );
        }
        match &*device.driver {
            _ if figures.state == State::Asleep => {
                Check::ok(&id, "Asleep, and left so. Its figures come when it wakes")
            }
            _ if figures.busy_percent.is_some() => Check::ok(&id, found),
            "nvidia" if figures.state == State::Unknown => Check::missing(
                &id,
                figures.notes.join(" "),
                "In a container, pass the GPU in. Otherwise look for Xid errors in `dmesg`; a lost GPU needs a reboot.",
            ),
            "nvidia" if !figures.instances.is_empty() => Check::ok(&id, format!("{found}. MIG gives no busy share")),
            "nvidia" => Check::limited(&id, found, "See the check nvml."),
            "galcore" => Check::limited(&id, found, "See the checks galcore and galcore_parameters."),
            _ if !machine.snapshot.processes_complete => {
                Check::limited(&id, found, "Its load is summed from its processes; see the check processes.")
            }
            _ => Check::limited(
                &id,
                found,
                "Its load is summed from its processes, if it has any and the driver counts their time. A newer \
                 kernel may; etnaviv, nouveau, radeon, lima, vc4 and virtio do not, up to Linux 7.2.",
            ),
        }
    })
}

pub fn nvml(machine: &Machine) -> Option<Check> {
    let nvidia = &machine.monitor.drivers.nvidia;
    match nvidia.problem() {
        _ if nvidia.has_started() => Some(Check::ok("nvml", "libnvidia-ml.so.1 works")),
        None if machine.has_driver("nvidia") => {
            Some(Check::ok("nvml", "Not tried: it would wake the GPU, or this is a saved tree"))
        }
        Some(problem @ Problem::NoLibrary) if machine.has_driver("nvidia") => Some(Check::missing(
            "nvml",
            problem.to_string(),
            match machine.in_container {
                true => "Start the container with --gpus all, or with --device nvidia.com/gpu=all.",
                false => {
                    "Install it at the driver's version: libnvidia-ml1 on Debian, libnvidia-compute-VERSION on Ubuntu."
                }
            },
        )),
        Some(problem @ Problem::Refused(_)) => Some(Check::missing(
            "nvml",
            problem.to_string(),
            "After a driver upgrade, reboot. Otherwise run `sudo modprobe nvidia`, and check access to /dev/nvidiactl.",
        )),
        _ => None,
    }
}

pub fn galcore(machine: &Machine) -> Vec<Check> {
    let Some(figures) = machine.snapshot.devices.iter().find(|device| device.driver == "galcore") else {
        return Vec::new();
    };
    let driver = &machine.monitor.drivers.galcore;
    let statistics = match (driver.statistics(), driver.release()) {
        (None, _) => Check::missing(
            "galcore",
            "Its statistics in /sys/kernel/debug/gc cannot be read",
            super::access::debugfs_fix(machine),
        ),
        (Some(folder), release) => {
            let release = release.unwrap_or("unknown".into());
            let found = format!("Release {release}, with statistics in {}", folder.own_path().display());
            let load = if release.starts_with("6.4.11") || folder.join("load").exists() {
                "--vivante-load gives the true load"
            } else {
                "It has no true load"
            };
            let units = if is_checked_release(&release) {
                "--vivante-registers gives each unit's"
            } else {
                "its registers cannot be read"
            };
            let stand_in = if figures.busy_source == Some(POWERED_ON) { ". Busy is powered-on time" } else { "" };
            Check::ok("galcore", format!("{found}{stand_in}. {load}, and {units}"))
        }
    };
    let parameters = match driver.parameter("powerManagement") {
        Some(0) => Check::limited(
            "galcore_parameters",
            "powerManagement=0 keeps the GPU on, so powered-on time shows no load",
            "Remove galcore.powerManagement=0 from the kernel's arguments, or use --vivante-load. gpuscope needs no galcore argument.",
        ),
        _ => Check::ok("galcore_parameters", "Nothing is in the way. gpuscope needs no galcore argument"),
    };
    vec![statistics, parameters]
}
