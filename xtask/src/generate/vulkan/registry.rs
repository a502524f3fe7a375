//! Reads the commands, types and enumerations of `vk.xml`, as far as they exist on Linux.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

/// Provisional extensions are left out, since their signatures change.
const PLATFORMS: [&str; 6] = ["xlib", "xlib_xrandr", "xcb", "wayland", "directfb", "ubm"];

#[derive(Default)]
pub struct Registry {
    /// By name, aliases included.
    pub commands: BTreeMap<String, Command>,
    pub types: BTreeMap<String, Type>,
    /// The named values of each enumeration, core names first.
    pub groups: BTreeMap<String, Vec<(String, i64)>>,
    pub constants: BTreeMap<String, i64>,
    aliases: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Command {
    /// The name that an alias stands for, else its own.
    pub original: String,
    pub result: Declaration,
    pub parameters: Vec<Declaration>,
}

pub enum Type {
    Handle,
    Callback,
    Enum,
    /// With the group that names its bits.
    Flags {
        is_wide: bool,
        bits: Option<String>,
    },
    Struct {
        members: Vec<Declaration>,
        is_union: bool,
        is_chained: bool,
    },
}

#[derive(Clone, Default)]
pub struct Declaration {
    pub name: String,
    /// The whole type, as C spells it.
    pub type_name: String,
    pub base: String,
    pub pointers: usize,
    pub is_constant: bool,
    /// How many elements it has, if it is an array.
    pub elements: Option<usize>,
    pub is_bit_field: bool,
    pub length: Option<String>,
    /// The specification has rules of its own for it, which may let it be garbage.
    pub is_conditional: bool,
    /// For an `sType`, the name of its value.
    pub value: Option<String>,
}

impl Registry {
    pub fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml)?;
        let (root, mut registry) = (document.root_element(), Self::default());
        for list in children(root, "enums") {
            children(list, "enum").for_each(|node| _ = registry.add_value(list.attribute("name"), node, None));
        }
        let extensions = children(root, "extensions").flat_map(|list| children(list, "extension"));
        let extensions = extensions.filter(|node| {
            lists_vulkan(node.attribute("supported"))
                && node.attribute("platform").is_none_or(|p| PLATFORMS.contains(&p))
        });
        let mut required = BTreeSet::new();
        for part in children(root, "feature").chain(extensions) {
            for list in children(part, "require") {
                required.extend(list.children().filter_map(|node| node.attribute("name")));
                for node in children(list, "enum") {
                    registry.add_value(node.attribute("extends"), node, part.attribute("number"));
                }
            }
        }
        for node in children(root, "types").flat_map(|list| children(list, "type")) {
            registry.add_type(node, &required);
        }
        let commands: Vec<_> = children(root, "commands").flat_map(|list| children(list, "command")).collect();
        for &node in commands.iter().filter(|node| !node.has_attribute("alias")) {
            let result = children(node, "proto").find_map(|node| registry.declaration(node)).context("no prototype")?;
            let parameters = children(node, "param").filter_map(|node| registry.declaration(node)).collect();
            let original = result.name.clone();
            registry.commands.insert(original.clone(), Command { original, result, parameters });
        }
        for (name, original) in commands.iter().filter_map(|node| node.attribute("name").zip(node.attribute("alias"))) {
            let command = registry.commands.get(original).with_context(|| format!("no {original}"))?.clone();
            registry.commands.insert(name.into(), command);
        }
        registry.commands.retain(|name, _| required.contains(name.as_str()));
        Ok(registry)
    }

    /// The name that an alias stands for.
    pub fn original<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, |other| self.original(other))
    }

    pub fn members(&self, name: &str) -> Option<&[Declaration]> {
        match self.types.get(self.original(name))? {
            Type::Struct { members, .. } => Some(members),
            _ => None,
        }
    }

    pub fn structure_type(&self, name: &str) -> Option<i64> {
        self.constants.get(self.members(name)?.first()?.value.as_ref()?).copied()
    }

    fn add_value(&mut self, group: Option<&str>, node: Node, extension: Option<&str>) -> Option<()> {
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        let value = if let Some(offset) = node.attribute("offset") {
            let block = 1_000_000_000 + 1000 * (number(node.attribute("extnumber").or(extension)?)? - 1);
            (block + number(offset)?) * if node.has_attribute("dir") { -1 } else { 1 }
        } else if let Some(bit) = node.attribute("bitpos") {
            1 << number(bit)?
        } else {
            number(node.attribute("value")?)?
        };
        let name = node.attribute("name")?;
        self.constants.insert(name.into(), value);
        let group = self.groups.entry(group?.into()).or_default();
        group.iter().all(|(_, known)| *known != value).then(|| group.push((name.into(), value)))
    }

    fn add_type(&mut self, node: Node, required: &BTreeSet<&str>) -> Option<()> {
        let name = node.attribute("name").or_else(|| node.descendants().find(|n| n.has_tag_name("name"))?.text())?;
        if let Some(original) = node.attribute("alias") {
            return self.aliases.insert(name.into(), original.into()).map(drop);
        }
        let described = match node.attribute("category")? {
            "handle" => Type::Handle,
            "funcpointer" => Type::Callback,
            "enum" => Type::Enum,
            "bitmask" => Type::Flags {
                is_wide: children(node, "type").any(|base| base.text() == Some("VkFlags64")),
                bits: node.attribute("requires").or(node.attribute("bitvalues")).map(String::from),
            },
            category @ ("struct" | "union") => Type::Struct {
                members: children(node, "member").filter_map(|member| self.declaration(member)).collect(),
                is_union: category == "union",
                is_chained: node.has_attribute("structextends") && required.contains(name),
            },
            _ => return None,
        };
        self.types.insert(name.into(), described).map(drop)
    }

    fn declaration(&self, node: Node) -> Option<Declaration> {
        let name = children(node, "name").next()?;
        let parts: Vec<_> = node.children().filter(|part| !part.has_tag_name("comment")).collect();
        let text = |parts: &[Node]| parts.iter().filter_map(|part| part.text()).collect::<String>();
        let at = parts.iter().position(|&part| part == name)?;
        let (before, after) = (text(&parts[..at]), text(&parts[at + 1..]));
        let type_name = before.split_whitespace().collect::<Vec<_>>().join(" ").replace(" *", "*");
        let size = |size: &str| size.parse().ok().or_else(|| Some(*self.constants.get(size)? as usize));
        let sizes = after.split(['[', ']']).map(str::trim).filter(|size| !size.is_empty());
        let attribute = |name| node.attribute(name).map(String::from);
        Some(Declaration {
            name: name.text()?.into(),
            base: children(node, "type").next()?.text()?.into(),
            pointers: type_name.matches('*').count(),
            is_constant: type_name.starts_with("const"),
            elements: after.contains('[').then(|| sizes.map(size).product()).flatten(),
            is_bit_field: after.contains(':'),
            length: attribute("altlen").or(attribute("len")),
            is_conditional: node.has_attribute("noautovalidity") || node.has_attribute("stride"),
            value: attribute("values"),
            type_name: type_name + after.trim(),
        })
    }
}

fn lists_vulkan(apis: Option<&str>) -> bool {
    apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
}

/// Without those of Vulkan SC.
fn children<'a, 'x>(node: Node<'a, 'x>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(tag) && lists_vulkan(child.attribute("api")))
}
