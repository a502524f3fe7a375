//! What the generated tables say of each function. They hold no addresses, so loading the library does not touch them.

use super::generated::{NAMES, PLANS};

pub struct Plan {
    /// Where it starts in [`NAMES`].
    pub name: u16,
    pub is_of_device: bool,
    pub has_status: bool,
    pub hook: Hook,
    /// The range of its parameters' links, for which the arguments are a struct of words.
    pub links: [u16; 2],
    /// A bit for each parameter that the driver writes to.
    pub outputs: u16,
}

/// A pointer to follow: the offset of its struct, its offset in that, how many elements it leads to, their size,
/// and the range of their own links.
pub struct Link(pub u16, pub u16, pub Count, pub u16, pub [u16; 2]);

/// With offsets in the pointer's struct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Fixed(u16),
    Narrow(u16),
    Wide(u16),
    /// A pointer, and the count's offset behind it.
    Behind(u16, u16),
    /// The count, another member, and a bit for each of that member's values with which the pointer is valid.
    Guarded(u16, u16, u16),
    Text,
    Chain,
}

/// Our own part in a call, apart from recording it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    None,
    CreateInstance,
    DestroyInstance,
    CreateDevice,
    DestroyDevice,
    CreateCommandPool,
    DestroyCommandPool,
    AllocateCommandBuffers,
    FreeCommandBuffers,
    BeginCommandBuffer,
    CreateShaderModule,
    DestroyShaderModule,
    CreateComputePipelines,
    DestroyPipeline,
    DestroyPipelineLayout,
    CreateShaders,
    DestroyShader,
    CreateRenderPass,
    CreateRenderPass2,
    DestroyRenderPass,
    NameObject,
    BeginRenderPass,
    BeginRenderPass2,
    BeginRendering,
    NextSubpass,
    NextSubpass2,
    EndPass,
    BindPipeline,
    BindShaders,
    Draw,
    Dispatch,
    TraceRays,
    ExecuteCommands,
    BeginLabel,
    EndLabel,
    BeginRange,
    EndRange,
    Mark,
    QueueSubmit,
    QueueSubmit2,
    QueuePresent,
    Wait,
    WaitIdle,
}

impl Plan {
    /// A zero byte follows it.
    pub fn name(&self) -> &'static str {
        NAMES[self.name.into()..].split('\0').next().unwrap_or_default()
    }
}

pub fn find(name: &[u8]) -> Option<usize> {
    PLANS.binary_search_by(|plan| plan.name().as_bytes().cmp(name)).ok()
}
