//! What the probe asks the recorder for `--instrument`, and the replies.
//!
//! A rewritten program is a *twin*: it runs in place of the program's own, which stays as it is.

use crate::wire::wire;

/// The largest buffer of counters that can cross the ring.
pub const MAX_COUNTER_BYTES: usize = 6 << 20;

wire! {
    enum Request {
        1 Wishes,
        /// Whether `--kernel` chooses this name. The reply is [`Reply::Yes`] or [`Reply::No`].
        2 Chooses { kernel: String },
        /// If an earlier twin of this build did not compile, `failure` says why.
        3 Rewrite { build: Build, device: Device, failure: Option<String> },
        /// What the kernel of a [`Reply::Ask`] wrote. After [`Reply::Yes`], the rewrite can be asked for again.
        4 Answer { question: u64, bytes: Vec<u8> },
        /// The program has read the binary of this build, and may make a program from it, in this run or a later one.
        5 Remember { binary: u64, build: Build },
        /// The driver has just compiled it, and the files that it includes may not last.
        6 Compiled { unit: Unit },
        /// As `Rewrite`, for one entry point of a Vulkan shader. `kernel` is what its work is called.
        7 RewriteShader { unit: Unit, entry: String, kernel: String, device: Device, failure: Option<String> },
    }

    enum Reply {
        1 Wishes { wishes: Wishes },
        2 Yes,
        3 No,
        /// Run this kernel of the source on one work-item, with a buffer of that size as its argument.
        4 Ask { question: u64, source: Unit, kernel: String, bytes: u64 },
        /// Only kernels that `--kernel` chooses are listed.
        5 Twin { build: Build, kernels: Vec<(String, Outcome)> },
        /// It reads after "because".
        6 Refused { reason: String },
        7 Shader { shader: Shader, outcome: Outcome },
    }

    /// What the user asked for.
    struct Wishes {
        /// The first and the last number of each span of launches.
        launches: Vec<(u64, u64)>,
        /// Count in one work-group of this many. Without it the probe decides.
        one_group_in: Option<u32>,
        lanes: bool,
    }

    /// All that went into a program, for one device.
    struct Build {
        units: Vec<Unit>,
        /// If the units are compiled and then linked. Otherwise there is only one.
        link_options: Option<String>,
    }

    struct Unit {
        code: Code,
        options: String,
        /// The names and texts of the headers that came with it.
        headers: Vec<(String, Vec<u8>)>,
        /// The working folder, and the Unix time in nanoseconds, as the driver began to compile it.
        folder: Vec<u8>,
        compiled_at: u64,
    }

    enum Code {
        1 Source { text: Vec<u8> },
        /// With the values of its specialisation constants.
        2 Spirv { module: Vec<u8>, constants: Vec<(u32, Vec<u8>)> },
        /// A hash of it.
        3 Binary { binary: u64 },
        4 Unknown,
    }

    /// The fields after the first two are those of the rewriters' `Device`.
    struct Device {
        name: String,
        /// The same for devices whose compilers have the same macros.
        compiler: String,
        int64: bool,
        atomics64: bool,
        device_clock: bool,
        subgroup_clock: bool,
        subgroups: bool,
        simd_width: u32,
    }

    /// The twin of a Vulkan shader.
    struct Shader {
        module: Vec<u8>,
        /// The indices of the words that take the lower and the upper half of its buffer's address.
        address_at: (u64, u64),
        /// How many invocations a group has.
        group_size: Option<u64>,
    }

    enum Outcome {
        /// `layout` is the recorder's number for it. The others are the fields of the rewriters' `Shape`.
        1 Rewritten { layout: u64, slots: u32, record_words: u32, has_loops: bool },
        2 Refused { reason: String },
    }
}

#[allow(clippy::derivable_impls, reason = "`wire!` derives it for no enum")]
impl Default for Code {
    fn default() -> Self {
        Self::Unknown
    }
}

impl Build {
    pub fn of(unit: Unit) -> Self {
        Self { units: vec![unit], link_options: None }
    }
}
