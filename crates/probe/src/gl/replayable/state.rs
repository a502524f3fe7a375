//! Asks the current context about its state. It is asked only what it is known to have, so no question sets its error.

use gpuscope_api::gl::sizes::{self, State};

use super::super::driver::{Entry, Features, WindowSystem};

const CONTEXT_FLAGS: u32 = 0x821e;
const FORWARD_COMPATIBLE: i64 = 1;
const PROFILE_MASK: u32 = 0x9126;
const COMPATIBILITY_PROFILE: i64 = 2;
const MAX_VERTEX_ATTRIBS: u32 = 0x8869;
const MAX_TEXTURE_COORDS: u32 = 0x8871;
const MAX_TEXTURE_UNITS: u32 = 0x84e2;

/// What not every context has.
#[derive(Clone, Copy, PartialEq)]
pub enum Has {
    Buffers,
    PixelBuffers,
    IndirectBuffers,
    QueryBuffers,
    /// The pixel store's settings for rows, for images, and for compressed blocks.
    Rows,
    Images,
    Blocks,
    IntegerAttributes,
    LongAttributes,
    Divisors,
    Restart,
    FixedRestart,
    RestartNv,
    ImmutableBuffers,
    Framebuffers,
    /// Arrays of vertices, normals, colours and texture coordinates.
    FixedArrays,
    /// Those of indices, edge flags, fog and secondary colours.
    AllFixedArrays,
}

const NEVER: [u32; 2] = [u32::MAX, 0];

/// From which version of GL and of GLES, or with which extensions.
const SINCE: [(Has, [u32; 2], [u32; 2], &str); 15] = [
    (Has::Buffers, [1, 5], [1, 1], "GL_ARB_vertex_buffer_object"),
    (Has::PixelBuffers, [2, 1], [3, 0], "GL_ARB_pixel_buffer_object GL_NV_pixel_buffer_object"),
    (Has::IndirectBuffers, [4, 0], [3, 1], "GL_ARB_draw_indirect"),
    (Has::QueryBuffers, [4, 4], NEVER, "GL_ARB_query_buffer_object GL_AMD_query_buffer_object"),
    (Has::Rows, [1, 0], [3, 0], "GL_EXT_unpack_subimage"),
    (Has::Images, [1, 2], [3, 0], ""),
    (Has::Blocks, [4, 2], NEVER, "GL_ARB_compressed_texture_pixel_storage"),
    (Has::IntegerAttributes, [3, 0], [3, 0], "GL_EXT_gpu_shader4"),
    (Has::LongAttributes, [4, 3], NEVER, ""),
    (
        Has::Divisors,
        [3, 3],
        [3, 0],
        "GL_ARB_instanced_arrays GL_EXT_instanced_arrays GL_ANGLE_instanced_arrays GL_NV_instanced_arrays",
    ),
    (Has::Restart, [3, 1], NEVER, ""),
    (Has::FixedRestart, [4, 3], [3, 0], "GL_ARB_ES3_compatibility"),
    (Has::RestartNv, NEVER, NEVER, "GL_NV_primitive_restart"),
    (Has::ImmutableBuffers, [4, 4], NEVER, "GL_ARB_buffer_storage GL_EXT_buffer_storage"),
    (Has::Framebuffers, [3, 0], [2, 0], "GL_ARB_framebuffer_object GL_EXT_framebuffer_object"),
];

macro_rules! entries {
    ($($field:ident $name:literal,)+) => {
        /// `None` only for what the driver lacks altogether.
        pub struct Entries {
            $(pub $field: Option<Entry>,)+
        }

        impl Entries {
            fn find(system: &WindowSystem) -> Self {
                Self { $($field: system.find($name),)+ }
            }
        }
    };
}

entries! {
    get_pointer "glGetPointerv",
    get_attribute "glGetVertexAttribiv",
    get_attribute_pointer "glGetVertexAttribPointerv",
    client_active_texture "glClientActiveTexture",
    get_buffer "glGetBufferParameteriv",
    get_named_buffer "glGetNamedBufferParameteriv",
    get_named_buffer_ext "glGetNamedBufferParameterivEXT",
    get_buffer_data "glGetBufferSubData",
    map_range "glMapBufferRange",
    unmap "glUnmapBuffer",
    generate_buffers "glGenBuffers",
    bind_buffer "glBindBuffer",
    buffer_data "glBufferData",
    copy_buffer "glCopyBufferSubData",
    delete_buffers "glDeleteBuffers",
    is_program "glIsProgram",
    get_program "glGetProgramiv",
    get_active_attribute "glGetActiveAttrib",
    get_attribute_location "glGetAttribLocation",
}

