//! Checks that a binary, and the probe inside it, will load on the oldest system that a release is for.

use anyhow::{Context, Result, bail, ensure};
use object::elf::{DT_NEEDED, ELFMAG, PT_INTERP};
use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSymbol};

use super::GLIBC;

type Elf<'a> = ElfFile64<'a, Endianness>;

/// What the `Depends` of the Debian package provide.
const LIBRARIES: [&str; 8] = ["ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.", "libutil."];

/// Says what it found.
pub fn verify(binary: &[u8], machine: Architecture) -> Result<String> {
    let program = Elf::parse(binary)?;
    let is_dynamic = program.elf_program_headers().iter().any(|header| header.p_type(program.endian()) == PT_INTERP);
    ensure!(is_dynamic, "it is static, and could not load a vendor's library");
    let own = needs(&program, machine, GLIBC)?;
    let probes = needs(&probe(binary).context("it carries no probe")?, machine, GLIBC).context("in its probe")?;
    Ok(format!("the binary needs glibc {own}, and its probe {probes}"))
}

/// The copy that the binary really carries, whatever the build meant to put there.
fn probe(binary: &[u8]) -> Option<Elf<'_>> {
    let starts = (1..binary.len()).map(|offset| &binary[offset..]).filter(|rest| rest.starts_with(&ELFMAG));
    let is_layer = |elf: &Elf| elf.dynamic_symbols().any(|symbol| symbol.name() == Ok("clInitLayer"));
    starts.filter_map(|rest| Elf::parse(rest).ok()).find(is_layer)
}

/// The newest version of glibc that it names.
fn needs(elf: &Elf, machine: Architecture, limit: &str) -> Result<String> {
    ensure!(elf.architecture() == machine, "it is for {:?}, not {machine:?}", elf.architecture());
    let (sections, endian, data) = (elf.elf_section_table(), elf.endian(), elf.data());
    let (entries, names) = sections.dynamic(endian, data)?.context("it has no dynamic section")?;
    for entry in entries.iter().filter(|entry| entry.d_tag(endian) == DT_NEEDED) {
        let library = str::from_utf8(entry.string(endian, sections.strings(endian, data, names)?)?)?;
        ensure!(LIBRARIES.iter().any(|known| library.starts_with(known)), "it needs {library}");
    }

    let (mut libraries, names) = sections.gnu_verneed(endian, data)?.context("it names no version of glibc")?;
    let (names, mut versions) = (sections.strings(endian, data, names)?, Vec::new());
    while let Some((_, mut wanted)) = libraries.next()? {
        while let Some(version) = wanted.next()? {
            versions.extend(str::from_utf8(version.name(endian, names)?)?.strip_prefix("GLIBC_"));
        }
    }
    match versions.into_iter().max_by_key(|version| order(version)) {
        Some(newest) if order(newest) <= order(limit) => Ok(newest.into()),
        Some(newest) => bail!("it needs GLIBC_{newest}, which is not in glibc {limit}"),
        None => bail!("it names no version of glibc"),
    }
}

/// What is no number, such as `ABI_DT_RELR` or `PRIVATE`, is past every limit.
fn order(version: &str) -> Vec<u32> {
    version.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        assert!(["2.2.5", "2.3", "2.9", "2.17", "2.34", "ABI_DT_RELR"].map(order).is_sorted());
    }

    #[test]
    fn another_machine_a_newer_glibc_and_a_missing_probe_are_found() {
        let binary = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        let elf = Elf::parse(&binary[..]).unwrap();
        let refusal = |machine, limit| needs(&elf, machine, limit).unwrap_err().to_string();
        assert!(needs(&elf, elf.architecture(), "9").is_ok() && probe(&binary).is_none());
        assert!(refusal(Architecture::Avr, "9").ends_with("not Avr"));
        assert!(refusal(elf.architecture(), "2.1").ends_with("not in glibc 2.1"));
    }
}
