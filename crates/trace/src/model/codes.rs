//! Small integers with fixed meanings. They are open sets, since a later writer may use a code that has no name here.

use crate::codec::cell::integer_scalar;

macro_rules! codes {
    ($(#[$doc:meta])* $type:ident { $($(#[$code_doc:meta])* $constant:ident = $code:literal $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $type(pub u32);

        impl $type {
            $($(#[$code_doc])* pub const $constant: Self = Self($code);)+
            pub const NAMED: &[(Self, &str)] = &[$((Self::$constant, $name)),+];

            pub fn name(self) -> &'static str {
                Self::NAMED.iter().find(|(code, _)| *code == self).map_or("unknown", |(_, name)| name)
            }
        }

        integer_scalar!($type, |code| code.0.into(), |integer| integer.try_into().ok().map($type));
    };
}

codes! {
    /// What a function is for, so that analysis needs no knowledge of any API.
    Class {
        OTHER = 0 "other",
        LAUNCH = 1 "launch",
        TRANSFER = 2 "transfer",
        SYNC = 3 "sync",
        ALLOCATE = 4 "allocate",
        COMPILE = 5 "compile",
        PRESENT = 6 "present",
    }
}

codes! {
    /// How to read the word that a call holds for a parameter or result.
    WordKind {
        /// The word means nothing; a tagged value holds the argument.
        NONE = 0 "none",
        BOOL = 1 "bool",
        INT = 2 "int",
        UINT = 3 "uint",
        FLOAT32 = 4 "float32",
        FLOAT64 = 5 "float64",
        POINTER = 6 "pointer",
        ENUM = 7 "enum",
        BITMASK = 8 "bitmask",
    }
}

codes! {
    /// Bits that qualify a call.
    CallFlags {
        /// It had not returned when its process, or the recording, ended.
        UNFINISHED = 1 "unfinished",
        /// A tool added it; the program never made it.
        MADE_UP = 2 "made_up",
        FAILED = 4 "failed",
        /// It was carried out by calls to another API, which lie within it and have its time.
        WRAPPER = 8 "wrapper",
    }
}

impl CallFlags {
    pub fn contains(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

codes! {
    WorkKind {
        OTHER = 0 "other",
        KERNEL = 1 "kernel",
        COPY = 2 "copy",
        FILL = 3 "fill",
        /// Makes device memory visible to the host, which need not move any of it.
        MAP = 4 "map",
        UNMAP = 5 "unmap",
        MIGRATE = 6 "migrate",
        /// Prerecorded commands that ran, and were timed, as one.
        BATCH = 7 "batch",
        DRAW = 8 "draw",
        PASS = 9 "pass",
        /// A job as the operating system's scheduler saw it.
        JOB = 10 "job",
        /// A collective or other exchange between ranks.
        COMMUNICATION = 11 "communication",
    }
}

impl WorkKind {
    /// The collectives of NCCL and RCCL run as kernels, and only their names tell them apart.
    pub fn of_kernel(name: &str) -> Self {
        let name = name.strip_prefix("void ").unwrap_or(name);
        let is_collective = ["nccl", "rccl", "msccl"].iter().any(|library| name.starts_with(library));
        if is_collective { Self::COMMUNICATION } else { Self::KERNEL }
    }

    pub fn is_kernel(self) -> bool {
        matches!(self, Self::KERNEL | Self::COMMUNICATION)
    }
}

codes! {
    /// The level at which work was seen. The same device time can appear in several, so totals use only one.
    Layer {
        /// A command given to a GPU API: a kernel, copy or draw.
        COMMAND = 0 "command",
        /// A group of commands: a pass, command buffer or frame.
        GROUP = 1 "group",
        /// A runtime above the GPU API, such as OpenMP.
        RUNTIME = 2 "runtime",
        /// The operating system's jobs.
        SYSTEM = 3 "system",
    }
}

codes! {
    /// Where work's times came from.
    Timing {
        DEVICE = 0 "device",
        HOST = 1 "host",
        ESTIMATED = 2 "estimated",
        /// Measured by the device, on a kernel that instrumentation slowed.
        INSTRUMENTED = 3 "instrumented",
    }
}

codes! {
    Direction {
        HOST_TO_DEVICE = 0 "host_to_device",
        DEVICE_TO_HOST = 1 "device_to_host",
        DEVICE_TO_DEVICE = 2 "device_to_device",
        HOST_TO_HOST = 3 "host_to_host",
    }
}

codes! {
    MemoryKind {
        DEVICE = 0 "device",
        PAGEABLE = 1 "pageable",
        PINNED = 2 "pinned",
        MANAGED = 3 "managed",
    }
}
