//! Garbage, and jobs without end.

use gpuscope_ktrace::{Format, MAX_PENDING};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::rig::{Kernel, Rig, Seen};

#[test]
fn the_oldest_job_gives_way() {
    let mut rig = Rig::new(Kernel::ours().remove(1));
    (0..MAX_PENDING as u64 + 10).for_each(|job| rig.queue(job, 41, job, "name=gfx"));
    assert_eq!(rig.seen.jobs.iter().map(|job| job.seqno.unwrap()).collect::<Vec<_>>(), (0..10).collect::<Vec<_>>());
    let totals = rig.finish().totals;
    assert_eq!((totals.evicted, totals.unfinished), (10, MAX_PENDING as u64));
}

fn check(seen: &Seen) {
    assert_eq!(seen.totals.jobs, seen.jobs.len() as u64);
    for job in &seen.jobs {
        assert!(job.start <= job.end && job.start.is_some() == job.end.is_some(), "{job:?}");
        assert_eq!(job.timing.is_some(), job.start.is_some());
    }
}

const NUMBERS: &[u64] = &[0, 1, 2, u64::MAX];
const SIZES: &[usize] = &[0, 1, 3, 9, 40, usize::MAX];
const NAMES: &[&str] = &["name=gfx driver=virtio_gpu", "name=ring0 ringid=0", "name=rcs1", "name=v3d_bin"];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Values are few, so that events meet. Times are in any order.
    #[test]
    fn senseless_events_make_no_impossible_job(
        kernel in 0..2_usize,
        events in vec((any::<Index>(), select(NUMBERS), 0..3_u32, select(NUMBERS), 0..30_usize), 0..200),
    ) {
        let mut rig = Rig::new(Kernel::ours().remove(kernel));
        for (index, time, task, value, variant) in events {
            let format = index.get(&rig.kernel.formats).clone();
            let values: String = format.fields[3..].iter().map(|field| format!("{}={value} ", field.name)).collect();
            rig.fire(time, task, &format.name, &(values + NAMES[variant % NAMES.len()]));
            if variant == 0 {
                rig.gap();
            }
        }
        check(&rig.finish());
    }

    #[test]
    fn garbage_never_panics(
        fields in vec((any::<Index>(), any::<Index>(), select(SIZES), select(SIZES)), 0..20),
        records in vec((any::<Index>(), any::<u64>(), vec(prop_oneof![0..3_u8, any::<u8>()], 0..64)), 0..100),
        text in "(name: e\n|ID: 1\n|field:|offset:|size:|__data_loc |[a-c;: *\\[\\]\n0-9é]){0,40}",
    ) {
        _ = Format::parse("system", &text);
        let mut kernel = Kernel::ours().remove(1);
        for (format, field, offset, size) in fields {
            let field = field.get_mut(&mut format.get_mut(&mut kernel.formats).fields);
            (field.offset, field.size, field.signed) = (offset, size, true);
        }
        let mut rig = Rig::new(kernel);
        for (index, time, bytes) in records {
            let raw = [&index.get(&rig.kernel.formats).id.to_le_bytes()[..], &bytes].concat();
            rig.decoder.feed(time, None, &raw, &mut rig.seen);
        }
        check(&rig.finish());
    }
}
