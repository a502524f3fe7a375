//! The DRM scheduler's events alone.

use gpuscope_ktrace::{Totals, rows};
use gpuscope_trace::{Layer, Timing, Value, WorkKind};

use crate::rig::{Kernel, Rig, rigs};

fn all() -> impl Iterator<Item = Rig> {
    rigs("drm_vblank_event")
}

#[test]
fn a_job_starts_when_the_one_ahead_of_it_ends() {
    for mut rig in all() {
        rig.queue(100, 41, 1, "name=gfx_0.0.0");
        rig.queue(105, 42, 2, "name=gfx_0.0.0");
        rig.queue(106, 42, 3, "name=sdma0");
        rig.run(110, 1, "name=gfx_0.0.0 hw_job_count=1");
        rig.run(120, 2, "name=gfx_0.0.0 hw_job_count=2");
        rig.run(130, 3, "name=sdma0 hw_job_count=1");
        [(200, 1), (210, 3), (250, 2)].into_iter().for_each(|(time, job)| rig.done(time, job, ""));
        let (is_new, seen) = (rig.is_new(), rig.finish());
        let expected =
            ["gfx_0.0.0 41 100 110 110 200 host", "sdma0 42 106 130 130 210 host", "gfx_0.0.0 42 105 120 200 250 host"];
        assert_eq!(seen.lines(), expected);
        assert_eq!(seen.devices, [if is_new { "Name(0000:03:00.0)" } else { "Driver(amdgpu)" }]);
        assert_eq!((seen.jobs[0].client, seen.jobs[0].context), (is_new.then_some(12), is_new.then_some(5)));
        assert_eq!(seen.totals, Totals { jobs: 3, ..Totals::default() });
    }
}

#[test]
fn jobs_at_the_edges_of_a_recording_keep_what_is_known() {
    for mut rig in all() {
        rig.run(10, 2, "name=gfx hw_job_count=2");
        rig.done(20, 1, "");
        rig.done(30, 2, "");
        rig.queue(40, 41, 3, "name=gfx");
        rig.run(50, 3, "name=gfx hw_job_count=1");
        let seen = rig.finish();
        assert_eq!(seen.lines(), ["gfx - - 10 10 30 estimated", "gfx 41 40 50 - - -"]);
        let expected = Totals { jobs: 2, unfinished: 1, estimated: 1, without_beginning: 2, ..Totals::default() };
        assert_eq!(seen.totals, expected);
        let kinds: Vec<_> = rows::notes(&seen.totals).into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, ["estimated_jobs", "unfinished_jobs", "jobs_without_beginning"]);
    }
}

#[test]
fn queues_that_firmware_schedules_do_not_wait_for_each_other() {
    for mut rig in all() {
        let other = "name=panthor-queue-3-1-0 entity=6 fence_context=6";
        rig.run(10, 1, "name=panthor-queue-2-1-0 hw_job_count=1");
        rig.run(11, 2, other);
        rig.run(12, 3, "name=panthor-queue-2-1-0");
        rig.done(50, 1, "");
        rig.done(60, 2, other);
        rig.done(70, 3, "");
        let expected = ["- - 10 10 50", "- - 11 11 60", "- - 12 50 70"];
        assert_eq!(rig.finish().lines(), expected.map(|times| format!("panthor-queue {times} estimated")));
    }
}

#[test]
fn two_gpus_with_equal_ring_names_are_told_apart_or_distrusted() {
    for mut rig in all() {
        rig.run(10, 1, "name=gfx hw_job_count=1");
        rig.run(11, 2, "name=gfx hw_job_count=1 dev=0000:04:00.0");
        rig.run(12, 3, "name=gfx hw_job_count=2");
        [(20, 2), (30, 1), (40, 3)].into_iter().for_each(|(time, job)| rig.done(time, job, ""));
        let last = if rig.is_new() { "gfx - - 12 30 40 host" } else { "gfx - - 12 30 40 estimated" };
        assert_eq!(rig.finish().lines(), ["gfx - - 11 11 20 host", "gfx - - 10 10 30 host", last]);
    }
}

#[test]
fn an_address_that_is_used_again_joins_nothing() {
    for mut rig in all() {
        rig.queue(10, 41, 1, "name=gfx");
        rig.run(20, 1, "name=gfx hw_job_count=1");
        rig.queue(25, 41, 2, "name=gfx");
        rig.queue(26, 41, 3, "name=gfx");
        rig.gap();
        // Jobs 1 and 3 ended unseen, and others got their fences' addresses.
        rig.done(90, 7, "fence=1001");
        rig.run(100, 2, "name=gfx hw_job_count=1");
        rig.done(110, 2, "");
        rig.run(120, 8, "name=gfx hw_job_count=1 fence=1003");
        rig.done(130, 8, "fence=1003");
        let mut lines = rig.finish().lines();
        lines.sort();
        let expected =
            ["gfx - - 120 120 130 host", "gfx 41 10 20 - - -", "gfx 41 25 100 100 110 host", "gfx 41 26 - - - -"];
        assert_eq!(lines, expected);
    }
}

#[test]
fn a_job_after_a_gap_may_have_waited_for_one_that_was_lost() {
    for mut rig in all() {
        rig.run(10, 1, "name=gfx hw_job_count=1");
        rig.done(20, 1, "");
        rig.gap();
        rig.run(30, 3, "name=gfx hw_job_count=2");
        rig.done(50, 3, "");
        assert_eq!(rig.finish().lines()[1], "gfx - - 30 30 50 estimated");
    }
}

#[test]
fn the_readers_thread_id_stands_for_the_kernels() {
    let mut rig = Rig::new(Kernel::ours().remove(1));
    for (job, thread) in [(1, 7), (2, 0)] {
        let raw = rig.kernel.record("drm_sched_job_queue", 5000, &format!("name=gfx fence_seqno={job}"));
        rig.decoder.feed(job, Some(thread), &raw, &mut rig.seen);
    }
    assert_eq!(rig.finish().lines(), ["gfx 7 1 - - - -", "gfx - 2 - - - -"]);
}

#[test]
fn a_job_becomes_a_row_of_work() {
    let mut rig = Rig::new(Kernel::ours().remove(1));
    rig.queue(100, 41, 1, "name=gfx");
    rig.run(110, 1, "name=gfx hw_job_count=1");
    rig.done(150, 1, "");
    let mut names = Vec::new();
    let work = rows::work(&rig.finish().jobs[0], 8, 3, |name| {
        names.push(name.to_owned());
        names.len() as u32 - 1
    });
    assert_eq!((work.id, work.queue, work.kind, work.layer), (8, 3, WorkKind::JOB, Layer::SYSTEM));
    assert_eq!(
        [work.issued, work.queued, work.submitted, work.start, work.duration],
        [100, 100, 110, 110, 40].map(Some)
    );
    assert_eq!((work.timing, &*names[work.name.unwrap() as usize]), (Some(Timing::HOST), "gfx"));
    let attributes = work.attributes.unwrap().decode().unwrap();
    let attributes: Vec<_> = attributes.into_iter().map(|(name, value)| (&*names[name as usize], value)).collect();
    let expected = [("tid", 41), ("client_id", 12), ("context", 5), ("seqno", 1)];
    assert_eq!(attributes, expected.map(|(name, value)| (name, Value::Uint(value))));
}
