//! Rewrites SPIR-V: OpenCL's kernels and Vulkan's compute shaders.
//!
//! It works on words, and copies the instructions that it does not know. No block is added to the program's functions
//! or taken from them, so structured control flow stays as it is.

mod access;
mod assemble;
mod bodies;
mod budget;
mod buffer;
mod builder;
mod calls;
mod figures;
mod flow;
mod ids;
mod instruction;
mod listing;
mod loops;
mod mix;
mod module;
mod position;
mod probes;
mod run;
mod slots;
mod sources;
#[cfg(test)]
mod tests;
mod wrapper;

use ::spirv::{Capability, MemoryModel, Op, Scope};

use self::bodies::Counters;
use self::budget::Budget;
use self::builder::Builder;
use self::module::{Entry, Module};
use self::position::BuiltIns;
use self::probes::{Lanes, Probes};
use self::slots::Slots;
use self::wrapper::Wrappers;
use crate::metric::Metric;
use crate::plan::BUNDLE;
use crate::{Device, Figure, Formula, Kernel, Layout, Options, Refusal, RefusedTool, Rewritten, Tool};

const ASSUMED_WIDTH: u32 = 32;
const MOST_KERNELS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Code {
    pub words: Vec<u32>,
    /// For a shader, the indices of the words that must be set to the lower and upper half of the buffer's address.
    pub address_at: Option<[usize; 2]>,
    /// How many invocations a group of the first shader has, if that is known.
    pub group_size: Option<u64>,
}

impl Code {
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}

/// `specialization` has the values of specialisation constants, by id. They stay constants of that kind, and must be
/// given to the driver again.
pub fn rewrite(code: &[u8], specialization: &[(u32, u64)], options: &Options) -> Result<Rewritten<Code>, Refusal> {
    let (words, budget) = (instruction::words(code)?, Budget::new());
    let mut module = Module::parse(&words, specialization)?;
    module.obstacle().map_or(Ok(()), |obstacle| Err(Refusal::new(obstacle)))?;
    module.entries.retain(|entry| (options.wanted)(&entry.name));
    match module.entries.len() {
        0 => return Err(Refusal::new("its SPIR-V has no such kernel or compute shader")),
        1..=MOST_KERNELS => {}
        _ => return Err(Refusal(format!("its SPIR-V has more than {MOST_KERNELS} kernels"))),
    }
    let reached = module.entries.iter().map(|entry| calls::reached_from(&module, entry.function, &budget));
    let reached = reached.collect::<Result<Vec<_>, _>>()?;
    listing::supply(&mut module, &Vec::from_iter(std::collections::BTreeSet::from_iter(reached.concat())));

    let (mut tools, device, mut refused) = (options.tools, options.device, Vec::new());
    if tools.has(Tool::Latency) && !device.device_clock && !device.subgroup_clock {
        tools = tools.without(Tool::Latency);
        refused.push(RefusedTool {
            tool: Tool::Latency,
            reason: Refusal::new("the device has no clock that SPIR-V can read"),
        });
    }
    // PoCL miscompiles a kernel that votes within a loop.
    let lanes = match bits(&module, device) {
        _ if module.is_shader && device.subgroups => Lanes::Votes,
        64 => Lanes::Histories,
        _ => Lanes::Counts,
    };
    let probes = Probes::new(&module, &Vec::from_iter(reached.iter().map(Vec::as_slice)), tools, lanes, &budget)?;
    let laid = reached.iter().map(|functions| lay_out(&module, functions, &probes, device, &budget));
    let laid: Vec<_> = laid.collect();
    let code = generate(&module, &probes, &laid, device)?;
    let kernel = |(entry, laid): (&Entry, Laid)| Kernel { name: entry.name.clone(), layout: laid.map(|laid| laid.0) };
    let kernels = module.entries.iter().zip(laid).map(kernel).collect();
    Ok(Rewritten { code, files: module.files, kernels, refused })
}

/// Of a work-item's own counters.
fn bits(module: &Module, device: Device) -> u32 {
    if device.int64 || module.declares(Op::Capability, 1, Capability::Int64 as u32) { 64 } else { 32 }
}

type Laid = Result<(Layout, Slots), Refusal>;

fn lay_out(module: &Module, functions: &[usize], probes: &Probes, device: Device, budget: &Budget) -> Laid {
    let mut figures = figures::of(module, functions, probes, budget)?;
    let is_modelled = device.simd_width.is_power_of_two() && device.simd_width <= BUNDLE;
    let width = if is_modelled { device.simd_width } else { ASSUMED_WIDTH };
    let lanes = match probes.lanes == Lanes::Votes {
        true => (Metric::SimdWidth, device.simd_width),
        false => (if is_modelled { Metric::SimdWidth } else { Metric::SimdWidthAssumed }, width),
    };
    let flags = probes.tools.iter().map(Metric::Tool).chain([Metric::LevelIr]).map(|flag| (flag, 1));
    for (metric, value) in flags.chain(probes.tools.has(Tool::Lanes).then_some(lanes)) {
        figures.push(Figure { place: None, site: None, metric, formula: Formula::Constant(value.into()) });
    }
    slots::assign(figures, width, functions.iter().any(|function| probes.functions[function].flow.has_cycles))
}

fn generate(module: &Module, probes: &Probes, laid: &[Laid], device: Device) -> Result<Code, Refusal> {
    let (mut out, bits) = (Builder::new(module), bits(module, device));
    let address = module.is_shader.then(|| {
        let word = out.uint(32);
        let halves = [(); 2].map(|()| (out.own_global(Op::Constant, word, &[0]), out.globals.len() - 1));
        // In that model the device's scope is a feature of its own.
        let is_narrow = module.declares(Op::MemoryModel, 2, MemoryModel::Vulkan as u32);
        (halves, if is_narrow { Scope::QueueFamily } else { Scope::Device })
    });

    let counters = Counters::new(&mut out, probes.counters, bits);
    // A subgroup's clock may have so few bits that it wraps within a kernel.
    let clock = if device.device_clock { Scope::Device } else { Scope::Subgroup };
    let own = module.entries.iter().flat_map(|entry| [entry.function, module.behind_trampoline(entry.function)]);
    bodies::write(&mut out, module, probes, counters, clock, &Vec::from_iter(own));

    let built_ins = BuiltIns::new(module);
    let group_size = module.is_shader.then(|| built_ins.fixed_size(&module.entries[0])).flatten();
    let (atomics64, halves) =
        (device.atomics64 && bits == 64, address.map(|(halves, scope)| (halves.map(|it| it.0), scope)));
    let mut wrappers = Wrappers { module, probes, built_ins, counters, atomics64, address: halves };
    let mut written = Vec::new();
    for (entry, laid) in module.entries.iter().zip(laid) {
        written.extend(laid.iter().map(|(layout, slots)| wrappers.write(&mut out, entry, layout.shape, slots)));
        out.check()?;
    }
    if let (None, Some(Err(refusal))) = (written.first(), laid.first()) {
        return Err(refusal.clone());
    }
    let (words, globals_at) = assemble::assemble(module, out, &written)?;
    Ok(Code { words, address_at: address.map(|(halves, _)| halves.map(|it| globals_at + it.1)), group_size })
}
