//! Finds the GPUs and NPUs in sysfs. It needs no links, since saved trees may have none, and wakes nothing.

use crate::Node;
use crate::names::PciNames;
use crate::processes::Descriptor;

/// These only drive screens.
const DISPLAY_DRIVERS: &[&str] = &[
    "ast",
    "bochs-drm",
    "cirrus",
    "cirrus-qemu",
    "evdi",
    "hyperv_drm",
    "imx-dcss",
    "imx-drm",
    "imx-lcdif",
    "mediatek-drm",
    "meson-drm",
    "mgag200",
    "mxsfb",
    "rockchip-drm",
    "simple-framebuffer",
    "sun4i-drm",
    "tidss",
    "udl",
    "vkms",
];
/// The drivers that a DRM device's parent may have, where they differ from its own.
const DRM_NAMES: &[(&str, &str)] = &[
    ("adreno", "msm"),
    ("msm_dpu", "msm"),
    ("msm_mdp", "msm"),
    ("virtio-pci", "virtio_gpu"),
    ("virtio-mmio", "virtio_gpu"),
];
/// The ends of the devfreq names that belong to GPUs and NPUs.
const DEVFREQ_NAMES: &[&str] = &["gpu", "npu", "mali", "kgsl-3d0", "gm20b", "gp10b", "gv11b", "ga10b", "gb10b"];

#[derive(Debug, Clone, Default)]
pub struct Device {
    /// The PCI address, or the platform device's name.
    pub id: String,
    pub driver: String,
    pub name: Option<String>,
    /// Its files under `/dev`, such as `renderD128`, with their `major:minor`.
    pub nodes: Vec<(String, Option<String>)>,
    pub folder: Option<Node>,
    /// Its primary node's folder in `/sys/class/drm`.
    pub card: Option<Node>,
    pub devfreq: Option<Node>,
    pub is_pci: bool,
}

impl Device {
    pub(crate) fn in_folder(folder: Node, fallback_id: &str, names: &mut PciNames) -> Self {
        let uevent = folder.join("uevent");
        let slot = uevent.property("PCI_SLOT_NAME");
        let linked = |node: &Node| Some(node.link()?.file_name()?.to_str()?.to_owned());
        // A platform device `gpu@fb000000` in the device tree is `fb000000.gpu` to Linux.
        let from_device_tree = || {
            let path = uevent.property("OF_FULLNAME")?;
            let (name, address) = path.rsplit('/').next()?.split_once('@')?;
            Some(format!("{address}.{name}"))
        };
        let driver = uevent.property("DRIVER").or_else(|| linked(&folder.join("driver")));
        let driver = driver.unwrap_or("unknown".into());
        Self {
            is_pci: slot.is_some(),
            id: slot.or_else(|| linked(&folder)).or_else(from_device_tree).unwrap_or(fallback_id.into()),
            driver: DRM_NAMES.iter().find(|(parent, _)| *parent == driver).map_or(driver, |(_, own)| (*own).into()),
            name: uevent.property("PCI_ID").map(|id| names.get(&id)).or_else(|| uevent.property("OF_COMPATIBLE_0")),
            devfreq: folder.join("devfreq").children().into_iter().next(),
            folder: Some(folder),
            ..Self::default()
        }
    }

    /// Those that sysfs shows, without asking any driver.
    pub fn in_sysfs(root: &Node) -> Vec<Self> {
        discover(root, &mut PciNames::default())
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.iter().any(|(known, _)| known == name)
    }

    pub fn is_behind(&self, descriptor: &Descriptor) -> bool {
        self.nodes.iter().any(|(name, number)| match number.as_ref().zip(descriptor.device_number.as_ref()) {
            Some((ours, theirs)) => ours == theirs,
            None => *name == descriptor.node,
        })
    }

    /// Intel gives an integrated GPU the same address in every CPU.
    pub fn is_within_intel_cpu(&self) -> bool {
        ["i915", "xe"].contains(&&*self.driver) && (self.id == "0000:00:02.0" || !self.is_pci)
    }

    pub fn is_npu(&self) -> bool {
        self.id.ends_with("npu") || self.driver.eq_ignore_ascii_case("rknpu")
    }
}

pub(crate) fn discover(root: &Node, names: &mut PciNames) -> Vec<Device> {
    let mut devices = with_nodes(root, names);
    // amdgpu adds a node for each partition that a GPU could have. Their clients name the GPU itself.
    devices.retain(|device| !DISPLAY_DRIVERS.contains(&&*device.driver) && !device.id.starts_with("amdgpu_xcp"));
    // Compute-only installations load no DRM module.
    for folder in root.at("sys/bus/pci/drivers/nvidia").children() {
        if folder.name().contains(':') && !devices.iter().any(|known| known.id == folder.name()) {
            let id = folder.name().to_owned();
            devices.push(Device { driver: "nvidia".into(), is_pci: true, ..Device::in_folder(folder, &id, names) });
        }
    }
    add_devfreq_devices(root, &mut devices, names);
    devices
}

fn with_nodes(root: &Node, names: &mut PciNames) -> Vec<Device> {
    let (drm, accel) = (root.at("sys/class/drm"), root.at("sys/class/accel"));
    let mut devices = Vec::<Device>::new();
    for node in [drm.numbered("card"), drm.numbered("renderD"), accel.numbered("accel")].concat() {
        if !node.exists() {
            continue;
        }
        let found = Device::in_folder(node.join("device"), node.name(), names);
        // Without an address, a render node is told to be a card's by their parents being alike.
        let parent = |device: &Device| device.folder.as_ref()?.join("uevent").text();
        let is_render_node_of = |known: &Device| {
            found.id.starts_with("renderD")
                && known.nodes.len() == 1
                && known.card.is_some()
                && parent(known) == parent(&found)
        };
        let known = devices.iter().position(|known| known.id == found.id || is_render_node_of(known));
        let index = known.unwrap_or_else(|| {
            devices.push(Device { card: node.name().starts_with("card").then(|| node.clone()), ..found });
            devices.len() - 1
        });
        devices[index].nodes.push((node.name().into(), node.join("dev").text()));
    }
    devices
}

/// Vendor kernels for Tegra, Mali and Adreno may have no DRM node for the GPU.
fn add_devfreq_devices(root: &Node, devices: &mut Vec<Device>, names: &mut PciNames) {
    for devfreq in root.at("sys/class/devfreq").children() {
        let name = devfreq.name().to_owned();
        let is_known = |known: &Device| known.devfreq.as_ref().is_some_and(|own| own.name() == name);
        if !DEVFREQ_NAMES.iter().any(|end| name.ends_with(end)) || devices.iter().any(is_known) {
            continue;
        }
        // An Adreno's DRM node hangs on the display controller.
        match devices.iter_mut().find(|known| known.id == name || (known.driver == "msm" && known.devfreq.is_none())) {
            Some(known) => known.devfreq = Some(devfreq),
            None => {
                let found = Device::in_folder(devfreq.join("device"), &name, names);
                devices.push(Device { id: name, devfreq: Some(devfreq), ..found });
            }
        }
    }
    let mut tegra = ["sys/devices/gpu.0", "sys/devices/platform/gpu.0"].into_iter().map(|path| root.at(path));
    if let Some(folder) = tegra.find(Node::exists) {
        match devices.iter_mut().find(|device| device.devfreq.is_some() && !device.is_npu()) {
            Some(known) if known.folder.as_ref().is_some_and(|own| own.join("load").exists()) => {}
            Some(known) => known.folder = Some(folder),
            None => devices.push(Device::in_folder(folder, "gpu.0", names)),
        }
    }
}
