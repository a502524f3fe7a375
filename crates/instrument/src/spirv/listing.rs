//! Stands in for the source of a module that has no lines: its functions, with a line for each block.

use std::fmt::Write;

use ::spirv::Op;

use super::access;
use super::flow::targets;
use super::module::{Block, Module};
use crate::{Place, SourceFile};

const MOST_NAMES: usize = 6;
const MOST_LETTERS: usize = 40;

/// Does nothing if one of these functions has a line.
pub fn supply(module: &mut Module, functions: &[usize]) {
    let mut blocks = functions.iter().flat_map(|&index| &module.functions[index].blocks);
    if blocks.any(|block| block.steps.iter().any(|step| step.place.is_some())) {
        return;
    }
    let (mut text, mut line) = (String::from("; The SPIR-V has no lines, so these are its blocks.\n"), 1);
    for &index in functions {
        let entry = module.entries.iter().find(|entry| entry.function == index).map(|entry| entry.name.clone());
        _ = writeln!(text, "function {}", entry.unwrap_or_else(|| name(module, module.functions[index].head.at(2))));
        line += 1;
        for at in 0..module.functions[index].blocks.len() {
            let block = &module.functions[index].blocks[at];
            _ = writeln!(text, "  %{}: {}", block.label, describe(module, block));
            line += 1;
            let steps = &mut module.functions[index].blocks[at].steps;
            steps.iter_mut().for_each(|step| step.place = Some(Place { file: 0, line }));
        }
    }
    module.is_listed = true;
    module.files = vec![SourceFile { name: "blocks.spvasm".into(), text: Some(text) }];
}

/// glslang follows a function's name with its signature.
fn given_name(module: &Module, id: u32) -> Option<String> {
    let name = module.ids.name(id)?;
    Some(name.chars().take_while(|&letter| letter != '(' && !letter.is_control()).take(MOST_LETTERS).collect())
}

fn name(module: &Module, id: u32) -> String {
    given_name(module, id).unwrap_or_else(|| format!("%{id}"))
}

fn describe(module: &Module, block: &Block) -> String {
    // A block of variables may have no name but its type's.
    let variable = |pointer| {
        let root = access::root(&module.ids, pointer);
        given_name(module, root).or_else(|| given_name(module, module.ids.pointee(root)))
    };
    let mut parts = Vec::from_iter((block.merge() == Some(Op::LoopMerge)).then(|| "loop".to_owned()));
    for (verb, op, operand) in [("reads", Op::Load, 3), ("calls", Op::FunctionCall, 3), ("writes", Op::Store, 1)] {
        let mut names = Vec::new();
        for step in block.steps.iter().filter(|step| step.it.op == op).take(8 * MOST_NAMES) {
            let id = step.it.at(operand);
            let name = if op == Op::FunctionCall { Some(name(module, id)) } else { variable(id) };
            names.extend(name.filter(|name| !names.contains(name)));
        }
        parts.extend((!names.is_empty()).then(|| format!("{verb} {}", some_of(names))));
    }
    parts.extend(block.steps.iter().any(|step| step.it.op == Op::ControlBarrier).then(|| "barrier".to_owned()));
    let last = block.last().it;
    let labels = targets(&module.ids, last).unwrap_or_default().into_iter().map(|label| format!("%{label}"));
    parts.push(match last.op {
        Op::Branch => format!("goto %{}", last.at(1)),
        Op::BranchConditional => format!("if, to %{} or %{}", last.at(2), last.at(3)),
        Op::Switch => format!("switch, to {}", some_of(labels.collect())),
        Op::Unreachable => "unreachable".into(),
        _ => "return".into(),
    });
    parts.join("; ")
}

fn some_of(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMES {
        names.truncate(MOST_NAMES);
        names.push("...".into());
    }
    names.join(", ")
}
