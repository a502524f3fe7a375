//! What happens around every call.

use std::cell::Cell;
use std::mem::{MaybeUninit, transmute};

use gpuscope_api::gl::COUNT;
use gpuscope_ring::record::{FAILED, Kind};
use gpuscope_ring::{Producer, State};

use super::hooks::{Call, Hook};
use super::pages::Checked;
use super::plan::{MAX_PARAMETERS, Plan};
use super::stubs::{FIRST_ON_STACK, FLOAT_REGISTERS, INTEGER_REGISTERS, RETURN_ADDRESS};
use super::{data, replayable, routes};
use crate::guard::unnoticed;
use crate::process;
use crate::thread::Stream;

struct Local {
    /// The frame of the call in progress, or 0. Calls below it on the stack are the driver's, or ours. A `longjmp` out
    /// of an X error handler leaves it set, and the next call from as high up mends that.
    outermost: Cell<usize>,
    stream: Cell<Option<Stream>>,
    has_context: Cell<bool>,
}

thread_local! {
    static LOCAL: Local = const { Local { outermost: Cell::new(0), stream: Cell::new(None), has_context: Cell::new(false) } };
}

/// Whether this thread is in a GL call.
pub fn is_inside() -> bool {
    LOCAL.with(|local| (&raw const local as usize) < local.outermost.get())
}

/// For calls of ours that no call of the program's surrounds.
pub fn unrecorded(work: impl FnOnce()) {
    let before = LOCAL.with(|local| local.outermost.replace(usize::MAX));
    unnoticed(work);
    LOCAL.with(|local| local.outermost.set(before));
}

pub fn set_has_context(has_context: bool) {
    LOCAL.with(|local| local.has_context.set(has_context));
}

/// The arguments as the program passed them.
#[derive(Clone, Copy)]
struct Frame(*const u64);

impl Frame {
    #[inline(always)]
    fn at(self, place: usize) -> u64 {
        // SAFETY: places come from the function's plan, or are those of registers.
        unsafe { self.0.add(place).read() }
    }

    #[inline(always)]
    fn arguments(self, plan: &Plan) -> impl ExactSizeIterator<Item = u64> {
        plan.parameters.iter().map(move |word| word.extend(self.at(word.place)))
    }

    #[inline(always)]
    fn gather<'a>(self, plan: &Plan, room: &'a mut [MaybeUninit<u64>; MAX_PARAMETERS + 1], result: u64) -> &'a [u64] {
        let room = &mut room[..=plan.parameters.len()];
        room.iter_mut().zip(self.arguments(plan)).for_each(|(slot, word)| _ = slot.write(word));
        room[plan.parameters.len()].write(result);
        // SAFETY: each of them has just been written.
        unsafe { room.assume_init_ref() }
    }

    /// Every argument register goes on as it came, whether the function has a use for it or not.
    ///
    /// # Safety
    ///
    /// `next` is the function that `plan` describes.
    #[inline(always)]
    unsafe fn pass_on(self, plan: &Plan, next: usize) -> u64 {
        let float = |at| f64::from_bits(self.at(INTEGER_REGISTERS + at));
        let integer = |at: usize| match at.checked_sub(INTEGER_REGISTERS) {
            None => self.at(at),
            Some(at) if at < plan.words_on_stack => self.at(FIRST_ON_STACK + at),
            Some(_) => 0,
        };
        macro_rules! invoke {
            (@word $at:literal) => { u64 };
            ($result:ty: $($at:literal)+) => {{
                type F = f64;
                type Next = unsafe extern "C-unwind" fn(F, F, F, F, F, F, F, F, $(invoke!(@word $at)),+) -> $result;
                let [a, b, c, d, e, f, g, h]: [F; FLOAT_REGISTERS] = std::array::from_fn(float);
                // SAFETY: integers and floats fill their registers apart, and then the stack a word each, so this puts
                // every argument where it was. Exceptions and thread cancellation may pass.
                unsafe { transmute::<usize, Next>(next)(a, b, c, d, e, f, g, h, $(integer($at)),+) }
            }};
        }
        if plan.returns_float {
            invoke!(f64: 0 1 2 3 4 5).to_bits()
        } else if plan.parameters.len() <= 6 {
            invoke!(u64: 0 1 2 3 4 5)
        } else {
            invoke!(u64: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
        }
    }
}

