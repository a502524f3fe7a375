//! ROCm's processes. Their work goes through `/dev/kfd`, and adds no engine time to fdinfo.

use crate::{Client, Device, ListedProcess, Node, Usage};

pub fn processes(device: &Device, folder: &Node) -> Vec<ListedProcess> {
    let kfd = folder.at("sys/class/kfd/kfd");
    let processes = kfd.join("proc").numbered("");
    if processes.is_empty() {
        return Vec::new();
    }
    // A partitioned device has several.
    let nodes = kfd.join("topology/nodes").numbered("").into_iter().filter(|node| is_of(node, device));
    let ids: Vec<u64> = nodes.filter_map(|node| node.join("gpu_id").number()).filter(|&id| id != 0).collect();
    let listed = |process: &Node| {
        let sum = |kind| {
            ids.iter()
                .map(|id| process.join(format!("{kind}_{id}")).number::<u64>())
                .reduce(|a, b| a?.checked_add(b?))?
        };
        let (vram, copy_us) = (sum("vram"), sum("sdma"));
        // Each process has these files for every device, whether it uses it or not.
        (vram > Some(0) || copy_us > Some(0)).then_some(())?;
        let client = Client {
            engines: vec![("sdma".into(), Usage::time(copy_us, 1_000_000))],
            regions: vram.map(|bytes| ("vram".into(), bytes)).into_iter().collect(),
            ..Client::default()
        };
        Some(ListedProcess { pid: process.name().parse().ok()?, client, ..ListedProcess::default() })
    };
    processes.iter().filter_map(listed).collect()
}

fn is_of(node: &Node, device: &Device) -> bool {
    let properties = node.join("properties").text().unwrap_or_default();
    let get = |key| properties.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse::<u32>().ok());
    // The low bits of the location are the function, or a partition's number.
    let slot = get("location_id")
        .map(|at| format!("{:04x}:{:02x}:{:02x}.", get("domain").unwrap_or(0), at >> 8, at >> 3 & 31));
    get("drm_render_minor").is_some_and(|minor| device.has_node(&format!("renderD{minor}")))
        || slot.is_some_and(|slot| device.id.starts_with(&slot))
}
