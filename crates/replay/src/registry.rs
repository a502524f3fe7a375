//! What the registry says of a GL function beyond its signature. A function is its index in [`gpuscope_api::gl`].

use self::generated::{ALIASES, OBJECTS, PROVIDED, PROVIDERS};

#[rustfmt::skip]
#[path = "generated/gl.rs"]
mod generated;

/// A kind of number that the driver chooses, and that may differ from the recorded one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    /// A program of `ARB_vertex_program` and its kin.
    Assembly,
    Buffer,
    Feedback,
    Fence,
    Framebuffer,
    /// Of a bindless texture or image.
    Handle,
    List,
    Pipeline,
    /// Or a shader.
    Program,
    Query,
    Renderbuffer,
    Sampler,
    Sync,
    Texture,
    VertexArray,
    /// These three count within a program.
    Location,
    StorageBlock,
    UniformBlock,
    /// The parameter beside it says which kind.
    TypedByNext,
    TypedByPrevious,
}

impl Object {
    /// By a texture target, or by the identifier that goes with a label.
    pub fn of_type(type_name: u64) -> Self {
        match type_name {
            0x82e0 | 0x9151 => Self::Buffer,
            0x82e1 | 0x82e2 | 0x8b40 | 0x8b48 => Self::Program,
            0x82e3 | 0x9153 => Self::Query,
            0x82e4 | 0x8a4f => Self::Pipeline,
            0x82e6 => Self::Sampler,
            0x82e7 => Self::List,
            0x8074 | 0x9154 => Self::VertexArray,
            0x8d40 => Self::Framebuffer,
            0x8d41 => Self::Renderbuffer,
            0x8e22 => Self::Feedback,
            _ => Self::Texture,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Assembly => "assembly program",
            Self::Buffer => "buffer",
            Self::Feedback => "transform feedback",
            Self::Fence => "fence",
            Self::Framebuffer => "framebuffer",
            Self::Handle => "texture handle",
            Self::List => "display list",
            Self::Pipeline => "program pipeline",
            Self::Program => "program or shader",
            Self::Query => "query",
            Self::Renderbuffer => "renderbuffer",
            Self::Sampler => "sampler",
            Self::Sync => "sync",
            Self::Texture => "texture",
            Self::VertexArray => "vertex array",
            _ => "object",
        }
    }
}

fn rows<T>(table: &'static [T], function: usize, key: fn(&T) -> u16) -> impl Iterator<Item = &'static T> {
    let first = table.partition_point(|row| usize::from(key(row)) < function);
    table[first..].iter().take_while(move |row| usize::from(key(row)) == function)
}

/// The result has the position after the last parameter.
pub fn object(function: usize, position: usize) -> Option<Object> {
    rows(&OBJECTS, function, |row| row.0).find(|row| usize::from(row.1) == position).map(|row| row.2)
}

/// The versions, such as `GL_VERSION_3_0`, and the extensions that have it.
pub fn providers(function: usize) -> impl Iterator<Item = &'static str> {
    static NAMES: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| PROVIDERS.lines().collect());
    rows(&PROVIDED, function, |row| row.0).map(|row| NAMES[usize::from(row.1)])
}

/// The function that it is another name for, or itself.
pub fn original(function: usize) -> usize {
    rows(&ALIASES, function, |row| row.0).next().map_or(function, |row| row.1.into())
}

/// Itself, and then every name of the same function.
pub fn aliases(function: usize) -> impl Iterator<Item = usize> {
    let original = original(function);
    let others = ALIASES.iter().filter(move |row| usize::from(row.1) == original).map(|row| row.0.into());
    [function, original].into_iter().chain(others)
}

#[cfg(test)]
mod tests {
    use gpuscope_api::gl;

    use super::*;

    fn index(name: &str) -> usize {
        gl::index_of(name.bytes()).unwrap()
    }

    #[test]
    fn the_tables_are_in_step_with_the_functions() {
        let objects = |name| Vec::from_iter((0..3).map(|position| object(index(name), position)));
        assert_eq!(objects("glBindTexture"), [None, Some(Object::Texture), None]);
        assert_eq!(objects("glProgramUniform1f"), [Some(Object::Program), Some(Object::Location), None]);
        assert_eq!(objects("glBindProgramARB"), [None, Some(Object::Assembly), None]);
        assert_eq!(objects("glFenceSync"), [None, None, Some(Object::Sync)]);
        assert!(providers(index("glTextureView")).eq(["GL_VERSION_4_3", "GL_ARB_texture_view"]));
        assert_eq!(original(index("glBufferDataARB")), index("glBufferData"));
    }

    /// The driver is given the arguments of one name under another.
    #[test]
    fn aliases_take_the_same_words() {
        let floats = |function| {
            use gpuscope_api::Kind::{Float32, Float64};
            Vec::from_iter(gl::words(function).map(|word| [Float32, Float64].map(|kind| word.0 == kind)))
        };
        for &(alias, original) in &ALIASES {
            assert_eq!(floats(alias.into()), floats(original.into()), "{}", gl::name(alias.into()));
        }
    }
}
