//! The ways into OpenMP and NVTX, and what stands in their way.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use gpuscope_ring::OPENMP_VARIABLE;

use crate::inject::{is_probe, layer_list};
use crate::linkage::{Dynamic, locate};
use crate::{Api, Options, cache};

pub const EXTENSION: &str = "openmp";
const TOOLS: &str = "OMP_TOOL_LIBRARIES";
const NVTX: &str = "NVTX_INJECTION64_PATH";
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const DEBIANS_RUNTIME: &str = "libomp.so.5";
/// A launcher's arguments name the program too.
const WORDS_LOOKED_AT: usize = 32;

pub fn environment(probe: &Path, options: &Options) -> Vec<(&'static str, OsString)> {
    let wants = |api| options.apis.contains(&api);
    let mut variables = Vec::new();
    if wants(Api::Openmp) {
        let tools = layer_list(probe, &env::var_os(TOOLS).unwrap_or_default());
        variables.extend([(OPENMP_VARIABLE, "1".into()), (TOOLS, tools)]);
    } else if env::var_os(OPENMP_VARIABLE).is_some() {
        variables.push((OPENMP_VARIABLE, "".into()));
    }
    // Where the probe is preloaded, it sees to this itself, for any process.
    if wants(Api::Openmp)
        && !wants(Api::Gl)
        && programs(&options.command).any(|(_, file)| file.needs("libomptarget") && file.needs(DEBIANS_RUNTIME))
        && let Ok(folder) = write_signpost(probe)
    {
        let mut path = env::var_os(LIBRARY_PATH).unwrap_or_default();
        path.extend([OsStr::new(if path.is_empty() { "" } else { ":" }), folder.as_ref()]);
        variables.push((LIBRARY_PATH, path));
    }
    if wants(Api::Nvtx) && users_nvtx_tool().is_none() {
        variables.push((NVTX, probe.into()));
    } else if env::var_os(NVTX).is_some_and(is_probe) {
        // An outer recording's. NVTX takes this name for "none".
        variables.push((NVTX, "./.".into()));
    }
    variables
}

/// Why OpenMP or NVTX is not seen, as far as the command's files and environment tell.
pub fn obstacles(options: &Options, has_other_events: bool) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(tool) = users_nvtx_tool().filter(|_| options.apis.contains(&Api::Nvtx)) {
        let tool = tool.display();
        found.push(format!("NVTX serves one tool, and is left to {tool}; unset {NVTX} to record its ranges"));
    }
    let is_off = env::var_os("OMP_TOOL").is_some_and(|value| value.eq_ignore_ascii_case("disabled"));
    for (name, file) in programs(&options.command).filter(|_| options.apis.contains(&Api::Openmp)) {
        if file.needs("libgomp") && file.imports("GOMP_target") {
            found.push(format!(
                "{name} offloads with GCC's OpenMP runtime, libgomp, which has no interface for tools (OMPT); build it \
                 with clang -fopenmp -fopenmp-targets=... to see its target regions"
            ));
        } else if file.needs("libgomp") && !has_other_events {
            found.push(format!(
                "{name} uses GCC's OpenMP runtime, libgomp, which has no interface for tools (OMPT); build it with \
                 clang -fopenmp, or run it on LLVM's runtime with LD_PRELOAD={DEBIANS_RUNTIME}"
            ));
        } else if file.needs("libomp") && is_off {
            found.push("OMP_TOOL=disabled keeps tools out of OpenMP; unset it".into());
        } else if file.exports("ompt_start_tool") && file.needs("libomp") {
            found.push(format!(
                "OpenMP admits one tool, and {name} has its own; build it without that to record OpenMP"
            ));
        }
    }
    found
}

fn users_nvtx_tool() -> Option<OsString> {
    env::var_os(NVTX).filter(|tool| !tool.is_empty() && tool != "./." && !is_probe(tool))
}

fn programs(command: &[OsString]) -> impl Iterator<Item = (String, Dynamic)> {
    command.iter().take(WORDS_LOOKED_AT).filter_map(|word| {
        let path = locate(word).filter(|path| path.is_file())?;
        Some((path.file_name()?.to_string_lossy().into_owned(), Dynamic::read(&path)?))
    })
}

/// LLVM's offload runtime reports only if it can open `libomp.so`, which Debian keeps out of the loader's sight. This makes
/// a folder with nothing but a library of that name, which has no code and leads to the runtime that is loaded already.
fn write_signpost(probe: &Path) -> io::Result<PathBuf> {
    let folder = probe.with_extension(EXTENSION);
    cache::write(&folder.join("libomp.so"), &library_that_needs(DEBIANS_RUNTIME))?;
    Ok(folder)
}

/// The least that the loader accepts.
fn library_that_needs(name: &str) -> Vec<u8> {
    const DYNAMIC: u64 = 64 + 3 * 56;
    const ZEROS: u64 = DYNAMIC + 64;
    const NAME: u64 = 24;
    let machine = if cfg!(target_arch = "aarch64") { object::elf::EM_AARCH64 } else { object::elf::EM_X86_64 };
    let size = ZEROS + NAME + name.len() as u64 + 1;
    let words: [&[u64]; 6] = [
        // A little-endian ELF64 file: a shared object with three program headers.
        &[0x01_0102_464c_457f, 0, 1 << 32 | u64::from(machine.0) << 16 | 3, 0, 64, 0, 56 << 48 | 64 << 32, 3],
        // PT_LOAD of it all, PT_DYNAMIC, and a PT_GNU_STACK that keeps the program's stack from becoming executable.
        &[6 << 32 | 1, 0, 0, 0, size, size, 1 << 16],
        &[6 << 32 | 2, DYNAMIC, DYNAMIC, DYNAMIC, 64, 64, 8],
        &[6 << 32 | 0x6474_e551, 0, 0, 0, 0, 0, 16],
        // DT_NEEDED, DT_STRTAB, DT_SYMTAB and DT_NULL.
        &[1, NAME, 5, ZEROS, 6, ZEROS, 0, 0],
        // The null symbol, and then the name.
        &[0; 3],
    ];
    words.concat().into_iter().flat_map(u64::to_le_bytes).chain(name.bytes()).chain([0]).collect()
}
