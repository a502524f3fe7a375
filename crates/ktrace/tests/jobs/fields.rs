//! Format files, and the layouts that they can describe.

use gpuscope_ktrace::{ByteOrder, EVENTS, Field, FieldKind, Format, FormatError};

use crate::rig::{Kernel, Rig};

#[test]
fn every_real_format_parses_and_every_listed_event_is_real() {
    let formats: Vec<_> = Kernel::real().into_iter().flat_map(|kernel| kernel.formats).collect();
    let is_absent = |(system, name): &&(&str, &str)| !formats.iter().any(|f| f.system == *system && f.name == *name);
    let absent: Vec<_> = EVENTS.iter().filter(is_absent).map(|(_, name)| *name).collect();
    // Debian builds its kernels without these two.
    assert!(formats.is_empty() || absent == ["i915_request_in", "i915_request_out"], "{absent:?}");
}

#[test]
fn declarations_give_names_and_kinds() {
    for (declaration, size, name, kind) in [
        ("struct dma_fence * fence", 8, "fence", FieldKind::Scalar),
        ("const char *name", 8, "name", FieldKind::Scalar),
        ("char comm[TASK_COMM_LEN + 1]", 17, "comm", FieldKind::Array),
        ("u32 grid[2][3]", 24, "grid", FieldKind::Array),
        ("char buf", 0, "buf", FieldKind::Array),
        ("__data_loc char[] ring", 4, "ring", FieldKind::DataLoc),
        ("__rel_loc char[] ring", 4, "ring", FieldKind::RelLoc),
    ] {
        let field = Field::parse(&format!("field:{declaration};\toffset:8;\tsize:{size};\tsigned:1;"));
        assert_eq!(field, Some(Field { name: name.into(), kind, offset: 8, size, signed: true }));
    }
}

#[test]
fn a_broken_format_says_what_is_wrong() {
    assert_eq!(Format::parse("s", ""), Err(FormatError::NoName));
    assert_eq!(Format::parse("s", "name: e\nID: 70000"), Err(FormatError::NoId("e".into())));
    let error = Format::parse("s", "name: e\nID: 7\n\tfield:int x;\toffset:-1;\tsize:4;").unwrap_err();
    assert!(matches!(error, FormatError::BadField { .. }));
}

#[test]
fn arrays_relative_strings_and_narrow_signed_fields_are_read() {
    let text = "name: dma_fence_emit\nID: 258\nformat:
        field:int common_pid; offset:2; size:4; signed:1;
        field:char driver[12]; offset:6; size:12; signed:0;
        field:__rel_loc char[] timeline; offset:18; size:4; signed:0;
        field:s8 context; offset:22; size:1; signed:1;
        field:u16 seqno; offset:23; size:2; signed:0;";
    let formats = vec![Format::parse("dma_fence", text).unwrap()];
    let mut rig = Rig::new(Kernel { name: "by hand".into(), formats, order: ByteOrder::Big });
    let raw = b"\x01\x02\0\0\0\x29virtio_gpu\0x\0\x05\0\x03\xfe\x80\x01ring\0";
    rig.decoder.feed(100, None, raw, &mut rig.seen);
    (0..raw.len()).for_each(|length| rig.decoder.feed(200, None, &raw[..length], &mut rig.seen));
    let seen = rig.finish();
    assert_eq!(seen.lines(), ["ring 41 100 100 - - -"]);
    assert_eq!((seen.jobs[0].context, seen.jobs[0].seqno), (Some(-2_i64 as u64), Some(0x8001)));
    assert_eq!(seen.totals.undecodable, raw.len() as u64);
}

#[test]
fn a_ring_whose_name_is_only_a_pointer_gets_it_from_the_driver() {
    let events = "gpu_scheduler drm_sched_job entity:8 fence:8 name:8 id:8
gpu_scheduler drm_run_job entity:8 fence:8 name:8 id:8 hw_job_count:4
gpu_scheduler drm_sched_process_job fence:8
amdgpu amdgpu_sched_run_job sched_job_id:8 timeline:s context:4 seqno:4";
    let mut rig = Rig::new(Kernel::own("5.10", events, ByteOrder::Little));
    rig.queue(100, 41, 1, "");
    rig.run(110, 1, "hw_job_count=1");
    rig.fire(111, crate::rig::WORKER, "amdgpu_sched_run_job", "timeline=sdma0");
    rig.done(200, 1, "");
    let seen = rig.finish();
    assert_eq!(seen.lines(), ["sdma0 41 100 111 111 200 host"]);
    assert_eq!(seen.devices[seen.jobs[0].device as usize], "Driver(amdgpu)");
}
