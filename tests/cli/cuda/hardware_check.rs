//! `scripts/hardware-check`, on the stand-ins and the software devices.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

/// Returns the exit code, each check's verdict and name, and the whole output.
fn check(sandbox: &Sandbox, only: &[&str]) -> (i32, Vec<String>, String) {
    let ran = sandbox.run(&[&[source("../scripts/hardware-check").to_str().unwrap(), GPUSCOPE], only].concat());
    let lines = ran.stdout.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let verdicts = lines.map(|line| Vec::from_iter(line[..31].split_whitespace()).join(" ")).collect();
    (ran.code.unwrap(), verdicts, ran.stdout + &ran.stderr)
}

fn write_script(path: &std::path::Path, line: &str) {
    fs::write(path, format!("#!/bin/sh\n{line}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A folder for `PATH` that has only these programs.
fn only_programs(sandbox: Sandbox, names: &[&str]) -> Sandbox {
    for name in names {
        let path = match *name {
            "python3" => sandbox.run(&[name, "-c", "import sys; print(sys.executable)"]),
            _ => sandbox.run(&["sh", "-c", "command -v $0", name]),
        };
        sandbox.link(&format!("bin/{name}"), path.succeeded().trim());
    }
    let folder = sandbox.path("bin");
    sandbox.with("PATH", folder.to_str().unwrap())
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn known_counts_pass_on_every_api_and_what_is_absent_is_skipped() {
    let lavapipe = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let sandbox = newest().sandbox().with("VK_ICD_FILENAMES", &lavapipe).with("GALLIUM_DRIVER", "softpipe");
    let sandbox = sandbox.with("XDG_RUNTIME_DIR", CACHE).with("LIBGL_ALWAYS_SOFTWARE", "1");
    let (code, verdicts, output) = check(&sandbox, &["cuda", "opencl", "egl", "vulkan", "gromacs"]);
    let passed =
        ["cuda plain", "cuda streams", "cuda graphs", "cuda managed", "opencl plain", "egl plain", "vulkan plain"];
    let expected = [&passed.map(|name| format!("pass {name}"))[..], &["skipped gromacs".into()]].concat();
    assert_eq!((code, verdicts), (0, expected), "{output}");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_recording_that_is_wrong_fails() {
    // The second leaves no note, so only the counts can tell.
    for (quirk, reason) in [("drop", "CUPTI dropped 10"), ("internal", "'count'): 90")] {
        let (code, verdicts, output) = check(&newest().sandbox().with("STANDIN", quirk), &["cuda plain"]);
        assert!(code == 1 && verdicts == ["fail cuda plain"] && output.contains(reason), "{output}");
    }
    assert_eq!(check(&Sandbox::new(), &["metal"]).0, 2);

    // Under either name, this sample launches one kernel.
    let sandbox = newest().sandbox().with("CUDA_SAMPLES", ".");
    for name in ["vectorAdd", "matrixMul"] {
        write_script(&sandbox.path(name), &format!("exec {} memories", newest().app));
    }
    let (code, verdicts, output) = check(&sandbox, &["sample"]);
    assert!(code == 1 && verdicts == ["pass sample vectorAdd", "fail sample matrixMul"], "{output}");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_compiler_serves_where_there_is_no_python() {
    let programs = ["bash", "cc", "as", "ld", "dirname", "realpath", "mktemp", "rm", "grep", "tr"];
    for (quirk, code, verdict) in [("", 0, "pass"), ("zero", 1, "fail")] {
        let found = check(&only_programs(newest().sandbox().with("STANDIN", quirk), &programs), &[]);
        let cases = ["plain", "streams", "graphs"].map(|case| format!("{verdict} cuda {case}"));
        assert_eq!((found.0, found.1), (code, [&cases[..], &["skipped the rest".into()]].concat()), "{}", found.2);
    }
}

#[test]
#[ignore = "needs CUDA's headers and nvml.h; scripts/test runs it"]
fn top_is_held_against_the_vendors_tool() {
    let headers = std::env::var("GPUSCOPE_TEST_NVML").expect("scripts/test names the folder of nvml.h");
    let nvml = compile("nvml", "nvml-NEW.so", &["-shared", "-fPIC", "-isystem", &headers, "-DNEW"]);
    let sandbox = only_programs(newest().sandbox(), &["bash", "python3", "dirname", "realpath"]);
    sandbox.link("libnvidia-ml.so.1", nvml);
    let libraries = format!("{}:{}", newest().driver, sandbox.path("").display());
    let (tool, sandbox) = (sandbox.path("bin/nvidia-smi"), sandbox.with("LD_LIBRARY_PATH", &libraries));
    for (temperature, code, reason) in [(61, 0, "5 figures of 0000:c1:00.0 agree"), (80, 1, "is 61.0 in top, and 80.0")]
    {
        write_script(&tool, &format!("echo 00000000:C1:00.0, 40, 16384, 3072, {temperature}, 123.46"));
        let found = check(&sandbox, &["top nvidia"]);
        assert!(found.0 == code && found.2.contains(reason), "{}", found.2);
    }
}
