//! The profiles' figures, in JSON and in text.

use serde_json::{Value, json};

use super::made::{SUM, TEXT, without};
use crate::findings::script::{record, report};
use crate::support::{FILE, column, figures, rows};

fn line(profile: &Value, number: u64) -> &Value {
    rows(profile, "lines").iter().find(|line| line["line"] == number).unwrap()
}

#[test]
fn launches_add_up_and_properties_do_not() {
    let report = report(|script| {
        script.with_source("src/sum.cl", TEXT).repeat(2, |script, _| script.counted("sum", 900, SUM)).launch("sum", 10);
    });
    let [profile] = rows(&report, "kernel_profiles") else { panic!("{report:#}") };
    let keys = "name estimated launches work_items level operations flops simd_width divergent_branches memory_bytes";
    assert_eq!(figures(profile, keys), json!(["sum", false, 2, 2000, "source", 146_000, 40_000, 8, 1000, 88_000]));
    assert_eq!(column(rows(profile, "mix"), "class"), json!(["add", "multiply", "compare", "memory"]));
    assert_eq!(column(rows(profile, "mix"), "count"), json!([60_000, 40_000, 24_000, 22_000]));
    // 11,000 of 20,000 lanes; 62,000 and 20,000 operations on 44,000 bytes.
    let ratios = figures(profile, "simd_efficiency_percent operations_per_byte flops_per_byte cycles_per_work_item");
    assert_eq!(ratios, json!([55.0, 1.40909, 0.454545, 500.0]));
    assert_eq!(
        profile["strides"],
        json!({"zero": 0, "unit": 2000, "fixed": 20_000, "irregular": 0, "fixed_bytes": 64})
    );
    assert_eq!(profile["files"], json!([{"name": "src/sum.cl", "text": TEXT}]));
    assert_eq!(column(rows(profile, "lines"), "count"), json!([2000, 2000, 20_000, 2000, 0, 2000]));
    let header = line(profile, 4);
    assert_eq!(figures(header, "file text"), json!(["src/sum.cl", "\tfor (int i = 0; i < n; i++)"]));
    assert_eq!(header["loops"], json!([{"site": 0, "entries": 2000, "trips": 20_000}]));
    assert_eq!(header["regions"], json!([{"site": 0, "last_line": 5, "cycles": 800_000, "count": 2000}]));
    let outcomes = |line: &Value| figures(&line["branches"][0], "true_count false_count divergent_count");
    assert_eq!([header, line(profile, 6)].map(outcomes), [json!([20_000, 2000, 1000]), json!([0, 2000, 0])]);
}

#[test]
fn a_tool_that_did_not_run_gives_null_and_one_that_found_nothing_gives_zero() {
    let report = report(|script| {
        let counts = without(SUM, "lanes simd branches memory global stride latency cycles timings region flops");
        let idle = [(0, None, "tool_lanes", 1), (0, None, "tool_memory", 1), (0, None, "level_ir", 1)];
        script.with_source("sum.cl", TEXT).counted("counted", 1, &counts).counted("idle", 1, &idle);
    });
    let keys = "level operations flops divergent_branches memory_bytes strides operations_per_byte cycles";
    let all = Vec::from_iter(rows(&report, "kernel_profiles").iter().map(|profile| figures(profile, keys)));
    let unknown = Value::Null;
    assert_eq!(all[0], json!(["source", 62_000, unknown, unknown, unknown, unknown, unknown, unknown]));
    assert_eq!(all[1], json!(["ir", unknown, unknown, 0, 0, unknown, unknown, unknown]));
}

#[test]
fn a_ratio_needs_both_tools_in_every_launch() {
    let sandbox = record(|script| {
        let blind = without(SUM, "tool_memory global stride");
        script.with_source("sum.cl", TEXT).counted("sum", 1, SUM).counted("sum", 1, &blind);
    });
    assert_eq!(sandbox.report()["kernel_profiles"][0]["operations_per_byte"], Value::Null);
    assert!(sandbox.gpuscope(&["report", FILE]).succeeded().contains("memory ran in only 1 of the launches"));
}

