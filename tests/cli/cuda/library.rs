//! Finding libcupti, and sharing the process with other tools.

use std::fs;

use super::*;

/// Records the plain program, which must run whatever becomes of the probe. Returns the probe's excuse.
#[track_caller]
fn excuse(toolkit: &Toolkit, sandbox: &Sandbox) -> String {
    assert!(sandbox.record(&[toolkit.app, "plain"]).succeeded().ends_with("96000\n"));
    let report = sandbox.report();
    assert!(rows(&report, "calls").is_empty() && note(&report, "nothing_traced").contains("Another note"));
    note(&report, "untraced").into()
}

fn cupti_check(sandbox: &Sandbox) -> Option<Value> {
    let doctor: Value = sandbox.gpuscope(&["doctor", "--json"]).json();
    rows(&doctor, "checks").iter().find(|check| check["id"] == "cupti").cloned()
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_wheels_library_is_found_and_one_too_new_for_the_driver_is_passed_over() {
    let (toolkit, sandbox) = (Toolkit::of(12), Toolkit::of(12).sandbox().with("GPUSCOPE_CUPTI", ""));
    let packages = sandbox.path("env/lib/python3.12/site-packages/nvidia");
    for (folder, library) in [("cu13/lib", newest().cupti), ("cuda_cupti/lib", toolkit.cupti)] {
        fs::create_dir_all(packages.join(folder)).unwrap();
        fs::copy(library, packages.join(folder).join(library.rsplit('/').next().unwrap())).unwrap();
    }
    let environment = sandbox.path("env");
    let sandbox = sandbox.with("VIRTUAL_ENV", environment.to_str().unwrap());
    sandbox.record(&[toolkit.app, "plain"]).succeeded();
    assert_eq!(launches(&sandbox.report()), [50; 2]);
    let check = cupti_check(&sandbox).unwrap();
    let found = "nvidia/cuda_cupti/lib/libcupti.so.12 serves Stand-in 0, Stand-in 1";
    assert!(check["status"] == "ok" && check["found"].as_str().unwrap().contains(found), "{check}");

    let sandbox = sandbox.with("GPUSCOPE_CUPTI", packages.join("cu13/lib").to_str().unwrap());
    assert!(excuse(&toolkit, &sandbox).contains("libcupti.so.13 is too new for this driver, of CUDA 12"));
    let check = cupti_check(&sandbox).unwrap();
    let fix = check["fix"].as_str().unwrap();
    assert!(check["status"] == "missing" && fix.starts_with("Run `pip install nvidia-cuda-cupti-cu12`"), "{check}");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn a_library_that_will_not_do_is_named_with_the_reason() {
    let toolkit = newest();
    let driver = format!("{}/libcuda.so.1", toolkit.driver);
    for (library, quirk, reason) in [
        ("/no/such/libcupti.so", "", "No such file"),
        (&driver, "", "it lacks cuptiGetVersion"),
        (".", "", "GPUSCOPE_CUPTI names ., which holds no libcupti"),
        (toolkit.cupti, "future", "its version, 140000, is not among"),
    ] {
        let said = excuse(&toolkit, &toolkit.sandbox().with("GPUSCOPE_CUPTI", library).with("STANDIN", quirk));
        assert!(said.contains(reason) && said.contains("pip install nvidia-cuda-cupti`"), "{said}");
    }
    let check = cupti_check(&toolkit.sandbox().with("STANDIN", "no_device")).unwrap();
    assert_eq!(figures(&check, "status found"), json!(["missing", "CUDA does not start: cuInit gives error 100"]));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn nvidias_own_library_has_every_function_and_without_a_driver_becomes_a_note() {
    for release in RELEASES {
        let (toolkit, folder) = (Toolkit::of(release), wheels(release).join("lib"));
        let said = excuse(&toolkit, &toolkit.sandbox().with("GPUSCOPE_CUPTI", folder.to_str().unwrap()));
        // The probe subscribes only after it has found every function.
        let refusals = ["(CUPTI_ERROR_NOT_INITIALIZED)", "(CUPTI error 999)"];
        assert!(said.contains("libcupti did not start") && refusals.iter().any(|it| said.contains(it)), "{said}");
    }
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn the_holder_of_cupti_is_named() {
    let (new, old) = (newest(), Toolkit::of(12));
    assert!(excuse(&new, &new.sandbox().with("STANDIN", "taken")).contains("is held by Nsight Systems."));
    let torch = old.library("injection", "libtorch_cpu.so", &[]);
    let sandbox = old.sandbox().with("STANDIN", "taken").with("LD_PRELOAD", torch);
    assert!(excuse(&old, &sandbox).contains("is held by probably PyTorch's profiler."));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn the_users_own_injection_still_runs() {
    let toolkit = newest();
    let with = |library| toolkit.sandbox().with("CUDA_INJECTION64_PATH", library);
    let sandbox = with(toolkit.library("injection", "harmless.so", &[]));
    let inner = |api| [GPUSCOPE, "record", "--force", "-o", "inner.scope", "--api", api, toolkit.app, "plain"];
    for (command, launched) in [(&[toolkit.app, "plain"][..], 50), (&inner("cuda"), 0), (&inner("opencl"), 0)] {
        assert_eq!(sandbox.record(command).succeeded(), "injected\n96000\n");
        assert_eq!(launches(&sandbox.report()), [launched; 2]);
    }
    let inner = sandbox.gpuscope(&["report", "inner.scope"]).succeeded();
    assert!(inner.contains("uses CUDA, which --api"), "{inner}");

    let rival = toolkit.library("injection", "rival.so", &["-DRIVAL", toolkit.cupti]);
    let sandbox = with(rival).with("LD_LIBRARY_PATH", &format!("{0}:{0}/..", toolkit.driver));
    assert!(excuse(&toolkit, &sandbox).contains("rival.so (from CUDA_INJECTION64_PATH)"));

    let sandbox = with("/no/such.so");
    sandbox.record(&[toolkit.app, "plain"]).succeeded();
    assert_eq!(launches(&sandbox.report()), [50; 2]);
    assert!(note(&sandbox.report(), "untraced").contains("/no/such.so (from CUDA_INJECTION64_PATH) could not"));
}
