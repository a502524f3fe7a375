//! Reads the commands, types and enumerations of `cl.xml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use roxmltree::{Document, Node};

pub struct Registry {
    pub commands: Vec<Command>,
    /// Each typedef's name and what it stands for.
    typedefs: BTreeMap<String, Declaration>,
    /// The named values of each type, core names first.
    pub groups: BTreeMap<String, Vec<(String, i64)>>,
}

pub struct Command {
    /// Its name and result type.
    pub prototype: Declaration,
    pub parameters: Vec<Declaration>,
}

pub struct Declaration {
    pub name: String,
    /// The whole type, as C spells it.
    pub type_name: String,
    pub base: String,
    pub pointers: usize,
    pub constant: bool,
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
        let mut commands = Vec::new();
        for node in children(root, "commands").flat_map(|list| children(list, "command")) {
            let prototype = children(node, "proto").next().and_then(declaration).context("a command has no name")?;
            let parameters = children(node, "param").filter_map(declaration).collect();
            commands.push(Command { prototype, parameters });
        }
        let types = children(root, "types").flat_map(|list| children(list, "type"));
        let typedefs = types.filter(|node| text(*node).starts_with("typedef")).filter_map(declaration);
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

impl Command {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name == name)
    }
}

pub fn children<'a, 'x>(node: Node<'a, 'x>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

pub fn text(node: Node) -> String {
    let pieces: String = node.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).collect();
    pieces.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn declaration(node: Node) -> Option<Declaration> {
    let name = text(children(node, "name").next()?);
    let whole = text(node);
    if whole.contains("CL_CALLBACK") {
        return Some(Declaration {
            name,
            type_name: "callback".into(),
            base: "void".into(),
            pointers: 1,
            constant: true,
        });
    }
    let (before, after) = whole.rsplit_once(&name)?;
    let type_name = before.trim().replace(" *", "*") + if after.starts_with("[]") { "*" } else { "" };
    let words = type_name.split([' ', '*']).filter(|word| !["", "const", "typedef"].contains(word));
    Some(Declaration {
        name,
        base: words.collect::<Vec<_>>().join(" "),
        pointers: type_name.matches('*').count(),
        constant: type_name.starts_with("const"),
        type_name,
    })
}

/// The registry ties values to types only through the names of its `enums` lists and the comments of its
/// `require` lists.
fn groups(root: Node) -> BTreeMap<String, Vec<(String, i64)>> {
    let defined = children(root, "enums").flat_map(|list| children(list, "enum"));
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

pub fn value(node: Node) -> Option<i64> {
    if let Some(bit) = node.attribute("bitpos") {
        return 1i64.checked_shl(bit.parse().ok()?);
    }
    let value = node.attribute("value")?;
    value.strip_prefix("0x").map_or_else(|| value.parse().ok(), |digits| i64::from_str_radix(digits, 16).ok())
}
