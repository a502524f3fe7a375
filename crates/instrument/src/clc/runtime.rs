//! The OpenCL C that rewritten kernels call. It is OpenCL C 1.1, and uses no barrier or subgroup operation: a work-item
//! that returns early would never reach those.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::macros::Driver;
use crate::plan::{BUNDLE, BUNDLE_STEP, HEADER_BYTES, RECORD_HEAD, SPREAD, header};
use crate::{Device, Refusal, Shape, Tool, Tools};

/// A work-item's private array of counters, which every function is handed.
pub const WORDS: &str = "__gs_words";
pub const BUFFER: &str = "__gs_buffer";
/// Begins the name of a kernel's copy that other kernels call.
pub const CALLED: &str = "__gs_called_";
pub const RETURN: &str = "__gs_return";
pub const EXIT: &str = "__gs_exit";
pub const CLOCK: &str = "__gs_clock()";
pub const WAY: &str = "__gs_way";
pub const ADDRESS: &str = "__gs_address";
pub const SHARE: &str = "__gs_share";

/// The words that every kernel begins with.
pub const WORK_ITEMS: u32 = 0;
pub const KERNEL_CYCLES: u32 = 1;

/// An array that is only indexed by constants can live in registers. A longer one would not, and a loop compiles faster.
const MOST_UNROLLED: usize = 64;

/// The constant that says where a function's words are.
pub fn base(function: usize) -> String {
    format!("__gs_{function}")
}

pub fn word(function: usize, word: u32) -> String {
    format!("{WORDS}[{}+{word}]", base(function))
}

const ADD_64: &str = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
void __gs_add(__global ulong *total, ulong count) { if (count) atom_add((volatile __global ulong *)total, count); }
";

const ADD_32: &str = "void __gs_add(__global ulong *total, ulong count) {
    volatile __global uint *halves = (volatile __global uint *)total;
    uint low = (uint)count, high = (uint)(count >> 32);
    if (low) high += atomic_add(halves, low) > ~low;
    if (high) atomic_add(halves + 1, high);
}
";

const PLACES: &str = "uint __gs_group(void) {
    return get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
}
uint __gs_index(void) { return get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)); }
uint __gs_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
uint __gs_header(__global ulong *buffer, int at) { return ((__global uint *)buffer)[at]; }
";

/// A CPU runs a work-group as a loop. Only if it knows that the limit stays the same does it make one copy of that loop
/// for groups that count, and a vectorised one for the rest. Inlining would lose that knowledge.
const LIMIT: &str = "#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
__attribute__((__const__, __noinline__))
#endif
uint __gs_limit(__global ulong *buffer, int at) { return ((__global uint *)buffer)[at]; }
";

/// A history is a 1, and then up to 63 outcomes.
const LANES: &str = "int __gs_way(__private ulong *history, int way) {
    if (!(*history >> 63)) *history = (*history ? *history : 1) << 1 | way;
    return way;
}
";

const MEMORY: &str = "long __gs_address(__private ulong *first, ulong start, ulong step, long index) {
    if (!*first) *first = start + step * index;
    return index;
}
size_t __gs_share(__private ulong *elements, __private ulong *bytes, ulong size, size_t count) {
    if (__gs_index() == 0) { *elements += count; *bytes += size * count; }
    return count;
}
";

const FUNCTIONS: [&str; 11] =
    ["add", "group", "index", "size", "header", "limit", "way", "address", "share", "record", "clock"];

/// The body of a function that reads the device's clock.
pub fn clock(driver: &mut Driver) -> Result<&'static str, Refusal> {
    // All are asked for at once, since each question costs a build.
    let [device, subgroup, nvidia, x86, amd, builtin] = [
        "__opencl_c_kernel_clock_scope_device",
        "__opencl_c_kernel_clock_scope_sub_group",
        "__NV_CL_C_VERSION",
        "__x86_64__",
        "__AMDGCN__",
        "__has_builtin(__builtin_readcyclecounter)",
    ]
    .map(|question| driver.ask(question).is_some());
    match () {
        () if subgroup => Ok("return clock_read_sub_group();"),
        () if device => Ok("return clock_read_device();"),
        () if nvidia => Ok(r#"ulong now; __asm__ volatile("mov.u64 %0, %%clock64;" : "=l"(now)); return now;"#),
        // Elsewhere the builtin gives 0, or reads a register that programs may not.
        () if builtin && (x86 || amd) => Ok("return __builtin_readcyclecounter();"),
        () => Err(Refusal::new("the device's OpenCL C has no clock under the program's build options")),
    }
}