#[test]
fn the_text_has_the_hot_lines_first_and_says_what_they_count() {
    let sandbox = record(|script| _ = script.with_source("src/sum.cl", TEXT).counted("sum", 900, SUM));
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    let words = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    let place = |start: &str| {
        words.iter().position(|line| line.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {text}"))
    };
    let expected = [
        "sum 1 (1 instrumented) - - - -",
        "INSIDE sum: 1 launch, 1,000 work-items",
        "These are source operations, not machine instructions.",
        "Operations 73,000: add 41%, multiply 27%, compare 16%, memory 15%; 20,000 flops",
        "Lanes SIMD efficiency 55% at a width of 8; branches diverged 500 times",
        "Memory global 40.0 kB in 10,000 loads and 4.00 kB in 1,000 stores",
        "Strides of the global accesses, judged by a sample: 9% adjacent, 91% strided",
        "Intensity 1.41 arithmetic operations (0.455 flops)",
        "Cycles 500 for each work-item",
        "sum.cl:5 10,000 50,000 68% 53% 40.0 kB s += a[",
        "sum.cl:4 1,000 21,000 29% 80% for (int i",
        "sum.cl:4 1,000 10,000 10.0",
        "sum.cl:4 11,000 91% 500 (20%)",
        "sum.cl:5 10,000 64 B 0",
        "sum.cl:4 5 1,000 400 80%",
    ];
    assert!(expected.map(place).is_sorted() && !text.contains('~') && !text.contains("sum.cl:7"), "{text}");
    assert!(text.lines().filter(|line| line.starts_with("sum.cl")).all(|line| line.chars().count() <= 100), "{text}");

    let all = sandbox.gpuscope(&["report", FILE, "--all"]).succeeded();
    let listing = all.split_once("\nsrc/sum.cl\n").unwrap().1.lines().skip(1);
    let listing = Vec::from_iter(listing.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!([&listing[0], &listing[6], &listing[8]], ["1 // Sums a column.", "7 0 s = 0;", "9 }"]);
    assert!(listing.len() == 9 && !(text + &all).contains(['\x1b', '\t', '\r']), "{all}");
}

#[test]
fn estimates_bounds_and_models_are_labelled() {
    let sandbox = record(|script| {
        let bounded = SUM.iter().map(|&(line, site, name, value)| match name {
            "issued_lanes" => (line, site, "issued_lanes_min", value),
            "divergent_branches" => (line, site, "divergent_branches_min", value),
            "simd_width" => (line, site, "simd_width_assumed", value),
            _ => (line, site, name, value),
        });
        script.with_source("sum.cl", TEXT).sampled("sum", 900, &Vec::from_iter(bounded), Some(1.0 / 64.0));
    });
    let profile = &sandbox.report()["kernel_profiles"][0];
    let keys = "estimated simd_width_assumed simd_efficiency_is_upper_bound divergent_branches_is_lower_bound";
    assert_eq!(figures(profile, keys), json!([true, true, true, true]));
    assert_eq!(
        profile["tools"][0],
        json!({"name": "counts", "launches": 1, "estimated": true, "sampled_share": 0.015625})
    );
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    for part in
        ["estimate, scaled up: counts from 1.56%", "~73,000", "at most ~55% at an assumed width", "at least ~500"]
    {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn code_without_lines_or_text_and_huge_counts_still_read() {
    let sandbox = record(|script| {
        let flag = (0, None, "tool_counts", 1);
        let far = [flag, (u32::MAX, None, "executions", u64::MAX), (u32::MAX, None, "ops_future", u64::MAX)];
        script.with_source("sum.cl", "").counted("bare", 1, &[flag, (0, Some(3), "ops_add", 5 << 32)]);
        script.counted("far", 1, &far).counted("far", 1, &far).counted("lost", 1, &[]);
    });
    let report = sandbox.report();
    let [far, bare] = rows(&report, "kernel_profiles") else { panic!("{report:#}") };
    assert_eq!(figures(&far["lines"][0], "count operations text"), json!([u64::MAX, u64::MAX, null]));
    assert_eq!([&bare["lines"], &bare["unplaced"]["operations"]], [&json!([]), &json!(5u64 << 32)]);
    let text = sandbox.gpuscope(&["report", FILE, "--all"]).succeeded();
    assert!(text.contains("future 100%") && text.contains("(no line)  21,474,836,480"), "{text}");
    sandbox.gpuscope(&["report", FILE, "--representative"]).succeeded();
}
