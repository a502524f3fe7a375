//! Puts the module together again, with what is new in the sections where SPIR-V wants it.

use ::spirv::{AddressingModel, Capability, Decoration, Op};
use rustc_hash::FxHashMap;

use super::builder::{Builder, encode};
use super::ids::Set;
use super::instruction::{Instruction, text_words};
use super::module::Module;
use super::wrapper::Wrapper;
use crate::Refusal;

const VERSION_1_3: u32 = 0x0001_0300;
/// Of a section. Decorations are copied for each kernel that shares a function.
const MOST_WORDS: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    /// Up to the debug instructions.
    Setup,
    Annotations,
    Globals,
}

fn section(op: Op) -> Option<Section> {
    use Op::*;
    Some(match op {
        Nop => return None,
        Capability => Section::Capabilities,
        Extension => Section::Extensions,
        ExtInstImport | MemoryModel | SamplerImageAddressingModeNV | EntryPoint => Section::Setup,
        _ if op.is_debug() || matches!(op, ExecutionMode | ExecutionModeId) => Section::Setup,
        _ if op.is_annotation() => Section::Annotations,
        _ => Section::Globals,
    })
}

struct Editor<'a> {
    module: &'a Module<'a>,
    wrappers: &'a [Wrapper<'a>],
    /// From the old entry points' ids, and their parameters', to the new ones.
    successors: FxHashMap<u32, Vec<u32>>,
}

/// The words, and where the builder's globals start in them.
pub fn assemble(module: &Module, mut new: Builder, wrappers: &[Wrapper]) -> Result<(Vec<u32>, usize), Refusal> {
    let mut editor = Editor { module, wrappers, successors: FxHashMap::default() };
    for wrapper in wrappers {
        for &(old, new) in wrapper.parameters.iter().chain([&(wrapper.entry.declaration.at(2), wrapper.id)]) {
            editor.successors.entry(old).or_default().push(new);
        }
    }
    let has_votes = new.capabilities.contains(&(Capability::GroupNonUniform as u32));
    let version = if has_votes { module.header[1].max(VERSION_1_3) } else { module.header[1] };

    // An unknown instruction stays before the next one that we know.
    let mut placed: Vec<_> = module.preamble.iter().map(|it| section(it.op)).collect();
    placed.iter_mut().rfold(Section::Globals, |later, section| *section.get_or_insert(later));
    let mut sections: [Vec<u32>; 5] = Default::default();
    for (&it, section) in module.preamble.iter().zip(placed.into_iter().flatten()) {
        match it.op {
            Op::Capability => _ = new.capabilities.remove(&it.at(1)),
            Op::Extension => _ = new.extensions.remove(&*it.text(1)),
            _ => {}
        }
        let to = &mut sections[section as usize];
        new.has_overflowed |= !editor.copy(it, to) || to.len() > MOST_WORDS;
        new.check()?;
    }

    let [mut capabilities, mut extensions, setup, annotations, globals] = sections;
    new.capabilities.iter().for_each(|&capability| _ = encode(&mut capabilities, Op::Capability, &[&[capability]]));
    new.extensions.iter().for_each(|name| _ = encode(&mut extensions, Op::Extension, &[&text_words(name)]));
    let header = vec![module.header[0], version, module.header[2], new.next_id, 0];
    let mut words = [header, capabilities, extensions, setup, annotations, new.annotations, globals].concat();
    let globals_at = words.len();
    words.extend(new.globals.iter().chain(&new.code));
    Ok((words, globals_at))
}

impl Editor<'_> {
    fn successors(&self, id: u32) -> impl Iterator<Item = u32> {
        self.successors.get(&id).into_iter().flatten().copied()
    }

    /// Whether what it became fits.
    fn copy(&self, it: Instruction, to: &mut Vec<u32>) -> bool {
        let (module, target) = (self.module, it.at(1));
        let is_defined = module.defined(target).is_some();
        match it.op {
            Op::ExtInstImport if matches!(module.ids.set(target), Some(Set::ShaderDebug | Set::Stale)) => {}
            Op::Name if module.dropped.contains(&target) => {}
            // LLVM's reader takes a function that is named like a kernel for that kernel.
            Op::Name if is_defined && !module.is_shader => {}
            Op::Decorate if is_defined && it.at(2) == Decoration::LinkageAttributes as u32 => {}
            Op::MemoryModel if module.is_shader => {
                encode(to, it.op, &[&[AddressingModel::PhysicalStorageBuffer64 as u32, it.at(2)]]);
            }
            Op::EntryPoint => {
                let is_own = |wrapper: &&Wrapper| std::ptr::eq(wrapper.entry.declaration.words, it.words);
                let Some(wrapper) = self.wrappers.iter().find(is_own) else { return true };
                let added = wrapper.built_ins.iter().filter(|id| !wrapper.entry.interface().contains(id));
                return encode(to, it.op, &[&[target, wrapper.id], it.from(3), &Vec::from_iter(added.copied())]);
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.successors(target).for_each(|new| _ = encode(to, it.op, &[&[new], it.from(2)]));
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString if !is_defined => {
                self.successors(target).chain([target]).for_each(|id| _ = encode(to, it.op, &[&[id], it.from(2)]));
            }
            Op::GroupDecorate => {
                let parameters = it.from(2).iter().filter(|&&id| module.defined(id).is_none());
                let added: Vec<_> = parameters.flat_map(|&id| self.successors(id)).collect();
                return encode(to, it.op, &[it.from(1), &added]);
            }
            Op::String => match self.with_our_argument(&it.text(2)) {
                Some(text) => return encode(to, it.op, &[&[target], &text_words(&text)]),
                None => to.extend(it.words),
            },
            _ => to.extend(it.words),
        }
        true
    }

    /// LLVM's translator keeps the types of a kernel's arguments as `kernel_arg_type.NAME.int*,float,`.
    fn with_our_argument(&self, text: &str) -> Option<String> {
        let ours = match text.split_once('.')?.0 {
            "kernel_arg_type" => "uint*,",
            "kernel_arg_type_qual" => ",",
            _ => return None,
        };
        Some(format!("{text}{ours}"))
    }
}
