//! Reads the commands, types and enumerations of `cl.xml`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use roxmltree::{Document, Node};

use crate::generate::xml::{Command, Declaration, children, items, text, value};

pub struct Registry {
    pub commands: Vec<Command>,
    /// Each typedef's name and what it stands for.
    typedefs: BTreeMap<String, Declaration>,
    /// The named values of each type, core names first.
    pub groups: BTreeMap<String, Vec<(String, i64)>>,
}

/// What a type comes down to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    I32,
    U32,
    U64,
    Bitfield,
    Isize,
    Usize,
    Pointer,
}

pub const ERROR_GROUP: &str = "errors";

impl Registry {
    pub fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        let commands = items(root, "commands", "command").map(Command::read).collect::<Result<_>>()?;
        let types = items(root, "types", "type");
        let typedefs = types.filter(|node| text(*node).starts_with("typedef")).filter_map(Declaration::read);
        let typedefs = typedefs.map(|typedef| (typedef.name.clone(), typedef)).collect();
        Ok(Self { commands, typedefs, groups: groups(root) })
    }

    pub fn primitive(&self, type_name: &str) -> Result<Primitive> {
        Ok(match type_name {
            "int" | "int32_t" => Primitive::I32,
            "unsigned int" | "uint32_t" | "VASurfaceID" => Primitive::U32,
            "uint64_t" => Primitive::U64,
            "cl_bitfield" => Primitive::Bitfield,
            "intptr_t" => Primitive::Isize,
            "size_t" => Primitive::Usize,
            _ => match self.typedefs.get(type_name) {
                Some(typedef) if typedef.pointers > 0 => Primitive::Pointer,
                Some(typedef) => self.primitive(&typedef.base)?,
                None => bail!("the type {type_name} is not an integer or a pointer"),
            },
        })
    }
}

/// The registry ties values to types only through the names of its `enums` lists and the comments of its
/// `require` lists.
fn groups(root: Node) -> BTreeMap<String, Vec<(String, i64)>> {
    let defined = items(root, "enums", "enum");
    let values: BTreeMap<_, _> = defined.filter_map(|node| Some((node.attribute("name")?, value(node)?))).collect();
    let required = root.descendants().filter(|node| node.has_tag_name("require")).map(|list| {
        let comment = list.attribute("comment").unwrap_or_default();
        (list, comment.split(' ').filter(|word| word.starts_with("cl_")).collect())
    });
    let listed = children(root, "enums").map(|list| match list.attribute("name").unwrap_or_default() {
        name if name.starts_with("ErrorCodes") => (list, vec![ERROR_GROUP]),
        name => (list, vec![name]),
    });
    let mut groups = BTreeMap::<String, Vec<(String, i64)>>::new();
    for (list, types) in required.chain(listed) {
        for name in children(list, "enum").filter_map(|node| node.attribute("name")) {
            let Some(&value) = values.get(name) else { continue };
            for &type_name in &types {
                let group = groups.entry(type_name.into()).or_default();
                if group.iter().all(|(_, known)| *known != value) {
                    group.push((name.into(), value));
                }
            }
        }
    }
    groups
}