/// What goes before the source of a unit.
pub fn prelude(unit: usize, tools: Tools, device: Device, clock: Option<&str>) -> String {
    // Warnings that macros kept quiet would be printed, or fail a build with -Werror.
    let mut text = String::from("#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n");
    // OpenCL C 1.1 has no `static`, so each unit's copies have names of their own.
    for name in FUNCTIONS {
        let _ = writeln!(text, "#define __gs_{name} __gs_{name}_{unit}");
    }
    text += if device.atomics64 { ADD_64 } else { ADD_32 };
    text += PLACES;
    text += LIMIT;
    text += if tools.has(Tool::Lanes) { LANES } else { "" };
    text += if tools.has(Tool::Memory) { MEMORY } else { "" };
    if let Some(body) = clock {
        let _ = writeln!(text, "ulong __gs_clock(void) {{ {body} }}");
    }
    if tools.has(Tool::Lanes) || tools.has(Tool::Memory) {
        let (limit, taken) = (header::RECORD_LIMIT, header::RECORDS_TAKEN);
        let (room, start) = (header::RECORD_ROOM, header::RECORDS_AT);
        let _ = write!(
            text,
            "__global ulong *__gs_record(__global ulong *buffer, uint words) {{
    if ((__gs_group() + __gs_index() / {BUNDLE} * {BUNDLE_STEP}u) * {SPREAD}u > __gs_header(buffer, {limit})) return 0;
    uint ticket = atomic_inc((volatile __global uint *)buffer + {taken});
    if (ticket >= __gs_header(buffer, {room})) return 0;
    __global ulong *record = buffer + __gs_header(buffer, {start}) + ticket * ({RECORD_HEAD} + words);
    record[0] = __gs_group() | (ulong)__gs_size() << 32;
    record[1] = __gs_index() | (ulong)get_local_size(0) << 32;
    return record + {RECORD_HEAD};
}}
"
        );
    }
    text
}

/// Which of a kernel's words leave it, and how.
pub struct Flush {
    pub shape: Shape,
    pub added: BTreeSet<u32>,
    pub recorded: BTreeSet<u32>,
    pub timed: bool,
}

impl Flush {
    pub fn prologue(&self) -> String {
        let start = if self.timed { format!("{WORDS}[{KERNEL_CYCLES}] -= {CLOCK};") } else { String::new() };
        format!("ulong {WORDS}[{}] = {{1}}; {start}", self.shape.slots)
    }

    pub fn epilogue(&self) -> String {
        let mut text = format!("\n{EXIT}:;\n");
        if self.timed {
            let _ = writeln!(text, "{WORDS}[{KERNEL_CYCLES}] += {CLOCK};");
        }
        let (limit, mask, stripe) = (header::GROUP_LIMIT, header::STRIPE_MASK, self.shape.stripe_words());
        let _ = writeln!(
            text,
            "if (__gs_group() * {SPREAD}u <= __gs_limit({BUFFER}, {limit})) {{\n\
             __global ulong *__gs_to = {BUFFER} + {} + (__gs_group() & __gs_header({BUFFER}, {mask})) * {stripe};\n\
             if (__gs_index() == 0) __gs_add(__gs_to + {WORK_ITEMS}, __gs_size());",
            HEADER_BYTES / 8
        );
        let added: Vec<_> = self.added.iter().copied().filter(|&word| word != WORK_ITEMS).collect();
        text += &each(&added, |word| format!("__gs_add(__gs_to + {word}, {WORDS}[{word}]);"));
        if self.shape.record_words > 0 {
            let recorded: Vec<_> = self.recorded.iter().copied().collect();
            let copies = each(&recorded, |word| format!("__gs_to[{word}] = {WORDS}[{word}];"));
            let _ =
                writeln!(text, "if ((__gs_to = __gs_record({BUFFER}, {}))) {{\n{copies}}}", self.shape.record_words);
        }
        text + "}\n"
    }
}

fn each(words: &[u32], statement: impl Fn(&str) -> String) -> String {
    match words {
        [first, .., last] if words.len() > MOST_UNROLLED => {
            format!("for (int __gs_at = {first}; __gs_at <= {last}; __gs_at++) {}\n", statement("__gs_at"))
        }
        _ => words.iter().map(|word| statement(&word.to_string()) + "\n").collect(),
    }
}
