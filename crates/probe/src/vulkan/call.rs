//! What happens around every call.

use gpuscope_api::{API_SHIFT, VULKAN};
use gpuscope_ring::State;
use gpuscope_ring::record::{FAILED, Kind};

use super::dispatch::Dispatch;
use super::generated::PLANS;
use super::layer::INITIALIZATION_FAILED;
use super::plan::{Hook, Plan};
use super::{arguments, create, hooks};
use crate::guard::unnoticed;
use crate::thread::Stream;
use crate::{frames, process};

/// Calls the function at an address with these arguments.
pub type Invoke = unsafe fn(usize, &[u64]) -> u64;

/// Makes the call `id`, and records it.
///
/// # Safety
///
/// `words` follow the API's rules for that function, and `invoke` has its signature.
#[inline(never)]
pub unsafe fn trace<const N: usize>(id: usize, words: &[u64; N], invoke: Invoke) -> u64 {
    let (stream, function) = (Stream::of_this_thread(), (VULKAN << API_SHIFT | id) as u32);
    let is_recorded =
        process::state() == State::Recording && stream.write(|producer| producer.enter(function, *words)).is_some();
    // SAFETY: the caller's promise.
    unsafe { proceed(id, words, invoke, is_recorded.then_some(stream)) }
}

/// The part that does not depend on the number of arguments.
#[inline(never)]
unsafe fn proceed(id: usize, words: &[u64], invoke: Invoke, stream: Option<Stream>) -> u64 {
    let plan = &PLANS[id];
    // SAFETY: the caller's promise.
    let result = unsafe { pass_on(id, plan, words, invoke) };
    if let Some((stream, ring)) = stream.zip(process::ring()) {
        let (ticks, status) = (ring.clock.ticks(), if plan.has_status { result as i32 } else { 0 });
        stream.write(|producer| {
            if plan.links[0] != plan.links[1] {
                // SAFETY: the call has just returned this status for these arguments.
                unsafe { arguments::record(producer, plan, words, status) };
            }
            producer.record(Kind::Leave, if status < 0 { FAILED } else { 0 }, status as u32, &[ticks, result]);
        });
    }
    if plan.hook == Hook::QueuePresent {
        unnoticed(|| frames::has_presented(VULKAN));
    }
    result
}

#[inline(always)]
unsafe fn pass_on(id: usize, plan: &Plan, words: &[u64], invoke: Invoke) -> u64 {
    // SAFETY: the caller's promise. Every function but one takes a dispatchable handle first.
    unsafe {
        if plan.hook == Hook::CreateInstance {
            return create::instance(words, invoke);
        }
        match Dispatch::of(words[0]).map(|dispatch| (dispatch, dispatch.next(id))) {
            None | Some((_, 0)) => INITIALIZATION_FAILED as u64,
            Some((_, next)) if plan.hook == Hook::None => invoke(next, words),
            Some((dispatch, next)) => hooks::around(plan, dispatch, words, &|words| invoke(next, words)),
        }
    }
}
