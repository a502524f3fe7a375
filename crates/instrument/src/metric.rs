//! What is measured, under the names that a recording uses.

use std::fmt;

use crate::Tool;

/// A class of operations. Each operation is in one, whatever its vector width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Add,
    Multiply,
    Divide,
    Bitwise,
    Compare,
    Math,
    Convert,
    Memory,
    Atomic,
    Barrier,
    Control,
    Call,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
    Generic,
    Image,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Metric {
    Tool(Tool),
    LevelSource,
    LevelIr,
    WorkItems,
    SimdWidth,
    SimdWidthAssumed,
    Executions,
    BlockExecutions,
    BranchTrue,
    BranchFalse,
    LoopEntries,
    LoopTrips,
    Ops(Op),
    Flops,
    ActiveLanes,
    IssuedLanes,
    IssuedLanesMin,
    SubgroupBranches,
    DivergentBranches,
    DivergentBranchesMin,
    Loads(Space),
    Stores(Space),
    LoadBytes(Space),
    StoreBytes(Space),
    StrideZero,
    StrideUnit,
    StrideFixed,
    StrideIrregular,
    StrideBytes,
    KernelCycles,
    KernelTimings,
    RegionCycles,
    RegionTimings,
    RegionLastLine,
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = match self {
            Self::Tool(tool) => format!("Tool{tool:?}"),
            Self::Ops(op) => format!("Ops{op:?}"),
            Self::Loads(space) => format!("{space:?}Loads"),
            Self::Stores(space) => format!("{space:?}Stores"),
            Self::LoadBytes(space) => format!("{space:?}LoadBytes"),
            Self::StoreBytes(space) => format!("{space:?}StoreBytes"),
            plain => format!("{plain:?}"),
        };
        for (at, letter) in name.char_indices() {
            let gap = if at > 0 && letter.is_uppercase() { "_" } else { "" };
            write!(out, "{gap}{}", letter.to_ascii_lowercase())?;
        }
        Ok(())
    }
}
