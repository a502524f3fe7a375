use super::{Measured, collatz, instructions, kernels, oclgrind, runner, rusticl};
use crate::support::Sandbox;

fn steps(starts: std::ops::RangeInclusive<u64>) -> [u64; 2] {
    let steps: Vec<_> = starts.flat_map(collatz).collect();
    [true, false].map(|odd| steps.iter().filter(|&&step| step == odd).count() as u64)
}

#[test]
fn counts_equal_arithmetic() {
    let flow = Measured::on_pocl("counts", "flow.cl", &["flow:64:16"]);
    let [odd, even] = steps(1..=60);
    let past_switch = || (0..60).filter(|id| id % 5 != 3);
    let sum = |id: u64| (if id.is_multiple_of(5) { id } else { 0 }) + if id % 5 < 3 { id / 16 * 16 + 16 } else { 0 };
    let large = past_switch().filter(|&id| id > 9 && sum(id) | 4 > 40).count() as u64;
    let trips: u64 = past_switch().map(|id| id.min(8)).sum();
    let [continues, breaks] = [2, 7].map(|trip| past_switch().filter(|&id| id > trip).count() as u64);
    flow.assert(&[
        ("barrier(", "executions", 64),
        ("barrier(", "ops_barrier", 64),
        ("if (id >= 60)", "branch_true", 4),
        ("if (id >= 60)", "branch_false", 60),
        ("        return;", "executions", 4),
        ("while (n != 1)", "executions", 60),
        ("while (n != 1)", "loop_entries", 60),
        ("while (n != 1)", "loop_trips", odd + even),
        ("while (n != 1)", "ops_compare", odd + even + 60),
        ("n = step_of(n)", "ops_call", odd + even),
        ("if (n & 1)", "block_executions", odd + even),
        ("3 * n + 1", "executions", odd),
        ("return n >> 1", "executions", even),
        ("case 0:", "block_executions", 12),
        ("case 1:", "block_executions", 36),
        ("goto done", "executions", 12),
        ("if (id > 9 &&", "executions", 48),
        ("if (id > 9 &&", "ops_bitwise", 40),
        ("if (id > 9 &&", "branch_true", 40 + large),
        ("TWICE(sum++)", "executions", large),
        ("TWICE(sum++)", "ops_add", 2 * large),
        ("TWICE(sum++)", "loop_entries", 0),
        ("EACH(i, id)", "loop_trips", trips),
        ("EACH(i, id)", "ops_add", trips - breaks),
        ("if (i == 7)", "executions", trips - continues),
        ("sum /= i", "executions", trips - continues - breaks),
        ("out[id] =", "executions", 60),
        ("out[id] =", "branch_true", 20),
    ]);
    assert!(flow.rows_at("__local uint", "executions").is_empty());
    assert!(flow.rows.iter().all(|row| row["sampled_share"].is_null()));
}

#[test]
#[ignore = "needs Oclgrind; scripts/test runs it"]
fn counts_equal_oclgrinds() {
    let (flow, theirs) =
        (Measured::on_pocl("counts", "flow.cl", &["flow:64:16"]), instructions("flow.cl", "flow:64:16"));
    let count = |name: &str| theirs.iter().find(|(_, what)| what == name).unwrap_or_else(|| panic!("{theirs:?}")).0;
    flow.assert(&[
        ("3 * n + 1", "ops_multiply", count("mul")),
        ("return n >> 1", "executions", count("lshr")),
        ("n = step_of(n)", "executions", count("call step_of()")),
        ("sum ^= id", "executions", count("xor")),
        ("sum |= 4", "ops_bitwise", count("or")),
        ("sum /= i", "executions", count("udiv")),
        ("sum << 1", "ops_bitwise", count("shl")),
        ("switch (", "executions", count("switch")),
        ("barrier(", "executions", count("call _Z7barrierj()")),
    ]);
    assert_eq!(flow.total("flow", "ops_add"), count("add"));
    assert_eq!(flow.total("flow", "ops_divide"), count("udiv") + count("urem"));
}

