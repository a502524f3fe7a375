//! What a program's file says of the libraries that it uses.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, FileHeader64, PT_INTERP, SHT_DYNSYM};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, Sym};
use object::{Endianness, FileKind, ReadCache};

pub fn locate(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(program.into());
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

pub enum Linkage {
    Bits32,
    Static,
    Dynamic(Dynamic),
}

pub struct Dynamic {
    libraries: Vec<String>,
    /// Each with whether the program defines it. They are read only if it uses OpenMP.
    symbols: Vec<(String, bool)>,
}

impl Dynamic {
    pub fn read(path: &Path) -> Option<Self> {
        let Linkage::Dynamic(dynamic) = linkage(path)? else { return None };
        Some(dynamic)
    }

    pub fn needs(&self, prefix: &str) -> bool {
        self.libraries.iter().any(|library| library.starts_with(prefix))
    }

    pub fn imports(&self, prefix: &str) -> bool {
        self.symbols.iter().any(|(name, is_defined)| !is_defined && name.starts_with(prefix))
    }

    pub fn exports(&self, symbol: &str) -> bool {
        self.symbols.iter().any(|(name, is_defined)| *is_defined && name == symbol)
    }
}

pub fn linkage(path: &Path) -> Option<Linkage> {
    let file = &ReadCache::new(File::open(path).ok()?);
    if FileKind::parse(file).ok()? == FileKind::Elf32 {
        return Some(Linkage::Bits32);
    }
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    if !header.program_headers(endian, file).ok()?.iter().any(|segment| segment.p_type(endian) == PT_INTERP) {
        return Some(Linkage::Static);
    }
    let sections = header.sections(endian, file).ok()?;
    let (entries, names) = sections.dynamic(endian, file).ok()??;
    let names = sections.strings(endian, file, names).ok()?;
    let text = |name| String::from_utf8_lossy(name).into_owned();
    let needed = entries.iter().filter(|entry| entry.tag(endian) == DT_NEEDED);
    let libraries = needed.filter_map(|entry| entry.string(endian, names).ok()).map(text).collect();
    let mut dynamic = Dynamic { libraries, symbols: Vec::new() };
    if (dynamic.needs("libomp") || dynamic.needs("libgomp"))
        && let Ok(table) = sections.symbols(endian, file, SHT_DYNSYM)
    {
        let symbols =
            table.iter().filter_map(|it| Some((text(it.name(endian, names).ok()?), !it.is_undefined(endian))));
        dynamic.symbols = symbols.collect();
    }
    Some(Linkage::Dynamic(dynamic))
}
