//! Whatever goes wrong, the program's own kernel runs.

use rustix::process::Signal;

use super::*;

/// Launches `add` four times and `mirror` twice, on a driver that refuses something of their twins.
fn refusing(what: &str, tools: &str) -> Sandbox {
    let layer = compile("twins/picky_layer", "picky_layer.so", &["-shared", "-fPIC"]);
    // The first in the list is the nearest to the driver.
    let script = format!("OPENCL_LAYERS={layer}:$OPENCL_LAYERS exec {} kernels", test_program("launches"));
    let sandbox = Sandbox::new().with("REFUSES", what);
    assert_eq!(record(&sandbox, &["--instrument", tools], &["sh", "-c", &script]).succeeded(), "kernels: 1126 1222\n");
    sandbox
}

#[test]
fn what_the_driver_refuses_runs_as_it_was() {
    let cases = [
        ("builds", "the driver did not build the rewritten program: OpenCL error -11"),
        ("groups", "with counters it takes work-groups of at most 8, and the launch has 16"),
        ("launches", "the driver did not launch the rewritten kernel (OpenCL error -5)"),
    ];
    for (what, reason) in cases {
        let sandbox = refusing(what, "counts");
        let note =
            |(kernel, count)| format!("The kernel {kernel} ran as it was in {count} launches, because {reason}.");
        assert_eq!(complaints(&sandbox), [("add", 4), ("mirror", 2)].map(note));
        assert_eq!((tally(&sandbox), launches(&sandbox.report())), ([6, 0, 0], [6; 2]));
    }
}

#[test]
fn source_that_the_rewriter_refuses_runs_as_it_was() {
    let sandbox = Sandbox::new();
    let source = "kernel void refused(global uint *out, global uint *in) {\nuint one(void); out[0] = one(); }\n\
                  kernel void spared(global uint *out, global uint *in) { out[0] = 2; }\n\
                  uint one(void) { return 1; }";
    std::fs::write(sandbox.path("k.cl"), source).unwrap();
    let command = [crate::opencl_c::runner(), "k.cl", "", "refused:1:1", "spared:1:1"];
    assert_eq!((&*same_instrumented(&sandbox, &command), tally(&sandbox)), ("1 \n2 \n", [2, 1, 1]));
    let [note] = &complaints(&sandbox)[..] else { panic!() };
    assert!(note.starts_with("The kernel refused ran as it was in 1 launch, because line 2 of program-1.cl"), "{note}");
}

#[test]
fn counts_still_runs_when_another_tool_does_not_build() {
    let sandbox = refusing("a build", "counts,memory");
    assert_eq!(tally(&sandbox), [6; 3]);
    assert_eq!(
        query(&sandbox, "SELECT DISTINCT name FROM kernel_lines WHERE name LIKE 'tool%'"),
        json!([["tool_counts"]])
    );
    assert!(complaints(&sandbox).concat().starts_with("The tool memory did not run on "));
}

#[test]
fn a_stopped_recorder_is_waited_for_once() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[COUNTS, &["--rewrite-timeout", "200ms"]].concat());
    live.signal_recorder(Signal::STOP);
    // 1,000 timeouts would outlast the test's patience.
    assert_eq!(live.ask("launch", 1000), 1000);
    live.signal_recorder(Signal::CONT);
    assert_eq!(live.exit(0), Some(0));
    assert_eq!(tally(&sandbox), [1000, 0, 0]);
    assert!(complaints(&sandbox).concat().contains("1000 launches, because the recorder did not answer in time"));
}

#[test]
fn a_dead_recorder_is_not_waited_for() {
    for launches_before in [0, 1] {
        let mut live = Live::start(&Sandbox::new(), &[COUNTS, &["--rewrite-timeout", "1h"]].concat());
        live.ask("launch", launches_before);
        live.signal_recorder(Signal::KILL);
        assert_eq!(live.ask("launch", 100), launches_before + 100);
        live.tell("exit", 0);
    }
}
