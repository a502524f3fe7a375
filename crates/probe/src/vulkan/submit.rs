//! Passes a submission on, with our command buffers and our fence in it.

use std::ptr::null;

use super::device::Gpu;
use super::dispatch::ask;
use super::timer::{Batch, Insertion};
use super::{chain, lock, vk};
use crate::guard::unnoticed;

/// A batch of `vkQueueSubmit` or of `vkQueueSubmit2`.
pub trait Info: Copy + Default {
    type Entry: Copy;

    fn entries(&mut self) -> (&mut *const Self::Entry, &mut u32);
    fn chain(&self) -> *const u8;
    fn handle(entry: &Self::Entry) -> u64;
    fn entry(handle: u64) -> Self::Entry;
}

impl Info for vk::SubmitInfo {
    type Entry = u64;

    fn entries(&mut self) -> (&mut *const u64, &mut u32) {
        (&mut self.pCommandBuffers, &mut self.commandBufferCount)
    }

    fn chain(&self) -> *const u8 {
        self.pNext
    }

    fn handle(entry: &u64) -> u64 {
        *entry
    }

    fn entry(handle: u64) -> u64 {
        handle
    }
}

impl Info for vk::SubmitInfo2 {
    type Entry = vk::CommandBufferSubmitInfo;

    fn entries(&mut self) -> (&mut *const Self::Entry, &mut u32) {
        (&mut self.pCommandBufferInfos, &mut self.commandBufferInfoCount)
    }

    fn chain(&self) -> *const u8 {
        self.pNext
    }

    fn handle(entry: &Self::Entry) -> u64 {
        entry.commandBuffer
    }

    fn entry(handle: u64) -> Self::Entry {
        vk::CommandBufferSubmitInfo { commandBuffer: handle, ..Default::default() }
    }
}

/// # Safety
///
/// `words` are the arguments of the function that takes an `I`, which `pass_on` calls.
pub unsafe fn submit<I: Info>(gpu: Gpu, words: &[u64], pass_on: &dyn Fn(&[u64]) -> u64) -> u64 {
    let &[queue, count, infos, own_fence] = words else { return pass_on(words) };
    // SAFETY: the caller's promise.
    let infos = unsafe { chain::array(infos as *const I, count as u32) };
    let entries = |mut info: I| {
        let (first, count) = info.entries();
        // SAFETY: as above.
        unsafe { chain::array(*first, *count) }
    };
    let batch = |info: &I| Batch {
        buffers: entries(*info).iter().map(I::handle).collect(),
        // SAFETY: as above.
        is_closed: unsafe { chain::find::<vk::DeviceGroupSubmitInfo>(info.chain()) }.is_some(),
    };
    let prepare = || lock(&gpu.device.timer).prepare(gpu, queue, &infos.iter().map(batch).collect::<Vec<_>>());
    let Some(addition) = unnoticed(prepare).flatten() else { return pass_on(words) };

    let mut merged = merge(infos.iter().map(|&info| (info, entries(info))), &addition.insertions);
    let point = |(info, list): &mut (I, Vec<I::Entry>)| {
        let (first, count) = info.entries();
        (*first, *count) = (list.as_ptr(), list.len() as u32);
        *info
    };
    let (infos, fence): (Vec<_>, _) = (merged.iter_mut().map(point).collect(), addition.flight.fence);
    // The lock is not held here, since a driver may take its time.
    let result =
        pass_on(&[queue, infos.len() as u64, infos.as_ptr() as u64, if own_fence == 0 { fence } else { own_fence }]);
    unnoticed(|| {
        // SAFETY: the program leaves the queue to this thread until the call returns.
        let follow = || unsafe { ask!(gpu, vkQueueSubmit(queue, 0, null::<u8>(), fence)) };
        let has_fence = result == 0 && fence != 0 && (own_fence == 0 || follow());
        lock(&gpu.device.timer).finish(addition, result == 0, has_fence);
    });
    result
}

fn merge<'a, I: Info<Entry: 'a>>(
    batches: impl Iterator<Item = (I, &'a [I::Entry])>,
    insertions: &[Insertion],
) -> Vec<(I, Vec<I::Entry>)> {
    let (mut merged, mut ours) = (Vec::new(), insertions.iter().peekable());
    let alone = |insertion: &Insertion| (I::default(), vec![I::entry(insertion.handle)]);
    for (batch, (info, entries)) in batches.enumerate() {
        let mut take = |after| ours.next_if(|next| (next.batch, next.after) == (batch, after));
        merged.extend(std::iter::from_fn(|| take(None)).map(alone));
        let mut list = Vec::new();
        for index in 0..=entries.len() {
            list.extend(std::iter::from_fn(|| take(Some(index))).map(|insertion| I::entry(insertion.handle)));
            list.extend(entries.get(index));
        }
        merged.push((info, list));
    }
    merged.extend(ours.map(alone));
    merged
}
