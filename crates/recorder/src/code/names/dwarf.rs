//! Lines and inlined functions, from DWARF.

use std::rc::Rc;

use gimli::{EndianReader, NativeEndian, SectionId};

use super::Place;
use super::symbols::readable;
use crate::code::elf::Elf;

/// The others describe variables and types.
const SECTIONS: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

pub struct Dwarf {
    context: addr2line::Context<EndianReader<NativeEndian, Rc<[u8]>>>,
    pub bytes: u64,
}

impl Dwarf {
    /// `shared` holds what several files of a package have in common.
    pub fn size(elf: &Elf, shared: Option<&Elf>) -> u64 {
        let sizes = shared.into_iter().chain([elf]).flat_map(|elf| SECTIONS.map(|id| elf.size(id.name())));
        sizes.flatten().fold(0, u64::saturating_add)
    }

    pub fn read(elf: &Elf, shared: Option<&Elf>) -> Option<Self> {
        elf.section(".debug_info")?;
        let load = |elf: &Elf, id: SectionId| {
            let data = SECTIONS.contains(&id).then(|| elf.data(id.name())).flatten().unwrap_or_default();
            Ok::<_, ()>(EndianReader::new(Rc::from(data), NativeEndian))
        };
        let mut dwarf = gimli::Dwarf::load(|id| load(elf, id)).ok()?;
        shared.map_or(Ok(()), |shared| dwarf.load_sup(|id| load(shared, id))).ok()?;
        let context = addr2line::Context::from_dwarf(dwarf).ok().filter(|_| elf.is_unchanged())?;
        Some(Self { context, bytes: Self::size(elf, shared) })
    }

    /// The real function first. A name that is not known is empty.
    pub fn places(&self, address: u64) -> Vec<Place> {
        let Ok(mut frames) = self.context.find_frames(address).skip_all_loads() else { return Vec::new() };
        let mut places = Vec::new();
        loop {
            let frame = match frames.next() {
                Ok(Some(frame)) => frame,
                Ok(None) => return places.into_iter().rev().collect(),
                // Without the rest, an inlined function would pass for the real one.
                Err(_) => return Vec::new(),
            };
            let name = frame.function.and_then(|function| Some(readable(&function.raw_name().ok()?)));
            let (file, line) = frame.location.map(|at| (at.file.map(String::from), at.line)).unwrap_or_default();
            places.push(Place { name: name.unwrap_or_default(), file, line: line.filter(|&line| line > 0) });
        }
    }
}
