//! Launches a twin's kernel in place of the program's, with a buffer of its own that is read back without blocking.

use std::sync::Arc;

use gpuscope_api::opencl::{FUNCTIONS, id};

use super::build::status;
use super::kernel::{Kernel, StandIn};
use super::owned::{Owned, checked};
use super::registry::registry;
use super::{Call, handles};
use crate::guard::unnoticed;
use crate::instrument::backlog::Share;
use crate::instrument::{self, Launch, Reason};
use crate::memory::Vouched;
use crate::opencl::driver::{self, Object, SUCCESS, forward};
use crate::opencl::routes::Route;
use crate::tickets;

const QUEUE_CONTEXT: u32 = 0x1090;
const OUT_OF_ORDER: u64 = 1 << 0;

/// A launch that is ready to be made.
struct Prepared {
    stand_in: StandIn,
    buffer: Owned,
    work_items: u64,
    reading: Reading,
}

/// The host's side of a launch's buffer.
struct Reading {
    launch: Launch,
    bytes: Vec<u8>,
    _share: Share,
}

/// Whatever goes wrong, the program's own call is made, so that it gets the driver's own error.
///
/// # Safety
///
/// As for [`super::make`].
pub unsafe fn launch(call: Call) -> u64 {
    let Some(launch) = unnoticed(Launch::next) else { return (call.invoke)(call.arguments) };
    let is_candidate = call.is_recorded && call.function != id::clEnqueueNativeKernel;
    let kernel = unnoticed(|| registry().kernel(call.arguments[1] as usize)).flatten().filter(|_| is_candidate);
    // SAFETY: the caller's promise.
    let prepared =
        kernel.as_ref().and_then(|kernel| unnoticed(|| unsafe { prepare(call, launch, kernel) }.transpose())?);
    let reason = match kernel.clone().zip(prepared) {
        Some((kernel, Ok(prepared))) => {
            let mut arguments = call.arguments.to_vec();
            arguments[1] = prepared.stand_in.kernel.handle as u64;
            let result = (call.invoke)(&arguments);
            if result as i32 == SUCCESS {
                // SAFETY: the call has succeeded.
                unnoticed(|| unsafe { follow(call, kernel, prepared) });
                return result;
            }
            unnoticed(|| kernel.keep(prepared.stand_in));
            Some(format!("the driver did not launch the rewritten kernel ({})", status(result as i32)))
        }
        Some((_, Err(reason))) => Some(reason),
        None => None,
    };
    let result = (call.invoke)(call.arguments);
    unnoticed(|| match kernel.zip(reason) {
        _ if result as i32 != SUCCESS => launch.take_back(),
        Some((kernel, reason)) => instrument::fell_back(&kernel.name, &reason),
        None => {}
    });
    result
}

/// `None` if the launch is not chosen.
///
/// # Safety
///
/// As for [`super::make`], and the call's kernel is `kernel`.
unsafe fn prepare(call: Call, launch: Launch, kernel: &Kernel) -> Result<Option<Prepared>, Reason> {
    if !launch.is_chosen()? || !instrument::chooses_kernel(&kernel.name)? {
        return Ok(None);
    }
    let (route, queue, settings) = (call.route, call.arguments[0] as usize, kernel.settings());
    // SAFETY: the program is about to hand the driver the same queue, kernel and sizes.
    unsafe {
        let about = Object::new(route, id::clGetCommandQueueInfo, queue);
        let (Some(context), Some(device)) = (about.native(QUEUE_CONTEXT), about.native(driver::QUEUE_DEVICE)) else {
            return Err("the driver did not describe its queue".into());
        };
        if kernel.program.as_ref().is_some_and(|program| program.context != context) {
            return Err("its queue is of another context".into());
        }
        if settings.argument_count() != kernel.argument_count as usize {
            return Err("some of its arguments were not set, or set by a function that is not traced".into());
        }
        let (work_items, group_size) = sizes(call).ok_or("it had no work-items")?;
        let stand_in = kernel.stand_in(route, call.arguments[1] as usize, device)?;
        let ready = || {
            let limit = stand_in.group_limits.into_iter().flatten().min().map(|limit| limit as u64);
            if let Some((size, limit)) = group_size.zip(limit).filter(|(size, limit)| size > limit) {
                return Err(format!(
                    "with counters it takes work-groups of at most {limit}, and the launch has {size}"
                ));
            }
            let rewritten = stand_in.rewritten(&kernel.name)?;
            let counters = u64::from(rewritten.shape.slots.max(rewritten.shape.record_words));
            let largest = group_size.unwrap_or(work_items.min(limit.unwrap_or(u64::MAX)));
            if counters.saturating_mul(largest) > stand_in.counters_in_group {
                return Err(format!(
                    "its {counters} counters for each of up to {largest} work-items in a group might not fit a thread's \
                     stack; raise `ulimit -s`, or use smaller work-groups"
                ));
            }
            let plan = rewritten.plan(work_items, group_size)?;
            let (_share, bytes) = (Share::take(plan.bytes, || driver::flush(route, queue))?, plan.contents());
            let buffer = Owned::buffer(route, context, &bytes);
            let buffer =
                buffer.map_err(|error| format!("the driver gave no buffer for counters ({})", status(error)))?;
            let set = settings.apply(&stand_in.kernel);
            let set = set.and_then(|()| stand_in.kernel.set_buffer(route, kernel.argument_count, &buffer));
            set.map_err(|error| format!("the rewritten kernel did not take its arguments ({})", status(error)))?;
            Ok((buffer, Reading { launch, bytes, _share }))
        };
        match ready() {
            Ok((buffer, reading)) => Ok(Some(Prepared { stand_in, buffer, work_items, reading })),
            Err(reason) => {
                kernel.keep(stand_in);
                Err(reason)
            }
        }
    }
}

