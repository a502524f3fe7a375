//! Reads the commands and enumerations of `gl.xml`, `glx.xml` and `egl.xml`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use super::registry::{children, text, value};

#[derive(Default)]
pub struct Registry {
    /// By name.
    pub commands: BTreeMap<String, Command>,
    /// The named values of each group. The groups `GL`, `GLX` and `EGL` have all that are not bits.
    pub groups: BTreeMap<String, Vec<(String, i64)>>,
    /// Such as `ARB` and `NV`.
    vendors: BTreeSet<String>,
}

pub struct Command {
    /// Its name and result type.
    pub prototype: Declaration,
    pub parameters: Vec<Declaration>,
    pub is_core: bool,
}

pub struct Declaration {
    pub name: String,
    /// The whole type, as C spells it.
    pub type_name: String,
    pub base: String,
    pub pointers: usize,
    pub group: Option<String>,
    /// How many elements it points to, in the registry's notation.
    pub length: String,
}

impl Registry {
    pub fn add(&mut self, xml: &str) -> Result<()> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        let required = children(root, "feature").flat_map(|feature| feature.descendants());
        let core: BTreeSet<_> = required.filter_map(|node| node.attribute("name")).collect();
        for node in children(root, "commands").flat_map(|list| children(list, "command")) {
            let prototype = children(node, "proto").next().and_then(declaration).context("a command has no name")?;
            let parameters = children(node, "param").filter_map(declaration).collect();
            let is_core = core.contains(&*prototype.name);
            self.commands.insert(prototype.name.clone(), Command { prototype, parameters, is_core });
        }
        let extensions = children(root, "extensions").flat_map(|list| children(list, "extension"));
        self.vendors.extend(extensions.filter_map(|node| Some(node.attribute("name")?.split('_').nth(1)?.to_owned())));
        for list in children(root, "enums") {
            let namespace = list.attribute("namespace").filter(|_| list.attribute("type") != Some("bitmask"));
            for node in children(list, "enum") {
                let (Some(name), Some(value)) = (node.attribute("name"), value(node)) else { continue };
                // Small numbers mean something else in each place, except in GLX, where they are attributes.
                let whole = namespace.filter(|_| value >= 0x100 || list.attribute("group") == Some("GLXAttribute"));
                for group in node.attribute("group").into_iter().flat_map(|groups| groups.split(',')).chain(whole) {
                    self.groups.entry(group.into()).or_default().push((name.into(), value));
                }
            }
        }
        Ok(())
    }

    /// The name without its vendor's suffix.
    pub fn stem<'a>(&self, name: &'a str) -> &'a str {
        let stems = self.vendors.iter().filter_map(|vendor| name.strip_suffix(vendor.as_str()));
        stems.min_by_key(|stem| stem.len()).unwrap_or(name)
    }

    /// The vendors that end a function's name.
    pub fn suffixes(&self) -> Vec<&str> {
        let suffixes = self.commands.keys().map(|name| &name[self.stem(name).len()..]);
        BTreeSet::from_iter(suffixes.filter(|suffix| !suffix.is_empty())).into_iter().collect()
    }

    /// One name for each value: a core one, if there is any.
    pub fn values(&self, groups: &[&str]) -> Vec<(&str, i64)> {
        let all = groups.iter().filter_map(|&group| self.groups.get(group)).flatten();
        let mut values: Vec<_> = all.map(|(name, value)| (name.as_str(), *value)).collect();
        values.sort_by_key(|&(name, value)| (value, name.rsplit('_').next().is_some_and(|v| self.vendors.contains(v))));
        values.dedup_by_key(|&mut (_, value)| value);
        values
    }
}

impl Command {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name == name)
    }
}

fn declaration(node: Node) -> Option<Declaration> {
    let name = text(children(node, "name").next()?);
    let type_name = text(node).rsplit_once(&name)?.0.trim().replace(" *", "*");
    let words = type_name.split([' ', '*']).filter(|word| !["", "const"].contains(word));
    Some(Declaration {
        name,
        base: words.collect::<Vec<_>>().join(" "),
        pointers: type_name.matches('*').count(),
        group: node.attribute("group").map(String::from),
        length: node.attribute("len").unwrap_or_default().into(),
        type_name,
    })
}
