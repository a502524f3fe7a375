//! What code lies where in a process.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpuscope_system::perf::Mapping;

use super::Module;

#[derive(Clone)]
struct Region {
    end: u64,
    /// Of its start, in the file.
    offset: u64,
    module: Arc<Module>,
}

/// A process's code, by address. The kernel does not tell of unmapping, so a region stays until another covers it.
#[derive(Clone, Default)]
pub struct Space(BTreeMap<u64, Region>);

impl Space {
    /// The module, and the address in its own terms.
    pub fn find(&self, address: u64) -> Option<(&Arc<Module>, u64)> {
        let (start, region) = self.0.range(..=address).next_back().filter(|(_, region)| address < region.end)?;
        Some((&region.module, region.module.address_of(region.offset.wrapping_add(address - start), address)))
    }

    /// Whether it has the same part of a file of that name there.
    pub fn has(&self, mapping: &Mapping) -> bool {
        let is_same = |known: &Region| known.offset == mapping.offset && known.module.is_named(mapping.path);
        self.0.get(&mapping.addresses.start).is_some_and(is_same)
    }

    pub fn insert(&mut self, mapping: &Mapping, module: Arc<Module>) {
        let (start, end) = (mapping.addresses.start, mapping.addresses.end);
        let covered = self.0.range(..end).rev().take_while(|(_, region)| region.end > start);
        for (from, old) in covered.map(|(&from, region)| (from, region.clone())).collect::<Vec<_>>() {
            self.0.remove(&from);
            if from < start {
                self.0.insert(from, Region { end: start, ..old.clone() });
            }
            if old.end > end {
                self.0.insert(end, Region { offset: old.offset.wrapping_add(end - from), ..old });
            }
        }
        self.0.insert(start, Region { end, offset: mapping.offset, module });
    }
}
