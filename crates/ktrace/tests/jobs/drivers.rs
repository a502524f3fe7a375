//! Each driver's events, with the scheduler's around them in the order in which the kernel fires them, and without.

use gpuscope_ktrace::Totals;

use crate::rig::{BYSTANDER, Rig, WORKER, rigs};

fn amdgpu(rig: &mut Rig, time: u64, task: u32, event: &str, job: u64) {
    rig.fire(time, task, event, &format!("sched_job_id={job} timeline=gfx ring=gfx context=5 seqno={job}"));
}

#[test]
fn amdgpu_alone_ends_at_the_finished_fence() {
    for mut rig in rigs("amdgpu_cs_ioctl") {
        for (time, job) in [(100, 1), (120, 2)] {
            amdgpu(&mut rig, time, 41, "amdgpu_cs_ioctl", job);
            amdgpu(&mut rig, time + 10, WORKER, "amdgpu_sched_run_job", job);
            // The fence that says that it was scheduled.
            rig.signal(time + 11, 4, job);
        }
        rig.signal(200, 5, 1);
        rig.signal(260, 5, 2);
        let seen = rig.finish();
        assert_eq!(seen.lines(), ["gfx 41 100 110 110 200 estimated", "gfx 41 120 130 200 260 host"]);
        assert_eq!(seen.devices, ["Driver(amdgpu)"]);
    }
}

#[test]
fn amdgpu_and_the_scheduler_make_one_job() {
    // The second time, the scheduler's event for the queueing is missing.
    for (mut rig, is_queued) in [true, false].into_iter().flat_map(|is| rigs("amdgpu_cs_ioctl").map(move |r| (r, is))) {
        amdgpu(&mut rig, 100, 41, "amdgpu_cs_ioctl", 1);
        if is_queued {
            rig.queue(101, 41, 1, "name=gfx");
        }
        rig.run(110, 1, "name=gfx hw_job_count=1");
        amdgpu(&mut rig, 111, WORKER, "amdgpu_sched_run_job", 1);
        rig.done(200, 1, "");
        rig.signal(201, 5, 1);
        let (is_new, seen) = (rig.is_new(), rig.finish());
        assert_eq!(seen.lines(), ["gfx 41 100 110 110 200 host"]);
        assert_eq!(seen.devices, [if is_new { "Name(0000:03:00.0)" } else { "Driver(amdgpu)" }]);
        assert_eq!((seen.jobs[0].context, seen.totals), (Some(5), Totals { jobs: 1, ..Totals::default() }));
    }
}

fn request(context: u64, more: &str) -> String {
    format!("dev=1 ctx={context} class=0 instance=0 seqno=2 {more}")
}

#[test]
fn i915_without_its_low_level_events_gives_estimates() {
    for mut rig in rigs("i915_request_add") {
        // `dma_fence` events cut the context to 32 bits.
        rig.fire(100, 41, "i915_request_add", &request(1 << 32 | 7, ""));
        rig.fire(110, 42, "i915_request_add", &request(8, ""));
        rig.fire(120, 42, "i915_request_add", &request(9, "class=2 instance=65534"));
        rig.signal(200, 7, 2);
        rig.fire(290, WORKER, "i915_request_retire", &request(1 << 32 | 7, ""));
        rig.fire(300, WORKER, "i915_request_retire", &request(8, ""));
        rig.signal(301, 8, 2);
        rig.signal(310, 9, 2);
        let seen = rig.finish();
        let expected = ["rcs0 41 100 - 100 200", "rcs0 42 110 - 200 300", "vcs 42 120 - 120 310"];
        assert_eq!(seen.lines(), expected.map(|job| format!("{job} estimated")));
        assert_eq!(seen.devices, ["Minor(1)"]);
    }
}

