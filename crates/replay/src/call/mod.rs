//! Makes one recorded GL call.

mod arguments;
mod data;
#[allow(unsafe_code)]
mod maps;
mod objects;
mod plan;
mod profile;
mod size;
mod vertices;

use std::rc::Rc;

use gpuscope_trace::{ArgumentBlock, Blobs, Call, CallFlags};

use self::arguments::Arguments;
pub use self::data::Data;
use self::maps::Maps;
use self::plan::Role;
pub use self::plan::{GlPlan, Plan};
use crate::context::Context;
use crate::driver::DEBUG_OUTPUT;
use crate::error::{Checked, Fault, fault};
use crate::registry::Object;
use crate::source::Recorded;
use crate::window::{Surface, Windows};

/// For what the program saw finish. One that takes longer has hung.
const LONGEST_WAIT_NS: u64 = 60_000_000_000;
/// How much these write is not always known, and nothing depends on it.
const OF_UNKNOWN_SIZE: &str = "glGet*Table glGet*Filter glGet*PixelMap* glGetHistogram glGetMinmax glGet*Tex*Image";
const DEBUG_OUTPUT_SYNCHRONOUS: u32 = 0x8242;
const LIST_INDEX: u32 = 0x0b33;
/// Its buffers are refused.
const PINNED_MEMORY_TARGET: u64 = 0x9160;
const QUERY_RESULT: u64 = 0x8866;
const QUERY_RESULT_AVAILABLE: u64 = 0x8867;
const SYNC_STATUS: u64 = 0x9114;
const SIGNALED: u64 = 0x9119;
const ALREADY_SIGNALED: u64 = 0x911a;
const CONDITION_SATISFIED: u64 = 0x911c;
/// Of the buffers for selection and for feedback.
const KEPT_POINTERS: [u32; 2] = [0x0df3, 0x0df0];

pub struct Caller<'a> {
    pub windows: Windows,
    blobs: Blobs<'a>,
    maps: Maps,
    /// Whether the recording has `glArrayElement`.
    has_array_elements: bool,
    /// About the latest call, which was made all the same.
    pub remarks: Vec<Fault>,
    /// The frame in progress, if a profile times its draws.
    pub frame: Option<u64>,
    /// Whether to find out which windows are drawn to.
    pub watches_windows: bool,
}

/// A call on its way to the driver.
struct Live<'a> {
    id: u64,
    is_made_up: bool,
    plan: &'a GlPlan,
    call: &'a Recorded<'a>,
    context: &'a Rc<Context>,
    surface: Option<&'a Rc<Surface>>,
}

