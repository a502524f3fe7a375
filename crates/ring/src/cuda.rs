//! What the probe and the recorder agree on for CUDA.

/// Holds what the user had in `CUDA_INJECTION64_PATH`, which the probe loads in the driver's stead.
pub const INJECTION_VARIABLE: &str = "GPUSCOPE_CUDA_INJECTION";

/// The first word of a [`crate::record::Fact::Cuda`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum News {
    /// Word: its id. Text: CUPTI's name for it.
    Function,
    /// Work with this correlation id is the open call's. Words: the id, the call's own id, and a [`Due`].
    Link,
    /// The call has failed, so its work will not come. Word: its correlation id.
    Unlink,
    /// Word: a key. Text: a kernel's mangled name.
    Kernel,
    /// Words: the key of its name or 0, the wall clock's lead over ours, then the start of CUPTI's record.
    Work,
    /// Word: how many records CUPTI has dropped.
    Dropped,
    /// CUPTI has given up every record that it had.
    Drained,
}

/// Whether a call's work can be counted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    No,
    /// An empty graph, or a copy within the host, may have no record.
    Likely,
    Surely,
}

impl News {
    pub fn from_word(word: u64) -> Option<Self> {
        use News::*;
        [Function, Link, Unlink, Kernel, Work, Dropped, Drained].into_iter().find(|&news| news as u64 == word)
    }
}

impl Due {
    pub fn from_word(word: u64) -> Option<Self> {
        [Self::No, Self::Likely, Self::Surely].into_iter().find(|&due| due as u64 == word)
    }
}