#[test]
fn i915_with_them_gives_the_time_on_the_engine() {
    for mut rig in rigs("i915_request_in") {
        rig.fire(90, BYSTANDER, "i915_request_out", &request(6, "completed=1"));
        rig.fire(100, 41, "i915_request_add", &request(7, ""));
        rig.fire(110, BYSTANDER, "i915_request_in", &request(7, ""));
        // A second request takes the engine from the first.
        rig.fire(120, 42, "i915_request_add", &request(8, ""));
        rig.fire(130, BYSTANDER, "i915_request_in", &request(8, ""));
        rig.fire(131, BYSTANDER, "i915_request_out", &request(7, "completed=0"));
        rig.fire(150, BYSTANDER, "i915_request_out", &request(8, "completed=1"));
        rig.fire(151, BYSTANDER, "i915_request_in", &request(7, ""));
        rig.signal(180, 7, 2);
        rig.fire(181, BYSTANDER, "i915_request_out", &request(7, "completed=1"));
        assert_eq!(rig.finish().lines(), ["rcs0 42 120 130 130 150 host", "rcs0 41 100 110 150 180 estimated"]);
    }
}

fn xe(rig: &mut Rig, time: u64, task: u32, event: &str, job: u64) {
    rig.fire(time, task, event, &format!("dev=0000:03:00.0 guc_id={job} fence={}", 2000 + job));
}

#[test]
fn xe_names_the_device_for_the_scheduler() {
    for mut rig in rigs("xe_sched_job_exec") {
        for (time, job, ring) in [(100, 1, "name=rcs1"), (120, 2, "name=rcs2"), (140, 3, "name=ccs3")] {
            xe(&mut rig, time, 41, "xe_sched_job_exec", job);
            rig.queue(time + 1, 41, job, ring);
            rig.run(time + 10, job, ring);
            xe(&mut rig, time + 11, WORKER, "xe_sched_job_run", job);
        }
        // A long-running queue.
        xe(&mut rig, 152, WORKER, "xe_sched_job_set_error", 3);
        rig.done(153, 3, "");
        for (time, job) in [(200, 1), (250, 2)] {
            rig.done(time, job, "");
            xe(&mut rig, time + 1, BYSTANDER, "xe_hw_fence_signal", job);
        }
        let seen = rig.finish();
        let expected = ["ccs 41 140 150 - - -", "rcs 41 100 110 110 200 estimated", "rcs 41 120 130 200 250 estimated"];
        assert_eq!(seen.lines(), expected);
        assert_eq!(seen.devices, ["Name(0000:03:00.0)"]);
        assert_eq!(seen.totals, Totals { jobs: 3, estimated: 2, failed: 1, ..Totals::default() });
    }
}

#[test]
fn xe_alone_ends_at_its_hardware_fence() {
    for mut rig in rigs("xe_sched_job_exec") {
        xe(&mut rig, 100, 41, "xe_sched_job_exec", 1);
        xe(&mut rig, 110, WORKER, "xe_sched_job_run", 1);
        xe(&mut rig, 200, BYSTANDER, "xe_hw_fence_signal", 1);
        assert_eq!(rig.finish().lines(), ["xe 41 100 110 110 200 estimated"]);
    }
}

#[test]
fn msm_gives_the_devices_own_times_if_they_are_possible() {
    // 192 ticks are 10 µs.
    for (elapsed, times) in [(30_000, "12000 42000 device"), (0, "2000 50000 host"), (49_000, "2000 50000 host")] {
        for mut rig in rigs("msm_gpu_submit") {
            // This ioctl fails.
            rig.fire(900, 41, "msm_gpu_submit", "id=6 ringid=0");
            rig.fire(1000, 41, "msm_gpu_submit", "id=7 ringid=0");
            rig.queue(1100, 41, 1, "name=ring0");
            rig.run(1900, 1, "name=ring0 hw_job_count=1");
            rig.fire(2000, WORKER, "msm_gpu_submit_flush", "id=7 ringid=0 ticks=5000");
            rig.done(50_000, 1, "");
            rig.fire(50_100, 8, "msm_gpu_submit_retired", &format!("id=7 elapsed={elapsed} start_ticks=5192"));
            assert_eq!(rig.finish().lines(), [format!("ring0 41 1000 2000 {times}")]);
        }
    }
}

