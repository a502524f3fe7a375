//! What the Khronos registries have in common. Vulkan's commands say more, and have a reader of their own.

use anyhow::{Context, Result};
use roxmltree::Node;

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
    pub group: Option<String>,
    /// How many elements it points to, in the registry's notation.
    pub length: String,
}

impl Command {
    pub fn read(node: Node) -> Result<Self> {
        let prototype = children(node, "proto").next().and_then(Declaration::read).context("a command has no name")?;
        Ok(Self { prototype, parameters: children(node, "param").filter_map(Declaration::read).collect() })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name == name)
    }
}

impl Declaration {
    pub fn read(node: Node) -> Option<Self> {
        let (name, whole) = (text(children(node, "name").next()?), text(node));
        let (before, after) = whole.rsplit_once(&name)?;
        let is_callback = whole.contains("CL_CALLBACK");
        let spelling = match is_callback {
            true => "const void*".into(),
            false => before.trim().replace(" *", "*") + if after.starts_with("[]") { "*" } else { "" },
        };
        let words = spelling.split([' ', '*']).filter(|word| !["", "const", "typedef"].contains(word));
        Some(Self {
            name,
            base: words.collect::<Vec<_>>().join(" "),
            pointers: spelling.matches('*').count(),
            constant: spelling.starts_with("const"),
            group: node.attribute("group").map(String::from),
            length: node.attribute("len").unwrap_or_default().into(),
            type_name: if is_callback { "callback".into() } else { spelling },
        })
    }
}

pub fn children<'a, 'x>(node: Node<'a, 'x>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

/// The items in all of a node's lists of one kind.
pub fn items<'a, 'x>(node: Node<'a, 'x>, list: &'static str, item: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    children(node, list).flat_map(move |list| children(list, item))
}

pub fn text(node: Node) -> String {
    let pieces: String = node.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).collect();
    pieces.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn value(node: Node) -> Option<i64> {
    if let Some(bit) = node.attribute("bitpos") {
        return 1i64.checked_shl(bit.parse().ok()?);
    }
    let value = node.attribute("value")?;
    value.strip_prefix("0x").map_or_else(|| value.parse().ok(), |digits| i64::from_str_radix(digits, 16).ok())
}
