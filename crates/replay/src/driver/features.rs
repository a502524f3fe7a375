//! The version and extensions of a context.

use std::fmt;

use gpuscope_api::gl::sizes::*;
use rustc_hash::FxHashSet;

use crate::registry;

#[derive(Default)]
pub struct Features {
    pub is_es: bool,
    /// It makes no object of a name that it did not hand out.
    pub is_core: bool,
    pub version: [u8; 2],
    pub extensions: FxHashSet<String>,
}

impl Features {
    /// From `GL_VERSION`.
    pub fn of_version(text: &str) -> Self {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let version = [(); 2].map(|()| numbers.next().unwrap_or(0));
        Self { is_es: text.starts_with("OpenGL ES"), version, ..Self::default() }
    }

    pub fn is_gl(&self, least: [u8; 2]) -> bool {
        !self.is_es && self.version >= least
    }

    pub fn is_gles(&self, least: [u8; 2]) -> bool {
        self.is_es && self.version >= least
    }

    /// An extension, or a version as the registry names it.
    pub fn has(&self, provider: &str) -> bool {
        let version = |prefix| {
            let (major, minor) = provider.strip_prefix(prefix)?.split_once('_')?;
            Some([major.parse().ok()?, minor.parse().ok()?])
        };
        match (version("GL_VERSION_"), version("GL_ES_VERSION_")) {
            (Some(version), _) => self.is_gl(version),
            (_, Some(version)) => self.is_gles(version),
            _ if provider == "GL_VERSION_ES_CM_1_0" => self.is_es && self.version[0] == 1,
            _ => self.extensions.contains(provider),
        }
    }

    /// The name under which the context has this function, if it does.
    pub fn provided(&self, function: usize) -> Option<usize> {
        registry::aliases(function).find(|&alias| registry::providers(alias).any(|provider| self.has(provider)))
    }

    /// Among those that the size of a call's data can depend on.
    pub fn lacking_settings(&self) -> Vec<u32> {
        const NEVER: [u8; 2] = [u8::MAX; 2];
        /// Their names, and the versions of GL and GLES and the ends of the extensions' names that have them.
        type Settings = (&'static [u32], [u8; 2], [u8; 2], &'static str);
        const ALL: [Settings; 11] = [
            (&[PIXEL_PACK_BUFFER_BINDING, PIXEL_UNPACK_BUFFER_BINDING], [2, 1], [3, 0], "_pixel_buffer_object"),
            (&[ARRAY_BUFFER_BINDING, ELEMENT_ARRAY_BUFFER_BINDING], [1, 5], [1, 1], "_vertex_buffer_object"),
            (&[DRAW_INDIRECT_BUFFER_BINDING], [4, 0], [3, 1], "_ARB_draw_indirect"),
            (&[QUERY_BUFFER_BINDING], [4, 4], NEVER, "_query_buffer_object"),
            (&[0x0cf2, 0x0cf3, 0x0cf4], [1, 0], [3, 0], "_unpack_subimage"),
            (&[0x0d02, 0x0d03, 0x0d04], [1, 0], [3, 0], "_pack_subimage"),
            (&[0x0d00], [1, 0], NEVER, "_EXT_texture3D"),
            (&[0x8758], NEVER, NEVER, "_MESA_pack_invert"),
            (&[0x806d, 0x806e], [1, 2], [3, 0], "_EXT_texture3D"),
            (&[0x806b, 0x806c], [1, 2], NEVER, "_EXT_texture3D"),
            (
                &[0x9127, 0x9128, 0x9129, 0x912a, 0x912b, 0x912c, 0x912d, 0x912e],
                [4, 2],
                NEVER,
                "_texture_pixel_storage",
            ),
        ];
        let has = |&(_, gl, gles, ending): &Settings| {
            self.is_gl(gl) || self.is_gles(gles) || self.extensions.iter().any(|name| name.ends_with(ending))
        };
        ALL.iter().filter(|settings| !has(settings)).flat_map(|settings| settings.0).copied().collect()
    }
}

impl fmt::Display for Features {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ([major, minor], es) = (self.version, if self.is_es { " ES" } else { "" });
        write!(out, "OpenGL{es} {major}.{minor}{}", if self.is_core { " core" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use gpuscope_api::gl;

    use super::*;

    #[test]
    fn a_function_is_found_under_the_name_that_the_context_has() {
        let provided = |version, extension: &str, name: &str| {
            let extensions = FxHashSet::from_iter([extension.into()]);
            let features = Features { extensions, ..Features::of_version(version) };
            features.provided(gl::index_of(name.bytes()).unwrap()).map(gl::name)
        };
        assert_eq!(provided("4.5 (Core Profile) Mesa 22.3.6", "", "glGenFramebuffersEXT"), Some("glGenFramebuffers"));
        assert_eq!(provided("OpenGL ES 2.0", "", "glGenVertexArrays"), None);
        let array = provided("OpenGL ES 2.0", "GL_OES_vertex_array_object", "glGenVertexArrays");
        assert_eq!(array, Some("glGenVertexArraysOES"));
        assert_eq!(provided("OpenGL ES 3.2 Mesa", "", "glBegin"), None);
        assert_eq!(provided("OpenGL ES-CM 1.1", "", "glLoadIdentity"), Some("glLoadIdentity"));
    }
}
