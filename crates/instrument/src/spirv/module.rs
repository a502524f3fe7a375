//! A module as its functions and blocks, with a source line for each instruction.

use ::spirv::{Decoration, ExecutionModel, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::{Ids, Set};
use super::instruction::{self, Instruction, damaged};
use super::sources::Sources;
use crate::{Place, Refusal, SourceFile};

pub struct Module<'a> {
    pub header: &'a [u32],
    /// All that comes before the functions.
    pub preamble: Vec<Instruction<'a>>,
    pub functions: Vec<Function<'a>>,
    pub entries: Vec<Entry<'a>>,
    pub ids: Ids<'a>,
    pub files: Vec<SourceFile>,
    /// For Vulkan, not for OpenCL.
    pub is_shader: bool,
    /// Its only file is a listing of ours.
    pub is_listed: bool,
    /// The results of the debug instructions, which the lists above lack.
    pub dropped: FxHashSet<u32>,
    defined: FxHashMap<u32, usize>,
}

/// A compute shader or a kernel.
pub struct Entry<'a> {
    pub name: String,
    pub function: usize,
    pub declaration: Instruction<'a>,
}

pub struct Function<'a> {
    pub head: Instruction<'a>,
    pub parameters: Vec<Instruction<'a>>,
    /// None if it is imported.
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    pub label: u32,
    /// It has at least its terminator.
    pub steps: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub it: Instruction<'a>,
    pub place: Option<Place>,
}

impl<'a> Entry<'a> {
    pub fn interface(&self) -> &'a [u32] {
        self.declaration.from(self.declaration.after_text(3))
    }
}

impl<'a> Block<'a> {
    pub fn last(&self) -> Step<'a> {
        self.steps[self.steps.len() - 1]
    }

    /// The first place at which an instruction may be inserted.
    pub fn start(&self) -> usize {
        let is_leading = |step: &Step| matches!(step.it.op, Op::Phi | Op::Variable | Op::UntypedVariableKHR);
        self.steps.iter().rposition(is_leading).map_or(0, |last| last + 1)
    }

    /// The last such place.
    pub fn end(&self) -> usize {
        self.steps.len() - 1 - usize::from(self.merge().is_some())
    }

    pub fn merge(&self) -> Option<Op> {
        let op = self.steps[self.steps.len().checked_sub(2)?].it.op;
        matches!(op, Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL).then_some(op)
    }
}

impl<'a> Module<'a> {
    pub fn parse(words: &'a [u32], specialization: &[(u32, u64)]) -> Result<Self, Refusal> {
        let instructions = instruction::split(words)?;
        let is_kernel = |it: &Instruction| it.op == Op::EntryPoint && it.at(1) == ExecutionModel::Kernel as u32;
        let mut module = Self {
            header: &words[..instruction::HEADER_WORDS],
            preamble: Vec::new(),
            functions: Vec::new(),
            entries: Vec::new(),
            ids: Ids::new(&instructions, specialization),
            files: Vec::new(),
            is_shader: !instructions.iter().any(is_kernel),
            is_listed: false,
            dropped: FxHashSet::default(),
            defined: FxHashMap::default(),
        };
        module.read(&instructions)?;
        let model = if module.is_shader { ExecutionModel::GLCompute } else { ExecutionModel::Kernel };
        for &it in module.preamble.iter().filter(|it| it.op == Op::EntryPoint && it.at(1) == model as u32) {
            let function = module.defined(it.at(2)).ok_or_else(|| damaged("an entry point has no function"))?;
            module.entries.push(Entry { name: it.text(3), function, declaration: it });
        }
        Ok(module)
    }

