//! One queue's submissions, from their call until their times have been read. Nothing here waits for the device: a
//! fence of ours follows each submission, and is looked at when the program next submits or waits.

use std::collections::VecDeque;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::blocks::Block;
use super::clock::Clock;
use super::device::Gpu;
use super::dispatch::{self, ask};
use super::generated::id;
use super::script::{Commands, Place, Script};
use super::vk;
use crate::graphics::Ticket;
use crate::tickets;

const NOT_READY: i32 = 1;

/// What one submission holds until its fence is signalled.
#[derive(Default)]
pub struct Flight {
    pub fence: u64,
    /// Our own command buffers.
    buffers: Vec<u64>,
    /// Those that they copy from.
    pub blocks: Vec<Arc<Block>>,
}

/// A submission that has yet to be reported.
pub struct Job {
    pub ticket: Ticket,
    pub script: Script,
    /// How many flights must have landed before it can be read.
    pub needs: u64,
}

#[derive(Default)]
pub struct Lane {
    pub queue: u64,
    pub family: u32,
    pub jobs: VecDeque<Job>,
    pub flights: VecDeque<Flight>,
    pub landed: u64,
    /// The program's call is in progress, so what it will save is not there yet.
    pub is_submitting: bool,
    pool: u64,
    spare_buffers: Vec<u64>,
    spare_fences: Vec<u64>,
}

impl Lane {
    pub fn new(queue: u64, family: u32) -> Self {
        Self { queue, family, ..Self::default() }
    }

    /// What [`Job::needs`] is for the next flight.
    pub fn next_flight(&self) -> u64 {
        self.landed + self.flights.len() as u64 + 1
    }

    pub fn fence(&mut self, gpu: Gpu) -> Option<u64> {
        let (info, mut fence) = (vk::FenceCreateInfo::default(), 0u64);
        let create = || {
            // SAFETY: the device is live.
            unsafe { ask!(gpu, vkCreateFence(gpu.handle, &raw const info, null::<u8>(), &raw mut fence)) }
                .then_some(fence)
        };
        self.spare_fences.pop().or_else(create)
    }

    /// A command buffer of ours for this flight, which is ready for commands.
    pub fn begin<'a>(&mut self, gpu: Gpu<'a>, flight: &mut Flight) -> Option<Commands<'a>> {
        let handle = self.spare_buffers.pop().or_else(|| self.allocate(gpu))?;
        flight.buffers.push(handle);
        let flags = vk::COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
        let info = vk::CommandBufferBeginInfo { flags, ..Default::default() };
        // SAFETY: it is not pending, and its pool lets a beginning reset it.
        unsafe { ask!(gpu, vkBeginCommandBuffer(handle, &raw const info)) }.then_some(Commands { gpu, handle })
    }

    fn allocate(&mut self, gpu: Gpu) -> Option<u64> {
        let (flags, mut made) = (vk::COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, 0u64);
        let pool = vk::CommandPoolCreateInfo { flags, queueFamilyIndex: self.family, ..Default::default() };
        // SAFETY: the device is live, and the pool is used only under the timer's lock.
        unsafe {
            if self.pool == 0 {
                ask!(gpu, vkCreateCommandPool(gpu.handle, &raw const pool, null::<u8>(), &raw mut made))
                    .then_some(())?;
                self.pool = made;
            }
            let info =
                vk::CommandBufferAllocateInfo { commandPool: self.pool, commandBufferCount: 1, ..Default::default() };
            ask!(gpu, vkAllocateCommandBuffers(gpu.handle, &raw const info, &raw mut made)).then_some(())?;
            // The loader gives the program's buffers the key by which the layers below find their device.
            *(made as *mut usize) = dispatch::key(gpu.handle);
        }
        Some(made)
    }

    /// Its fence is not signalled, and its buffers are not pending.
    pub fn recycle(&mut self, flight: Flight) {
        self.spare_fences.push(flight.fence);
        self.spare_buffers.extend(flight.buffers);
    }

    /// Reports the work that has finished. It `is_routine` if another submission is likely to follow.
    pub fn collect(&mut self, gpu: Gpu, clock: &mut Clock, is_routine: bool) {
        while let Some(&Flight { fence, .. }) = self.flights.front() {
            // SAFETY: the fence is ours, and no call is submitting it.
            match unsafe { ask!(status gpu, [id::vkGetFenceStatus](gpu.handle, fence)) } {
                NOT_READY => break,
                // SAFETY: as above.
                0 => _ = unsafe { ask!(gpu, vkResetFences(gpu.handle, 1, &raw const fence)) },
                _ => {
                    gpu.device.note("the device was lost, so its last work has no times");
                    self.give_up(0);
                }
            }
            self.landed += 1;
            self.flights.pop_front().into_iter().for_each(|flight| self.recycle(flight));
        }
        // Even when idle such a driver makes a round trip to its thread, which is too much for every frame.
        let is_hurried = is_routine && gpu.device.presents.load(Relaxed);
        let would_stall = gpu.device.stalls_on_reading && (is_hurried || !self.flights.is_empty());
        let is_readable = |job: &mut Job| {
            let has_queries = || job.script.parts.iter().any(|part| matches!(part.place, Place::Queries(_)));
            job.needs <= self.landed && !(would_stall && has_queries())
        };
        let valid_bits = gpu.device.families[self.family as usize].valid_bits;
        while let Some(mut job) = self.jobs.pop_front_if(is_readable) {
            job.script.parts.iter_mut().for_each(|part| part.read(gpu));
            job.script.report(job.ticket, |ticks| clock.nanoseconds(ticks, valid_bits));
            tickets::count_report();
        }
    }

    /// The flights from this one on will not run, so the work that depends on them gets no times.
    pub fn give_up(&mut self, flight: u64) {
        for job in self.jobs.iter_mut().filter(|job| job.needs >= flight) {
            job.script.parts.iter_mut().for_each(|part| part.place = Place::Read(Vec::new()));
            job.needs = 0;
        }
    }

    /// The program's own work has finished, so only our last fence can still be on its way.
    pub fn destroy(mut self, gpu: Gpu, clock: &mut Clock) {
        const PATIENCE_NS: u64 = 1_000_000_000;
        let fences: Vec<_> = self.flights.iter().map(|flight| flight.fence).collect();
        // SAFETY: these are ours, and the program may not use the device any more.
        unsafe {
            if !fences.is_empty() {
                _ = ask!(gpu, vkWaitForFences(gpu.handle, fences.len() as u32, fences.as_ptr(), 1, PATIENCE_NS));
            }
            self.collect(gpu, clock, false);
            for &fence in &self.spare_fences {
                _ = ask!(gpu, vkDestroyFence(gpu.handle, fence, null::<u8>()));
            }
            _ = ask!(gpu, vkDestroyCommandPool(gpu.handle, self.pool, null::<u8>()));
        }
    }
}
