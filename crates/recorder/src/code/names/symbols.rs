//! An ELF symbol table, and names as their authors wrote them.

use std::cmp::Reverse;
use std::ops::Range;

use cpp_demangle::DemangleOptions;
use object::NativeEndian;
use object::elf::{STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, Sym64};
use object::read::elf::Sym;

use crate::code::elf::{ENDIAN, Elf};

/// What compilers add to the names of a function's copies and parts.
const SUFFIXES: [&str; 7] = ["@", ".cold", ".constprop.", ".isra.", ".llvm.", ".lto_priv.", ".part."];
/// Templates can give names of megabytes.
const LONGEST_NAME: usize = 1024;

pub struct Symbols {
    /// In order, each with the place of its name.
    functions: Vec<(Range<u64>, u32)>,
    names: Vec<u8>,
}

impl Symbols {
    pub fn read(elf: &Elf, table: &str, names: &str) -> Option<Self> {
        let (entries, names) = (elf.data(table)?, elf.data(names)?);
        let symbols = object::pod::slice_from_all_bytes::<Sym64<NativeEndian>>(&entries).ok()?;
        let function = |symbol: &Sym64<NativeEndian>| {
            let (start, size, name) = (symbol.st_value(ENDIAN), symbol.st_size(ENDIAN), symbol.st_name(ENDIAN));
            let is_local = symbol.st_bind() == STB_LOCAL;
            let is_code =
                matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC) || (symbol.st_type() == STT_NOTYPE && !is_local);
            (is_code && !symbol.is_undefined(ENDIAN)).then_some(())?;
            // Assembly often gives no size. Only in a full table does such a function reach to the next.
            let section = || elf.sections.iter().find(|section| section.addresses.contains(&start));
            let end = if size > 0 {
                start.checked_add(size)?
            } else {
                section().filter(|_| table == ".symtab")?.addresses.end
            };
            let text = text(&names, name);
            let underscores = text.iter().take_while(|&&byte| byte == b'_').count();
            Some(((start, Reverse(size), is_local, underscores, text.len()), (start..end, name)))
        };
        let mut ranked: Vec<_> = symbols.iter().filter_map(function).collect();
        // Of several names for one address, the plainest.
        ranked.sort_unstable_by_key(|(rank, (_, name))| (*rank, *name));
        ranked.dedup_by_key(|(_, (place, _))| place.start);
        Some(Self { functions: ranked.into_iter().map(|(_, function)| function).collect(), names })
    }

    pub fn find(&self, address: u64) -> Option<String> {
        let before = &self.functions[..self.functions.partition_point(|(place, _)| place.start <= address)];
        let (_, name) = before.last().filter(|(place, _)| place.contains(&address))?;
        Some(readable(&String::from_utf8_lossy(text(&self.names, *name))))
    }
}

fn text(names: &[u8], start: u32) -> &[u8] {
    names.get(start as usize..).and_then(|rest| rest.split(|&byte| byte == 0).next()).unwrap_or_default()
}

/// Demangled, without parameters or hashes.
pub fn readable(symbol: &str) -> String {
    let end = SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix)).min();
    let plain = symbol[..end.unwrap_or(symbol.len())].trim_start_matches("__GI_");
    let rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let cpp = || {
        let parsed = plain.starts_with("_Z").then(|| cpp_demangle::Symbol::new(plain).ok())??;
        parsed.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()
    };
    let mut name = rust.or_else(cpp).unwrap_or_else(|| plain.into());
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_their_authors_wrote_them() {
        for (symbol, name) in [
            ("f", "f"),
            ("main.main", "main.main"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("work.part.0.cold", "work"),
            ("_ZN5scene4Mesh4drawEif.isra.0", "scene::Mesh::draw"),
            ("_Z3maxIiET_S0_S0_", "max<int>"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_RNvNtCs1234_4game6render4draw", "game::render::draw"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }
}
