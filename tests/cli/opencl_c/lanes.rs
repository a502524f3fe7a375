use super::{Measured, collatz};

#[test]
fn lanes_equal_a_simulation_of_simd_groups() {
    // No start below 27 takes more steps than a history holds.
    let measured = Measured::on_pocl("lanes", "loops.cl", &["collatz:26:13"]);
    let width = measured.total("collatz", "simd_width_assumed");
    let items: Vec<_> = (0..26u64).map(|id| (id, collatz(id + 1))).collect();
    let groups = || items.chunks(13).flat_map(|work_group| work_group.chunks(width as usize));
    let [mut trips, mut odd, mut even, mut both, mut exits, mut active] = [0; 6];
    for group in groups() {
        for trip in 0..group.iter().map(|(_, steps)| steps.len()).max().unwrap() {
            let ways: Vec<_> = group.iter().filter_map(|(_, steps)| steps.get(trip).copied()).collect();
            trips += 1;
            active += ways.len() as u64;
            odd += u64::from(ways.contains(&true));
            even += u64::from(ways.contains(&false));
            both += u64::from(ways.contains(&true) && ways.contains(&false));
            exits += u64::from(group.iter().any(|(_, steps)| steps.len() == trip));
        }
    }
    let thirds = || groups().map(|group| (group.iter().filter(|(id, _)| id % 3 == 0).count(), group.len()));
    measured.assert(&[
        ("if (id % 3", "subgroup_branches", groups().count() as u64),
        ("if (id % 3", "divergent_branches", thirds().filter(|&(some, all)| some > 0 && some < all).count() as u64),
        ("steps = 1000", "active_lanes", 9),
        ("steps = 1000", "issued_lanes_min", width * thirds().filter(|&(some, _)| some > 0).count() as u64),
        ("while (n != 1)", "divergent_branches", exits),
        ("n = step_of", "active_lanes", active),
        ("n = step_of", "issued_lanes_min", trips * width),
        ("if (n & 1)", "subgroup_branches", trips),
        ("if (n & 1)", "divergent_branches", both),
        ("3 * n + 1", "issued_lanes_min", odd * width),
        ("return n >> 1", "issued_lanes_min", even * width),
    ]);
    assert!(width > 1 && both > 0 && measured.rows.iter().all(|row| row["sampled_share"].is_null()));
}

#[test]
fn a_long_loops_divergence_is_estimated_from_its_first_trips() {
    let measured = Measured::on_pocl("lanes", "loops.cl", &["alternate:128:64"]);
    let groups = 128 / measured.total("alternate", "simd_width_assumed");
    measured.assert(&[
        ("if ((i + id) & 1)", "divergent_branches", 630 * groups),
        ("out[id] += 1", "active_lanes", 315 * 128),
        ("if (i & 1)", "subgroup_branches", 630 * groups),
        ("if (i & 1)", "divergent_branches", 0),
        ("out[id] += 2", "issued_lanes_min", 315 * 128),
    ]);
    assert!(measured.at("out[id] += 1", "issued_lanes_min").abs_diff(630 * 128) <= 128);
    assert_eq!(measured.rows_at("if ((i + id) & 1)", "divergent_branches")[0]["sampled_share"], 0.1);
}

#[test]
fn a_large_launch_is_sampled() {
    let measured = Measured::on_pocl("lanes", "loops.cl", &["collatz:65536:256"]);
    let width = measured.total("collatz", "simd_width_assumed");
    let trips: Vec<_> = (1..=65536).map(|n| collatz(n).len() as u64).collect();
    let issued: u64 = trips.chunks(width as usize).map(|group| group.iter().max().unwrap() * width).sum();
    for (metric, exact) in [("active_lanes", trips.iter().sum()), ("issued_lanes_min", issued)] {
        let row = measured.rows_at("n = step_of", metric)[0];
        let error = row["value"].as_f64().unwrap() / exact as f64 - 1.0;
        assert!(error.abs() < 0.03 && row["sampled_share"].as_f64().unwrap() < 0.5, "{row} for {exact}");
    }
}
