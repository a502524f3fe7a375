//! Gathers the DRM clients of every process, each once, under its device.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gpuscope_system::Device;
use gpuscope_system::fdinfo::Fdinfo;
use gpuscope_system::processes::{Descriptor, Processes};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClientKey {
    Id(u64),
    /// For drivers that give no id: a pid and its descriptor.
    Descriptor(u32, u32),
    /// A pid from the driver's own list.
    Listed(u32),
}

pub struct Found {
    pub fdinfo: Fdinfo,
    pub read_at: Instant,
    /// `dup`, `fork` and descriptor passing repeat a client.
    pub holders: BTreeSet<u32>,
}

#[derive(Default)]
pub struct DeviceClients {
    pub found: BTreeMap<ClientKey, Found>,
    /// Processes that have the device open, but whose descriptors gave no figures.
    pub silent: BTreeSet<u32>,
    /// Those whose descriptors were not read, since that would wake the device.
    pub unread: BTreeSet<u32>,
}

impl DeviceClients {
    pub fn holders(&self) -> BTreeSet<u32> {
        self.found.values().flat_map(|found| &found.holders).chain(&self.silent).chain(&self.unread).copied().collect()
    }
}

/// By device id. Without sysfs, the devices that fdinfo names are added to `devices`.
pub fn gather(
    processes: &Processes,
    devices: &mut Vec<Device>,
    has_sysfs: bool,
    is_left_alone: impl Fn(&Device) -> bool,
    clock: &dyn Fn() -> Instant,
) -> BTreeMap<String, DeviceClients> {
    let mut all = BTreeMap::<String, DeviceClients>::new();
    let spared: Vec<_> =
        devices.iter().filter(|d| d.is_woken_by_fdinfo() && is_left_alone(d)).map(|d| d.id.clone()).collect();
    // A partial tree may lack render nodes, which can then belong to any device that shows none.
    let unlisted_nodes_are_spared = devices.iter().all(|device| device.nodes.len() != 1 || spared.contains(&device.id));
    for (pid, descriptor) in processes.descriptors() {
        let by_node = devices.iter().find(|device| device.is_behind(descriptor)).map(|device| device.id.clone());
        let is_spared = |id: &&String| by_node.as_ref().map_or(unlisted_nodes_are_spared, |own| own == *id);
        if let Some(id) = spared.iter().find(is_spared) {
            all.entry(id.clone()).or_default().unread.insert(pid);
            continue;
        }
        let Some(text) = processes.fdinfo(pid, descriptor) else { continue };
        let read_at = clock();
        let Some(fdinfo) = Fdinfo::parse(&text) else {
            by_node.into_iter().for_each(|id| _ = all.entry(id).or_default().silent.insert(pid));
            continue;
        };
        let Some(id) = device_of(&fdinfo, by_node, descriptor, devices, !has_sysfs) else { continue };
        let key = fdinfo.client_id.map_or(ClientKey::Descriptor(pid, descriptor.number), ClientKey::Id);
        let found = Found { fdinfo, read_at, holders: BTreeSet::new() };
        all.entry(id).or_default().found.entry(key).or_insert(found).holders.insert(pid);
    }
    all
}

/// `None` for a descriptor that outlives its unplugged device.
fn device_of(
    fdinfo: &Fdinfo,
    by_node: Option<String>,
    descriptor: &Descriptor,
    devices: &mut Vec<Device>,
    may_add: bool,
) -> Option<String> {
    let by_driver = || {
        let mut alike = devices.iter().filter(|device| !device.is_pci && device.driver == fdinfo.driver);
        alike.next().filter(|_| alike.next().is_none()).map(|device| device.id.clone())
    };
    let id = fdinfo.pci_address.clone().or(by_node.clone()).or_else(by_driver).unwrap_or(descriptor.node.clone());
    match devices.iter_mut().find(|device| device.id == id) {
        Some(device) if device.driver == "unknown" => device.driver.clone_from(&fdinfo.driver),
        Some(_) => {}
        // Behind a virtual bus the node's parent is not the PCI device.
        None if by_node.is_some() => return by_node,
        None if may_add => devices.push(Device { id: id.clone(), driver: fdinfo.driver.clone(), ..Device::default() }),
        None => return None,
    }
    Some(id)
}
