use super::*;
use crate::perf::{Unit, parse_list};

/// `files` are `name=content`, apart by blanks. Type 1 is the same on every kernel.
fn machine(pmus: &[(&str, &str)]) -> (tempfile::TempDir, Catalog) {
    let root = tempfile::tempdir().unwrap();
    for (pmu, files) in pmus {
        for (name, content) in format!("type=1 {files}").split_whitespace().map(|file| file.split_once('=').unwrap()) {
            let path = root.path().join(format!("sys/bus/event_source/devices/{pmu}/{name}"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{content}\n")).unwrap();
        }
    }
    let catalog = Catalog::new(&Node::root(root.path()));
    (root, catalog)
}

fn resolve(catalog: &Catalog, text: &str) -> Result<Vec<Event>, String> {
    catalog.resolve(&parse_list(text).unwrap()[0]).map_err(|error| error.problem)
}

const XE: &str = "cpumask=2 format/event=config:0-11 format/engine_instance=config:12-19 \
    format/engine_class=config:20-27 format/gt=config:60-63 events/engine-active-ticks=event=0x02 \
    events/gt-c6-residency=event=0x01 events/gt-c6-residency.unit=ms";

#[test]
fn fields_land_on_their_bits() {
    let split = "format/event=config:0-7,32-35 format/edge=config:18 format/axi_mask=config1:16-31";
    let (_root, catalog) = machine(&[("xe_0000_00_02.0", XE), ("cpu", split)]);
    let config = |text| resolve(&catalog, text).unwrap()[0].parts[0].config;
    assert_eq!(
        config("xe/gt=1,engine-active-ticks,engine_class=2,engine_instance=0x1/"),
        [0x1000_0000_0020_1002, 0, 0, 0]
    );
    assert_eq!(config("cpu/event=0xabc,edge,axi_mask=0xffff/"), [0xa_0004_00bc, 0xffff_0000, 0, 0]);
    assert_eq!(config("cpu/config=0xff,event=1,config2=7/"), [1, 0, 7, 0]);
}

#[test]
fn units_and_scales_lead_to_ours() {
    let (_root, catalog) = machine(&[
        ("xe_0000_00_02.0", XE),
        ("i915", "events/actual-frequency-gt1=config=0x1000000000100000 events/actual-frequency-gt1.unit=M"),
        (
            "power",
            "format/event=config:0-7 events/e=event=4 events/e.unit=Joules events/e.scale=2.3283064365386962890625e-10",
        ),
        ("uncore_imc", "events/data_reads=config=1 events/data_reads.unit=MiB events/data_reads.scale=6.103515625e-5"),
    ]);
    let unit = |text| resolve(&catalog, text).map(|events| (events[0].unit, events[0].scale)).unwrap();
    assert_eq!(unit("gt-c6-residency"), (Unit::Nanoseconds, 1e6));
    assert_eq!(unit("i915/actual-frequency-gt1/"), (Unit::Cycles, 1e6));
    assert_eq!(unit("power/e/"), (Unit::Joules, 0.5f64.powi(32)));
    assert_eq!(unit("imc/data_reads/"), (Unit::Bytes, 64.0));
}

#[test]
fn each_gpu_counts_once_and_the_channels_of_a_controller_add_up() {
    let (i915, imc) = ("cpumask=0-3 events/rcs0-busy=config=0x0", "cpumask=0,8 events/cas=config=1");
    let (_root, catalog) = machine(&[
        ("i915_0000_03_00.0", i915),
        ("i915_0000_0a_00.0", i915),
        ("uncore_imc_0", imc),
        ("uncore_imc_1", imc),
    ]);
    let cpus = |text| -> Vec<Vec<_>> {
        let events = resolve(&catalog, text).unwrap().into_iter();
        events.map(|event| event.parts.into_iter().flat_map(|part| part.cpus.unwrap()).collect()).collect()
    };
    assert_eq!(cpus("i915/rcs0-busy/"), [[0], [0]]);
    assert_eq!(cpus("i915_0000_0a_00.0/rcs0-busy/"), [[0]]);
    assert_eq!(cpus("uncore_imc/cas/"), [[0, 8, 0, 8]]);
}

#[test]
fn a_hardware_event_is_opened_on_each_kind_of_core() {
    let (_root, catalog) = machine(&[("cpu_core", "type=4 cpus=0-7"), ("cpu_atom", "type=10 cpus=8-15")]);
    let configs =
        |text| -> Vec<_> { resolve(&catalog, text).unwrap()[0].parts.iter().map(|part| part.config[0]).collect() };
    assert_eq!((configs("instructions"), configs("task-clock")), (vec![10 << 32 | 1, 4 << 32 | 1], vec![1]));
}

#[test]
fn big_and_little_arm_cores_count_their_own_events() {
    let files = |kind| format!("type={kind} cpus=0 format/event=config:0-15 events/inst_retired=event=0x0008");
    let (_root, catalog) = machine(&[("armv8_cortex_a53", &files(4_000_001)), ("armv8_cortex_a72", &files(4_000_002))]);
    let parts = resolve(&catalog, "instructions").unwrap().remove(0).parts;
    assert_eq!(
        parts.iter().map(|part| (part.kind, part.config[0])).collect::<Vec<_>>(),
        [(4_000_001, 8), (4_000_002, 8)]
    );
}

#[test]
fn mistakes_are_named() {
    let (_root, catalog) = machine(&[
        ("xe_0000_00_02.0", XE),
        ("odd", "format/a=config:0-3 events/open=a=? events/b=a=1 events/b.scale=much"),
        ("foreign", "type=4000000 events/a=config=1"),
    ]);
    for (text, fault) in [
        ("i915/rcs0-busy/", "this machine has odd, foreign, xe_0000_00_02.0"),
        ("xe/busy/", "no event busy; it has engine-active-ticks, gt-c6-residency"),
        ("xe/tile=1/", "no field tile"),
        ("xe/gt=16/", "4 bits"),
        ("xe/gt=one/", "4 bits"),
        ("xe/engine-active-ticks,gt-c6-residency/", "two events"),
        ("odd/open/", "needs a value for a"),
        ("odd/b/", "garbled"),
        ("foreign/a/", "another machine"),
        ("instructons", "--list"),
        ("cycles:user", "no modifier"),
    ] {
        assert!(resolve(&catalog, text).unwrap_err().contains(fault), "{text}: {:?}", resolve(&catalog, text));
    }
    assert!(resolve(&catalog, "odd/open,a=3/").is_ok());
}

#[test]
fn stars_match_any_text() {
    let found =
        ["*", "drm_*", "*job", "d*ch*b", "drm", "*run*", "drm_sched_job*job"].map(|p| matches(p, "drm_sched_job"));
    assert_eq!(found, [true, true, true, true, false, false, false]);
}
