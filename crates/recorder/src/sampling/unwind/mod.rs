//! From a thread's registers and a copy of its stack to its callers.
//!
//! `framehop` takes the steps. It guesses silently where a file's tables fail it, so we look at the tables first, to
//! know a guess from a fact and the true end of a stack from a dead end.

mod machine;
mod tables;

use framehop::{FrameAddress, Unwinder as _};
use gpuscope_system::perf::{Registers, Snapshot};
use rustc_hash::FxHashMap;

use self::tables::Step;
pub use self::tables::Tables;
use crate::code::{Frame, Space};

const MAX_DEPTH: usize = 512;
const KEPT_STEPS: usize = 1 << 18;

#[derive(Default)]
pub struct Unwinder {
    /// It knows no module, and so follows frame pointers.
    tableless: machine::Unwinder,
    cache: machine::Cache,
    steps: FxHashMap<(u32, u64), Step>,
}

impl Unwinder {
    /// Innermost first.
    pub fn unwind(&mut self, snapshot: &Snapshot, space: &Space) -> Vec<Frame> {
        let mut frames = Vec::from_iter(snapshot.in_kernel.then_some(Frame::Kernel));
        match snapshot.ip.map(|ip| (ip, space.find(ip))) {
            Some((_, Some((module, address)))) => frames.push(Frame::Code(module.clone(), address)),
            // During `exec` the registers are still those of the old program.
            Some((ip, None)) if !snapshot.in_kernel => frames.push(Frame::Unmapped(ip)),
            _ => {}
        }
        if snapshot.registers.and_then(|registers| self.walk(registers, snapshot.stack, space, &mut frames)).is_none() {
            frames.push(Frame::Truncated);
        }
        frames
    }

    /// Adds the callers of the last frame. `None` unless the tables say that the last of them has no caller.
    fn walk(&mut self, start: Registers, stack: &[u8], space: &Space, frames: &mut Vec<Frame>) -> Option<()> {
        let word = |address: u64| {
            let bytes = stack.get(usize::try_from(address.checked_sub(start.sp)?).ok()?..)?;
            bytes.first_chunk().copied().map(u64::from_ne_bytes)
        };
        let (mut state, mut is_interrupted, mut before_guess) = (machine::State::new(start), true, None);
        let (mut module, mut address) = space.find(start.ip)?;
        while frames.len() < MAX_DEPTH {
            let tables = module.tables.get_or_init(|| Tables::read(module.elf()?)).as_ref();
            let step = tables.map_or(Step::Guess, |tables| self.step(module.key, tables, address));
            let mut has_run_out = false;
            let mut read = |address| word(address).ok_or_else(|| has_run_out |= address >= start.sp);
            let caller = match step {
                Step::End => return Some(()),
                Step::Impossible => return None,
                Step::Signal => {
                    let interrupted = machine::before_signal(state.registers().sp, word)?;
                    state = machine::State::new(interrupted);
                    Some(interrupted.ip)
                }
                Step::Plain(layout) => {
                    layout.caller(state.registers(), is_interrupted, |at| read(at).ok()).map(|caller| {
                        state = machine::State::new(caller);
                        state.registers().ip
                    })
                }
                Step::Known | Step::Guess => {
                    // Each module's unwinder knows it by its own addresses, so that one serves every process.
                    let place = match is_interrupted {
                        true => FrameAddress::from_instruction_pointer(address),
                        false => FrameAddress::from_return_address(address.wrapping_add(1))?,
                    };
                    let unwinder = tables.map_or(&self.tableless, |tables| &tables.unwinder);
                    unwinder.unwind_frame(place, &mut state.0, &mut self.cache, &mut read).ok().flatten()
                }
            };
            is_interrupted = step == Step::Signal;
            let Some(next) = caller.and_then(|caller| space.find(caller.wrapping_sub((!is_interrupted).into()))) else {
                // Tables do not lead astray from a true frame, so the last guess was wrong.
                if let Some(length) = before_guess.filter(|_| step != Step::Guess && !has_run_out) {
                    frames.truncate(length);
                }
                return None;
            };
            if step == Step::Guess {
                before_guess = Some(frames.len());
            }
            (module, address) = next;
            frames.push(Frame::Code(module.clone(), address));
        }
        None
    }

    fn step(&mut self, module: u32, tables: &Tables, address: u64) -> Step {
        if self.steps.len() >= KEPT_STEPS {
            self.steps.clear();
        }
        *self.steps.entry((module, address)).or_insert_with(|| tables.step(address))
    }
}