/// How many work-items the launch has, and how many each group has if the program says.
///
/// # Safety
///
/// The call's sizes are null, or there is one for each dimension.
unsafe fn sizes(call: Call) -> Option<(u64, Option<u64>)> {
    let &[_, _, dimensions, _, global, local, _, _, _] = call.arguments else { return Some((1, Some(1))) };
    let product = |sizes| {
        (sizes != 0 && (1..=3).contains(&dimensions)).then_some(())?;
        // SAFETY: the caller's promise.
        handles(unsafe { Vouched::new() }, sizes, dimensions).try_fold(1u64, |all, size| all.checked_mul(size as u64))
    };
    Some((product(global).filter(|&work_items| work_items > 0)?, product(local)))
}

/// # Safety
///
/// The call has just succeeded with the prepared kernel.
unsafe fn follow(call: Call, kernel: Arc<Kernel>, Prepared { stand_in, buffer, work_items, reading }: Prepared) {
    let (route, queue, launch) = (call.route, call.arguments[0] as usize, reading.launch);
    stand_in.rewritten(&kernel.name).into_iter().for_each(|rewritten| launch.instrumented(rewritten, Some(work_items)));
    kernel.keep(stand_in);
    let event = FUNCTIONS[call.function].event.map_or(0, |position| call.arguments[position] as usize);
    // SAFETY: the caller's promise.
    if unsafe { read_back(route, queue, event, &buffer, reading) }.is_err() {
        launch.counted(None);
    }
}

/// On the launch's own queue, so that whatever the program does to finish the launch finishes this too.
///
/// # Safety
///
/// `queue` is live, and `event_at` is the address of the launch's event.
unsafe fn read_back(route: &Route, queue: usize, event_at: usize, buffer: &Owned, reading: Reading) -> Result<(), i32> {
    // SAFETY: the caller's promise. The reading is freed only when the driver is done with it.
    unsafe {
        let flags = Object::new(route, id::clGetCommandQueueInfo, queue).fixed(driver::QUEUE_PROPERTIES);
        let is_in_order = flags.is_some_and(|flags| u64::from_ne_bytes(flags) & OUT_OF_ORDER == 0);
        let (count, list) = if is_in_order { (0, 0) } else { (1, event_at) };
        let (mut reading, mut read) = (Box::new(reading), 0usize);
        let (size, to, read_at) = (reading.bytes.len(), reading.bytes.as_mut_ptr() as usize, &raw mut read as usize);
        checked(forward!(route, clEnqueueReadBuffer(queue, buffer.handle, 0, 0, size, to, count, list, read_at)))?;
        tickets::issue();
        let is_followed = driver::on_completion(route, read, has_been_read, Box::into_raw(reading) as usize);
        driver::release_event(route, read);
        is_followed.then_some(()).ok_or_else(|| {
            tickets::count_report();
            SUCCESS
        })
    }
}

unsafe extern "C" fn has_been_read(_event: usize, status: i32, reading: usize) {
    unnoticed(|| {
        // SAFETY: `read_back` gave it up, and a driver calls back once.
        let reading = unsafe { Box::from_raw(reading as *mut Reading) };
        reading.launch.counted((status == SUCCESS).then_some(&reading.bytes));
        tickets::count_report();
    });
}

/// Its launches will have no rows of work that counts could belong to.
pub fn note_command_buffer(kernel: usize) {
    if let Some(kernel) =
        registry().kernel(kernel).filter(|kernel| instrument::chooses_kernel(&kernel.name) == Ok(true))
    {
        instrument::left_alone(&kernel.name, "it is in a command buffer, whose launches are timed as one");
    }
}