/// Makes the call that came in by `slot`, and records it.
///
/// # Safety
///
/// Only [`super::stubs::enter`] calls it.
pub unsafe extern "C-unwind" fn trace(frame: *const u64, slot: u32) -> u64 {
    let (frame, slot) = (Frame(frame), slot as usize);
    let plan = Plan::of(slot % COUNT);
    let next = match routes::next(slot) {
        0 => match unnoticed(|| routes::bind(slot, frame.at(RETURN_ADDRESS) as usize)).flatten() {
            Some(next) => next,
            None => return 0,
        },
        next => next,
    };
    // SAFETY: the value has no destructor, so it lasts as long as this thread. Hidden, its address is found only once.
    let local = std::hint::black_box(unsafe { &*LOCAL.with(std::ptr::from_ref) });
    if (frame.0 as usize) < local.outermost.get() {
        // SAFETY: the slot leads to this function.
        return unsafe { pass_on_nested(frame, plan, next) };
    }
    local.outermost.set(frame.0 as usize);
    let _leaving = Leaving(local);
    // SAFETY: as above.
    unsafe {
        match plan.hook {
            None => record(local, frame, plan, next, || (), |_| 0),
            Some(hook) => record_with_hook(local, frame, plan, next, hook),
        }
    }
}

/// An exception from a debug callback ends the call too.
struct Leaving<'a>(&'a Local);

impl Drop for Leaving<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.outermost.set(0);
    }
}

/// This and the next two ask for what [`Frame::pass_on`] does.
#[inline(never)]
unsafe fn pass_on_nested(frame: Frame, plan: &Plan, next: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { frame.pass_on(plan, next) }
}

#[inline(never)]
unsafe fn record_with_hook(local: &Local, frame: Frame, plan: &'static Plan, next: usize, hook: Hook) -> u64 {
    let mut room = [MaybeUninit::uninit(); _];
    let call = Call { plan, next, arguments: frame.gather(plan, &mut room, 0) };
    unnoticed(|| hook.before(&call));
    let inside = || _ = hook.draws().then(|| unnoticed(|| hook.begin_drawing(&call)));
    let begun = plan.steps.as_ref().and_then(|steps| unnoticed(|| steps.before(&call))?);
    let returned = |result| begun.as_ref().and_then(|begun| unnoticed(|| begun.returned(&call, result))).unwrap_or(0);
    // SAFETY: the caller's promise.
    let result = unsafe { record(local, frame, plan, next, inside, returned) };
    let given = unnoticed(|| hook.after(&call, result)).unwrap_or(result);
    if let Some(begun) = begun {
        unnoticed(|| begun.after(&call, result));
    }
    given
}

/// `inside` runs once the call's entry is in the ring. `returned` runs once its end is timed, and gives a bit for each
/// parameter whose data must be left out.
#[inline(always)]
unsafe fn record(
    local: &Local,
    frame: Frame,
    plan: &Plan,
    next: usize,
    inside: impl FnOnce(),
    returned: impl FnOnce(u64) -> u32,
) -> u64 {
    let stream = local.stream.get().unwrap_or_else(|| {
        local.stream.set(Some(Stream::of_this_thread()));
        Stream::of_this_thread()
    });
    let ring = process::ring()
        .filter(|ring| ring.state() == State::Recording || ring.settings.replayable && replayable::is_prelude());
    let enter = |producer: &mut Producer| producer.enter_with(plan.id, frame.arguments(plan));
    let clock = ring.and_then(|ring| stream.write(enter).map(|()| ring.clock));
    inside();
    // SAFETY: the caller's promise.
    let register = unsafe { frame.pass_on(plan, next) };
    let result = plan.result.map(|word| word.extend(register));
    if let Some(ticks) = clock.map(|clock| clock.ticks()) {
        let failed = plan.fails_with_zero && result == Some(0);
        let with_data = plan.with_data & !returned(result.unwrap_or(0));
        stream.write(|producer| {
            if with_data != 0 {
                let memory = if local.has_context.get() { Checked::lately(ticks) } else { Checked::ALWAYS };
                let mut room = [MaybeUninit::uninit(); _];
                let words = frame.gather(plan, &mut room, result.unwrap_or(0));
                data::record(producer, plan, with_data, words, failed, memory);
            }
            match result {
                Some(result) => producer.record(Kind::Leave, if failed { FAILED } else { 0 }, 0, &[ticks, result]),
                None => producer.record(Kind::Leave, 0, 0, &[ticks]),
            }
        });
    }
    result.unwrap_or(0)
}
