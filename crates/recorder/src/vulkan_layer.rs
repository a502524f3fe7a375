//! Makes Vulkan's loader find the probe, as an implicit layer.
//!
//! Such a layer lies above those that the program or `VK_INSTANCE_LAYERS` name, and a loader that cannot load it goes
//! on without it. Only the XDG folders are searched by old loaders and new alike.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Write as _;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::cache;

/// Of the folder, whose name is otherwise the probe's.
pub const EXTENSION: &str = "gpuscope-vulkan";
const LAYERS: &str = "vulkan/implicit_layer.d";

/// A folder with the layer's manifest, for as long as this lives.
pub struct Manifest {
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

impl Manifest {
    /// It goes beside the probe, unless that is in memory: then any folder will do that can be written.
    pub fn write(probe: &Path) -> io::Result<Self> {
        let beside = probe.with_extension(EXTENSION);
        let temporary = |base: PathBuf| {
            let suffix = format!(".{EXTENSION}");
            let folder = tempfile::Builder::new().suffix(&suffix).tempdir_in(std::path::absolute(base)?)?;
            Ok(Self { folder: install(folder.path().into(), probe)?, _temporary: Some(folder) })
        };
        let lasting = install(beside, probe).map(|folder| Self { folder, _temporary: None });
        lasting.or_else(|_| temporary(env::temp_dir())).or_else(|_: io::Error| temporary("/dev/shm".into()))
    }
}

fn install(folder: PathBuf, probe: &Path) -> io::Result<PathBuf> {
    if folder.as_os_str().as_bytes().contains(&b':') {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let (path, text) =
        (folder.join(LAYERS).join("gpuscope.json"), text(probe.to_str().ok_or(io::ErrorKind::InvalidInput)?));
    if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
        cache::write(&path, text.as_bytes())?;
    }
    Ok(folder)
}

/// `library_arch` spares a 32-bit program's loader the attempt.
fn text(probe: &str) -> String {
    let mut path = String::new();
    for character in probe.chars() {
        _ = match character {
            '"' | '\\' | ..' ' => write!(path, "\\u{:04x}", u32::from(character)),
            _ => path.write_char(character),
        };
    }
    format!(
        r#"{{
  "file_format_version": "1.2.1",
  "layer": {{
    "name": "VK_LAYER_GPUSCOPE_probe",
    "type": "GLOBAL",
    "library_path": "{path}",
    "library_arch": "64",
    "api_version": "1.4.359",
    "implementation_version": "1",
    "description": "Records calls and device times for gpuscope",
    "functions": {{ "vkNegotiateLoaderLayerInterfaceVersion": "gpuscope_negotiate_layer" }},
    "disable_environment": {{ "GPUSCOPE_DISABLE_VULKAN": "1" }}
  }}
}}
"#
    )
}

/// The variables that must change. An outer `gpuscope record`'s layer goes, even without a manifest of our own.
pub fn environment(manifest: Option<&Manifest>) -> Vec<(&'static str, OsString)> {
    let users = |name| env::var_os(name).filter(|value| !value.is_empty());
    let folder = manifest.map(|manifest| manifest.folder.clone());
    let lists = [
        ("XDG_CONFIG_DIRS", users("XDG_CONFIG_DIRS").or(Some("/etc/xdg".into())), folder.clone()),
        // Where this is set, new loaders look nowhere else.
        ("VK_IMPLICIT_LAYER_PATH", users("VK_IMPLICIT_LAYER_PATH"), folder.map(|folder| folder.join(LAYERS))),
    ];
    let changed = |(name, users, ours): (_, Option<OsString>, _)| {
        let list = folder_list(users.as_ref()?, ours);
        (Some(&list) != users.as_ref()).then_some((name, list))
    };
    lists.into_iter().filter_map(changed).collect()
}

/// Ours comes last, so that it hides nothing from other readers of the list.
fn folder_list(users: &OsStr, ours: Option<PathBuf>) -> OsString {
    let is_ours = |folder: &Path| folder.ancestors().take(3).any(|part| part.extension() == Some(EXTENSION.as_ref()));
    let folders = env::split_paths(users).filter(|folder| !is_ours(folder)).chain(ours);
    folders.map(PathBuf::into_os_string).collect::<Vec<_>>().join(OsStr::new(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_folders_stay_and_an_outer_layer_goes() {
        let users = "/a:/c/p.gpuscope-vulkan:/b:/c/p.gpuscope-vulkan/vulkan/implicit_layer.d".as_ref();
        assert_eq!(folder_list(users, Some("/ours".into())), "/a:/b:/ours");
        assert_eq!(folder_list(users, None), "/a:/b");
    }

    #[test]
    fn a_probe_in_memory_gets_a_folder_that_goes_with_it() {
        let manifest = Manifest::write("/proc/self/fd/0".as_ref()).unwrap();
        let path = manifest.folder.join(LAYERS).join("gpuscope.json");
        assert!(fs::read_to_string(&path).unwrap().contains(r#""library_path": "/proc/self/fd/0""#));
        drop(manifest);
        assert!(!path.exists());
    }
}
