//! Says why a recording holds no calls, from what can be found out about the program and this machine.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Api;
use crate::linkage::{Linkage, linkage, locate};

const CONTAINER_LAUNCHERS: &[&str] = &["docker", "podman", "nerdctl", "kubectl", "flatpak", "snap", "bwrap", "ssh"];
const ENVIRONMENT_RESETTERS: &[&str] = &["sudo", "doas", "su", "pkexec"];
const OTHER_APIS: &[(&str, &str)] = &[("libamdhip", "HIP"), ("libze_loader", "Level Zero")];
const TRACED_APIS: &[(&str, Api)] = &[
    ("libOpenCL", Api::Opencl),
    ("libcuda", Api::Cuda),
    ("libvulkan", Api::Vulkan),
    ("libGL", Api::Gl),
    ("libEGL", Api::Gl),
    ("libOpenGL", Api::Gl),
    ("libepoxy", Api::Gl),
    ("libomp", Api::Openmp),
];
const OLD_LOADER: &str = "its OpenCL library does not load layers (ocl-icd does from 2.3.0; a vendor's own libOpenCL \
                          may not)";

/// What the recorder saw.
pub struct Evidence<'a> {
    pub program: &'a OsStr,
    pub apis: &'a [Api],
    pub probe_was_loaded: bool,
    /// What is known to have kept an API from being traced.
    pub obstacles: &'a [String],
    /// The probe has said why it cannot trace something.
    pub has_problem: bool,
    pub was_delayed: bool,
    /// `--duration` was over while the command still ran.
    pub ended_first: bool,
}

pub fn reasons(evidence: &Evidence) -> String {
    if evidence.apis.is_empty() {
        return "Tracing was switched off with --api none.".into();
    }
    if !evidence.obstacles.is_empty() {
        return format!("Likely reasons: {}.", evidence.obstacles.join("; "));
    }
    if evidence.has_problem {
        return "Another note says why.".into();
    }
    match (evidence.was_delayed, evidence.ended_first, evidence.probe_was_loaded) {
        (true, _, true) => {
            return "The program made its calls before --delay was over, and their work is left out too.".into();
        }
        (_, true, _) => return "The time given with --duration was over before the program made one.".into(),
        (_, _, true) => return "The program loaded a GPU API, but called nothing.".into(),
        _ => {}
    }
    let found = findings(evidence.program, evidence.apis);
    if found.is_empty() {
        format!(
            "Likely reasons: the program uses none of the APIs that were traced ({}); {OLD_LOADER}; or the \
             process that uses it is 32-bit, static or setuid, runs in a container or as another user, uses RTLD_DEEPBIND, lost its environment, or \
             began after the command had ended (--wait all waits for it).",
            evidence.apis.iter().map(|api| api.name()).collect::<Vec<_>>().join(", ")
        )
    } else {
        format!("Likely reasons: {}.", found.join("; "))
    }
}

fn findings(program: &OsStr, apis: &[Api]) -> Vec<String> {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    if CONTAINER_LAUNCHERS.contains(&&*name) {
        return vec![format!("the probe cannot follow {name} into a container or another host, so run gpuscope there")];
    }
    if ENVIRONMENT_RESETTERS.contains(&&*name) {
        return vec![format!("{name} clears the variables that load the probe, so run gpuscope itself under {name}")];
    }
    let Some(path) = locate(program) else { return Vec::new() };
    let mut found = Vec::new();
    if fs::metadata(&path).is_ok_and(|file| file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0) {
        found.push(format!("{name} is setuid or setgid, and such programs load no layers"));
    }
    match linkage(&path) {
        Some(Linkage::Bits32) => found.push(format!("{name} is a 32-bit program, and the probe is 64-bit")),
        Some(Linkage::Static) => found.push(format!("{name} is statically linked, so it cannot load the probe")),
        Some(Linkage::Dynamic(file)) => {
            let links = |prefix: &str| file.needs(prefix);
            let mut used = TRACED_APIS.iter().filter(|(library, _)| links(library)).map(|&(_, api)| api);
            if let Some(api) = used.clone().find(|api| !apis.contains(api)) {
                found.push(format!("{name} uses {}, which --api leaves out", api.name()));
            } else if links("libOpenCL") && !has_opencl_driver() {
                found.push("no OpenCL driver is installed (`clinfo -l` lists them)".into());
            } else if links("libOpenCL") {
                found.push(format!("{name} ended before its first OpenCL call, found no driver, or {OLD_LOADER}"));
            } else if links("libcuda") {
                found.push(format!("{name} ended before it started CUDA, or found no driver (`nvidia-smi` shows it)"));
            } else if let Some((_, api)) = OTHER_APIS.iter().find(|(library, _)| links(library)) {
                found.push(format!("{name} uses {api}, which is not traced; --system shows its jobs and its load"));
            } else if let Some(api) = used.next() {
                found.push(format!("{name} ended before its first {} call, or found no display or driver", api.name()));
            }
        }
        None => {}
    }
    found
}

fn has_opencl_driver() -> bool {
    let chosen = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(env::var_os);
    let vendors = PathBuf::from(chosen.unwrap_or("/etc/OpenCL/vendors".into()));
    let lists_one = match fs::read_dir(&vendors) {
        Ok(entries) => entries.flatten().any(|entry| entry.path().extension() == Some("icd".as_ref())),
        // It may also name one driver's file.
        Err(_) => vendors.exists() || vendors.is_relative(),
    };
    lists_one || env::var_os("OCL_ICD_FILENAMES").is_some()
}
