//! Lays types out as a 64-bit C compiler does, and describes each twice: in full for the recorder, and as the
//! pointers to follow for the probe. Both list a struct's pointers in the same order.

use std::collections::BTreeMap;

use super::registry::{Declaration, Registry, Type};
use super::rules;

/// A list in which equal entries are one.
#[derive(Default)]
pub struct Table(pub Vec<String>, BTreeMap<String, usize>);

impl Table {
    pub fn index(&mut self, entry: String) -> usize {
        *self.1.entry(entry).or_insert_with_key(|entry| {
            self.0.push(entry.clone());
            self.0.len() - 1
        })
    }
}

#[derive(Clone)]
pub struct Laid {
    /// Its place among the recorder's types.
    pub index: usize,
    pub size: usize,
    align: usize,
    pub links: Vec<Link>,
}

/// A pointer that the probe follows. The offsets in `count` are from the start of the pointer's own struct.
#[derive(Clone)]
pub struct Link {
    offset: usize,
    /// Of its own struct, where that lies inside another.
    base: usize,
    count: String,
    /// The size and the links of one element.
    element: (usize, [usize; 2]),
}

pub struct Scalar {
    pub kind: String,
    pub rust: &'static str,
    pub size: usize,
}

/// The struct or the parameter list that a pointer is in.
pub struct Owner<'a> {
    pub name: &'a str,
    pub is_chained: bool,
    pub fields: Vec<(&'a Declaration, usize)>,
}

pub struct Types<'a> {
    pub registry: &'a Registry,
    pub types: Table,
    /// The names of the groups.
    pub enumerations: Table,
    pub links: Vec<String>,
    link_lists: BTreeMap<Vec<String>, [usize; 2]>,
    structs: BTreeMap<&'a str, Option<Laid>>,
}

