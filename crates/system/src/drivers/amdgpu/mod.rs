//! amdgpu's files beside hwmon, which comes first because the driver has scaled its values.

pub mod gpu_metrics;
mod kfd;

use crate::{Device, Node, Pool, Quantity, Reading, Usage};

pub fn read(device: &Device, may_touch: bool, reading: &mut Reading) {
    let Some(folder) = &device.folder else { return };
    for (name, file) in [("vram", "vram"), ("gtt", "gtt"), ("visible_vram", "vis_vram")] {
        let [used, total] = ["used", "total"].map(|part| folder.join(format!("mem_info_{file}_{part}")).number());
        if name == "vram" || used.or(total).is_some() {
            reading.memory.push(Pool { name: name.into(), used, total });
        }
    }
    reading.processes = kfd::processes(device, folder);
    reading.is_held = !reading.processes.is_empty();
    if !may_touch {
        return;
    }
    let share = |file: &Node| file.exists().then(|| Usage::percent(file.number::<u32>().map(f64::from)));
    reading.busy = share(&folder.join("gpu_busy_percent")).map(|usage| (usage, "driver"));
    for (name, file) in [("memory_controller", "mem_busy_percent"), ("video", "vcn_busy_percent")] {
        reading.units.extend(share(&folder.join(file)).map(|usage| (name.into(), usage)));
    }
    reading.governor = folder.join("power_dpm_force_performance_level").text();
    if let Ok(record) = folder.join("gpu_metrics").read() {
        gpu_metrics::decode(&record, reading);
    }
    for (name, file) in [("core", "pp_dpm_sclk"), ("memory", "pp_dpm_mclk")] {
        if !reading.sensors.iter().any(|known| known.quantity == Quantity::Clock && known.name == name) {
            let hz = folder.join(file).text().and_then(|levels| current_level(&levels));
            if name == "core" || hz.is_some() {
                reading.sense(Quantity::Clock, name, hz);
            }
        }
    }
    reading.promote(Quantity::Clock, "core");
}

/// The clock on the starred line, such as `1: 848Mhz *`.
fn current_level(levels: &str) -> Option<f64> {
    let clock = levels.lines().find(|line| line.contains('*'))?.split_once(':')?.1.trim_start();
    Some(f64::from(clock.split(['M', 'm']).next()?.parse::<u32>().ok()?) * 1e6)
}
