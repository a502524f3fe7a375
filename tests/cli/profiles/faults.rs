//! The findings about the insides of kernels: their costs, and what they leave alone.

use serde_json::{Value, json};

use super::made::{Row, SUM, TEXT};
use crate::findings::script::{record, report};
use crate::support::{FILE, column, figures, rows};

fn kinds(change: impl Fn(Row) -> u64) -> Value {
    let changed = Vec::from_iter(SUM.iter().map(|&row| (row.0, row.1, row.2, change(row))));
    let report = report(|script| _ = script.with_source("sum.cl", TEXT).counted("sum", 900, &changed));
    column(rows(&report, "findings"), "kind")
}

#[test]
fn the_cost_is_a_share_of_the_clean_launches_time() {
    let report = report(|script| _ = script.with_source("sum.cl", TEXT).counted("sum", 90_000, SUM).launch("sum", 324));
    let found = Vec::from_iter(rows(&report, "findings").iter().map(|found| figures(found, "kind count cost_ns")));
    // 10,000 loads use 4 bytes of 32, beside 1,000 stores that waste none. 9,000 of 20,000 lanes are idle.
    assert_eq!(found, [json!(["strided_access", 1, 280_000]), json!(["divergence", 1, 145_800])]);
    let site = |found: &Value| figures(&found["site"], "function file line");
    assert_eq!(
        Vec::from_iter(rows(&report, "findings").iter().map(site)),
        [json!(["sum", "sum.cl", 5]), json!(["sum", "sum.cl", 4])]
    );
}

#[test]
fn without_a_clean_launch_the_cost_is_unknown() {
    let sandbox = record(|script| _ = script.with_source("sum.cl", TEXT).counted("sum", 900, SUM));
    assert_eq!(column(rows(&sandbox.report(), "findings"), "cost_ns"), json!([null, null]));
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(text.contains("divergence, at sum (sum.cl:4). In sum, branches leave 45% of the lanes idle."), "{text}");
}

#[test]
fn idle_lanes_are_no_divergence_if_groups_are_small_or_it_is_rare() {
    let everywhere = |(line, _, name, value): Row| if name == "issued_lanes" && line == 3 { 1900 } else { value };
    let seldom = |(.., name, value): Row| if name == "divergent_branches" { 31 } else { value };
    assert_eq!([kinds(everywhere), kinds(seldom)], [json!(["strided_access"]), json!(["strided_access"])]);
}

#[test]
fn a_stride_is_no_fault_if_accesses_fill_their_sectors_or_are_few() {
    let wide = |(.., name, value): Row| if name == "global_load_bytes" { 320_000 } else { value };
    let few = |(.., name, value): Row| if name == "stride_fixed" { 500 } else { value };
    assert_eq!([kinds(wide), kinds(few)], [json!(["divergence"]), json!(["divergence"])]);
}
