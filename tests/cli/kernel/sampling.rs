//! What an ordinary user can sample at each level of `perf_event_paranoid`.

use super::*;

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_user_samples_as_much_as_the_level_allows() {
    on_both_kernels(|guest, _| {
        guest.put("busy", std::fs::read(crate::sampling::busy()).unwrap());
        let record = |level: i32| {
            let ran = guest.sh(&format!(
                "sysctl -qw kernel.perf_event_paranoid={level}; chmod 755 busy
                 as-user gpuscope record -o {level}.scope --api none --sample-cpu -- \
                    sh -c './busy planted; dd if=/dev/zero of=/dev/null bs=64k count=3000'
                 gpuscope report --json {level}.scope"
            ));
            (ran.stderr.clone(), ran.json())
        };
        let (said, report) = record(3);
        assert!(said.contains("sysctl kernel.perf_event_paranoid=2") && report["cpu"]["samples"].is_null(), "{said}");
        for (level, has_kernel) in [(2, false), (1, true)] {
            let (_, report) = record(level);
            assert_whole(&report);
            let functions = rows(&report["cpu"], "functions");
            let in_outer = number(&named(functions, "outer")["total_samples"]);
            assert!((90..=115).contains(&in_outer), "{report:#}");
            assert_eq!(functions.iter().any(|function| function["name"] == "[kernel]"), has_kernel, "{report:#}");
        }
    });
}