impl<'a> Caller<'a> {
    pub fn new<'p>(windows: Windows, blobs: Blobs<'a>, mut plans: impl Iterator<Item = &'p Plan>) -> Self {
        let has_array_elements = plans.any(|plan| matches!(plan, Plan::Gl(plan) if plan.role == Role::ArrayElement));
        let (maps, remarks, frame, watches_windows) = Default::default();
        Self { windows, blobs, maps, has_array_elements, remarks, frame, watches_windows }
    }

    #[allow(unsafe_code)]
    #[inline(always)]
    pub fn call(&mut self, plan: &GlPlan, call: &Call, block: &ArgumentBlock, row: usize) -> Checked<()> {
        let context = &self.windows.enter(call.thread)?.context;
        let words = block.encoded(row).0;
        if plan.is_flat && !context.group.has_moved.get() && words.len() >= plan.parameters.len() {
            // SAFETY: the layout is the function's, and it takes no pointer.
            unsafe { plan.layout.call(context.gl().address(plan.index)?, words) };
            return Ok(());
        }
        self.call_with_care(plan, call, block, row)
    }

    pub fn copy(&mut self, call: &Recorded) -> Checked<()> {
        let length = call.word(2);
        let data = call.data(1).map(|value| arguments::bytes(value, &mut self.blobs)).transpose()?.flatten();
        let bytes = data.as_ref().map_or(&[][..], Data::bytes);
        match bytes.get(..length as usize) {
            Some([]) => Ok(()),
            Some(bytes) => self.maps.write(call.word(0), bytes),
            None => Err(fault!("`src` has {} bytes, but the call needs {length}", bytes.len())),
        }
    }

    #[inline(never)]
    fn call_with_care(&mut self, plan: &GlPlan, call: &Call, block: &ArgumentBlock, row: usize) -> Checked<()> {
        let binding = self.windows.enter(call.thread)?.clone();
        let (context, is_made_up) = (&binding.context, call.flags.contains(CallFlags::MADE_UP));
        let address = context.gl().address(plan.index)?;
        if plan.role == Role::Question {
            return Ok(());
        }
        let recorded = &Recorded::new(block, row, plan.parameters.len())?;
        let surface = binding.surfaces[0].as_ref();
        let live = Live { id: call.id, is_made_up, plan, call: recorded, context, surface };
        match plan.role {
            Role::Lookup => live.look_up(),
            Role::GenLists => {
                live.reserve_lists();
                Ok(())
            }
            Role::ClientWait | Role::SyncStatus => live.wait(),
            Role::Switch if [DEBUG_OUTPUT, DEBUG_OUTPUT_SYNCHRONOUS].contains(&(recorded.word(0) as u32)) => Ok(()),
            _ => {
                let mut arguments = Arguments::new(plan, recorded);
                match arguments.follow_pointers(plan, recorded, context, &mut self.blobs) {
                    Err(_) if plan.role == Role::Read && plan.is_named(OF_UNKNOWN_SIZE) => {
                        return Ok(());
                    }
                    followed => followed?,
                }
                live.map_objects(&mut arguments)?;
                self.make(&live, address, &mut arguments)
            }
        }
    }

    #[allow(unsafe_code)]
    fn make(&mut self, live: &Live, address: usize, arguments: &mut Arguments) -> Checked<()> {
        let (plan, gl) = (live.plan, live.context.gl());
        self.before(live, arguments)?;
        let lacking = match &plan.role {
            Role::Draw(Some(draw)) => live.check_draw(draw, arguments)?,
            _ => Vec::new(),
        };
        for array in &lacking {
            self.remarks.push(fault!("{}; drawn without it", vertices::lacks_data(array)));
            array.slot.switch(gl, false);
        }
        self.windows.probe().zip(self.frame).inspect(|&(probe, frame)| live.begin_timing(probe, frame));
        // SAFETY: the layout is the function's. Its pointers have been followed, and so have a draw's vertex arrays.
        let result = unsafe { plan.layout.call(address, &arguments.words) };
        live.end_timing();
        lacking.iter().for_each(|array| array.slot.switch(gl, true));
        self.after(live, arguments, result)
    }

    fn before(&mut self, live: &Live, arguments: &mut Arguments) -> Checked<()> {
        let (plan, context) = (live.plan, live.context);
        if let (Role::Viewport | Role::Blit | Role::Begin | Role::Draw(_), Some(surface)) = (plan.role, live.surface)
            && let Some((size, sizing)) = live.window_size(arguments)
        {
            // The call itself is valid.
            self.remarks.extend(self.windows.resize(surface, size, sizing).err());
        }
        if let (true, Role::Blit | Role::Begin | Role::Draw(_), Some(surface)) =
            (self.watches_windows, plan.role, live.surface)
            && !surface.is_drawn.get()
            && !context.in_primitive.get()
        {
            surface.is_drawn.set(context.gl().draws_to_window());
        }
        match plan.role {
            // The driver would keep its old pointer, whose data we would let go.
            Role::Array(_) | Role::Interleaved if context.in_primitive.get() => {
                return Err(fault!("it is within glBegin"));
            }
            Role::Subroutines => live.map_subroutines(arguments),
            Role::ChooseBuffer => live.choose_buffer(arguments),
            Role::ArrayElement => live.check_element(arguments.words[0])?,
            Role::Begin if self.has_array_elements && !context.in_primitive.get() => {
                let mut arrays = context.arrays.borrow_mut();
                arrays.of_primitive = arrays.in_use(context.gl());
            }
            Role::Unmap if !self.maps.is_empty() || arguments.words[0] == PINNED_MEMORY_TARGET => {
                self.maps.end(context, live.buffer(arguments)?);
            }
            Role::Delete if plan.parameters.last().is_some_and(|last| last.object == Some(Object::Buffer)) => {
                arguments.integers(1).into_iter().for_each(|name| self.maps.end(context, name as u32));
                context.arrays.borrow_mut().doubt_all();
            }
            // The program went on once it had the result, so that is waited for.
            Role::QueryResult if arguments.words[1] == QUERY_RESULT_AVAILABLE && live.call.integers(2) == [1] => {
                arguments.words[1] = QUERY_RESULT;
            }
            _ => {}
        }
        Ok(())
    }

    fn after(&mut self, live: &Live, arguments: &mut Arguments, result: u64) -> Checked<()> {
        let (context, first) = (live.context, arguments.words[0]);
        match live.plan.role {
            Role::Create => live.learn_names(arguments, result),
            Role::NewList => context.in_list.set(context.gl().get(LIST_INDEX) != 0),
            Role::EndList => context.in_list.set(false),
            Role::Begin | Role::End => context.in_primitive.set(live.plan.role == Role::Begin),
            Role::UseProgram => context.program.set(first as u32),
            Role::Link => {
                context.group.locations.borrow_mut().relink(first as u32);
                let failure = context.gl().link_failure(first as u32);
                self.remarks.extend(failure.map(|log| fault!("the program did not link: {log}")));
            }
            Role::Array(_) | Role::Interleaved => live.keep_array(arguments),
            Role::EnableArray => live.note_enabled(first),
            Role::Map => live.has_mapped(arguments, result, &mut self.maps)?,
            Role::Keep(which) => live.keep_output(which, arguments),
            _ => {}
        }
        Ok(())
    }
}

impl Live<'_> {
    /// Where the program saw a fence signalled, it may go on to write to memory that the device was reading.
    fn wait(&self) -> Checked<()> {
        let was_signalled = match self.plan.role {
            Role::ClientWait => matches!(self.call.result(), Some(ALREADY_SIGNALED | CONDITION_SATISFIED)),
            _ => self.call.word(1) == SYNC_STATUS && self.call.integers(4).first() == Some(&SIGNALED),
        };
        let sync = self.name(Object::Sync, self.call.word(0))?;
        self.context.gl().wait_for(sync, if was_signalled { LONGEST_WAIT_NS } else { 0 });
        Ok(())
    }

    /// If the call failed, the driver still has the buffer before.
    fn keep_output(&self, which: usize, arguments: &mut Arguments) {
        let pointer: usize = self.context.gl().ask("glGetPointerv", [KEPT_POINTERS[which]])[0];
        if let Some(data) = arguments.take_last().filter(|data| data.bytes().as_ptr() as usize == pointer) {
            self.context.kept.borrow_mut()[which] = Some(data);
        }
    }
}
