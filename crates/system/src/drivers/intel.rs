//! The sysfs files of i915, xe and Intel's NPU. The GPUs' give clocks and throttling, and no load.

use crate::{Device, Node, Pool, Quantity, Reading, Usage};

/// One graphics or media tile.
struct Gt {
    name: String,
    actual_mhz: Node,
    requested_mhz: Node,
    /// Each reason is a file in here that starts with the prefix.
    throttle: (Node, &'static str),
}

pub fn read(device: &Device, reading: &mut Reading) {
    let Some(folder) = &device.folder else { return };
    if device.driver == "intel_vpu" {
        return read_npu(folder, reading);
    }
    let gts = if device.driver == "xe" { xe_gts(folder) } else { device.card.iter().flat_map(i915_gts).collect() };
    for (index, gt) in gts.iter().enumerate() {
        let [actual, requested] = [&gt.actual_mhz, &gt.requested_mhz].map(megahertz);
        if index == 0 {
            // The clock stops whenever the GT is parked, many times a second, and resumes at the requested rate.
            reading.sense(Quantity::Clock, "core", if actual == Some(0.0) { requested } else { actual });
        }
        reading.sense(Quantity::Clock, &format!("{}_actual", gt.name), actual);
        reading.sense(Quantity::Clock, &format!("{}_requested", gt.name), requested);
        let (folder, prefix) = &gt.throttle;
        for file in folder.children() {
            let Some(reason) = file.name().strip_prefix(prefix).filter(|&reason| reason != "status") else { continue };
            let Some(state) = file.number::<u8>() else { continue };
            let reasons = reading.throttle_reasons.get_or_insert_default();
            if state != 0 && !reasons.iter().any(|known| known == reason) {
                reasons.push(reason.into());
            }
        }
    }
}

fn megahertz(file: &Node) -> Option<f64> {
    file.number::<u32>().map(|mhz| f64::from(mhz) * 1e6)
}

fn i915_gts(card: &Node) -> Vec<Gt> {
    let gt = |name: &str, folder: &Node, prefix| Gt {
        name: name.into(),
        actual_mhz: folder.join(format!("{prefix}_act_freq_mhz")),
        requested_mhz: folder.join(format!("{prefix}_cur_freq_mhz")),
        throttle: (folder.clone(), "throttle_reason_"),
    };
    let gts: Vec<_> = card.join("gt").numbered("gt").iter().map(|folder| gt(folder.name(), folder, "rps")).collect();
    if gts.is_empty() { vec![gt("gt0", card, "gt")] } else { gts }
}

fn xe_gts(device: &Node) -> Vec<Gt> {
    let gt = |folder: Node| Gt {
        name: folder.name().into(),
        actual_mhz: folder.join("freq0/act_freq"),
        requested_mhz: folder.join("freq0/cur_freq"),
        throttle: (folder.join("freq0/throttle"), "reason_"),
    };
    device.numbered("tile").iter().flat_map(|tile| tile.numbered("gt")).map(gt).collect()
}

fn read_npu(folder: &Node, reading: &mut Reading) {
    reading.busy = Some((Usage::time(folder.join("npu_busy_time_us").number(), 1_000_000), "driver"));
    reading.memory.push(Pool {
        name: "system".into(),
        used: folder.join("npu_memory_utilization").number(),
        total: None,
    });
    reading.sense_if_known(Quantity::Clock, "core", megahertz(&folder.join("npu_current_frequency_mhz")));
}
