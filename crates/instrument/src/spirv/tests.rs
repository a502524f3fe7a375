//! On modules that are written here, word by word. The tests of compiled ones are in `tests/cli/spirv`.

use ::spirv::{MAGIC_NUMBER, Op};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::budget::Budget;
use super::builder::encode;
use super::flow::Flow;
use super::instruction::text_words;
use super::module::Module;
use super::{Code, rewrite};
use crate::{Device, Options, Refusal, Rewritten, Sum, Tools};

const KERNEL: u32 = 5;
const FIRST_LABEL: u32 = 10;

/// A kernel whose blocks go to these others: none is a return, and more than two are a switch. `first` are more words
/// for its first block.
fn kernel(blocks: &[Vec<usize>], globals: &[u32], first: &[u32]) -> Vec<u32> {
    let mut words = vec![MAGIC_NUMBER, 0x1_0000, 0, FIRST_LABEL + blocks.len() as u32, 0];
    encode(&mut words, Op::MemoryModel, &[&[2, 2]]);
    encode(&mut words, Op::EntryPoint, &[&[6, KERNEL], &text_words("k")]);
    encode(&mut words, Op::TypeVoid, &[&[1]]);
    encode(&mut words, Op::TypeFunction, &[&[2, 1]]);
    words.extend(globals);
    encode(&mut words, Op::Function, &[&[1, KERNEL, 0, 2]]);
    for (targets, label) in blocks.iter().zip(FIRST_LABEL..) {
        encode(&mut words, Op::Label, &[&[label]]);
        words.extend(first.iter().filter(|_| label == FIRST_LABEL));
        let labels: Vec<_> = targets.iter().map(|&to| FIRST_LABEL + to as u32).collect();
        let cases = labels.iter().skip(1).zip(0..).flat_map(|(&label, value)| [value, label]);
        match labels[..] {
            [] => encode(&mut words, Op::Return, &[]),
            [_] => encode(&mut words, Op::Branch, &[&labels]),
            [_, _] => encode(&mut words, Op::BranchConditional, &[&[3], &labels]),
            [default, ..] => encode(&mut words, Op::Switch, &[&[4, default], &Vec::from_iter(cases)]),
        };
    }
    encode(&mut words, Op::FunctionEnd, &[]);
    words
}

fn rewritten(words: &[u32]) -> Result<Rewritten<Code>, Refusal> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let device = Device { int64: true, device_clock: true, ..Device::default() };
    rewrite(&bytes, &[], &Options { tools: Tools::ALL, device, wanted: &|_| true })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_counted_edges_give_every_count_of_any_graph(
        mut blocks in prop::collection::vec(prop::collection::vec(1..12usize, 0..5), 12),
        walks in prop::collection::vec(prop::collection::vec(0..60usize, 40), 20),
    ) {
        blocks[11].clear();
        let (words, budget) = (kernel(&blocks, &[], &[]), Budget::new());
        let module = Module::parse(&words, &[]).unwrap();
        let flow = Flow::new(&module.functions[0], &module.ids, &budget).unwrap();
        let (mut passes, mut entries) = (vec![0; flow.edges.len()], 0);
        for choices in walks {
            let (mut at, mut path) = (0, Vec::new());
            for choice in choices {
                let Some(targets) = blocks.get(at) else { break };
                let to = targets.get(choice % targets.len().max(1)).copied().unwrap_or(blocks.len());
                path.push(flow.edges.iter().position(|edge| (edge.from, edge.to) == (at, to)).unwrap());
                at = to;
            }
            if at == blocks.len() {
                entries += 1;
                path.into_iter().for_each(|edge| passes[edge] += 1);
            }
        }
        let counter = |counter: u32| counter.checked_sub(1).map_or(entries, |chord| passes[flow.chords[chord as usize]]);
        let counts = flow.counts(&Sum::of(0), 1, &budget).unwrap();
        prop_assert_eq!(&Vec::from_iter(counts.edges.iter().map(|sum| sum.value(counter))), &passes);
        prop_assert!(rewritten(&words).is_ok());
    }
}

#[test]
fn unknown_instructions_are_copied_in_either_byte_order() {
    let (global, local) = ([3 << 16 | 0xFFF0, 77, 78], [4 << 16 | 0xFFF1, 1, 9, 79]);
    let words = kernel(&[vec![]], &global, &local);
    let twin = rewritten(&words).unwrap().code.words;
    assert!([&global[..], &local].iter().all(|own| twin.windows(own.len()).any(|found| found == *own)));
    assert_eq!(rewritten(&Vec::from_iter(words.iter().map(|word| word.swap_bytes()))).unwrap().code.words, twin);
}

#[test]
fn what_a_twin_would_do_differently_or_too_slowly_is_refused() {
    let reason = |words: Vec<u32>| rewritten(&words).err().map(|refusal| refusal.0).unwrap_or_default();
    let (variable, call) =
        ([4 << 16 | Op::Variable as u32, 1, 9, 5], [4 << 16 | Op::FunctionCall as u32, 1, 9, KERNEL]);
    assert!(reason(kernel(&[vec![]], &variable, &[])).contains("global variable"));
    assert!(reason(kernel(&[vec![]], &[], &call)).contains("calls itself"));
    assert!(reason(kernel(&[vec![7]], &[], &[])).contains("leads nowhere"));

    let chain = |count, step: fn(usize) -> Vec<usize>| Vec::from_iter((0..count).map(step).chain([vec![], vec![]]));
    assert!(reason(kernel(&chain(5000, |at| vec![at + 1, at + 2]), &[], &[])).contains("more than 4096 counters"));
    // Each loop holds all those after it.
    let nested = chain(20_000, |at| if at <= 10_000 { vec![at + 1] } else { vec![20_001 - at, at + 1] });
    assert!(reason(kernel(&nested, &[], &[])).contains("too large"));
}
