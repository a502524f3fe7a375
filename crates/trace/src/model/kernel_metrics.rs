//! The names of the metrics in `kernel_lines`, which `docs/instrument.md` explains to users.
//!
//! A value is a total over the work-items of one launch, and rows with one key add up, unless it is called a property.
//! A name that ends in `_min` is a lower bound, and stands in place of the plain name.

/// A launch has a row, of value 1, for each tool that ran. Only then do that tool's missing rows mean zero.
pub const TOOL_COUNTS: &str = "tool_counts";
pub const TOOL_LANES: &str = "tool_lanes";
pub const TOOL_MEMORY: &str = "tool_memory";
pub const TOOL_LATENCY: &str = "tool_latency";
pub const TOOLS: [&str; 4] = [TOOL_COUNTS, TOOL_LANES, TOOL_MEMORY, TOOL_LATENCY];
/// It has one of these, of value 1: what an operation is.
pub const LEVEL_SOURCE: &str = "level_source";
pub const LEVEL_IR: &str = "level_ir";
/// A property: the number by which `record --launches` picks the launch.
pub const LAUNCH_NUMBER: &str = "launch_number";
/// How many were launched, counted or not.
pub const WORK_ITEMS: &str = "work_items";

/// How often work-items ran the line's first statement. A line with code has this row even if it never ran.
pub const EXECUTIONS: &str = "executions";
pub const BLOCK_EXECUTIONS: &str = "block_executions";
pub const BRANCH_TRUE: &str = "branch_true";
pub const BRANCH_FALSE: &str = "branch_false";
pub const LOOP_ENTRIES: &str = "loop_entries";
/// How often the loop's body began.
pub const LOOP_TRIPS: &str = "loop_trips";

/// Begins the name of each class of operations. No operation is in two.
pub const OPS: &str = "ops_";
pub const OPS_ADD: &str = "ops_add";
pub const OPS_MULTIPLY: &str = "ops_multiply";
pub const OPS_DIVIDE: &str = "ops_divide";
pub const OPS_BITWISE: &str = "ops_bitwise";
pub const OPS_COMPARE: &str = "ops_compare";
pub const OPS_MATH: &str = "ops_math";
/// The classes that arithmetic intensity counts.
pub const ARITHMETIC: [&str; 6] = [OPS_ADD, OPS_MULTIPLY, OPS_DIVIDE, OPS_BITWISE, OPS_COMPARE, OPS_MATH];
/// Floating-point operations on single elements. Unknown in a launch that has no such row.
pub const FLOPS: &str = "flops";

/// Properties: the size of the device's subgroups, or of those in our model of it.
pub const SIMD_WIDTH: &str = "simd_width";
pub const SIMD_WIDTH_ASSUMED: &str = "simd_width_assumed";
/// Executions of a block by work-items, and its executions by subgroups times their width.
pub const ACTIVE_LANES: &str = "active_lanes";
pub const ISSUED_LANES: &str = "issued_lanes";
pub const ISSUED_LANES_MIN: &str = "issued_lanes_min";
/// How often a subgroup reached a branch, and how often its lanes then went different ways.
pub const SUBGROUP_BRANCHES: &str = "subgroup_branches";
pub const DIVERGENT_BRANCHES: &str = "divergent_branches";
pub const DIVERGENT_BRANCHES_MIN: &str = "divergent_branches_min";

/// The metrics of one address space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Space {
    pub name: &'static str,
    pub loads: &'static str,
    pub stores: &'static str,
    pub load_bytes: &'static str,
    pub store_bytes: &'static str,
}

macro_rules! space {
    ($name:literal) => {
        Space {
            name: $name,
            loads: concat!($name, "_loads"),
            stores: concat!($name, "_stores"),
            load_bytes: concat!($name, "_load_bytes"),
            store_bytes: concat!($name, "_store_bytes"),
        }
    };
}

pub const GLOBAL: Space = space!("global");
pub const CONSTANT: Space = space!("constant");
pub const LOCAL: Space = space!("local");
pub const PRIVATE: Space = space!("private");
/// Through a pointer whose space was not found out.
pub const GENERIC: Space = space!("generic");
pub const IMAGE: Space = space!("image");
pub const SPACES: [Space; 6] = [GLOBAL, CONSTANT, LOCAL, PRIVATE, GENERIC, IMAGE];

/// Global loads and stores, by the distance between the addresses of neighbouring work-items: none, at most the size of
/// the access, larger and constant, or varying. Unknown in a launch that has no such row.
pub const STRIDE_ZERO: &str = "stride_zero";
pub const STRIDE_UNIT: &str = "stride_unit";
pub const STRIDE_FIXED: &str = "stride_fixed";
pub const STRIDE_IRREGULAR: &str = "stride_irregular";
pub const STRIDES: [&str; 4] = [STRIDE_ZERO, STRIDE_UNIT, STRIDE_FIXED, STRIDE_IRREGULAR];
/// A property: the distance of a fixed stride.
pub const STRIDE_BYTES: &str = "stride_bytes";

/// Cycles from entry to exit, summed over the work-items that were timed, and how many those were.
pub const KERNEL_CYCLES: &str = "kernel_cycles";
pub const KERNEL_TIMINGS: &str = "kernel_timings";
/// The same for passes through a region, at its first line. Regions may nest.
pub const REGION_CYCLES: &str = "region_cycles";
pub const REGION_TIMINGS: &str = "region_timings";
/// A property.
pub const REGION_LAST_LINE: &str = "region_last_line";

/// The flag of the tool that gives a metric of lines.
pub fn tool(name: &str) -> &'static str {
    match name {
        ACTIVE_LANES | ISSUED_LANES | ISSUED_LANES_MIN => TOOL_LANES,
        SUBGROUP_BRANCHES | DIVERGENT_BRANCHES | DIVERGENT_BRANCHES_MIN => TOOL_LANES,
        KERNEL_CYCLES | KERNEL_TIMINGS | REGION_CYCLES | REGION_TIMINGS | REGION_LAST_LINE => TOOL_LATENCY,
        _ if STRIDES.contains(&name) || ["_loads", "_stores", "_bytes"].iter().any(|end| name.ends_with(end)) => {
            TOOL_MEMORY
        }
        _ => TOOL_COUNTS,
    }
}

/// The unit for a metric's row in `metrics`.
pub fn unit(name: &str) -> &'static str {
    match name {
        TOOL_COUNTS | TOOL_LANES | TOOL_MEMORY | TOOL_LATENCY | LEVEL_SOURCE | LEVEL_IR => "flag",
        LAUNCH_NUMBER => "index",
        REGION_LAST_LINE => "line",
        SIMD_WIDTH | SIMD_WIDTH_ASSUMED => "lanes",
        KERNEL_CYCLES | REGION_CYCLES => "cycles",
        _ if name.ends_with("_bytes") => "bytes",
        _ => "count",
    }
}
