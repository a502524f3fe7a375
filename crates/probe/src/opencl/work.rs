//! Times device work through its event's completion callback.
//!
//! The probe keeps no event, never polls and never waits, so objects live and die as they would untraced, and times
//! reach the ring as soon as the driver has them. The one exception is in [`super::polled`].

use gpuscope_api::opencl::id;
use gpuscope_api::{Size, Work};
use gpuscope_ring::State;
use gpuscope_ring::record::{Fact, Kind};

use super::driver::{self, EventCallback, Object, SUCCESS};
use super::routes::{ROUTES, Route};
use super::{device, polled};
use crate::address_map::AddressMap;
use crate::guard::unnoticed;
use crate::{process, thread, tickets};

/// For each context, queue and kernel, the generation of the process that has described it to the recorder.
static DESCRIBED: AddressMap = AddressMap::new();

/// Not 0 for the queues whose events must not get a callback.
static POLLED: AddressMap = AddressMap::new();

#[derive(Clone, Copy)]
pub struct Submission {
    pub ticket: usize,
    queue: usize,
}

/// A new object has this address, so what was said about the old one no longer holds.
pub fn forget(handle: usize) {
    DESCRIBED.set(handle, 0);
}

/// # Safety
///
/// An enqueue call has succeeded with these arguments and made `event`.
#[inline]
pub unsafe fn queue_of(route: &Route, is_batch: bool, arguments: &[u64], event: Option<usize>) -> Option<usize> {
    if !is_batch {
        return Some(arguments[0] as usize);
    }
    // SAFETY: the caller's promise.
    unsafe { Object::new(route, id::clGetEventInfo, event?) }.native(driver::EVENT_COMMAND_QUEUE)
}

/// Tells the recorder that the call in progress gave the device work.
///
/// # Safety
///
/// The call has succeeded with these arguments and made `event`.
pub unsafe fn submit(route: &Route, work: Work, arguments: &[u64], event: Option<usize>) -> Option<Submission> {
    // SAFETY: the driver has accepted these handles, and the program holds them until the call returns.
    let object = |query, position: usize| unsafe { Object::new(route, query, arguments[position] as usize) };
    unnoticed(|| {
        // SAFETY: the caller's promise.
        let queue = unsafe { queue_of(route, work == Work::Batch, arguments, event) }.unwrap_or(0);
        // SAFETY: as for `object`.
        describe(Fact::Queue, queue, || unsafe {
            POLLED.set(queue, device::platform_name(route, queue).is_some_and(|name| name == "Clover").into());
            device::of_queue(route, queue).map(<[_; 2]>::from)
        });
        if let Work::Launch { kernel: Some(kernel), .. } = work {
            let name = || Some([object(id::clGetKernelInfo, kernel).text(driver::KERNEL_FUNCTION_NAME)?]);
            describe(Fact::Kernel, arguments[kernel] as usize, name);
        }
        let pixel_bytes = match work.size() {
            Some(Size::Region { image: Some(image), .. }) => {
                object(id::clGetImageInfo, image).native(driver::IMAGE_ELEMENT_SIZE)
            }
            _ => None,
        };
        let ticket = tickets::issue();
        let words = [ticket, queue, pixel_bytes.unwrap_or(0)].map(|word| word as u64);
        thread::with_producer(|producer| producer.record(Kind::Submit, 0, 0, &words))
            .map(|()| Submission { ticket, queue })
    })?
}

/// Sends an object's texts the first time that it is used. If the driver has none, the fact comes without them.
#[inline]
fn describe<const N: usize>(fact: Fact, handle: usize, texts: impl FnOnce() -> Option<[String; N]>) {
    once_for(handle, || {
        let texts = texts();
        let texts: Vec<_> = texts.iter().flatten().map(String::as_bytes).collect();
        thread::with_producer(|producer| producer.fact(fact, &[handle as u64], &texts));
    });
}

#[inline]
pub fn once_for(handle: usize, describe: impl FnOnce()) {
    if handle != 0 && DESCRIBED.get(handle) != process::generation() {
        describe();
        DESCRIBED.set(handle, process::generation());
    }
}

/// Asks to be told when the work is done. This comes after the call's record, which the report must not overtake.
///
/// # Safety
///
/// `event` is live, and if it `is_ours` the caller gives up its reference.
pub unsafe fn follow(route: &'static Route, submission: Option<Submission>, event: usize, is_ours: bool) {
    const CALLBACKS: [EventCallback; ROUTES] =
        [done::<0>, done::<1>, done::<2>, done::<3>, done::<4>, done::<5>, done::<6>, done::<7>];
    unnoticed(|| {
        // SAFETY: the caller's promise. A driver keeps a released event until its callbacks have run.
        unsafe {
            if let Some(Submission { ticket, queue }) = submission {
                let is_followed = match POLLED.get(queue) {
                    0 => driver::on_completion(route, event, CALLBACKS[route.index()], ticket),
                    _ => polled::keep(route, queue, event, ticket),
                };
                if !is_followed {
                    report(ticket, SUCCESS, None);
                }
            }
            if is_ours {
                driver::release_event(route, event);
            }
        }
    });
}

/// Runs on a thread of the driver's choosing, perhaps under its locks, so it asks for nothing but the times.
unsafe extern "C" fn done<const ROUTE: usize>(event: usize, status: i32, ticket: usize) {
    // SAFETY: the event is live during its callback.
    unnoticed(|| unsafe { report_event(Route::at(ROUTE), event, status, ticket) });
}

/// # Safety
///
/// `event` is live, and has ended with `status`.
pub unsafe fn report_event(route: &Route, event: usize, status: i32, ticket: usize) {
    if process::state() == State::Stopped {
        return;
    }
    // SAFETY: the caller's promise.
    let event = unsafe { Object::new(route, id::clGetEventProfilingInfo, event) };
    let times = || {
        let [queued, submitted, start, end] = driver::PROFILING_TIMES.map(|name| event.fixed(name));
        Some([queued?, submitted?, start?, end?].map(u64::from_ne_bytes))
    };
    report(ticket, status, if status == SUCCESS { times() } else { None });
}

fn report(ticket: usize, status: i32, times: Option<[u64; 4]>) {
    let Some(ring) = process::ring() else { return };
    thread::with_producer(|producer| {
        let [queued, submitted, start, end] = times.unwrap_or_default();
        let words = [ring.clock.ticks(), ticket as u64, queued, submitted, start, end];
        producer.record(Kind::Done, 0, status as u32, if times.is_some() { &words } else { &words[..2] });
    });
    tickets::count_report();
}
