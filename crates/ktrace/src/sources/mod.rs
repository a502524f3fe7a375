//! A module for each system of tracepoints, and the list of their events.
//!
//! A source reads every field that it needs before it changes anything, and gives `None` if one is missing.

mod amdgpu;
mod dma_fence;
mod drm;
mod i915;
mod msm;
mod scheduler;
mod steps;
mod v3d;
mod xe;

pub use self::steps::Joiner;
use crate::Sink;
use crate::event::Event;

type Decode = fn(&mut Joiner, &Event, &mut dyn Sink) -> Option<()>;

pub struct Source {
    pub system: &'static str,
    pub name: &'static str,
    pub decode: Decode,
    pub is_wanted: fn(&Kernel) -> bool,
}

/// Which tracepoints exist. In a file that does not mean that they were switched on.
#[derive(Default)]
pub struct Kernel {
    scheduler_queues: bool,
    /// Its events for the handing over came later than the others.
    scheduler_runs: bool,
    scheduler_names_devices: bool,
    amdgpu: bool,
    i915: bool,
    msm_retires: bool,
    virtio_gpu: bool,
}

impl Kernel {
    pub fn new<'a>(events: impl Iterator<Item = &'a str> + Clone) -> Self {
        let has = |wanted| events.clone().any(|name| name == wanted);
        Self {
            scheduler_queues: has("drm_sched_job") || has("drm_sched_job_queue"),
            scheduler_runs: has("drm_run_job") || has("drm_sched_job_run"),
            scheduler_names_devices: has("drm_sched_job_queue"),
            amdgpu: has("amdgpu_cs_ioctl"),
            i915: has("i915_request_add"),
            msm_retires: has("msm_gpu_submit_retired"),
            virtio_gpu: has("virtio_gpu_cmd_queue"),
        }
    }

    /// Every fence in the system fires this event, so it is on only where nothing else tells of an end.
    fn needs_fences(&self) -> bool {
        self.i915 || self.virtio_gpu || self.amdgpu && !self.scheduler_queues
    }
}

macro_rules! sources {
    ($($system:literal $name:literal $decode:expr, $is_wanted:expr;)+) => {
        pub static SOURCES: &[Source] =
            &[$(Source { system: $system, name: $name, decode: $decode, is_wanted: $is_wanted }),+];

        /// The system and name of every tracepoint that the decoder can use. A live recorder reads the format of each
        /// that exists, and switches on those that [`crate::Decoder::wanted`] gives.
        pub const EVENTS: &[(&str, &str)] = &[$(($system, $name)),+];
    };
}

sources! {
    "gpu_scheduler" "drm_sched_job" scheduler::queue, |_| true;
    "gpu_scheduler" "drm_run_job" scheduler::run, |_| true;
    "gpu_scheduler" "drm_sched_process_job" scheduler::done, |_| true;
    "gpu_scheduler" "drm_sched_job_queue" scheduler::queue, |_| true;
    "gpu_scheduler" "drm_sched_job_run" scheduler::run, |_| true;
    "gpu_scheduler" "drm_sched_job_done" scheduler::done, |_| true;
    "amdgpu" "amdgpu_cs_ioctl" amdgpu::queue, |kernel| !kernel.scheduler_names_devices;
    "amdgpu" "amdgpu_sched_run_job" amdgpu::run, |kernel| !kernel.scheduler_names_devices;
    "i915" "i915_request_add" i915::add, |_| true;
    "i915" "i915_request_in" i915::switch_in, |_| true;
    "i915" "i915_request_out" i915::switch_out, |_| true;
    "i915" "i915_request_retire" i915::retire, |_| true;
    "i915" "intel_gpu_freq_change" i915::clock, |_| true;
    "xe" "xe_sched_job_exec" xe::queue, |_| true;
    "xe" "xe_sched_job_run" xe::run, |_| true;
    "xe" "xe_sched_job_set_error" xe::fail, |_| true;
    "xe" "xe_hw_fence_signal" xe::signal, |kernel| !kernel.scheduler_queues;
    "drm_msm_gpu" "msm_gpu_submit" msm::queue, |_| true;
    "drm_msm_gpu" "msm_gpu_submit_flush" msm::run, |_| true;
    "drm_msm_gpu" "msm_gpu_submit_retired" msm::retire, |_| true;
    "drm_msm_gpu" "msm_gpu_freq_change" msm::governor_clock, |_| true;
    "drm_msm_gpu" "msm_gmu_freq_change" msm::gmu_clock, |_| true;
    "v3d" "v3d_submit_cl" v3d::run_list, |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_submit_tfu" |j, e, s| v3d::run(v3d::TFU, j, e, s), |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_submit_csd" |j, e, s| v3d::run(v3d::CSD, j, e, s), |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_bcl_irq" |j, e, s| v3d::done(v3d::BIN, j, e, s), |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_rcl_irq" |j, e, s| v3d::done(v3d::RENDER, j, e, s), |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_tfu_irq" |j, e, s| v3d::done(v3d::TFU, j, e, s), |kernel| !kernel.scheduler_runs;
    "v3d" "v3d_csd_irq" |j, e, s| v3d::done(v3d::CSD, j, e, s), |kernel| !kernel.scheduler_runs;
    "dma_fence" "dma_fence_emit" dma_fence::emit, |kernel| kernel.virtio_gpu;
    "dma_fence" "dma_fence_signaled" dma_fence::signaled, Kernel::needs_fences;
    // Only its format is of use: it shows that the driver is loaded.
    "virtio_gpu" "virtio_gpu_cmd_queue" |_, _, _| Some(()), |_| false;
    "drm" "drm_vblank_event" drm::vblank, |_| true;
}