impl<'a> Types<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let (types, enumerations, links, link_lists, structs) = Default::default();
        Self { registry, types, enumerations, links, link_lists, structs }
    }

    pub fn scalar(&mut self, name: &str) -> Option<Scalar> {
        let registry = self.registry;
        let name = registry.original(name);
        let mut named = |kind: &str, group: Option<&str>| match group.filter(|&g| registry.groups.contains_key(g)) {
            Some(group) => format!("{kind}(E + {})", self.enumerations.index(group.into())),
            None => "Uint".into(),
        };
        let is_wide = |bits: &str| {
            let mut types = registry.types.values();
            types.any(|t| matches!(t, Type::Flags { is_wide: true, bits: Some(own) } if own == bits))
        };
        let flags = |is_wide| if is_wide { "u64" } else { "u32" };
        let (kind, rust) = match (name, registry.types.get(name)) {
            ("VkRemoteAddressNV" | "VkDeviceAddress", _) | (_, Some(Type::Handle | Type::Callback)) => {
                ("Pointer".into(), "u64")
            }
            (_, Some(Type::Enum)) if name.contains("FlagBits") => (named("Bitmask", Some(name)), flags(is_wide(name))),
            (_, Some(Type::Enum)) => (named("Enum", Some(name)), "i32"),
            (_, Some(Type::Flags { is_wide, bits })) => (named("Bitmask", bits.as_deref()), flags(*is_wide)),
            ("VkBool32", _) => ("Bool".into(), "u32"),
            ("float", _) => ("Float32".into(), "f32"),
            ("double", _) => ("Float64".into(), "f64"),
            ("int8_t", _) => ("Int".into(), "i8"),
            ("int16_t", _) => ("Int".into(), "i16"),
            ("int" | "int32_t", _) => ("Int".into(), "i32"),
            ("int64_t", _) => ("Int".into(), "i64"),
            ("char" | "uint8_t", _) => ("Uint".into(), "u8"),
            ("uint16_t", _) => ("Uint".into(), "u16"),
            ("uint32_t" | "VkSampleMask" | "xcb_window_t" | "xcb_visualid_t", _) => ("Uint".into(), "u32"),
            ("uint64_t" | "size_t" | "VkDeviceSize" | "Window" | "VisualID" | "RROutput", _) => ("Uint".into(), "u64"),
            _ => return None,
        };
        Some(Scalar { kind, rust, size: rust[1..].parse::<usize>().ok()? / 8 })
    }

    /// `None` if its layout is not known.
    pub fn named(&mut self, name: &'a str) -> Option<Laid> {
        let name = self.registry.original(name);
        let Some(Type::Struct { members, is_union, is_chained }) = self.registry.types.get(name) else {
            let Scalar { kind, size, .. } = self.scalar(name)?;
            return Some(self.plain(format!("Scalar({kind}, {size})"), size));
        };
        if !self.structs.contains_key(name) {
            // A struct that points to its own kind finds this.
            self.structs.insert(name, None);
            let laid = self.lay_out(name, members, *is_union, *is_chained);
            self.structs.insert(name, laid);
        }
        self.structs[name].clone()
    }

    fn plain(&mut self, description: String, size: usize) -> Laid {
        Laid { index: self.types.index(description), size, align: size, links: Vec::new() }
    }

    fn lay_out(&mut self, name: &'a str, members: &'a [Declaration], is_union: bool, is_chained: bool) -> Option<Laid> {
        let (mut owner, mut values) = (Owner { name, is_chained, fields: Vec::new() }, Vec::new());
        let (mut size, mut align) = (0usize, 1);
        for member in members {
            let value = self.value(member, &owner)?;
            let offset = if is_union { 0 } else { size.next_multiple_of(value.align) };
            (size, align) = (size.max(offset + value.size), align.max(value.align));
            owner.fields.push((member, offset));
            values.push(value);
        }
        let (mut described, mut links) = (Vec::new(), Vec::new());
        for (&(member, offset), mut value) in owner.fields.iter().zip(values) {
            if member.name == "sType" || is_union && !value.links.is_empty() {
                continue;
            }
            let moved = value.links.drain(..);
            links.extend(moved.map(|link| Link { base: link.base + offset, ..link }));
            if let Some((index, link)) = self.pointer(member, offset, &owner).filter(|_| !is_union) {
                value.index = index;
                links.push(link);
            }
            described.push(format!("({:?}, {offset}, {})", member.name, value.index));
        }
        let size = size.next_multiple_of(align);
        let index = self.types.index(format!("Struct({name:?}, {size}, &[{}])", described.join(", ")));
        Some(Laid { index, size, align, links })
    }

    /// A member as it lies in its struct, where a pointer is just an address.
    fn value(&mut self, member: &'a Declaration, owner: &Owner) -> Option<Laid> {
        let one = match member.pointers {
            0 => self.named(&member.base).filter(|_| !member.is_bit_field)?,
            _ => self.plain("Scalar(Pointer, 8)".into(), 8),
        };
        let Some(elements) = member.elements else { return Some(one) };
        let used = owner.fields.iter().find(|(field, _)| Some(&field.name) == member.length.as_ref());
        let description = match member.base.as_str() {
            "char" => format!("Chars({elements})"),
            _ => format!("Inline({}, {elements}, {:?})", one.index, used.map(|&(_, offset)| offset)),
        };
        one.links.is_empty().then(|| Laid { index: self.types.index(description), size: one.size * elements, ..one })
    }

    /// The type and the link of a pointer that is safe to follow.
    pub fn pointer(&mut self, field: &'a Declaration, offset: usize, owner: &Owner<'a>) -> Option<(usize, Link)> {
        let link = |count: &str, element| Link { offset, base: 0, count: count.into(), element };
        if field.name == "pNext" {
            return Some((self.types.index("Chain".into()), link("Chain", (0, [0, 0]))));
        }
        let guard = rules::guard(owner.name, &field.name);
        let is_parameter = owner.name.starts_with("vk");
        let is_followed = rules::is_followed(owner.name, &field.name, field.is_conditional, owner.is_chained);
        ((is_followed || guard.is_some()) && (field.is_constant || is_parameter)).then_some(())?;
        let length = field.length.as_deref().map(|length| length.trim_end_matches(",null-terminated"));
        let (description, element) = match (field.base.as_str(), field.pointers, length) {
            ("char", 1, Some("null-terminated")) => {
                return Some((self.types.index("Text".into()), link("Text", (1, [0, 0]))));
            }
            ("char", 2, Some(_)) => {
                let text = Link { offset: 0, ..link("Text", (1, [0, 0])) };
                (format!("Array({})", self.types.index("Text".into())), (8, self.list(&[text])))
            }
            ("void", 1, Some(_)) | (_, 1, Some("codeSize / 4")) if field.is_constant => ("Bytes".into(), (1, [0, 0])),
            ("void", 2, None) => (format!("One({})", self.plain("Scalar(Pointer, 8)".into(), 8).index), (8, [0, 0])),
            (base, pointers, _) if pointers == 1 || pointers == 0 && is_parameter && field.elements.is_some() => {
                let laid = self.named(base)?;
                let shape = if length.is_some() || field.elements.is_some() { "Array" } else { "One" };
                (format!("{shape}({})", laid.index), (laid.size, self.list(&laid.links)))
            }
            _ => return None,
        };
        let find = |name: &str| owner.fields.iter().find(|(field, _)| field.name == name).copied();
        let count = match length.map(|length| length.trim_end_matches(" / 4")) {
            None => format!("Fixed({})", field.elements.unwrap_or(1)),
            Some(length) if length.contains("->") => {
                let (outer, inner) = length.split_once("->")?;
                let (outer, at) = find(outer)?;
                format!("Behind({at}, {})", self.offset_of(&outer.base, inner)?)
            }
            Some(length) => match (find(length)?, guard) {
                ((_, at), Some((selector, values))) => format!("Guarded({at}, {}, {values})", find(selector)?.1),
                ((count, at), None) => match (self.scalar(&count.base)?.size, count.pointers) {
                    (4, 0) => format!("Narrow({at})"),
                    (8, 0) => format!("Wide({at})"),
                    (4, 1) => format!("Behind({at}, 0)"),
                    _ => return None,
                },
            },
        };
        Some((self.types.index(description), link(&count, element)))
    }

    fn offset_of(&mut self, name: &'a str, wanted: &str) -> Option<usize> {
        let (owner, mut end) = (Owner { name, is_chained: false, fields: Vec::new() }, 0usize);
        for member in self.registry.members(name)? {
            let value = self.value(member, &owner)?;
            if member.name == wanted {
                return Some(end.next_multiple_of(value.align));
            }
            end = end.next_multiple_of(value.align) + value.size;
        }
        None
    }

    /// Where these links are in the probe's table.
    pub fn list(&mut self, links: &[Link]) -> [usize; 2] {
        let line = |Link { offset, base, count, element: (size, links) }: &Link| {
            format!("Link({base}, {offset}, {count}, {size}, {links:?})")
        };
        *self.link_lists.entry(links.iter().map(line).collect()).or_insert_with_key(|lines| {
            self.links.extend_from_slice(lines);
            [self.links.len() - lines.len(), self.links.len()]
        })
    }
}
