//! What both rewriters give back.

use crate::{Layout, Tool};

/// Why something was left as it was. It reads after "because", and may hold the program's own text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

#[derive(Clone, Debug)]
pub struct Rewritten<Code> {
    pub code: Code,
    /// What [`crate::Place::file`] counts.
    pub files: Vec<SourceFile>,
    /// The kernels that were wanted. The others, and those that were refused, may be missing from `code`.
    pub kernels: Vec<Kernel>,
    pub refused: Vec<RefusedTool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub name: String,
    pub text: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// In OpenCL, a kernel with a layout takes the buffer as one more argument, the last.
    pub layout: Result<Layout, Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefusedTool {
    pub tool: Tool,
    pub reason: Refusal,
}