pub struct Driver {
    get_integer: Entry,
    is_enabled: Entry,
    pub entries: Entries,
    /// A bit for each [`Has`].
    has: u32,
    pub is_desktop: bool,
    pub is_es_3: bool,
    /// How many generic attributes there are: none without shaders.
    pub attributes: u32,
    /// How many sets of texture coordinates there are, if one can be chosen.
    pub texture_units: u32,
}

impl Driver {
    /// # Safety
    ///
    /// The context is current, and has these features. What this gives is used only while it is current.
    pub unsafe fn new(system: &WindowSystem, features: &Features) -> Option<Self> {
        let is_there = |&&(_, gl, es, extensions): &&(Has, _, _, &str)| {
            features.is_gl(gl) || features.is_es(es) || extensions.split_terminator(' ').any(|name| features.has(name))
        };
        let mut driver = Self {
            get_integer: system.find("glGetIntegerv")?,
            is_enabled: system.find("glIsEnabled")?,
            entries: Entries::find(system),
            has: SINCE.iter().filter(is_there).fold(0, |bits, &(has, ..)| bits | 1 << has as u32),
            is_desktop: features.is_gl([0, 0]),
            is_es_3: features.is_es([3, 0]),
            attributes: 0,
            texture_units: 0,
        };
        let has_shaders = features.is_gl([2, 0]) || features.is_es([2, 0]);
        let has_fixed_arrays = if features.is_gl([3, 2]) {
            driver.get(PROFILE_MASK) & COMPATIBILITY_PROFILE != 0
        } else if features.is_gl([3, 1]) {
            features.has("GL_ARB_compatibility")
        } else if features.is_gl([3, 0]) {
            driver.get(CONTEXT_FLAGS) & FORWARD_COMPATIBLE == 0
        } else {
            !features.is_es([2, 0])
        };
        driver.has |= u32::from(has_fixed_arrays) << Has::FixedArrays as u32
            | u32::from(has_fixed_arrays && features.is_gl([1, 4])) << Has::AllFixedArrays as u32;
        if has_shaders || features.has("GL_ARB_vertex_program") {
            driver.attributes = driver.get(MAX_VERTEX_ATTRIBS) as u32;
        }
        if has_fixed_arrays && (features.is_gl([1, 3]) || !driver.is_desktop) {
            driver.texture_units = driver.get(if has_shaders { MAX_TEXTURE_COORDS } else { MAX_TEXTURE_UNITS }) as u32;
        }
        Some(driver)
    }

    pub fn has(&self, feature: Has) -> bool {
        self.has >> feature as u32 & 1 == 1
    }

    /// `name` stands for at most four values.
    pub fn get_four(&self, name: u32) -> [i32; 4] {
        // SAFETY: it stores no more.
        unsafe { self.get_integer.output([name as usize]) }
    }

    pub fn get(&self, name: u32) -> i64 {
        self.get_four(name)[0].into()
    }

    pub fn get_if(&self, feature: Has, name: u32) -> i64 {
        if self.has(feature) { self.get(name) } else { 0 }
    }

    pub fn is_enabled(&self, name: u32) -> bool {
        // SAFETY: it takes no pointer.
        unsafe { self.is_enabled.call([name as usize]) as u8 != 0 }
    }

    /// The answer of a function that takes an object and the name of one value.
    pub fn ask<T: Default>(&self, entry: Option<Entry>, object: u32, name: u32) -> T {
        // SAFETY: callers ask for an integer, or for a pointer as a `usize`.
        entry.map(|entry| unsafe { entry.output([object as usize, name as usize]) }).unwrap_or_default()
    }
}

impl State for Driver {
    fn integer(&self, name: u32) -> i64 {
        let feature = match name {
            sizes::ARRAY_BUFFER_BINDING | sizes::ELEMENT_ARRAY_BUFFER_BINDING => Has::Buffers,
            sizes::PIXEL_UNPACK_BUFFER_BINDING => Has::PixelBuffers,
            sizes::DRAW_INDIRECT_BUFFER_BINDING => Has::IndirectBuffers,
            sizes::QUERY_BUFFER_BINDING => Has::QueryBuffers,
            // The settings for unpacking. Nothing is captured that GL packs.
            0x0cf5 => return self.get(name),
            0x0cf2..=0x0cf4 => Has::Rows,
            0x806d | 0x806e => Has::Images,
            0x9127..=0x912a => Has::Blocks,
            _ => return 0,
        };
        self.get_if(feature, name)
    }
}
