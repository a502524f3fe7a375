//! Reads the commands and enumerations of `gl.xml`, `glx.xml` and `egl.xml`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use roxmltree::Document;

use crate::generate::xml::{Command, children, items, value};

#[derive(Default)]
pub struct Registry {
    /// By name.
    pub commands: BTreeMap<String, Command>,
    /// The named values of each group. The groups `GL`, `GLX` and `EGL` have all that are not bits.
    pub groups: BTreeMap<String, Vec<(String, i64)>>,
    /// The names that some version has without an extension.
    pub core: BTreeSet<String>,
    /// Such as `ARB` and `NV`.
    vendors: BTreeSet<String>,
}

impl Registry {
    pub fn add(&mut self, xml: &str) -> Result<()> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        let required = children(root, "feature").flat_map(|feature| feature.descendants());
        self.core.extend(required.filter_map(|node| node.attribute("name")).map(String::from));
        for node in items(root, "commands", "command") {
            let command = Command::read(node)?;
            self.commands.insert(command.prototype.name.clone(), command);
        }
        let extensions = items(root, "extensions", "extension");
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
