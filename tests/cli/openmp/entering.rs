//! Getting into the runtime, and saying why when that cannot be done.

use super::*;

const IN_A_SCRIPT: &str = r#"exec "$PROGRAM" mixed"#;
const GREETING: &str = "the user's tool runs\n";

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn debians_trap_is_got_round_or_else_explained() {
    let sandbox = sandbox().with("PROGRAM", offload());
    let [direct, hidden]: [&[_]; 2] = [&["env", offload(), "mixed"], &["sh", "-c", IN_A_SCRIPT]];
    for (options, command) in [(&[][..], hidden), (&["--api", "openmp"], direct)] {
        sandbox.record_with(options, command).succeeded();
        assert_whole(&sandbox.report());
        assert_eq!(launches(&sandbox.report()), [4; 2]);
    }
    let ran = sandbox.record_with(&["--api", "openmp"], hidden);
    assert!(ran.stderr.contains("LD_LIBRARY_PATH") && launches(&sandbox.report()) == [0; 2], "{ran:?}");
    let sandbox = sandbox.with("LD_LIBRARY_PATH", LLVM_LIBRARIES);
    sandbox.record_with(&["--api", "openmp"], hidden).succeeded();
    assert_whole(&sandbox.report());
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn the_program_gets_the_libraries_that_it_would_untraced() {
    let (sandbox, program) = (sandbox(), compile("openmp/offload", "openmp-gcc", &["-fopenmp", "-ldl"]));
    assert_eq!(sandbox.run(&[program, "open"]).succeeded(), "not found\n");
    assert_eq!(sandbox.record(&[program, "open"]).succeeded(), "not found\n");
    // This one has an rpath that leads there, which counts only if the loader sees who calls.
    assert_eq!(sandbox.record(&[offload(), "open"]).succeeded(), "found\n");
    let show = ["sh", "-c", "echo $LD_LIBRARY_PATH"];
    assert_eq!(sandbox.record_with(&["--api", "openmp"], &show).succeeded(), "\n");
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn the_users_tool_comes_first_and_that_is_said() {
    let tool = compile("openmp/tool", "openmp-tool.so", &["-shared", "-fPIC", OMPT_HEADER]);
    for variable in ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"] {
        let sandbox = sandbox().with(variable, tool);
        let ran = sandbox.record(&[offload(), "mixed"]);
        assert!(ran.stdout == GREETING && ran.stderr.contains(&format!("is left to {tool};")), "{ran:?}");
        let ran = sandbox.record_with(&["--api", "gl"], &[offload(), "mixed"]);
        assert!(ran.stdout == GREETING && !ran.stderr.contains("left to"), "{ran:?}");
    }
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn openmp_is_not_traced_unless_it_is_wanted_and_allowed() {
    let sandbox = sandbox();
    let ran = sandbox.record_with(&["--api", "gl"], &[offload(), "mixed"]);
    assert!(ran.stderr.contains("uses OpenMP, which --api leaves out"), "{ran:?}");
    assert!(sandbox.dump("range").is_empty());
    let ran = sandbox.with("OMP_TOOL", "disabled").record(&[offload(), "mixed"]);
    assert!(ran.stderr.contains("OMP_TOOL=disabled"), "{ran:?}");
}

#[test]
fn gccs_runtime_is_named_as_the_reason() {
    let (sandbox, program) = (Sandbox::new(), compile("openmp/offload", "openmp-gcc", &["-fopenmp", "-ldl"]));
    let ran = sandbox.record(&[program, "parallel"]);
    assert!(ran.stderr.contains("libgomp") && ran.stderr.contains("clang -fopenmp"), "{ran:?}");
    assert_eq!(notes(&sandbox.report()), ["nothing_traced"]);

    let both = ["sh", "-c", r#""$0" parallel && "$1" plain"#, program, crate::support::program("family")];
    assert!(sandbox.record(&both).stderr.contains("offloads with GCC's OpenMP runtime"));
    assert_eq!(notes(&sandbox.report()), ["untraced"]);
}
