//! The rules about the host's calls. Allocating takes 300 µs in these scripts, and releasing 200.

use gpuscope_trace::{Allocation, Timing};

use super::script::{MB, Script, US, at, looped, report};
use super::{assert_tidy, costs};

fn step(script: &mut Script) -> &mut Script {
    script.kernel(1000).wait()
}

#[test]
fn a_repeated_allocation_costs_its_calls_and_is_blamed_once() {
    let found = looped(50, |script, turn| script.with_memory(turn + 1, MB, step));
    assert_eq!(costs(&found), [("repeated_allocation", 49, 49.0 * 500.0)]);
    assert_eq!(found["findings"][0]["worst"][0]["what"], "allocate of 977 KiB");
}

#[test]
fn allocations_that_no_pool_would_spare_are_tidy() {
    assert_tidy(&looped(10, |script, turn| script.with_memory(1, MB + turn, step)));
    fn at_once(script: &mut Script, count: u64) -> &mut Script {
        if count == 0 { step(script) } else { script.with_memory(count, MB, |script| at_once(script, count - 1)) }
    }
    assert_tidy(&report(|script| _ = at_once(script, 20)));
    // The device is busy throughout.
    assert_tidy(&looped(50, |script, _| script.kernel(1000).with_memory(1, MB, |script| script)));
}

#[test]
fn a_scalar_that_a_runtime_takes_from_its_pool_is_tidy() {
    let reducing = |bytes, duration| {
        looped(100, |script, turn| {
            // A turn has three calls.
            let (call, start) = (Some(3 * turn), Some(at(script.call("allocate", duration).now)));
            script.writer.push(&Allocation { bytes, start, duration: Some(US), call, ..Allocation::default() });
            script.kernel(200).wait()
        })
    };
    assert_tidy(&reducing(Some(8), 5));
    assert_eq!(costs(&reducing(Some(8), 50)), [("repeated_allocation", 99, 99.0 * 50.0)]);
    assert_eq!(costs(&reducing(Some(MB), 5)), [("repeated_allocation", 99, 99.0 * 5.0)]);
}

#[test]
fn compiling_for_a_known_kernel_costs_the_calls() {
    let found = looped(10, |script, _| step(script.nested("compile", "link", 30_000).call("link", 5000)));
    assert_eq!(costs(&found), [("compile_in_loop", 9, 9.0 * 35_000.0)]);
    assert_eq!(found["findings"][0]["worst"][0]["what"], "compile");
}

#[test]
fn warm_up_and_background_compiles_are_tidy() {
    assert_tidy(&looped(10, |script, turn| step(script.call("compile", 30_000)).launch(&turn.to_string(), 10).wait()));
    // The device is far behind, so the kernels run after the last compile.
    assert_tidy(&report(|script| {
        script.free[0] = 900_000;
        script.repeat(10, |script, turn| script.call("compile", 30_000).kernel(200).launch(&turn.to_string(), 200));
    }));
    assert_tidy(&looped(10, |script, _| {
        script.thread = 2;
        script.call("compile", 30_000).thread = 0;
        step(script)
    }));
}

#[test]
fn shaders_count_only_if_most_frames_compile_some() {
    let game = |every: u64| {
        report(|script| {
            script.template.timing = None::<Timing>;
            script.repeat(100, |script, frame| {
                let compiles = u64::from(frame % every == 0) * 3;
                script.repeat(compiles, |script, _| script.call("compile", 2000).call("launch", 5));
                script.call("launch", 5).call("present", 100)
            });
        })
    };
    // Until the first frame and the first draw after it, the game is loading.
    assert_eq!(costs(&game(1)), [("compile_in_loop", 99 * 3 - 1, (99.0 * 3.0 - 1.0) * 2000.0)]);
    assert_tidy(&game(10));
}
