//! Has the dynamic loader put the probe into every process, which is the only way into OpenGL.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::cache;
use crate::inject::is_probe;

const LIBRARIES: &str = "LD_PRELOAD";
/// gcc's AddressSanitizer otherwise refuses to start unless its own library comes first.
const SANITIZER: [&str; 2] = ["ASAN_OPTIONS", "verify_asan_link_order=0"];
/// What glibc puts for `$PLATFORM` in 64-bit and in 32-bit x86 programs.
const PLATFORMS: [&[&str]; 2] = [&["x86_64", "haswell", "xeon_phi"], &["i686", "i586"]];
const I386_LOADER: &str = "/lib/ld-linux.so.2";

/// Even when GL is not wanted, an outer `gpuscope record`'s probe has to go, or it would trace GL for us.
pub fn environment(probe: &Path, is_wanted: bool) -> Vec<(&'static str, OsString)> {
    let users = env::var_os(LIBRARIES).unwrap_or_default();
    if !is_wanted {
        let has_probe = entries(&users).any(is_probe);
        return Vec::from_iter(has_probe.then(|| (LIBRARIES, library_list(None, &users))));
    }
    let has_32_bit_programs = cfg!(target_arch = "x86_64") && Path::new(I386_LOADER).exists();
    let by_platform = has_32_bit_programs.then(|| for_each_platform(probe).ok()).flatten();
    let mut options = env::var_os(SANITIZER[0]).unwrap_or_default();
    if !options.as_bytes().ends_with(SANITIZER[1].as_ref()) {
        options.extend([if options.is_empty() { "" } else { ":" }, SANITIZER[1]].map(OsStr::new));
    }
    vec![(LIBRARIES, library_list(Some(by_platform.as_deref().unwrap_or(probe)), &users)), (SANITIZER[0], options)]
}

fn entries(list: &OsStr) -> impl Iterator<Item = &OsStr> {
    list.as_bytes().split(|byte| b": ".contains(byte)).filter(|entry| !entry.is_empty()).map(OsStr::from_bytes)
}

/// Ours comes first, so that it sees the program's calls and not an overlay's.
fn library_list(probe: Option<&Path>, users: &OsStr) -> OsString {
    let libraries = probe.map(Path::as_os_str).into_iter().chain(entries(users).filter(|library| !is_probe(library)));
    Vec::from_iter(libraries).join(OsStr::new(":"))
}

/// A 32-bit loader would complain of our library on the program's stderr. This name gives it an empty one instead.
fn for_each_platform(probe: &Path) -> io::Result<PathBuf> {
    let name = probe.file_name().ok_or(io::ErrorKind::InvalidInput)?;
    for path in PLATFORMS[0].iter().map(|platform| probe.with_extension(platform)) {
        // Another recorder may be making it too.
        symlink(name, &path).or_else(|_| fs::metadata(&path).map(drop))?;
    }
    for path in PLATFORMS[1].iter().map(|platform| probe.with_extension(platform)).filter(|path| !path.exists()) {
        cache::write(&path, &empty_i386_library())?;
    }
    Ok(probe.with_extension("$PLATFORM"))
}

/// The least that the loader accepts.
fn empty_i386_library() -> Vec<u8> {
    const DYNAMIC: u32 = 52 + 3 * 32;
    const ZEROS: u32 = DYNAMIC + 24;
    const SIZE: u32 = ZEROS + 16;
    let words: [&[u32]; 7] = [
        // A little-endian ELF32 file: a shared object for i386, with three program headers.
        &[0x464c_457f, 0x01_0101, 0, 0, 3 << 16 | 3, 1, 0, 52, 0, 0, 32 << 16 | 52, 3, 0],
        // PT_LOAD of it all, PT_DYNAMIC, and a PT_GNU_STACK that keeps the program's stack from becoming executable.
        &[1, 0, 0, 0, SIZE, SIZE, 6, 4096],
        &[2, DYNAMIC, DYNAMIC, DYNAMIC, 24, 24, 6, 4],
        &[0x6474_e551, 0, 0, 0, 0, 0, 6, 16],
        // DT_STRTAB, DT_SYMTAB and DT_NULL.
        &[5, ZEROS, 6, ZEROS],
        &[0, 0],
        // No strings, and only the null symbol.
        &[0; 4],
    ];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_libraries_stay_and_an_outer_probe_goes() {
        let users = "/c/libgpuscope-probe-1.so:/a.so libb.so".as_ref();
        assert_eq!(library_list(Some("/p.so".as_ref()), users), "/p.so:/a.so:libb.so");
        assert_eq!(library_list(None, users), "/a.so:libb.so");
    }
}
