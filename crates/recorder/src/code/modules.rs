//! The files that code was mapped from. Each is opened as soon as it is mapped, checked to be that very file, and kept
//! open, so that deleting or replacing it later does no harm.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use gpuscope_ring::monotonic_ns;
use gpuscope_system::perf::{FileId, Mapping};
use rustc_hash::FxHashMap;
use rustix::fs::{MemfdFlags, memfd_create};

use super::elf::Elf;
use crate::sampling::Tables;

/// Beyond this many, the files that no process has mapped are closed.
const KEPT_FILES: usize = 256;

pub struct Module {
    /// Not its row's, since only a module that a stack passes through gets one.
    pub key: u32,
    pub path: PathBuf,
    pub code: Code,
    pub tables: OnceLock<Option<Tables>>,
}

pub enum Code {
    /// With the root of the first process that mapped it.
    File(Box<Elf>, PathBuf),
    /// The file is gone, or has changed, or is no 64-bit ELF.
    Unreadable(FileId),
    /// Memory without a file, in a process that began at that time.
    Generated { pid: u32, since: Option<SystemTime> },
}

/// The program image that maps something.
#[derive(Default)]
pub struct Owner {
    pid: u32,
    /// Its `fork` or `exec`, if that was seen.
    pub since: Option<u64>,
    generated: Option<Arc<Module>>,
}

impl Owner {
    pub fn new(pid: u32, since: Option<u64>) -> Self {
        Self { pid, since, generated: None }
    }
}

impl Module {
    /// The address that its symbols use, for a place in the file and in memory.
    pub fn address_of(&self, offset: u64, in_memory: u64) -> u64 {
        match &self.code {
            Code::File(elf, _) => elf.address_of(offset).unwrap_or(offset),
            Code::Unreadable(_) => offset,
            Code::Generated { .. } => in_memory,
        }
    }

    pub fn elf(&self) -> Option<&Elf> {
        if let Code::File(elf, _) = &self.code { Some(elf) } else { None }
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        match &self.code {
            Code::Unreadable(FileId::Build(id)) => Some(id.clone()),
            _ => self.elf()?.build_id.clone(),
        }
    }

    pub fn is_named(&self, path: &[u8]) -> bool {
        self.path == plain(path)
    }
}

#[derive(Default)]
pub struct Modules {
    files: FxHashMap<(PathBuf, FileId), Arc<Module>>,
}

impl Modules {
    /// `time` is when it was mapped. Without one it is mapped right now.
    pub fn of(&mut self, mapping: &Mapping, owner: &mut Owner, time: Option<u64>) -> Arc<Module> {
        let path = plain(mapping.path);
        // A 32-bit program's is not the one that we have.
        let is_vdso = mapping.path == b"[vdso]" && mapping.addresses.start > u32::MAX.into();
        let is_anonymous = [&b"//"[..], b"/dev/zero", b"/anon_hugepage"].iter().any(|p| mapping.path.starts_with(p));
        if !is_vdso && (is_anonymous || path.is_relative()) {
            let code = Code::Generated { pid: owner.pid, since: owner.since.map(wall_time) };
            return owner.generated.get_or_insert_with(|| make("[jit]".as_ref(), code)).clone();
        }
        let key = (path.to_owned(), mapping.file.clone());
        let known = self.files.get(&key);
        if let Some(module) = known.filter(|module| module.elf().is_some_and(Elf::is_unchanged)) {
            return module.clone();
        }
        let root = PathBuf::from(format!("/proc/{}/root", owner.pid));
        let module = match (if is_vdso { own_vdso() } else { open(mapping, owner.pid, &root, time) }, known) {
            (Some(elf), _) => make(path, Code::File(elf.into(), root)),
            (None, Some(module)) if module.elf().is_none() => return module.clone(),
            (None, _) => make(path, Code::Unreadable(mapping.file.clone())),
        };
        if self.files.len() >= KEPT_FILES {
            self.files.retain(|_, module| Arc::strong_count(module) > 1);
        }
        self.files.insert(key, module.clone());
        module
    }
}

fn make(path: &Path, code: Code) -> Arc<Module> {
    static NEXT_KEY: AtomicU32 = AtomicU32::new(1);
    Arc::new(Module { key: NEXT_KEY.fetch_add(1, Ordering::Relaxed), path: path.into(), code, tables: OnceLock::new() })
}

fn plain(path: &[u8]) -> &Path {
    OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).as_ref()
}

/// `path`, as a process with that root sees it.
pub fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn open(mapping: &Mapping, pid: u32, root: &Path, time: Option<u64>) -> Option<Elf> {
    let is_the_file = |elf: &Elf| match &mapping.file {
        // The kernel keeps 20 bytes.
        FileId::Build(id) => elf.build_id.as_ref().is_some_and(|own| own.iter().take(20).eq(id)),
        FileId::Inode(inode) => {
            let status = &elf.status;
            let changed =
                SystemTime::UNIX_EPOCH + Duration::new(status.ctime().max(0) as u64, status.ctime_nsec() as u32);
            // An overlay may put its layer's number in the high bits.
            status.ino() as u32 == *inode as u32 && time.is_none_or(|time| changed <= wall_time(time))
        }
    };
    let (path, std::ops::Range { start, end }) = (plain(mapping.path), &mapping.addresses);
    // The last two reach a deleted file: the program's own, and with privileges any other.
    let [program, any] = [format!("/proc/{pid}/exe"), format!("/proc/{pid}/map_files/{start:x}-{end:x}")];
    [below(root, path), path.into(), program.into(), any.into()].iter().filter_map(|p| Elf::open(p)).find(is_the_file)
}

/// Every 64-bit process has the same.
fn own_vdso() -> Option<Elf> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let mut mappings = maps.split(|&byte| byte == b'\n').filter_map(Mapping::parse);
    let place = mappings.find(|mapping| mapping.path == b"[vdso]")?.addresses;
    let mut image = vec![0; (place.end - place.start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut image, place.start).ok()?;
    let mut copy = File::from(memfd_create("vdso", MemfdFlags::CLOEXEC).ok()?);
    copy.write_all(&image).ok()?;
    Elf::read(copy)
}

fn wall_time(monotonic: u64) -> SystemTime {
    let ago = Duration::from_nanos(monotonic_ns().saturating_sub(monotonic));
    SystemTime::now() - ago
}
