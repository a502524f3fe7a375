//! C data that nests, as Vulkan's does. Types refer to each other by their index in [`crate::vulkan::TYPES`].

use crate::Kind;

#[derive(Debug, Clone, Copy)]
pub enum Type {
    /// With its size.
    Scalar(Kind, u8),
    /// A C string in an array of this size.
    Chars(u16),
    /// The type and number of an array's elements, and the offset of the member that says how many are in use.
    Inline(u16, u16, Option<u16>),
    /// Its name and size, and each member's name, offset and type. A union's members overlap.
    Struct(&'static str, u16, &'static [(&'static str, u16, u16)]),
    /// This and the rest are pointers that the probe follows.
    One(u16),
    Array(u16),
    Text,
    Bytes,
    /// A `pNext`. Its structs are found by their `sType` in [`crate::vulkan::CHAINED`].
    Chain,
}
