//! Puts the probe where the command can load it, and names it in the command's environment.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpuscope_ring::cuda::INJECTION_VARIABLE;
use gpuscope_ring::{ADDRESS_VARIABLE, LAYERS_VARIABLE};
use rustix::fs::{MemfdFlags, StatVfsMountFlags, fstatvfs, memfd_create};
use tempfile::TempDir;

use crate::vulkan_layer::{self, Manifest};
use crate::{Api, Error, Options, cache, offload, preload};

const FILE_PREFIX: &str = "libgpuscope-probe-";
/// Other versions' probes are removed after this long without use.
const UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// A loadable copy of the probe, for as long as this lives.
pub struct Probe {
    path: PathBuf,
    _folder: Option<TempDir>,
    _memory: Option<File>,
}

impl Probe {
    /// Prefers a file that outlasts the recorder, since children may load it later.
    pub fn unpack(library: &[u8]) -> Result<Self, Error> {
        let mut lasting = [cache::base(), cache::folder_in("XDG_RUNTIME_DIR")].into_iter().flatten();
        if let Some(path) = lasting.find_map(|base| install(&library_folder(&base).ok()?, library).ok()) {
            return Ok(Self { path, _folder: None, _memory: None });
        }
        let temporary = tempfile::Builder::new().prefix("gpuscope-").tempdir().and_then(|folder| {
            let path = install(&library_folder(&std::path::absolute(folder.path())?)?, library)?;
            Ok(Self { path, _folder: Some(folder), _memory: None })
        });
        temporary.or_else(|_| Self::in_memory(library)).map_err(Error::Unpack)
    }

    fn in_memory(library: &[u8]) -> io::Result<Self> {
        let mut file = File::from(memfd_create("gpuscope-probe", MemfdFlags::CLOEXEC)?);
        file.write_all(library)?;
        // Not `/proc/self`, which would be each child's own.
        let path = Path::new("/proc").join(fs::read_link("/proc/self")?).join(format!("fd/{}", file.as_raw_fd()));
        Ok(Self { path, _folder: None, _memory: Some(file) })
    }

    pub fn vulkan_manifest(&self) -> io::Result<Manifest> {
        Manifest::write(&self.path)
    }

    /// The variables that make a process load the probe and find the ring.
    pub fn environment(&self, ring_address: String, options: &Options) -> Vec<(&'static str, OsString)> {
        let apis = &options.apis;
        let mut variables = vec![(ADDRESS_VARIABLE, ring_address.into())];
        if apis.contains(&Api::Opencl) {
            let layers = layer_list(&self.path, &env::var_os("OPENCL_LAYERS").unwrap_or_default());
            variables.extend([("OPENCL_LAYERS", layers.clone()), (LAYERS_VARIABLE, layers)]);
        }
        variables.extend(cuda_injection(&self.path, apis.contains(&Api::Cuda), |name| env::var_os(name)));
        variables.extend(preload::environment(&self.path, apis.contains(&Api::Gl)));
        variables.extend(offload::environment(&self.path, options));
        variables
    }
}

pub fn is_probe(library: impl AsRef<Path>) -> bool {
    library.as_ref().file_name().is_some_and(|name| name.as_bytes().starts_with(FILE_PREFIX.as_ref()))
}

/// Ours comes first, which loaders put nearest the driver. An outer `gpuscope record`'s probe would count calls twice.
pub fn layer_list(probe: &Path, users: &std::ffi::OsStr) -> OsString {
    let mut list = probe.as_os_str().to_owned();
    for layer in env::split_paths(users).filter(|layer| !layer.as_os_str().is_empty() && !is_probe(layer)) {
        list.push(":");
        list.push(layer);
    }
    list
}

/// The driver loads one library, so the probe loads the user's. An outer `gpuscope record`'s probe has to go.
fn cuda_injection(
    probe: &Path,
    is_wanted: bool,
    variable: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    const DRIVERS: &str = "CUDA_INJECTION64_PATH";
    let is_nested = variable(DRIVERS).is_some_and(is_probe);
    let users = variable(if is_nested { INJECTION_VARIABLE } else { DRIVERS });
    match is_wanted {
        true => [(DRIVERS, probe.into())].into_iter().chain(users.map(|users| (INJECTION_VARIABLE, users))).collect(),
        false => Vec::from_iter(is_nested.then(|| (DRIVERS, users.unwrap_or_default()))),
    }
}

fn library_folder(base: &Path) -> io::Result<PathBuf> {
    // Lists of libraries are split at these.
    if base.as_os_str().as_bytes().iter().any(|byte| b": \t\n".contains(byte)) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    cache::private_folder(base)
}

fn install(folder: &Path, library: &[u8]) -> io::Result<PathBuf> {
    // A loader says nothing when it cannot map a layer, and the program would run untraced.
    if fstatvfs(File::open(folder)?)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut hash = DefaultHasher::new();
    hash.write(library);
    let path = folder.join(format!("{FILE_PREFIX}{:016x}.so", hash.finish()));
    if fs::read(&path).is_ok_and(|found| found == library) {
        // Not every time, since another recorder's sampler would take the library for a changed one.
        if age(&path).is_some_and(|age| age > UNUSED / 2) {
            _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        return Ok(path);
    }
    // Written aside, because rewriting a library crashes the programs that have it mapped.
    let aside = cache::write_aside(&path, library)?;
    // Nor is another recorder's new copy replaced: a program that opened both would have two probes.
    if let Err(taken) = aside.persist_noclobber(&path)
        && !fs::read(&path).is_ok_and(|found| found == library)
    {
        taken.file.persist(&path)?;
    }
    remove_unused(folder);
    Ok(path)
}

fn age(path: &Path) -> Option<Duration> {
    fs::symlink_metadata(path).ok()?.modified().ok()?.elapsed().ok()
}

fn remove_unused(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_old = is_probe(entry.file_name()) && age(&entry.path()) > Some(UNUSED);
        if is_old && fs::remove_file(entry.path()).is_ok() {
            _ = fs::remove_dir_all(entry.path().with_extension(vulkan_layer::EXTENSION));
            _ = fs::remove_dir_all(entry.path().with_extension(offload::EXTENSION));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_users_layers_stay_and_an_outer_probe_goes() {
        let list = layer_list("/p.so".as_ref(), "/a.so::/c/libgpuscope-probe-1.so:/b.so".as_ref());
        assert_eq!(list, "/p.so:/a.so:/b.so");
        assert_eq!(layer_list("/p.so".as_ref(), "".as_ref()), "/p.so");
    }

    #[test]
    fn a_damaged_copy_is_replaced_and_an_unused_one_removed() {
        let folder = tempfile::tempdir_in(env::current_exe().unwrap().parent().unwrap()).unwrap();
        let old = install(folder.path(), b"old").unwrap();
        File::open(&old).unwrap().set_modified(SystemTime::now() - UNUSED * 2).unwrap();
        let path = install(folder.path(), b"library").unwrap();
        fs::write(&path, b"damaged").unwrap();
        assert_eq!(fs::read(install(folder.path(), b"library").unwrap()).unwrap(), b"library");
        assert!(!old.exists());
    }

    #[test]
    fn folders_that_others_can_write_or_loaders_would_split_are_refused() {
        let base = tempfile::tempdir().unwrap();
        assert!(library_folder(&base.path().join("a b")).is_err());
        let folder = library_folder(base.path()).unwrap();
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(library_folder(base.path()).is_err());
    }
}
