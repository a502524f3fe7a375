//! Every way in which programs reach GL, and what the preload must leave as it is.

use super::{program, record_unchanged, sandbox};
use crate::support::{CACHE, FILE, GPUSCOPE, Sandbox, Xvfb, assert_whole, calls_of, compile, rows};

fn route(name: &str, flags: &str) -> &'static str {
    compile("gl/routes", &format!("gl-route-{name}"), &Vec::from_iter(flags.split(' ').chain(["-ldl"])))
}

#[track_caller]
fn assert_five_frames(sandbox: &Sandbox, command: &[&str]) {
    assert!(record_unchanged(sandbox, &[], command).contains("0 64 128 191 255"), "{command:?}");
    let report = sandbox.report();
    assert_whole(&report);
    let batches = sandbox.dump("work").iter().filter(|work| work["duration_ns"].is_u64()).count();
    let counts = [calls_of(&report, "glReadPixels") as usize, sandbox.dump("frame").len(), batches];
    assert_eq!(counts, [5; 3], "{command:?}");
}

#[test]
fn routes_through_egl_are_caught() {
    for (name, flags) in [
        ("gles", "-DEGL -lEGL -lGLESv2"),
        ("egl-proc", "-DEGL -DBY_PROC -DLIBRARY=\"libEGL.so.1\""),
        ("sanitized", "-DEGL -fsanitize=address -lEGL -lOpenGL"),
    ] {
        assert_five_frames(&sandbox("llvmpipe").with("ASAN_OPTIONS", "detect_leaks=0"), &[route(name, flags)]);
    }
}

#[test]
#[ignore = "needs Xvfb, libepoxy and SDL2"]
fn routes_through_a_window_are_caught() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox("llvmpipe").with("DISPLAY", &xvfb.display);
    let sdl = "-DSDL -DLIBRARY=\"libSDL2-2.0.so.0\"";
    for (name, flags) in [
        ("linked", "-lGL -lX11"),
        ("glvnd", "-lOpenGL -lGLX -lX11"),
        ("dlsym", "-DLIBRARY=\"libGL.so.1\" -lX11"),
        ("glx-proc", "-DBY_PROC -DLIBRARY=\"libGL.so.1\" -lX11"),
        ("epoxy", "-DEPOXY -lepoxy -lX11"),
        ("sdl", sdl),
        ("libglx", "-DBY_PROC -DLIBRARY=\"libGLX.so.0\" -lX11"),
        ("full-name", "-DLIBRARY=\"libGL.so.1.7.0\" -lX11"),
    ] {
        assert_five_frames(&sandbox, &[route(name, flags)]);
    }
    assert_five_frames(&sandbox.with("SDL_VIDEO_X11_FORCE_EGL", "1"), &[route("sdl", sdl)]);
}

fn loader() -> &'static str {
    compile("gl/loader", "gl-loader", &[&format!("-Wl,--enable-new-dtags,-rpath,{CACHE}"), "-ldl"])
}

#[test]
fn a_program_that_only_probes_finds_what_it_would_untraced() {
    let sandbox = sandbox("llvmpipe");
    let printed = record_unchanged(&sandbox, &[], &[loader()]);
    assert!(printed.contains("default glXSwapBuffers: missing, undefined symbol: glXSwapBuffers"), "{printed}");
    let linked = compile("gl/loader", "gl-loader-linked", &["-Wl,--no-as-needed", "-lGL", "-ldl"]);
    assert!(record_unchanged(&sandbox, &[], &[linked]).contains("next glXSwapBuffers: found, no error"));
}

#[test]
fn runpath_and_the_next_symbol_are_still_the_callers() {
    let flags = ["-DPLUGIN", "-shared", "-fPIC", "-Wl,--no-as-needed", "-lOpenGL", "-ldl"];
    compile("gl/loader", "libgl-wrapper.so", &flags);
    let printed = record_unchanged(&sandbox("llvmpipe"), &[], &[loader(), "libgl-wrapper.so"]);
    assert!(printed.contains("default glClear: found") && !printed.contains("libgl-wrapper.so"), "{printed}");
}

#[test]
fn a_private_plugin_is_traced() {
    let plugin = route("plugin", "-DEGL -shared -fPIC -lEGL -lGLESv2");
    let sandbox = sandbox("llvmpipe");
    assert!(sandbox.record(&[loader(), plugin]).succeeded().contains("0 64 128 191 255"));
    assert_eq!([calls_of(&sandbox.report(), "glClear"), sandbox.dump("frame").len() as u64], [5, 5]);
}

#[test]
fn the_preload_keeps_the_users_and_follows_the_apis() {
    let sandbox = sandbox("llvmpipe").with("LD_PRELOAD", "libm.so.6").with("ASAN_OPTIONS", "verbosity=0");
    let show = ["sh", "-c", "echo $LD_PRELOAD $ASAN_OPTIONS"];
    let printed = sandbox.record(&show).succeeded();
    assert!(printed.ends_with(":libm.so.6 verbosity=0:verify_asan_link_order=0\n"), "{printed}");
    assert_eq!(sandbox.record_with(&["--api", "opencl"], &show).succeeded(), "libm.so.6 verbosity=0\n");
}

#[test]
fn only_children_that_use_gl_get_rows_and_only_in_the_innermost_recording() {
    let (sandbox, frames) = (sandbox("llvmpipe"), program("frames"));
    let script = format!("/bin/true; {frames} gl 2; {GPUSCOPE} record -o inner.scope {frames} gl 3; /bin/true");
    sandbox.record(&["sh", "-c", &script]).succeeded();
    let report = sandbox.report();
    assert_eq!((rows(&report, "processes").len(), calls_of(&report, "eglSwapBuffers")), (2, 2));
    std::fs::rename(sandbox.path("inner.scope"), sandbox.path(FILE)).unwrap();
    assert_eq!(calls_of(&sandbox.report(), "eglSwapBuffers"), 3);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs the 32-bit C library"]
fn a_32_bit_child_hears_nothing_of_the_preload() {
    // The C library can be run as a program.
    let printed = sandbox("llvmpipe").record(&["sh", "-c", "/usr/lib32/libc.so.6 2>&1"]).succeeded();
    assert!(printed.starts_with("GNU C Library"), "{printed}");
}

#[test]
fn mistakes_that_gl_forgives_cost_no_frame_and_no_time() {
    let sandbox = sandbox("softpipe");
    record_unchanged(&sandbox, &[], &[compile("gl/mistakes", "gl-mistakes", &["-rdynamic", "-lEGL", "-lGL", "-ldl"])]);
    let report = sandbox.report();
    assert!(report["frames"][0]["count"] == 5 && report["frames"][0]["gpu_p50_ns"].is_u64(), "{report:#}");
    assert!(sandbox.gpuscope(&["report", FILE]).succeeded().contains("at most"));
}

#[test]
fn a_sanitized_child_runs_even_if_a_script_replaces_its_options() {
    let sanitized = route("sanitized", "-DEGL -fsanitize=address -lEGL -lOpenGL");
    record_unchanged(&sandbox("llvmpipe"), &[], &["env", "ASAN_OPTIONS=detect_leaks=0", sanitized]);
}