#[test]
#[ignore = "needs Oclgrind; scripts/test runs it"]
fn awkward_code_keeps_its_results_under_all_tools() {
    let options = format!("-I {} -DSCALE=3 -D NAME=\"2\" -Werror", kernels("").display());
    let launches = ["outer:16:8", "flops:16:8"];
    let measured =
        Measured::new(Sandbox::new(), "counts,lanes,memory,latency", &[&kernels("language.cl")], &options, &launches);
    let turns = |id: u64| if id < 4 { 1 } else { 2 };
    let all_turns = (0..16).filter(|&id| id != 5).map(turns).sum();
    measured.assert(&[
        ("/* inner */", "executions", 8),
        ("/* maybe */", "executions", 15),
        ("/* maybe */", "global_loads", 7),
        ("widen(uint2 a)", "executions", 12),
        ("widen(uint a)", "executions", 24),
        ("/* last arm */", "branch_false", 1),
        ("/* any turn */", "executions", all_turns),
        ("/* even turn */", "ops_add", all_turns - 7),
        ("/* 4 flops */", "flops", 4 * 16),
        ("/* 11 flops */", "flops", 11 * 16),
        ("/* no flops */", "flops", 0),
        ("/* no flops */", "ops_multiply", 16),
        ("/* no flops */", "ops_convert", 16),
    ]);
    assert!(measured.rows_at("uint never(", "executions").is_empty());
    let in_header =
        measured.rows.iter().find(|row| row["file"].as_str().is_some_and(|file| file.ends_with("language.h")));
    assert!(in_header.is_some_and(|row| row["line"] == 2 && row["value"] == 16), "{in_header:?}");
    Measured::new(
        oclgrind(),
        "counts",
        &[&kernels("language.cl")],
        &format!("{options} -cl-opt-disable"),
        &["inner:8:8"],
    );
}

#[test]
fn linked_sources_keep_their_static_functions_apart() {
    let sandbox = Sandbox::new();
    let (main, library) = (sandbox.path("main.cl"), sandbox.path("library.cl"));
    let kernel = "kernel void k(global uint *out, global uint *in) { out[get_global_id(0)] = own() + shared(in[2]); }";
    std::fs::write(&main, format!("uint shared(uint);\nstatic uint own(void) {{ return 1; }}\n{kernel}")).unwrap();
    let shared = "uint shared(uint n) { uint sum = 0; while (n--) sum += own(); return sum; }";
    std::fs::write(&library, format!("static uint own(void) {{ return 10; }}\n{shared}")).unwrap();
    let linked = Measured::new(sandbox, "counts", &[&main, &library], "", &["k:4:4"]);
    assert_eq!(linked.printed, "31 31 31 31 \n");
    let lines = linked.rows.iter().filter(|row| row["name"] == "executions");
    let lines: Vec<_> =
        lines.map(|row| format!("{} {} {}", row["file"].as_str().unwrap(), row["line"], row["value"])).collect();
    assert_eq!(lines, ["program-1.cl 2 4", "program-1.cl 3 4", "program-2.cl 1 12", "program-2.cl 2 4"]);
}

// In both, some work-items' own counts pass 2^32, and so do the sums of those that do not.
#[test]
fn totals_above_32_bits_do_not_wrap() {
    let measured = Measured::on_pocl("counts", "loops.cl", &["long_loop:16:4"]);
    measured.assert(&[("sum += 3", "executions", (1..=16).sum::<u64>() * 0x7000_0001)]);
}

#[test]
#[ignore = "needs Mesa's OpenCL; scripts/test runs it"]
fn totals_above_32_bits_do_not_wrap_without_64_bit_atomics() {
    let measured = Measured::new(rusticl(), "memory", &[&kernels("loops.cl")], "", &["large_loads:16:4"]);
    measured.assert(&[("(void)*", "global_load_bytes", (1..=16).sum::<u64>() * 4 * 0x700_0001)]);
}

#[test]
fn counters_that_would_overflow_pocls_stack_are_not_run() {
    let (sandbox, branches) = (Sandbox::new(), "if (in[0] == 2) out[1]++;".repeat(80));
    let source = format!("kernel void k(global uint *out, global uint *in) {{ {branches} out[0] = 1; }}");
    std::fs::write(sandbox.path("k.cl"), source).unwrap();
    let command = ["prlimit", "--stack=2097152", runner(), "k.cl", "", "k:4096:4096"];
    let ran = sandbox.gpuscope(&[&["record", "--instrument", "counts", "--"], &command[..]].concat());
    assert!(ran.code == Some(0) && ran.stdout == "1 \n" && ran.stderr.contains("ulimit -s"), "{ran:#?}");
}

#[test]
fn a_sample_of_work_groups_is_near_the_truth_and_says_so() {
    let measured = Measured::on_pocl("counts --sample-groups 8", "loops.cl", &["collatz:16384:64"]);
    let (row, exact) = (measured.rows_at("steps++", "executions")[0], steps(1..=16384).iter().sum::<u64>());
    let error = row["value"].as_f64().unwrap() / exact as f64 - 1.0;
    assert!(error.abs() < 0.05 && (0.11..0.14).contains(&row["sampled_share"].as_f64().unwrap()), "{row} for {exact}");
}
