//! The bytes of vertex arrays in the program's memory.

use super::strided;

const BGRA: i64 = 0x80e1;
const UNSIGNED_BYTE: u32 = 0x1401;
const FLOAT: u32 = 0x1406;

/// One of the arrays from before shaders, with its names for `glGet`.
pub struct FixedArray {
    /// As in the names of its functions.
    pub word: &'static str,
    pub switch: u32,
    /// Or the size itself, where that cannot be chosen.
    size: u32,
    /// 0 for flags, which have no type.
    kind: u32,
    stride: u32,
    pub pointer: u32,
    pub binding: u32,
}

/// The four that GLES 1 has too come first, in the order of [`Interleaved::arrays`].
pub static FIXED_ARRAYS: [FixedArray; 8] = [
    FixedArray::new("TexCoord", [0x8078, 0x8088, 0x8089, 0x808a, 0x8092, 0x889a]),
    FixedArray::new("Color", [0x8076, 0x8081, 0x8082, 0x8083, 0x8090, 0x8898]),
    FixedArray::new("Normal", [0x8075, 3, 0x807e, 0x807f, 0x808f, 0x8897]),
    FixedArray::new("Vertex", [0x8074, 0x807a, 0x807b, 0x807c, 0x808e, 0x8896]),
    FixedArray::new("Index", [0x8077, 1, 0x8085, 0x8086, 0x8091, 0x8899]),
    FixedArray::new("EdgeFlag", [0x8079, 1, 0, 0x808c, 0x8093, 0x889b]),
    FixedArray::new("FogCoord", [0x8457, 1, 0x8454, 0x8455, 0x8456, 0x889d]),
    FixedArray::new("SecondaryColor", [0x845e, 0x845a, 0x845b, 0x845c, 0x845d, 0x889c]),
];

impl FixedArray {
    const fn new(word: &'static str, [switch, size, kind, stride, pointer, binding]: [u32; 6]) -> Self {
        Self { word, switch, size, kind, stride, pointer, binding }
    }

    /// Whether its `gl…Pointer` takes a size, and a type.
    pub fn choices(&self) -> [bool; 2] {
        [self.size > 4, self.kind != 0]
    }

    /// Its size, type and stride. `get` is `glGetIntegerv`.
    pub fn layout(&self, get: impl Fn(u32) -> i32) -> [i32; 3] {
        let [has_size, has_kind] = self.choices();
        let size = if has_size { get(self.size) } else { self.size as i32 };
        [size, if has_kind { get(self.kind) } else { UNSIGNED_BYTE as i32 }, get(self.stride)]
    }
}

/// Of one component, index, or name of a display list.
pub fn type_bytes(kind: u32) -> Option<u64> {
    Some(match kind {
        0x1400 | UNSIGNED_BYTE => 1,
        // Shorts, GL_2_BYTES and halves.
        0x1402 | 0x1403 | 0x1407 | 0x140b | 0x8d61 => 2,
        0x1408 => 3,
        // Ints, floats, GL_4_BYTES and fixed point.
        0x1404..=FLOAT | 0x1409 | 0x140c => 4,
        // Doubles and long ints.
        0x140a | 0x140e | 0x140f => 8,
        _ => return None,
    })
}

/// From an array's pointer to the end of its first `count` vertices. `None` for a type that we do not know.
pub fn vertex_bytes(size: i64, kind: u32, stride: i64, count: u64) -> Option<u64> {
    let one = match kind {
        // Ten or eleven bits a component.
        0x8368 | 0x8d9f | 0x8c3b | 0x8df6 | 0x8df7 => 4,
        _ => type_bytes(kind)? * if size == BGRA { 4 } else { size.clamp(0, 4) as u64 },
    };
    Some(strided(count, stride.max(0) as u64, one))
}

/// A format of `glInterleavedArrays`.
#[derive(Debug, PartialEq, Eq)]
pub struct Interleaved {
    /// The size, type and offset of the texture coordinates, colours, normals and vertices, where it has them.
    pub arrays: [Option<(u8, u32, u8)>; 4],
    pub stride: u8,
}

pub fn interleaved(format: u32) -> Option<Interleaved> {
    /// From `GL_V2F` on. A colour of size 1 is four bytes.
    const SIZES: [[u8; 4]; 14] = [
        [0, 0, 0, 2],
        [0, 0, 0, 3],
        [0, 1, 0, 2],
        [0, 1, 0, 3],
        [0, 3, 0, 3],
        [0, 0, 3, 3],
        [0, 4, 3, 3],
        [2, 0, 0, 3],
        [4, 0, 0, 4],
        [2, 1, 0, 3],
        [2, 3, 0, 3],
        [2, 0, 3, 3],
        [2, 4, 3, 3],
        [4, 4, 3, 4],
    ];
    let mut stride = 0;
    let arrays = SIZES.get(format.checked_sub(0x2a20)? as usize)?.map(|words| {
        stride += 4 * words;
        let (size, kind) = if words == 1 { (4, UNSIGNED_BYTE) } else { (words, FLOAT) };
        (words != 0).then_some((size, kind, stride - 4 * words))
    });
    Some(Interleaved { arrays, stride })
}

/// How many values an evaluator's points span, given the order and the stride along each axis.
pub fn control_points(target: u32, axes: impl Iterator<Item = [u64; 2]>) -> Option<u64> {
    /// Colours, indices, normals, texture coordinates and vertices, from `GL_MAP1_COLOR_4` or `GL_MAP2_COLOR_4` on.
    const COMPONENTS: [u64; 9] = [4, 1, 3, 1, 2, 3, 4, 3, 4];
    let mut values = *COMPONENTS.get((target & !0x20).checked_sub(0x0d90)? as usize)?;
    for [order, stride] in axes {
        let Some(steps) = order.checked_sub(1) else { return Some(0) };
        values = values.saturating_add(steps.saturating_mul(stride));
    }
    Some(values)
}
