//! The rewriter alone: what it writes is valid, and what is broken is refused.

use gpuscope_instrument::{Device, Options, Plan, Refusal, Rewritten, Tools, spirv};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::glslang;
use crate::support::Sandbox;

const FULL: Device =
    Device { int64: true, atomics64: true, device_clock: true, subgroup_clock: true, subgroups: true, simd_width: 8 };
const NARROW: Device = Device { int64: false, atomics64: false, device_clock: false, subgroups: false, ..FULL };

/// Where a word goes, and the word or where it comes from.
type Change = (prop::sample::Index, Result<u32, prop::sample::Index>);

fn rewrite(code: &[u8], device: Device) -> Result<Rewritten<spirv::Code>, Refusal> {
    spirv::rewrite(code, &[], &Options { tools: Tools::ALL, device, wanted: &|_| true })
}

#[track_caller]
pub fn assert_valid(sandbox: &Sandbox, module: &str, environment: &str) {
    for mut device in [FULL, NARROW] {
        // For OpenCL the validator knows nothing that takes an extension, so that is held to SPIR-V's own rules.
        let is_opencl = environment.starts_with("opencl");
        let environment = if is_opencl && device == FULL { "spv1.2" } else { environment };
        device.subgroup_clock &= !is_opencl;
        let rewritten = rewrite(&std::fs::read(sandbox.path(module)).unwrap(), device).unwrap();
        assert!(rewritten.kernels.iter().all(|kernel| kernel.layout.is_ok()));
        std::fs::write(sandbox.path("twin.spv"), rewritten.code.bytes()).unwrap();
        sandbox.run(&["spirv-val", "--target-env", environment, "twin.spv"]).succeeded();
    }
}

#[test]
#[ignore = "needs glslang and spirv-val"]
fn rewritten_shaders_are_valid_for_every_version_and_device() {
    let sandbox = Sandbox::new();
    for (name, flags, environment) in [
        ("flow.comp", "-g", "vulkan1.1"),
        ("flow.comp", "-Os", "vulkan1.1"),
        ("flow.comp", "-gVS --target-env vulkan1.3", "vulkan1.3"),
        ("kinds.comp", "-g", "vulkan1.1"),
        ("kinds.comp", "-g -DMODEL --target-env vulkan1.2", "vulkan1.2"),
    ] {
        let module = glslang(&sandbox, name, flags);
        assert_valid(&sandbox, &module, environment);
        sandbox.run(&["spirv-opt", "-O", &module, "-o", "optimised.spv"]).succeeded();
        assert_valid(&sandbox, "optimised.spv", environment);
    }
}

#[test]
#[ignore = "needs glslang"]
fn embedded_source_is_the_file_as_it_was() {
    let sandbox = Sandbox::new();
    for flags in ["-g", "-g --target-env vulkan1.2", "-gVS --target-env vulkan1.2"] {
        let code = std::fs::read(sandbox.path(&glslang(&sandbox, "kinds.comp", flags))).unwrap();
        let file = rewrite(&code, FULL).unwrap().files.swap_remove(0);
        assert_eq!(file.text, std::fs::read_to_string(&file.name).ok(), "{flags}");
    }
}

#[test]
#[ignore = "needs glslang"]
fn broken_modules_are_refused_or_rewritten_and_nothing_panics() {
    let sandbox = Sandbox::new();
    let seeds = [("flow.comp", ""), ("kinds.comp", "-gV")];
    let seeds = seeds.map(|(name, flags)| std::fs::read(sandbox.path(&glslang(&sandbox, name, flags))).unwrap());
    // Small numbers are other ids, and a word from elsewhere may begin another instruction.
    let word =
        prop_oneof![(0..400u32).prop_map(Ok), any::<u32>().prop_map(Ok), any::<prop::sample::Index>().prop_map(Err)];
    let changes = prop::collection::vec((any::<prop::sample::Index>(), word), 1..4);
    let config =
        ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let outcomes = std::cell::RefCell::new([0; 2]);
    let check = |(seed, changes, is_full): (usize, Vec<Change>, bool)| {
        let mut words = seeds[seed].as_chunks::<4>().0.to_vec();
        for (at, word) in changes {
            let word = word.map_or_else(|from| *from.get(&words), u32::to_le_bytes);
            *at.get_mut(&mut words) = word;
        }
        let outcome = rewrite(words.as_flattened(), if is_full { FULL } else { NARROW });
        for layout in outcome.iter().flat_map(|rewritten| &rewritten.kernels).flat_map(|kernel| &kernel.layout) {
            prop_assert!(layout.rows(&Plan::new(layout.shape, 64, 1).contents(), None).is_ok());
        }
        outcomes.borrow_mut()[usize::from(outcome.is_ok())] += 1;
        Ok(())
    };
    TestRunner::new(config).run(&(0..2usize, changes, any::<bool>()), check).unwrap();
    assert!(outcomes.borrow().iter().all(|&count| count > 200), "{outcomes:?}");
    for cut in (0..seeds[0].len()).step_by(50) {
        let whole = rewrite(&seeds[0][..cut], FULL).is_ok();
        assert!(!whole || seeds[0][..cut].ends_with(&[56, 0, 1, 0]), "it may end only with a function, not at {cut}");
    }
}
