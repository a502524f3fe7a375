//! Which vertices a draw reads.

use super::table::Names;
use crate::Function;
use crate::gl::patterns::is_among;
use crate::gl::stem;

/// The positions of a draw's parameters, where it has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Draw {
    pub first: Option<usize>,
    /// Without it the numbers lie in commands, or with the device.
    pub count: Option<usize>,
    /// Of its indices.
    pub kind: Option<usize>,
    pub indices: Option<usize>,
    /// The highest index, as the program states it.
    pub end: Option<usize>,
    pub base_vertex: Option<usize>,
    pub instances: Option<usize>,
    pub base_instance: Option<usize>,
    /// With it, `first`, `count`, `indices` and `base_vertex` are arrays of so many.
    pub draws: Option<usize>,
    pub commands: Option<usize>,
}

/// One draw of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    /// The first vertex, or where the indices are.
    pub start: u64,
    /// 0 if it draws nothing.
    pub count: u64,
    pub base_vertex: i64,
    /// The first, and how many.
    pub instances: [u64; 2],
}

impl Draw {
    /// `None` unless the function draws from vertex arrays.
    pub fn of(function: &Function) -> Option<Self> {
        let draws =
            "glDraw*Arrays* glDraw*Element* glMulti*Draw*Arrays* glMulti*Draw*Element* glDrawTransformFeedback*";
        let (names, is_multiple) = (Names(function), function.name.starts_with("glMulti"));
        let is_plain = !is_among("glMultiMode* *ElementArray *MeshArrays", stem(function.name));
        is_among(draws, function.name).then(|| Self {
            first: names.at("first").or(names.at("start").filter(|_| names.at("end").is_none())),
            count: names.at("count").filter(|_| is_plain),
            kind: names.at("type"),
            indices: names.at("indices"),
            end: names.at("end"),
            base_vertex: names.at("basevertex"),
            instances: names.at("instancecount primcount").filter(|_| !is_multiple),
            base_instance: names.at("baseinstance"),
            draws: names.at("maxdrawcount drawcount primcount").filter(|_| is_multiple),
            commands: names.at("indirect"),
        })
    }

    /// The draws of an indirect call whose indices have `width` bytes, or 0. `read` gives so many bytes from that far
    /// into its commands. `None` if only the device knows them.
    pub fn indirect_parts<B: AsRef<[u8]>>(
        &self,
        function: &Function,
        arguments: &[u64],
        width: usize,
        read: impl Fn(u64, u64) -> Option<B>,
    ) -> Option<Vec<Part>> {
        (!is_among("*Count* *Bindless*", function.name)).then_some(())?;
        let size = if width == 0 { 16 } else { 20 };
        let stride = function.argument("stride", arguments).filter(|&stride| stride as i64 > 0).unwrap_or(size);
        let part = |index: u64| {
            let bytes = read(index.checked_mul(stride)?, size)?;
            let word = |at: usize| bytes.as_ref().as_chunks().0.get(at).copied().map(u32::from_ne_bytes);
            let (start, base_vertex, base_instance) = match width {
                0 => (word(2)?.into(), 0, word(3)?),
                _ => (u64::from(word(2)?) * width as u64, (word(3)? as i32).into(), word(4)?),
            };
            let count = if word(1)? == 0 { 0 } else { word(0)?.into() };
            Some(Part { start, count, base_vertex, instances: [base_instance.into(), word(1)?.into()] })
        };
        (0..self.draws.map_or(1, |at| (arguments[at] as i64).max(0) as u64)).map(part).collect()
    }
}

/// Of one index. `None` for a type that GL refuses.
pub fn index_bytes(kind: u32) -> Option<usize> {
    [0x1401, 0x1403, 0x1405].iter().position(|&known| known == kind).map(|power| 1 << power)
}

/// Among indices of `width` bytes each, apart from the one that restarts a primitive.
pub fn highest_index(indices: &[u8], width: usize, restart: Option<u32>) -> Option<u32> {
    fn scan<const N: usize>(indices: &[u8], restart: Option<u32>, read: impl Fn([u8; N]) -> u32) -> Option<u32> {
        indices.as_chunks().0.iter().map(|&bytes| read(bytes)).filter(|&index| Some(index) != restart).max()
    }
    match width {
        1 => scan(indices, restart, |[index]| index.into()),
        2 => scan(indices, restart, |bytes| u16::from_ne_bytes(bytes).into()),
        _ => scan(indices, restart, u32::from_ne_bytes),
    }
}
