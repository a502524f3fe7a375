//! What pipelines, shaders, render passes and command buffers are called.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{chain, lock, vk};

pub type Name = Arc<[u8]>;

#[derive(Default, Clone)]
pub struct Object {
    /// By the program, for debugging.
    given: Option<Name>,
    /// From its shader.
    made: Option<Name>,
    /// Of a shader module's code.
    hash: Option<u32>,
    pub is_multiview: bool,
}

impl Object {
    pub fn name(self) -> Option<Name> {
        self.given.or(self.made)
    }
}

/// By type and handle, since handles of different types may be equal.
#[derive(Default)]
pub struct Objects(Mutex<HashMap<(i32, u64), Object>>);

/// FNV-1a over words. It must be the same in every run and release, so that recordings can be compared.
fn hash(code: &[u8]) -> u32 {
    let step = |hash: u64, word: &[u8; 4]| (hash ^ u64::from(u32::from_ne_bytes(*word))).wrapping_mul(0x100_0000_01b3);
    let hash = code.as_chunks().0.iter().fold(0xcbf2_9ce4_8422_2325, step);
    (hash >> 32 ^ hash) as u32
}

impl Objects {
    pub fn get(&self, kind: i32, handle: u64) -> Object {
        lock(&self.0).get(&(kind, handle)).cloned().unwrap_or_default()
    }

    pub fn forget(&self, kind: i32, handle: u64) {
        lock(&self.0).remove(&(kind, handle));
    }

    fn add(&self, kind: i32, handle: u64, object: Object) {
        lock(&self.0).insert((kind, handle), object);
    }

    /// An empty name takes the old one away. Only those are kept that work is named after.
    pub fn name(&self, kind: i32, handle: u64, name: &[u8]) {
        use vk::{OBJECT_TYPE_COMMAND_BUFFER, OBJECT_TYPE_PIPELINE, OBJECT_TYPE_RENDER_PASS, OBJECT_TYPE_SHADER_EXT};
        if let OBJECT_TYPE_COMMAND_BUFFER | OBJECT_TYPE_PIPELINE | OBJECT_TYPE_RENDER_PASS | OBJECT_TYPE_SHADER_EXT =
            kind
        {
            lock(&self.0).entry((kind, handle)).or_default().given = (!name.is_empty()).then(|| name.into());
        }
    }

    pub fn add_render_pass(&self, handle: u64, is_multiview: bool) {
        self.add(vk::OBJECT_TYPE_RENDER_PASS, handle, Object { is_multiview, ..Object::default() });
    }

    fn add_kernel(&self, kind: i32, handle: u64, entry_point: &[u8], hash: Option<u32>) {
        let suffix = hash.map(|hash| format!("#{hash:08x}")).unwrap_or_default();
        self.add(
            kind,
            handle,
            Object { made: Some([entry_point, suffix.as_bytes()].concat().into()), ..Object::default() },
        );
    }

    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn add_module(&self, handle: u64, info: &vk::ShaderModuleCreateInfo) {
        // SAFETY: the caller's promise.
        let hash = Some(hash(unsafe { chain::array(info.pCode.cast(), info.codeSize as u32) }));
        self.add(vk::OBJECT_TYPE_SHADER_MODULE, handle, Object { hash, ..Object::default() });
    }

    /// # Safety
    ///
    /// The driver has just accepted `stage`.
    pub unsafe fn add_compute_pipeline(&self, handle: u64, stage: &vk::PipelineShaderStageCreateInfo) {
        // SAFETY: the caller's promise. Without a module the code may be in the chain.
        unsafe {
            let hash = match stage.module {
                0 => chain::find::<vk::ShaderModuleCreateInfo>(stage.pNext)
                    .map(|info| hash(chain::array(info.pCode.cast(), info.codeSize as u32))),
                module => self.get(vk::OBJECT_TYPE_SHADER_MODULE, module).hash,
            };
            self.add_kernel(vk::OBJECT_TYPE_PIPELINE, handle, chain::text(stage.pName), hash);
        }
    }

    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn add_shader(&self, handle: u64, info: &vk::ShaderCreateInfoEXT) {
        // SAFETY: the caller's promise.
        let (name, code) = unsafe { (chain::text(info.pName), chain::array(info.pCode, info.codeSize as u32)) };
        self.add_kernel(vk::OBJECT_TYPE_SHADER_EXT, handle, name, Some(hash(code)));
    }
}
