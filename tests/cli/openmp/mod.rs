//! OpenMP: LLVM's real runtimes with the host as their device, and a stand-in for one that drives a GPU.

mod entering;
mod layers;
mod offloading;

use gpuscope_trace::{Event, Reader};

use crate::support::*;

const LLVM_LIBRARIES: &str = "/usr/lib/llvm-19/lib";
/// After the system's folders, since it holds clang's own versions of other headers too.
const OMPT_HEADER: &str = "-idirafter/usr/lib/llvm-19/lib/clang/19/include";

/// It finds the offload runtime by its rpath alone, which is Debian's trap. A link in llvm-19-dev would lead libLLVM out of
/// the trap, so that library is taken from the system's folder first.
fn offload() -> &'static str {
    let arch = std::env::consts::ARCH;
    let linking = format!("-Wl,-rpath,/usr/lib/{arch}-linux-gnu:{LLVM_LIBRARIES},--no-as-needed,-l:libLLVM.so.19.1");
    let targets = format!("-fopenmp-targets={arch}-pc-linux-gnu");
    compile_with("clang-19", "openmp/offload", "openmp-offload", &["-g", "-fopenmp", &targets, &linking])
}

fn sandbox() -> Sandbox {
    Sandbox::new().with("OMP_TARGET_OFFLOAD", "MANDATORY").with("OMP_WAIT_POLICY", "passive")
}

/// Of the line whose comment is this word.
fn line_of(program: &str, word: &str) -> usize {
    let text = std::fs::read_to_string(source(&format!("programs/openmp/{program}.c"))).unwrap();
    1 + text.lines().position(|line| line.contains(&format!("/* {word} */"))).unwrap()
}

fn table<T: Event>(sandbox: &Sandbox) -> Vec<T> {
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    reader.blocks_of::<T>().flat_map(|block| reader.rows::<T>(block)).collect()
}
