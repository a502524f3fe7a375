//! Memory that is released, and then allocated again in the same size.

use gpuscope_trace::MemoryKind;
use rustc_hash::FxHashMap;

use crate::findings::steps::{HostCall, Memory};
use crate::findings::tally::{Instance, Tally};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{memory, plural};

const ADVICE: &str = "Allocate once outside the loop and reuse the memory, or take it from a pool.";
const BAR: Bar = Bar { count: 4, ..Bar::CERTAIN };
/// Beyond this many sizes or calls all are forgotten, which can only hide a case.
const KEPT: usize = 1 << 14;
/// A runtime allocates for each scalar that a region maps, such as a reduction's. If that is quick, it has a pool.
const SCALAR_BYTES: u64 = 256;
const POOLED_NS: u64 = 10_000;

#[derive(Default)]
struct Size {
    /// How many a pool would have at hand.
    spare: u64,
    has_repeated: bool,
}

#[derive(Default)]
pub struct Allocations {
    sizes: FxHashMap<(Option<u32>, Option<MemoryKind>, u64), Size>,
    /// The calls that a pool would spare: the bytes of each, and whether it allocates.
    blamed: FxHashMap<u64, (u64, bool)>,
    /// Of calls, with the function and the bytes.
    tally: Tally<(u32, u64)>,
    repeats: u64,
}

impl Allocations {
    pub fn allocated(&mut self, memory: &Memory) {
        if let Some(size) =
            self.sizes.get_mut(&(memory.device, memory.kind, memory.bytes)).filter(|size| size.spare > 0)
        {
            *size = Size { spare: size.spare - 1, has_repeated: true };
            self.blame(memory, true);
        }
    }

    /// A size's first release stands for the one that a pool makes at the end.
    pub fn released(&mut self, memory: &Memory) {
        if self.sizes.len() == KEPT {
            self.sizes.clear();
        }
        let size = self.sizes.entry((memory.device, memory.kind, memory.bytes)).or_default();
        size.spare += 1;
        if size.has_repeated {
            self.blame(memory, false);
        }
    }

    fn blame(&mut self, memory: &Memory, allocates: bool) {
        if self.blamed.len() == KEPT {
            self.blamed.clear();
        }
        self.blamed.extend(memory.call.map(|call| (call, (memory.bytes, allocates))));
    }

    pub fn blames(&self, call: u64) -> bool {
        self.blamed.contains_key(&call)
    }

    /// Returns whether the call is one that a pool would spare.
    pub fn charge(&mut self, start: u64, call: &HostCall, idle_ns: u64) -> bool {
        let Some((bytes, allocates)) = self.blamed.remove(&call.id) else { return false };
        if bytes < SCALAR_BYTES && idle_ns < POOLED_NS {
            return false;
        }
        let case = Instance { start, cost: idle_ns, site: call.site, detail: (call.function, bytes) };
        self.tally.add(case, if allocates { bytes } else { 0 });
        self.repeats += u64::from(allocates);
        true
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, |watch| {
        let allocations = &watch.rules.repeated_allocation;
        let mut tally = allocations.tally.clone();
        tally.count = allocations.repeats;
        Some(tally)
    })?;
    let (count, mean) = (plural(tally.count, "allocation"), memory(tally.bytes / tally.count));
    let message = format!("{count} of {mean} on average asked for a size that had been released");
    let describe = |&Instance { detail: (function, bytes), .. }: &Instance<_>| {
        format!("{} of {}", evidence.names.function_name(function), memory(bytes))
    };
    Some(tally.finding(evidence, ("repeated_allocation", ADVICE), message, describe))
}
