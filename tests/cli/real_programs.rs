//! Other people's programs give the same output traced and untraced. PoCL's own event log counts their launches.

use std::fs;

use crate::support::*;

/// Runs `command` both ways and returns how many kernels it launched. `steady` drops what differs between any two runs.
fn compare(sandbox: Sandbox, command: &[&str], steady: impl Fn(&str) -> String) -> u64 {
    let plain = sandbox.run(command);
    let sandbox = sandbox.with("POCL_TRACING", "text").with("POCL_TRACING_OPT", "pocl.log");
    let traced = sandbox.record(command);
    assert_eq!((plain.code, steady(&plain.stdout)), (traced.code, steady(&traced.stdout)), "{command:?}");
    let log = fs::read_to_string(sandbox.path("pocl.log")).unwrap_or_default();
    let is_launch = |line: &&str| line.contains("ndrange_kernel") && line.contains("complete");
    let counted = log.lines().filter(is_launch).count() as u64;
    let report = sandbox.report();
    assert_eq!((launches(&report), &report["complete"]), ([counted; 2], &true.into()), "{command:?}: {report:#}");
    counted
}

#[test]
#[ignore = "needs clpeak; scripts/test runs it"]
fn clpeak() {
    let without_latency = |text: &str| text.split("launch latency :").next().unwrap().to_owned();
    assert_eq!(compare(Sandbox::new(), &["clpeak", "--kernel-latency"], without_latency), 20_002);
}

#[test]
#[ignore = "needs ffmpeg; scripts/test runs it"]
fn ffmpeg_filters() {
    let command = "ffmpeg -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi -i testsrc2=s=320x240:d=2 \
                   -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,hwdownload,format=yuv420p -f framemd5 -";
    // 50 frames of 3 planes, through two passes of the blur and one of the mask.
    assert_eq!(compare(Sandbox::new(), &Vec::from_iter(command.split(' ')), str::to_owned), 50 * 3 * 3);
}

#[test]
#[ignore = "needs clblast-tests; scripts/test runs it"]
fn clblast() {
    assert!(compare(Sandbox::new(), &["clblast_test_xaxpy", "-q"], str::to_owned) >= 144);
}

/// The wheel has a private OpenCL loader, which is newer than the system's.
#[test]
#[ignore = "needs the pyopencl wheel; scripts/test runs it"]
fn pyopencl_wheel() {
    let python = std::env::var("GPUSCOPE_TEST_PYTHON").expect("scripts/test names a Python that has pyopencl");
    let script = "import numpy, pyopencl as cl, pyopencl.array as array\n\
                  queue = cl.CommandQueue(cl.create_some_context(interactive=False))\n\
                  x = array.to_device(queue, numpy.ones(1 << 20, numpy.float32))\n\
                  print(int(array.sum(x * 2 + 1).get()))";
    let is_right = |text: &str| {
        assert_eq!(text.trim(), (3 << 20).to_string());
        String::new()
    };
    assert_eq!(compare(Sandbox::new(), &[&python, "-c", script], is_right), 4);
}

/// These call every function with wrong arguments too, and check each error code.
#[test]
#[ignore = "needs piglit; scripts/test --heavy runs it"]
fn heavy_piglit_api_tests() {
    let folder = format!("/usr/lib/{}-linux-gnu/piglit/bin", std::env::consts::ARCH);
    let programs = fs::read_dir(folder).expect("piglit should be installed").map(|entry| entry.unwrap().path());
    let programs: Vec<_> = programs
        .map(|path| path.display().to_string())
        .filter(|p| p.contains("/cl-api-") || p.contains("/cl-custom-"))
        .collect();
    assert!(programs.len() >= 40, "{programs:?}");
    let verdicts = |text: &str| text.lines().filter(|line| line.starts_with("PIGLIT:")).collect();
    let launched: u64 = programs.iter().map(|program| compare(Sandbox::new(), &[program], verdicts)).sum();
    assert!(launched > 0);
}
