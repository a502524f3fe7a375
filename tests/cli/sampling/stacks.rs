//! Stacks are whole and true, or are marked.

use super::*;

#[test]
fn a_planted_function_is_found_with_its_callers_its_inlined_callee_and_its_line() {
    let sandbox = sample(&[busy(), "planted"]);
    let report = sandbox.report();
    let header = std::fs::read_to_string(source("programs/spin.h")).unwrap();
    let line = header.lines().position(|line| line.contains("the hot line")).unwrap() + 1;
    let hottest = &rows(&report["cpu"], "functions")[0];
    assert_eq!(figures(hottest, "name file line module"), json!(["churn", source("programs/spin.h"), line, busy()]));
    assert_callers(&sandbox, &["churn", "planted", "middle", "outer", "main", "_start"]);
    let sample = through(&sandbox, "churn").into_iter().find(|sample| sample["stack"][0]["name"] == "churn").unwrap();
    assert_eq!(names_in(&sample)[..5], ["churn", "planted", "middle", "outer", "main"]);
    assert_eq!(column(&rows(&sample, "stack")[..2], "inlined"), json!([true, false]));
    assert_eq!(figures(&sample, "weight unit"), json!([1_000_000_000 / 997, "ns"]));
    assert_eq!(function(&report, "outer")["self_samples"], 0);

    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(text.contains("\nFUNCTION") && text.contains(&format!("spin.h:{line} ")), "{text}");
    let text = sandbox.gpuscope(&["dump", FILE]).succeeded();
    assert!(text.contains(&format!("sample churn (spin.h:{line}) < planted < middle < outer < main < ")), "{text}");
}

#[test]
fn stacks_pass_through_libc_the_vdso_and_signal_handlers() {
    let sandbox = sample(&[busy(), "sort", "time", "signal"]);
    assert_callers(&sandbox, &["in_comparison", "compare", "main"]);
    assert_callers(&sandbox, &["in_handler", "handler", "raise", "main"]);
    let in_vdso = |sample: &&Value| sample["stack"][0]["module"] == "[vdso]";
    let all = sandbox.dump("sample");
    let whole = all.iter().filter(in_vdso).filter(|sample| names_in(sample).contains(&"main")).count();
    assert!(whole > 0 && whole == all.iter().filter(in_vdso).count(), "{:#}", sandbox.report());
}

#[test]
fn recursion_counts_once() {
    let sandbox = sample(&[busy(), "shallow"]);
    assert_callers(&sandbox, &[&["at_bottom"][..], &["recurse"; 11], &["main"]].concat());
    assert_eq!(total(&sandbox.report(), "recurse"), through(&sandbox, "recurse").len() as u64);
}

#[test]
fn a_stack_that_is_deeper_than_its_copy_is_marked() {
    for sample in through(&sample(&[busy(), "deep"]), "at_bottom") {
        let names = names_in(&sample);
        let callers: Vec<_> = names.iter().skip_while(|&&name| name != "at_bottom").skip(1).copied().collect();
        let (last, others) = callers.split_last().unwrap();
        assert!(
            *last == "[truncated]" && others.len() > 50 && others.iter().all(|&name| name == "recurse"),
            "{names:?}"
        );
    }
}

#[test]
fn a_library_that_takes_an_unloaded_ones_place_has_its_own_names() {
    let sandbox = sample(&[busy(), plugin("first"), plugin("second")]);
    for name in ["first", "second"] {
        assert_callers(&sandbox, &[name, "run", "visit", "main"]);
        assert_eq!(function(&sandbox.report(), name)["module"], plugin(name));
    }
}

#[test]
fn generated_code_is_unwound_by_its_frame_pointer_and_named_by_its_map() {
    let sandbox = sample(&[busy(), "generate"]);
    std::fs::remove_file(format!("/tmp/perf-{}.map", sandbox.report()["processes"][0]["pid"])).unwrap();
    let samples = through(&sandbox, "generated code");
    // A sample can fall between the call and the frame's making.
    let whole = samples.iter().filter(|sample| names_in(sample).windows(2).any(|pair| pair == ["generate", "main"]));
    assert!(whole.count() * 10 >= samples.len() * 9, "{samples:#?}");
}

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

fn share_of_three_parts(report: &Value) -> f64 {
    let [one, three] = ["one_part", "three_parts"].map(|name| total(report, name) as f64);
    three / (one + three)
}

#[test]
fn shares_and_counts_agree_with_arithmetic() {
    let sandbox = Sandbox::new();
    sandbox.run(&words(&["--sample-rate=500"], &[busy(), "parts"])).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    // The clock that spaces samples runs on while a hypervisor has the CPU.
    assert_near(share_of_three_parts(&report), 0.75, 0.1);
    assert_near(number(&report["cpu"]["samples"]) as f64, 400.0, 120.0);
    assert_eq!(report["cpu"]["time_ns"], number(&report["cpu"]["samples"]) * 2_000_000);
}

#[test]
#[ignore = "needs perf"]
fn shares_agree_with_perf_record_in_the_same_run() {
    let sandbox = Sandbox::new();
    let perf = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "1000", "--"];
    sandbox.run(&[&perf[..], &words(&[], &[busy(), "parts"])].concat()).succeeded();
    let symbols = sandbox.run(&["perf", "script", "-i", "perf.data", "-F", "ip,sym"]).succeeded();
    let [one, three] = ["one_part", "three_parts"].map(|name| symbols.matches(name).count() as f64);
    assert_near(share_of_three_parts(&sandbox.report()), three / (one + three), 0.03);
}
