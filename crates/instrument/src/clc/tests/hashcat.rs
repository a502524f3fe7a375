//! hashcat's kernels lean on the preprocessor more than any others.

use std::process::Command;

use super::{Case, compile, their_tokens};
use crate::{Tool, Tools};

pub const FOLDER: &str = "/usr/share/hashcat/OpenCL";
const OPTIONS: &str = "-D KERNEL_STATIC -D XM2S(x)=#x -D M2S(x)=XM2S(x) -D LOCAL_MEM_TYPE=1 -D VENDOR_ID=64 -D CUDA_ARCH=0 \
    -D VECT_SIZE=1 -D DEVICE_TYPE=2 -D DGST_R0=0 -D DGST_R1=3 -D DGST_R2=2 -D DGST_R3=1 -D DGST_ELEM=4 -D KERN_TYPE=0 \
    -D ATTACK_EXEC=11 -D ATTACK_KERN=0 -D ATTACK_MODE=0 -D FIXED_LOCAL_SIZE=8 -D FIXED_LOCAL_SIZE_COMP=8 \
    -D SCRYPT_N=16 -D SCRYPT_R=1 -D SCRYPT_P=1 -D SCRYPT_TMTO=1 -D SCRYPT_TMP_ELEM=8";

/// One file in every 150, or in every `GPUSCOPE_TEST_HASHCAT_STEP`.
#[test]
#[ignore = "needs hashcat-data and clang; scripts/test --heavy runs it"]
fn heavy_hashcats_kernels_are_preprocessed_as_by_cc_and_compile_when_rewritten() {
    let step = std::env::var("GPUSCOPE_TEST_HASHCAT_STEP").map_or(150, |step| step.parse().unwrap());
    let names = std::fs::read_dir(FOLDER).expect("hashcat-data should be installed");
    let mut names: Vec<_> = names.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.starts_with("m0") || name.starts_with("m1") || name.starts_with("m2"));
    names.sort();
    assert!(names.len() > 1000);
    let options = &format!("{OPTIONS} -D INCLUDE_PATH={FOLDER} -I {FOLDER}");
    for name in names.iter().step_by(step) {
        let source = std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap();
        let case = Case { options, ..Case::of(&source) };
        assert!(case.preprocessed().0.unwrap() == their_tokens(&source, options), "{name}");
        let rewritten = case.rewritten(Tools::ALL.without(Tool::Latency)).unwrap();
        let refused: Vec<_> = rewritten.kernels.iter().filter_map(|kernel| kernel.layout.as_ref().err()).collect();
        assert!(!rewritten.kernels.is_empty() && refused.is_empty(), "{name}: {refused:?}");
        let flags = ["-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-fsyntax-only", "-Werror"];
        compile(Command::new("clang-19").args(flags).args(options.split_whitespace()), &rewritten.code[0]);
    }
}
