//! How many bytes GL reads or writes behind a pointer: what the registry says, and one table for the rest.
//!
//! Arguments are words as the probe records them: signed ones extended to 64 bits. They may be anything at all, since
//! they come from programs and files. A count that GL would refuse gives no bytes, and sums saturate.

mod draws;
mod pixels;
mod table;
#[cfg(test)]
mod tests;
mod vertices;

pub use self::draws::{Draw, Part, highest_index, index_bytes};
pub use self::vertices::{FIXED_ARRAYS, FixedArray, Interleaved, interleaved, vertex_bytes};
use crate::{Count, Element, Function, Target, Width};

pub const ARRAY_BUFFER_BINDING: u32 = 0x8894;
pub const ELEMENT_ARRAY_BUFFER_BINDING: u32 = 0x8895;
pub const PIXEL_PACK_BUFFER_BINDING: u32 = 0x88ed;
pub const PIXEL_UNPACK_BUFFER_BINDING: u32 = 0x88ef;
pub const DRAW_INDIRECT_BUFFER_BINDING: u32 = 0x8f43;
pub const QUERY_BUFFER_BINDING: u32 = 0x9193;

/// The name under which `glGetIntegerv` gives the buffer at a target.
pub fn binding_of(target: u32) -> Option<u32> {
    Some(match target {
        0x8892 => ARRAY_BUFFER_BINDING,
        0x8893 => ELEMENT_ARRAY_BUFFER_BINDING,
        0x88eb => PIXEL_PACK_BUFFER_BINDING,
        0x88ec => PIXEL_UNPACK_BUFFER_BINDING,
        0x8f3f => DRAW_INDIRECT_BUFFER_BINDING,
        // Uniforms.
        0x8a11 => 0x8a28,
        // Textures, and the two ends of a copy.
        0x8c2a | 0x8f36 | 0x8f37 => target,
        // Transform feedback, storage, dispatches, queries, atomic counters and parameters.
        0x8c8e | 0x90d2 | 0x90ee | 0x9192 | 0x92c0 | 0x80ee => target + 1,
        _ => return None,
    })
}

/// The current context.
pub trait State {
    /// What `glGetIntegerv` gives for a buffer's binding or a setting of the pixel store. 0 if the context lacks it.
    fn integer(&self, name: u32) -> i64;

    /// What `glGetTexLevelParameteriv` gives. Only the readers of whole textures need it.
    fn level(&self, _target: u32, _level: i32, _name: u32) -> Option<i64> {
        None
    }
}

/// What lies behind a pointer in one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// An input has so many bytes, and an output at most so many.
    Bytes(u64),
    /// GL does not follow it: it is an offset into a bound buffer, or a handle.
    Number,
    /// Texts, or a list of attributes, which the parameter's [`Target`] describes.
    Ended,
    /// GL keeps it, and each draw reads from it: see [`vertex_bytes`] and [`Draw`].
    Vertices,
    /// GL keeps it, and later calls write at most so many bytes.
    Kept(u64),
    /// So many pointers to indices in the program's memory. The parameter `count` has the length of each list.
    IndexLists(u64),
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    size: Size,
    /// While this binding names a buffer, the pointer is an offset into that.
    pub binding: Option<u32>,
    pub is_output: bool,
    /// Of one element: 1 where the memory has no type.
    pub width: u8,
}

/// Numbers are positions of parameters, unless their names say otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Size {
    Unknown,
    Number,
    Ended,
    Vertices,
    Bytes(usize),
    Elements(Count),
    Kept(usize),
    /// Of `kind`'s width each.
    Typed {
        count: usize,
        kind: usize,
    },
    IndexLists(usize),
    /// So many commands of `bytes` each.
    Commands {
        bytes: u8,
        count_and_stride: Option<[usize; 2]>,
    },
    /// For the buffer that it names.
    ClearValue(usize),
    Pixel {
        format: usize,
        kind: usize,
    },
    Image {
        format: usize,
        kind: usize,
        sides: [Option<usize>; 3],
    },
    Bitmap(Option<[usize; 2]>),
    Compressed {
        bytes: usize,
        sides: [Option<usize>; 3],
    },
    /// A level of the texture at the first parameter's target, as stored or in a format and type.
    Level(Option<[usize; 2]>),
    /// The order and stride along each axis of an evaluator.
    ControlPoints([Option<[usize; 2]>; 2]),
}

impl Rule {
    /// `None` if the parameter is no pointer. It searches the table, so callers keep what it gives.
    pub fn of(function: &Function, position: usize) -> Option<Self> {
        let parameter = function.parameters.get(position).filter(|parameter| parameter.type_name.contains('*'))?;
        let (registered, element) = match parameter.target {
            Target::Opaque => (Size::Unknown, None),
            Target::Elements { element, count, .. } => (Size::Elements(count), Some(element)),
            Target::Output(element) => (Size::Elements(Count::Fixed(1)), Some(element)),
            Target::OutputText { capacity } => (Size::Bytes(capacity), None),
            Target::Attributes { element, .. } => (Size::Ended, Some(element)),
            _ => (Size::Ended, None),
        };
        let element = element.or_else(|| element_of(parameter.type_name));
        let (size, binding) = table::find(function, position).unwrap_or((registered, None));
        let is_output = !parameter.type_name.starts_with("const") && size != Size::Number;
        Some(Self { size, binding, is_output, width: element.map_or(1, Element::bytes) as u8 })
    }

