//! GPUs and NPUs within an SoC: devfreq, thermal zones, and the load files of v3d, Tegra, Rockchip and Adreno.

use crate::{Device, Elapsed, Node, Quantity, Reading, Usage};

pub fn read(root: &Node, device: &Device, is_awake: bool, reading: &mut Reading) {
    read_temperature(root, if device.is_npu() { "npu" } else { "gpu" }, reading);
    if let Some(devfreq) = &device.devfreq {
        let hz = is_awake.then(|| devfreq.join("cur_freq").number::<u64>()).flatten();
        reading.sense(Quantity::Clock, "core", hz.map(|hz| hz as f64));
        reading.governor = devfreq.join("governor").text();
    }
    if device.driver == "v3d" {
        reading.engines =
            device.folder.iter().filter_map(|folder| folder.join("gpu_stats").text()).flat_map(v3d_queues).collect();
    } else if device.is_npu() {
        // This NPU's devfreq load reads 100 even when it is idle.
        reading.engines =
            root.at("sys/kernel/debug/rknpu/load").text().map(|load| rknpu_cores(&load)).unwrap_or_default();
    } else if is_awake && reading.busy.is_none() && device.driver != "galcore" {
        reading.busy = vendor_load(root, device).map(|percent| (Usage::percent(percent), "driver"));
    }
}

fn read_temperature(root: &Node, part: &str, reading: &mut Reading) {
    for zone in root.at("sys/class/thermal").numbered("thermal_zone") {
        if let Some(name) = zone.join("type").text().filter(|name| name.to_ascii_lowercase().starts_with(part)) {
            // Tegra's reads -256 while the GPU is off.
            let celsius = zone.join("temp").number::<i32>().map(|milli| f64::from(milli) / 1000.0);
            reading.sense(Quantity::Temperature, &name, celsius.filter(|&celsius| celsius > -100.0));
        }
    }
}

/// `None` if the kernel has no such file, as mainline has not.
fn vendor_load(root: &Node, device: &Device) -> Option<Option<f64>> {
    let load = |folder: &Option<Node>| folder.as_ref().map(|folder| folder.join("load")).filter(Node::exists);
    if let Some(rockchip) = load(&device.devfreq) {
        return Some(rockchip.text().and_then(|load| load.split_once('@')?.0.parse::<u32>().ok()).map(f64::from));
    }
    if let Some(tegra) = load(&device.folder) {
        return Some(tegra.number::<u32>().map(|tenths| f64::from(tenths) / 10.0));
    }
    device.id.ends_with("kgsl-3d0").then(|| {
        let text = root.at("sys/class/kgsl/kgsl-3d0/gpubusy").text()?;
        let [busy, total] = *text.split_whitespace().map(|n| n.parse::<u32>().ok()).collect::<Option<Vec<_>>>()? else {
            return None;
        };
        Some(f64::from(busy) * 100.0 / f64::from(total.max(1)))
    })
}

/// After a heading, a line per queue: its name, a timestamp, its jobs and its running time.
fn v3d_queues(stats: String) -> Vec<(String, Usage)> {
    let queue = |line: &str| {
        let [name, now, _, busy] = *line.split_whitespace().collect::<Vec<_>>() else { return None };
        let counter = |(busy, now)| Usage::Counter { busy, elapsed: Elapsed::Counter(now), capacity: 1 };
        Some((name.into(), busy.parse().ok().zip(now.parse().ok()).map_or(Usage::Unknown, counter)))
    };
    stats.lines().skip(1).filter_map(queue).collect()
}

/// `NPU load:  Core0: 21%, Core1: 11%,` or, with one core, `NPU load:  0%`.
fn rknpu_cores(load: &str) -> Vec<(String, Usage)> {
    let core = |part: &str| {
        let (name, percent) = part.split_once(':').unwrap_or(("npu", part));
        let percent = percent.trim().strip_suffix('%')?.parse::<u32>().ok();
        Some((name.trim().to_ascii_lowercase(), Usage::percent(percent.map(f64::from))))
    };
    load.trim_start_matches("NPU load:").split(',').filter_map(core).collect()
}
