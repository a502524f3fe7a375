//! OpenCL's IL, on the PoCL of conda-forge. Debian's takes none.

use std::collections::BTreeSet;

use super::arithmetic::{Passes, groups, in_step};
use super::modules::assert_valid;
use super::{ALL_TOOLS, Launch, launches, path};
use crate::support::{FILE, Sandbox, compile, notes};

/// With the name of `flow.cl`'s module.
fn compiled(flags: &str) -> (Sandbox, &'static str) {
    let pocl = std::env::var("GPUSCOPE_TEST_POCL").expect("scripts/test --heavy installs PoCL from conda-forge");
    let sandbox = Sandbox::new().with("OCL_ICD_VENDORS", &format!("{pocl}/etc/OpenCL/vendors/pocl.icd"));
    // Debian's spirv-val is older than OpenCL's clocks, and takes a kernel that reads one for a shader.
    let sandbox = sandbox.with("PATH", &format!("{pocl}/bin:{}", std::env::var("PATH").unwrap()));
    let source = path("flow.cl");
    let clang = "clang-19 -c -target spir64 -cl-std=CL1.2 -fno-vectorize -fno-slp-vectorize -emit-llvm -o flow.bc";
    let words = clang.split(' ').chain(flags.split(' ')).chain(["-fdebug-compilation-dir=/", &source]);
    sandbox.run(&Vec::from_iter(words)).succeeded();
    sandbox.run(&["llvm-spirv-19", "--spirv-max-version=1.2", "flow.bc", "-o", "flow.spv"]).succeeded();
    assert_valid(&sandbox, "flow.spv", "opencl2.2");
    (sandbox, "flow.spv")
}

#[track_caller]
fn instrument(sandbox: &Sandbox, tools: &str, arguments: &[&str]) -> Vec<Launch> {
    let command = [&[compile("spirv/kernels", "spirv-kernels", &["-lOpenCL"])], arguments].concat();
    let ran = sandbox.gpuscope(&[&["record", "-o", FILE, "--instrument", tools, "--"], &command[..]].concat());
    assert_eq!(ran.succeeded(), sandbox.run(&command).succeeded());
    launches(sandbox)
}

#[test]
#[ignore = "needs PoCL from conda-forge"]
fn heavy_every_tool_that_pocl_has_agrees_with_arithmetic() {
    let ((sandbox, module), passes) = (compiled("-O0 -gline-tables-only"), Passes::of(0..1024));
    let found = instrument(&sandbox, ALL_TOOLS, &[module, "flow", "1024", "jumps", "64", "once", "64"]);
    let [flow, jumps, once] = &found[..] else { panic!("there are three launches") };
    assert_eq!(BTreeSet::from_iter(notes(&sandbox.report())), ["instrumented", "tool_unsupported"].into());
    passes.assert_counts(flow);
    passes.assert_memory(flow);
    // clang gives only the names of the files.
    assert!(sandbox.gpuscope(&["report", FILE]).succeeded().contains("if ((n & 1u) == 1u)"));
    let width = flow.all("simd_width") + flow.all("simd_width_assumed");
    let [trips, _, splits] = in_step(groups(0..1024, width as u32));
    assert!((trips * width..=trips * width + 1024).contains(&flow.get("step", "issued_lanes_min")));
    // Lanes that call the function twice are out of step, so only a bound is claimed.
    assert!(flow.get("parity", "divergent_branches_min") <= splits && flow.get("parity", "divergent_branches") == 0);
    let starts = groups(0..64, width as u32).map(|group| group.iter().map(|start| (start - 1) % 26 + 1).collect());
    let found = [("parity", "subgroup_branches"), ("while", "divergent_branches"), ("parity", "divergent_branches")];
    assert_eq!(found.map(|(mark, metric)| once.get(mark, metric)), in_step(starts));

    assert_eq!(
        ["again", "second"].map(|mark| jumps.get(mark, "executions")),
        [16 * (1 + 1 + 3 + 3), 16 * (1 + 2 + 3 + 4)]
    );
    let vectors = ["global_load_bytes", "global_store_bytes", "stride_unit"].map(|metric| jumps.get("vectors", metric));
    assert_eq!(vectors, [64 * 16, 64 * 8, 64 * 2]);
}

#[test]
#[ignore = "needs PoCL from conda-forge"]
fn heavy_optimised_kernels_keep_their_trips_and_bytes() {
    let ((sandbox, module), passes) = (compiled("-O2 -gline-tables-only"), Passes::of(0..1024));
    let flow = &instrument(&sandbox, "counts,lanes,memory", &[module, "flow", "1024"])[0];
    // The compiler has worked out the second call.
    assert_eq!(flow.get("while", "loop_trips"), passes.get("step") - (passes.get("collatz") - 1024));
    passes.assert_memory(flow);
    // Lanes that have entered the loop leave it at its bottom, and the first never enters.
    let width = flow.all("simd_width") + flow.all("simd_width_assumed");
    assert_eq!(flow.get("while", "divergent_branches"), in_step(groups(0..1024, width as u32))[1]);
}

#[test]
#[ignore = "needs PoCL from conda-forge"]
fn heavy_a_work_items_own_count_does_not_wrap() {
    let (sandbox, module) = compiled("-O0 -gline-tables-only");
    let many = &instrument(&sandbox, "counts", &[module, "many", "64"])[0];
    assert_eq!(many.get("many", "loop_trips"), 64 * ((1 << 32) + 5));
}
