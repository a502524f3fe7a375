//! What both rewriters are asked for.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tool {
    Counts,
    Lanes,
    Memory,
    Latency,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Counts, Self::Lanes, Self::Memory, Self::Latency];

    pub fn name(self) -> &'static str {
        match self {
            Self::Counts => "counts",
            Self::Lanes => "lanes",
            Self::Memory => "memory",
            Self::Latency => "latency",
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Tool {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|tool| tool.name() == name);
        found.ok_or_else(|| format!("there is no tool {name:?}; type counts, lanes, memory or latency"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tools(u8);

impl Tools {
    pub const ALL: Self = Self(0b1111);

    pub fn has(self, tool: Tool) -> bool {
        self.0 & (1 << tool as u8) != 0
    }

    pub fn without(self, tool: Tool) -> Self {
        Self(self.0 & !(1 << tool as u8))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Tool> {
        Tool::ALL.into_iter().filter(move |&tool| self.has(tool))
    }
}

impl FromIterator<Tool> for Tools {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        Self(tools.into_iter().fold(0, |bits, tool| bits | 1 << tool as u8))
    }
}

/// What a device says of itself. What its OpenCL C compiler can do is asked through [`crate::clc::Macros`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    /// 64-bit integers: a full profile, `cles_khr_int64` or `shaderInt64`.
    pub int64: bool,
    /// `cl_khr_int64_base_atomics` or `shaderBufferInt64Atomics`.
    pub atomics64: bool,
    /// `cl_khr_kernel_clock` or `VK_KHR_shader_clock`, at that scope.
    pub device_clock: bool,
    pub subgroup_clock: bool,
    /// Subgroup operations may be used.
    pub subgroups: bool,
    /// How many work-items run in step. 0 if unknown.
    pub simd_width: u32,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub tools: Tools,
    pub device: Device,
    /// Whether a kernel of this name is to be rewritten.
    pub wanted: &'a dyn Fn(&str) -> bool,
}