    fn read(&mut self, instructions: &[Instruction<'a>]) -> Result<(), Refusal> {
        let (mut sources, mut open) = (Sources::default(), None::<Function>);
        let (mut line, mut is_own) = (None, false);
        for &it in instructions {
            let marker = sources.read(it, &self.ids);
            if let Some(place) = marker {
                (line, is_own) = (place, true);
            }
            if matches!(self.ids.set_of(it), Some(Set::ShaderDebug | Set::Stale)) {
                self.dropped.insert(it.at(2));
                continue;
            }
            match (it.op, &mut open) {
                (Op::Line | Op::NoLine, _) => {}
                (Op::Function, None) => open = Some(Function { head: it, parameters: Vec::new(), blocks: Vec::new() }),
                (_, None) if self.functions.is_empty() => {
                    line = None;
                    self.preamble.push(it);
                }
                (Op::FunctionParameter, Some(function)) if function.blocks.is_empty() => function.parameters.push(it),
                (Op::Label, Some(function)) => {
                    function.blocks.push(Block { label: it.at(1), steps: Vec::new() });
                    // A line ends with its block, but glslang does not repeat one that goes on in the next.
                    (line, is_own) = (line.filter(|_| self.is_shader), false);
                }
                (Op::FunctionEnd, Some(_)) => {
                    line = None;
                    open.take().into_iter().try_for_each(|function| self.add(function))?;
                }
                (op, Some(Function { blocks, .. })) if op != Op::Function && !blocks.is_empty() => {
                    // A block that only passes control on is not part of the statement before it.
                    is_own |= !matches!(op, Op::Branch | Op::Return | Op::Unreachable | Op::LoopMerge);
                    let last = blocks.len() - 1;
                    blocks[last].steps.push(Step { it, place: line.filter(|_| is_own) });
                }
                _ => return Err(damaged("an instruction is out of place")),
            }
        }
        self.files = sources.into_files();
        open.map_or(Ok(()), |_| Err(damaged("a function does not end")))
    }

    fn add(&mut self, function: Function<'a>) -> Result<(), Refusal> {
        if function.blocks.iter().any(|block| block.steps.is_empty() || block.start() > block.end()) {
            return Err(damaged("a block does not end"));
        }
        if function.head.words.len() != 5 || self.ids.declaration(function.head.at(4)).op != Op::TypeFunction {
            return Err(damaged("a function has no type"));
        }
        if !function.blocks.is_empty() {
            self.defined.insert(function.head.at(2), self.functions.len());
        }
        self.functions.push(function);
        Ok(())
    }

    /// Whether such an instruction has that value at that index.
    pub fn declares(&self, op: Op, index: usize, value: u32) -> bool {
        self.preamble.iter().any(|it| it.op == op && it.at(index) == value)
    }

    /// The index of a function that has a body.
    pub fn defined(&self, id: u32) -> Option<usize> {
        self.defined.get(&id).copied()
    }

    pub fn callee(&self, it: Instruction) -> Option<usize> {
        (it.op == Op::FunctionCall).then(|| self.defined(it.at(3)))?
    }

    /// LLVM's translator makes an entry point that only calls the kernel.
    pub fn behind_trampoline(&self, entry: usize) -> usize {
        match &self.functions[entry].blocks[..] {
            [Block { steps, .. }] if !self.is_shader && steps.len() == 2 => {
                let is_made_up = self.is_listed || steps[0].place.is_none();
                self.callee(steps[0].it).filter(|_| is_made_up).unwrap_or(entry)
            }
            _ => entry,
        }
    }

    /// What a rewritten copy would do differently from the original.
    pub fn obstacle(&self) -> Option<&'static str> {
        let groups = self.preamble.iter().filter(|it| it.op == Op::GroupDecorate);
        let constant = groups.filter(|it| self.ids.decoration(it.at(1), Decoration::Constant).is_some());
        let constant: FxHashSet<_> = constant.flat_map(|it| it.from(2)).collect();
        let is_writable = |id| !constant.contains(&id) && self.ids.decoration(id, Decoration::Constant).is_none();
        let steps = self.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.steps);
        self.preamble.iter().chain(steps.map(|step| &step.it)).find_map(|it| match it.op {
            Op::Variable if it.at(3) == StorageClass::CrossWorkgroup as u32 && is_writable(it.at(2)) => {
                Some("its program has a global variable, which a rewritten copy would not share")
            }
            Op::GetKernelLocalSizeForSubgroupCount | Op::GetKernelMaxNumSubgroups => Some(ENQUEUES),
            _ if it.is_between(Op::EnqueueKernel, Op::GetKernelPreferredWorkGroupSizeMultiple) => Some(ENQUEUES),
            Op::ConstantFunctionPointerINTEL
            | Op::CooperativeMatrixReduceNV
            | Op::CooperativeMatrixPerElementOpNV
            | Op::CooperativeMatrixLoadTensorNV => Some("its program passes functions as values"),
            _ => None,
        })
    }
}

const ENQUEUES: &str = "its program enqueues kernels from the device";
