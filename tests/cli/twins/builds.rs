use super::*;

fn builder() -> &'static str {
    test_program("builds")
}

#[test]
fn headers_are_those_that_the_driver_saw() {
    let sandbox = Sandbox::new();
    assert_eq!(same_instrumented(&sandbox, &[builder(), "includes"]), "plain: 3 3\nnamed: 53 53\n");
    assert_eq!((tally(&sandbox), executions(&sandbox, "headers/step.h", 2)), ([2, 1, 1], json!(ITEMS)));
    let [note] = &complaints(&sandbox)[..] else { panic!() };
    assert!(
        note.contains("kernel named") && note.contains("named.h has changed since the program was built"),
        "{note}"
    );
}

#[test]
fn each_build_has_its_own_options_and_the_drivers_macros() {
    let sandbox = Sandbox::new();
    assert_eq!(same_instrumented(&sandbox, &[builder(), "options"]), "chosen: 100 100\nchosen: 99 99\n");
    assert_all_counted(&sandbox, 2);
    assert_eq!([3, 5].map(|line| executions(&sandbox, "program-1.cl", line)), [ITEMS; 2]);
}

#[test]
fn parts_are_compiled_and_linked() {
    let sandbox = Sandbox::new();
    assert_eq!(same_instrumented(&sandbox, &[builder(), "linked"]), "linked: 42 42\n");
    assert_all_counted(&sandbox, 1);
    assert_eq!(["program-1.cl", "program-2.cl"].map(|file| executions(&sandbox, file, 2)), [ITEMS; 2]);
}

#[test]
fn each_device_gets_a_twin() {
    let sandbox = Sandbox::new().with("POCL_DEVICES", "pthread pthread");
    assert!(same_instrumented(&sandbox, &[builder(), "devices"]).ends_with("device: 4 4\n"));
    assert_all_counted(&sandbox, 4);
    assert_eq!(query(&sandbox, "SELECT count(DISTINCT device) FROM work WHERE kind = 'kernel'"), json!([[2]]));
}

#[test]
fn a_cached_binary_is_the_programs_own_and_leads_back_to_its_source() {
    let with_cache = |sandbox: Sandbox, name| {
        let folder = sandbox.path(name);
        sandbox.with("XDG_CACHE_HOME", folder.to_str().unwrap())
    };
    let (sandbox, command) = (with_cache(Sandbox::new(), "first"), [builder(), "cached"]);
    record(&sandbox, COUNTS, &command).succeeded();
    assert!(sandbox.path("cached.bin").exists());
    assert_eq!(same_instrumented(&sandbox, &command), "cached: 8 8\n");
    assert_all_counted(&sandbox, 1);
    assert_eq!(
        (calls_of(&sandbox.report(), "clCreateProgramWithBinary"), executions(&sandbox, ".cl", 2)),
        (1, json!(ITEMS))
    );

    let sandbox = with_cache(sandbox, "second");
    assert_eq!(record(&sandbox, COUNTS, &command).succeeded(), "cached: 8 8\n");
    assert_eq!(tally(&sandbox), [1, 0, 0]);
    assert!(complaints(&sandbox).concat().contains("Empty the program's cache of binaries"));
}
