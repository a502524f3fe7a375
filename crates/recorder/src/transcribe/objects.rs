//! What one process's handles and pointers stand for, and so what its commands do.

use std::collections::BTreeMap;

use gpuscope_api::{Kind, LaunchSizes, Place, Size, Work as Command};
use gpuscope_trace::{Attributes, Direction, MemoryKind, ValueWriter, WorkKind};
use rustc_hash::FxHashMap;

use super::arguments::{self, Arguments};
use crate::journal::Journal;

const MAP_WRITE: u64 = 1 << 1;
const MAP_WRITE_INVALIDATE_REGION: u64 = 1 << 2;
/// For programs that map and never unmap.
const MAX_MAPPINGS: usize = 1 << 16;

/// A command, apart from where and when it ran.
#[derive(Default)]
pub struct Shape {
    pub kind: WorkKind,
    pub name: Option<u32>,
    pub bytes: Option<u64>,
    pub direction: Option<Direction>,
    pub source_memory: Option<MemoryKind>,
    pub destination_memory: Option<MemoryKind>,
    pub attributes: Option<Attributes>,
}

struct Mapping {
    bytes: Option<u64>,
    is_written: bool,
}

#[derive(Default)]
pub struct Objects {
    /// The id of each kernel's name.
    pub kernels: FxHashMap<u64, Option<u32>>,
    /// The size of each region of device memory that pointers can name, by its address.
    pub regions: BTreeMap<u64, u64>,
    /// By address, and by how many mappings of that address came before.
    mappings: BTreeMap<(u64, u32), Mapping>,
    scratch: ValueWriter,
}

impl Objects {
    pub fn shape(&mut self, command: Command, call: &Arguments, pixel_bytes: u64, journal: &mut Journal) -> Shape {
        let bytes = command.size().and_then(|size| bytes(size, call, pixel_bytes));
        let of_kind = |kind| Shape { kind, bytes, ..Shape::default() };
        match command {
            Command::Launch { kernel, sizes } => Shape {
                name: match kernel {
                    Some(kernel) => self.kernels.get(&call.words[kernel]).copied().flatten(),
                    None => Some(journal.intern("(native kernel)")),
                },
                attributes: sizes.map(|sizes| self.launch_sizes(sizes, call, journal)),
                ..of_kind(WorkKind::KERNEL)
            },
            Command::Copy { from, to, .. } => {
                let [source_memory, destination_memory] = [from, to].map(|place| self.device_memory(place, call));
                let direction = match (source_memory, destination_memory) {
                    (None, None) => Direction::HOST_TO_HOST,
                    (None, Some(_)) => Direction::HOST_TO_DEVICE,
                    (Some(_), None) => Direction::DEVICE_TO_HOST,
                    (Some(_), Some(_)) => Direction::DEVICE_TO_DEVICE,
                };
                Shape { direction: Some(direction), source_memory, destination_memory, ..of_kind(WorkKind::COPY) }
            }
            Command::Map { flags, address, .. } => {
                let flags = call.words[flags];
                let is_written = flags & (MAP_WRITE | MAP_WRITE_INVALIDATE_REGION) != 0;
                let address = address.map(|position| call.words[position]).or(call.result);
                self.map(address.unwrap_or(0), Mapping { bytes, is_written });
                let direction = (flags & MAP_WRITE_INVALIDATE_REGION == 0).then_some(Direction::DEVICE_TO_HOST);
                Shape { direction, ..of_kind(WorkKind::MAP) }
            }
            Command::Unmap { address } => {
                let mapping = self.latest_mapping(call.words[address]).and_then(|key| self.mappings.remove(&key));
                Shape {
                    bytes: mapping.as_ref().and_then(|mapping| mapping.bytes),
                    direction: mapping.filter(|mapping| mapping.is_written).map(|_| Direction::HOST_TO_DEVICE),
                    ..of_kind(WorkKind::UNMAP)
                }
            }
            Command::Fill { .. } => of_kind(WorkKind::FILL),
            Command::Migrate => of_kind(WorkKind::MIGRATE),
            Command::Batch => of_kind(WorkKind::BATCH),
        }
    }

    fn launch_sizes(&mut self, sizes: LaunchSizes, call: &Arguments, journal: &mut Journal) -> Attributes {
        self.scratch.clear();
        for (name, position) in [("global_size", sizes.global), ("local_size", sizes.local), ("offset", sizes.offset)] {
            if let Some(item) = call.data.at(position) {
                arguments::array(
                    self.scratch.key(journal.intern(name)),
                    Kind::Uint,
                    arguments::integers(&item, &item.bytes(), false),
                );
            }
        }
        Attributes::from(&self.scratch)
    }

    /// `None` for the host's memory, of which we cannot tell whether it is pinned.
    fn device_memory(&self, place: Place, call: &Arguments) -> Option<MemoryKind> {
        match place {
            Place::Host => None,
            Place::Device => Some(MemoryKind::DEVICE),
            Place::At(position) => {
                let address = call.words[position];
                let (start, bytes) = self.regions.range(..=address).next_back()?;
                (address - start < *bytes).then_some(MemoryKind::MANAGED)
            }
        }
    }

    fn map(&mut self, address: u64, mapping: Mapping) {
        if self.mappings.len() >= MAX_MAPPINGS {
            self.mappings.clear();
        }
        let depth = self.latest_mapping(address).map_or(0, |(_, depth)| depth + 1);
        self.mappings.insert((address, depth), mapping);
    }

    fn latest_mapping(&self, address: u64) -> Option<(u64, u32)> {
        self.mappings.range((address, 0)..=(address, u32::MAX)).next_back().map(|(key, _)| *key)
    }
}

fn bytes(size: Size, call: &Arguments, pixel_bytes: u64) -> Option<u64> {
    match size {
        Size::Bytes(position) => Some(call.words[position]),
        Size::Region { region, image } => {
            let unit = if image.is_some() { Some(pixel_bytes).filter(|&bytes| bytes > 0)? } else { 1 };
            let region = call.data.at(region)?;
            arguments::integers(&region, &region.bytes(), false).try_fold(unit, u64::checked_mul)
        }
    }
}
