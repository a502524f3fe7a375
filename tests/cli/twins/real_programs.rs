//! Other people's programs give their usual results, and every launch of theirs is counted.

use super::*;

#[test]
#[ignore = "needs ffmpeg; scripts/test runs it"]
fn ffmpeg_filters() {
    let command = "ffmpeg -v error -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi -i testsrc2=s=320x240:d=0.2 \
                   -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,hwdownload,format=yuv420p -f framemd5 -";
    let sandbox = Sandbox::new();
    same_instrumented(&sandbox, &Vec::from_iter(command.split(' ')));
    // 5 frames of 3 planes, through two passes of the blur and one of the mask.
    assert_all_counted(&sandbox, 5 * 3 * 3);
    // The blur is 7 pixels wide, except near the edges, where it lacks 3, 2 and 1.
    let sql = "SELECT sum(value) FROM kernel_lines WHERE kernel = 'avgblur_horiz' AND name = 'loop_trips'";
    assert_eq!(query(&sandbox, sql), json!([[5 * (240 * (320 * 7 - 12) + 2 * 120 * (160 * 7 - 12))]]));
}

/// It keeps binaries, and makes programs from them for each new context. The dot product has barriers in loops.
#[test]
#[ignore = "needs clblast-tests; scripts/test runs it"]
fn clblast() {
    let sandbox = Sandbox::new();
    for test in ["clblast_test_xaxpy", "clblast_test_xdot"] {
        same_instrumented(&sandbox, &[test, "-q"]);
        let [launches, ..] = tally(&sandbox);
        assert!(launches >= 144, "{launches}");
        assert_all_counted(&sandbox, launches);
    }
}

#[test]
#[ignore = "needs the pyopencl wheel; scripts/test runs it"]
fn pyopencl_with_its_cache() {
    let python = std::env::var("GPUSCOPE_TEST_PYTHON").expect("scripts/test names a Python that has pyopencl");
    // On PoCL it would leave caching to the driver.
    let script = "import numpy, pyopencl as cl, pyopencl.array as array, pyopencl.characterize as about\n\
                  about.has_src_build_cache = lambda device: False\n\
                  queue = cl.CommandQueue(cl.create_some_context(interactive=False))\n\
                  x = array.to_device(queue, numpy.ones(1 << 20, numpy.float32))\n\
                  print(int(array.sum(x * 2).get()))";
    let sandbox = Sandbox::new();
    let cache = sandbox.path("cache");
    let sandbox = sandbox.with("XDG_CACHE_HOME", cache.to_str().unwrap());
    for has_binaries in [false, true] {
        assert_eq!(record(&sandbox, COUNTS, &[&python, "-c", script]).succeeded(), format!("{}\n", 2 << 20));
        assert_all_counted(&sandbox, 3);
        let from_source = query(&sandbox, "SELECT count(*) FROM calls WHERE name = 'clCreateProgramWithSource'");
        assert_eq!(from_source == json!([[0]]), has_binaries);
    }
}

/// It compiles and links headers of a megabyte, and keeps the binaries. Optimising them would take PoCL minutes.
#[test]
#[ignore = "needs hashcat; scripts/test --heavy runs it"]
fn heavy_hashcat() {
    const MD5_OF_ABCDE: &str = "ab56b4d92b40713acc5af89985d4b786";
    let sandbox =
        Sandbox::new().with("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable").with("POCL_WORK_GROUP_METHOD", "loops");
    let home = sandbox.path("home").display().to_string();
    std::fs::create_dir(&home).unwrap();
    let sandbox = sandbox.with("HOME", &home).with("XDG_CACHE_HOME", &home);
    std::fs::write(sandbox.path("words"), "abc\nabcde\n").unwrap();
    let options = "hashcat -m 0 -a 0 -D 1 -n 1 -u 1 -T 1 --backend-vector-width 1 --force --quiet --potfile-disable \
                   --self-test-disable";
    let command = Vec::from_iter(options.split(' ').chain([MD5_OF_ABCDE, "words"]));
    assert_eq!(record(&sandbox, COUNTS, &command).succeeded(), format!("{MD5_OF_ABCDE}:abcde\n"));
    assert_all_counted(&sandbox, tally(&sandbox)[0]);
    let sql = "SELECT DISTINCT kernel FROM kernel_lines WHERE file LIKE '%inc_hash_md5.cl' AND value > 0";
    assert_eq!(query(&sandbox, sql), json!([["m00000_sxx"]]));
}