#[test]
fn msm_without_a_flush_event_gives_the_schedulers_job() {
    for mut rig in rigs("msm_gpu_submit") {
        rig.fire(100, 41, "msm_gpu_submit", "id=7 ringid=1");
        rig.queue(101, 41, 1, "name=ring1");
        rig.run(110, 1, "name=ring1 hw_job_count=1");
        rig.done(200, 1, "");
        rig.fire(201, 8, "msm_gpu_submit_retired", "id=7 ringid=1");
        assert_eq!(rig.finish().lines(), ["ring1 41 100 110 110 200 host"]);
    }
}

#[test]
fn v3d_makes_one_job_with_the_scheduler_or_without() {
    for mut rig in rigs("v3d_submit_cl") {
        rig.queue(100, 41, 1, "name=v3d_render");
        rig.run(110, 1, "name=v3d_render hw_job_count=1");
        rig.fire(111, WORKER, "v3d_submit_cl", "dev=0 is_render=1 seqno=3");
        rig.fire(120, WORKER, "v3d_submit_cl", "dev=0 is_render=0 seqno=3");
        rig.fire(130, WORKER, "v3d_submit_csd", "dev=0 seqno=3");
        rig.fire(200, BYSTANDER, "v3d_rcl_irq", "dev=0 seqno=3");
        rig.done(201, 1, "");
        rig.fire(210, BYSTANDER, "v3d_bcl_irq", "dev=0 seqno=3");
        rig.fire(220, BYSTANDER, "v3d_csd_irq", "dev=0 seqno=3");
        let seen = rig.finish();
        let expected = ["v3d_render 41 100 110 110 200", "v3d_bin - - 120 120 210", "v3d_csd - - 130 130 220"];
        assert_eq!(seen.lines(), expected.map(|job| format!("{job} host")));
        assert_eq!(seen.totals.without_beginning, 2);
    }
}

#[test]
fn of_emitted_fences_only_virtio_gpus_are_jobs() {
    for mut rig in rigs("dma_fence_emit") {
        rig.fire(100, 41, "dma_fence_emit", "driver=virtio_gpu timeline=controlq context=3 seqno=1");
        rig.fire(110, 41, "dma_fence_emit", "driver=qxl timeline=release context=4 seqno=1");
        rig.signal(200, 3, 1);
        rig.signal(210, 4, 1);
        assert_eq!(rig.finish().lines(), ["controlq 41 100 100 100 200 estimated"]);
    }
}

#[test]
fn vblanks_and_clocks_are_passed_on() {
    for mut rig in rigs("drm_vblank_event") {
        rig.fire(100, 0, "drm_vblank_event", "crtc=1 seq=4000000000");
        assert_eq!(rig.finish().vblanks, [(100, 1, 4_000_000_000)]);
    }
    for mut rig in rigs("intel_gpu_freq_change") {
        rig.fire(100, 0, "intel_gpu_freq_change", "freq=350");
        assert_eq!(rig.finish().readings, [(100, "clock_hz", 350_000_000)]);
    }
    for mut rig in rigs("msm_gpu_freq_change") {
        rig.fire(100, 0, "msm_gpu_freq_change", "freq=180");
        rig.fire(110, 0, "msm_gmu_freq_change", "freq=267000000");
        rig.fire(120, 0, "msm_gpu_freq_change", "freq=800");
        assert_eq!(rig.finish().readings, [(100, "clock_hz", 180_000_000), (110, "clock_hz", 267_000_000)]);
    }
}

#[test]
fn events_that_repeat_others_are_not_wanted() {
    for rig in rigs("drm_vblank_event") {
        let wanted: Vec<_> = rig.decoder.wanted().collect();
        let wants = |name| rig.kernel.formats.iter().any(|format| format.name == name && wanted.contains(&format.id));
        assert!(wants("drm_vblank_event") && (wants("drm_run_job") || wants("drm_sched_job_run")));
        assert!(!wants("v3d_submit_cl") && !wants("xe_hw_fence_signal") && !wants("virtio_gpu_cmd_queue"));
        assert_eq!(wants("amdgpu_cs_ioctl"), rig.kernel.has("amdgpu_cs_ioctl") && !rig.is_new());
        assert_eq!(wants("dma_fence_signaled"), rig.kernel.has("i915_request_add"));
    }
}