    /// Whether some calls have an extent that is known.
    pub fn is_known(&self) -> bool {
        self.size != Size::Unknown
    }

    /// Whether its extent is [`Extent::Kept`].
    pub fn is_kept(&self) -> bool {
        matches!(self.size, Size::Kept(_))
    }

    /// Whether the registry's [`Target`] says all that there is to say.
    pub fn is_plain(&self, target: Target) -> bool {
        let same_count =
            matches!((self.size, target), (Size::Elements(ours), Target::Elements { count, .. }) if ours == count);
        self.binding.is_none() && target != Target::Opaque && (same_count || !matches!(target, Target::Elements { .. }))
    }

    /// `arguments` has a word for each parameter. Only scalars are looked at, and state only if it matters.
    pub fn extent(&self, arguments: &[u64], state: &impl State) -> Extent {
        let is_bound = self.binding.is_some_and(|binding| state.integer(binding) != 0);
        let count = |at: usize| (arguments[at] as i64).max(0) as u64;
        let name = |at: usize| arguments[at] as u32;
        let elements = |count: u64| count.saturating_mul(self.width.into());
        let store = || pixels::Store::read(state, self.is_output);
        let bytes = match self.size {
            Size::IndexLists(at) if is_bound => Some(elements(count(at))),
            _ if is_bound => return Extent::Number,
            Size::Unknown => None,
            Size::Number => return Extent::Number,
            Size::Ended => return Extent::Ended,
            Size::Vertices => return Extent::Vertices,
            Size::Kept(at) => return Extent::Kept(elements(count(at))),
            Size::IndexLists(at) => return Extent::IndexLists(count(at)),
            Size::Bytes(at) => Some(count(at)),
            Size::Elements(Count::Fixed(count)) => Some(elements(count as u64)),
            Size::Elements(Count::Times(at, factor)) => Some(elements(count(at).saturating_mul(factor as u64))),
            Size::Elements(Count::Named(at)) => super::value_count(arguments[at]).map(|count| elements(count as u64)),
            Size::Elements(Count::Written { capacity, .. }) => Some(elements(count(capacity))),
            Size::Typed { count: at, kind } => {
                vertices::type_bytes(name(kind)).map(|one| count(at).saturating_mul(one))
            }
            Size::Commands { bytes, count_and_stride } => {
                let [count, stride] = count_and_stride.map_or([1, 0], |positions| positions.map(count));
                Some(strided(count, stride, bytes.into()))
            }
            Size::ClearValue(at) => Some(elements(if name(at) == COLOR { 4 } else { 1 })),
            Size::Pixel { format, kind } => pixels::bits(name(format), name(kind)).map(|bits| bits.div_ceil(8)),
            Size::Image { format, kind, sides } => {
                pixels::bits(name(format), name(kind)).map(|bits| store().image(bits, sides.map(|at| at.map(count))))
            }
            Size::Bitmap(sides) => {
                let [width, height] = sides.map_or([32; 2], |sides| sides.map(count));
                Some(store().image(1, [Some(width), Some(height), None]))
            }
            Size::Compressed { bytes, sides } => {
                Some(pixels::compressed(state, self.is_output, count(bytes), sides.map(|at| at.map(count))))
            }
            Size::Level(layout) => pixels::level(state, name(0), name(1) as i32, layout.map(|at| at.map(name))),
            Size::ControlPoints(axes) => {
                vertices::control_points(name(0), axes.into_iter().flatten().map(|at| at.map(count))).map(elements)
            }
        };
        bytes.map_or(Extent::Unknown, Extent::Bytes)
    }
}

const COLOR: u32 = 0x1800;

/// Up to the end of the last item. A stride of 0 means that they touch.
fn strided(count: u64, stride: u64, item: u64) -> u64 {
    let stride = if stride == 0 { item } else { stride };
    count.checked_sub(1).map_or(0, |before| before.saturating_mul(stride).saturating_add(item))
}

/// What a pointer of this C type leads to, for those that the registry gives no length. `None` for untyped memory.
pub fn element_of(type_name: &str) -> Option<Element> {
    use crate::Kind::*;
    let (kind, width) = match type_name.trim_start_matches("const ").strip_suffix('*')? {
        "GLboolean" => (Bool, Width::Bits8),
        "GLshort" => (Int, Width::Bits16),
        "GLushort" => (Uint, Width::Bits16),
        "GLint" | "GLsizei" | "GLfixed" | "EGLint" | "int" => (Int, Width::Bits32),
        "GLuint" | "GLenum" => (Uint, Width::Bits32),
        "GLint64" | "GLint64EXT" => (Int, Width::Bits64),
        "GLuint64" | "GLuint64EXT" => (Uint, Width::Bits64),
        "GLfloat" => (Float32, Width::Bits32),
        "GLdouble" => (Float64, Width::Bits64),
        _ => return None,
    };
    Some(Element(kind, width))
}
