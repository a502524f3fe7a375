use super::{Measured, kernels, rusticl};
use crate::support::notes;

#[test]
#[cfg(target_arch = "x86_64")]
fn regions_lie_within_their_kernel_and_last_as_long_as_their_work() {
    let measured = Measured::on_pocl("latency", "loops.cl", &["timed:16:16"]);
    let regions = ["/* short */", "/* in the helper */", "value = churn"];
    let [short, inner, call] = regions.map(|text| measured.at(text, "region_cycles"));
    let kernel = measured.total("timed", "kernel_cycles");
    // Each trip waits for a multiplication, and the whole takes less than a minute.
    assert!(short > 0 && 16 * 200_000 < inner && inner <= call && short + call <= kernel && kernel < 1 << 38);
    assert_eq!(regions.map(|text| measured.at(text, "region_timings")), [16; 3]);
    assert_eq!(measured.total("timed", "kernel_timings"), 16);
}

#[test]
#[ignore = "needs Mesa's OpenCL; scripts/test runs it"]
fn without_a_clock_the_other_tools_still_run() {
    let measured = Measured::new(rusticl(), "latency,memory,lanes", &[&kernels("loops.cl")], "", &["collatz:32:16"]);
    let tools = ["tool_latency", "tool_memory", "tool_lanes"].map(|tool| measured.total("collatz", tool));
    assert_eq!(tools, [0, 1, 1]);
    measured.assert(&[("out[id] = steps", "stride_unit", 32), ("steps = 1000", "active_lanes", 11)]);
    assert!(notes(&measured.sandbox.report()).contains(&"tool_unsupported"));
}
