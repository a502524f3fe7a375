//! A file's `.eh_frame`, which says for each instruction where its caller's registers are.

use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, Unwinder as _};
use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, RegisterRule, UnwindContext, UnwindSection};
use gpuscope_system::perf::Registers;

use super::machine;
use crate::code::elf::Elf;

/// The dynamic loader starts with about this much code that has no tables.
const ENTRY_BYTES: u64 = 96;

/// How to get from an address to its caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Known,
    /// Known too, and ours to take. On aarch64 `framehop` cannot read the tables of code that signs return addresses,
    /// and stops at a saved frame pointer that is no link in a chain.
    Plain(Layout),
    /// The tables do not cover it: it is taken for a leaf, or else to have a frame pointer.
    Guess,
    /// It is where a signal handler returns to.
    Signal,
    /// It is the first function of its thread.
    End,
    /// It takes a register that samples do not have.
    Impossible,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    /// The caller's stack pointer is this far above the frame pointer, or else the stack pointer.
    size: i32,
    is_above_fp: bool,
    /// Where the caller's registers are saved, from there.
    fp: Option<i32>,
    link: Option<i32>,
}

impl Layout {
    /// Only a function that was interrupted can have its return address still in the register.
    pub fn caller(
        self,
        own: Registers,
        is_interrupted: bool,
        mut word: impl FnMut(u64) -> Option<u64>,
    ) -> Option<Registers> {
        let sp = if self.is_above_fp { own.fp } else { own.sp }.checked_add_signed(self.size.into())?;
        let mut saved = |place: Option<i32>, kept| place.map_or(kept, |at| word(sp.checked_add_signed(at.into())?));
        let (fp, link) = (saved(self.fp, Some(own.fp))?, saved(self.link, is_interrupted.then_some(own.link))?);
        (sp >= own.sp).then_some(Registers { ip: link, sp, fp, link })
    }
}

pub struct Tables {
    pub unwinder: machine::Unwinder,
    frames: Arc<[u8]>,
    index: Option<Arc<[u8]>>,
    bases: BaseAddresses,
    entry: u64,
}

impl Tables {
    pub fn read(elf: &Elf) -> Option<Self> {
        let place = |name| elf.section(name).map(|section| section.addresses.clone());
        let [eh_frame_svma, eh_frame_hdr_svma, text_svma] = [".eh_frame", ".eh_frame_hdr", ".text"].map(place);
        let start = |place: &Option<std::ops::Range<u64>>| place.as_ref().map_or(0, |place| place.start);
        let bases = BaseAddresses::default().set_eh_frame(start(&eh_frame_svma)).set_text(start(&text_svma));
        let bases = bases.set_eh_frame_hdr(start(&eh_frame_hdr_svma));
        let (frames, index) = (Arc::<[u8]>::from(elf.data(".eh_frame")?), elf.data(".eh_frame_hdr").map(Arc::from));
        let (eh_frame, eh_frame_hdr) = (Some(frames.clone()), index.clone());
        let sections = ExplicitModuleSectionInfo {
            eh_frame,
            eh_frame_svma,
            eh_frame_hdr,
            eh_frame_hdr_svma,
            text_svma,
            ..Default::default()
        };
        let mut unwinder = machine::Unwinder::new();
        unwinder.add_module(framehop::Module::new(String::new(), 0..u64::MAX, 0, sections));
        Some(Self { unwinder, frames, index, bases, entry: elf.entry })
    }

    pub fn step(&self, address: u64) -> Step {
        let is_entry = self.entry != 0 && address.wrapping_sub(self.entry) < ENTRY_BYTES;
        self.look_up(address).unwrap_or(if is_entry { Step::End } else { Step::Guess })
    }

    fn look_up(&self, address: u64) -> Option<Step> {
        let (mut frames, bases) = (EhFrame::new(&self.frames, NativeEndian), &self.bases);
        frames.set_vendor(machine::VENDOR);
        let index = self.index.as_ref().and_then(|index| EhFrameHdr::new(index, NativeEndian).parse(bases, 8).ok());
        let entry = match index.as_ref().and_then(|index| index.table()) {
            Some(table) => table.fde_for_address(&frames, bases, address, EhFrame::cie_from_offset).ok()?,
            None => frames.fde_for_address(bases, address, EhFrame::cie_from_offset).ok()?,
        };
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&frames, bases, &mut context, address).ok()?;
        let (link, fp) = (entry.cie().return_address_register(), machine::BASES[1]);
        let layout = |base, size: i64| {
            let place = |register| match row.register(register) {
                Some(RegisterRule::Offset(offset)) => offset.try_into().ok().map(Some),
                None | Some(RegisterRule::SameValue) => Some(None),
                _ => None,
            };
            Some(Layout { size: size.try_into().ok()?, is_above_fp: base == fp, fp: place(fp)?, link: place(link)? })
        };
        Some(match (row.register(link), row.cfa()) {
            _ if entry.is_signal_trampoline() => Step::Signal,
            (Some(RegisterRule::Undefined), _) => Step::End,
            (_, CfaRule::RegisterAndOffset { register, .. }) if !machine::BASES.contains(register) => Step::Impossible,
            (_, &CfaRule::RegisterAndOffset { register, offset }) if cfg!(target_arch = "aarch64") => {
                layout(register, offset).map_or(Step::Impossible, Step::Plain)
            }
            _ => Step::Known,
        })
    }
}
