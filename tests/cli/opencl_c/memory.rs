use super::{Measured, instructions};

#[test]
#[ignore = "needs Oclgrind; scripts/test runs it"]
fn loads_stores_and_bytes_equal_oclgrinds() {
    let (ours, theirs) =
        (Measured::on_pocl("memory", "memory.cl", &["plain:64:16"]), instructions("memory.cl", "plain:64:16"));
    for (space, action) in
        [("global", "load"), ("global", "store"), ("local", "load"), ("local", "store"), ("constant", "load")]
    {
        let [count, bytes] = ["s", "_bytes"].map(|end| ours.total("plain", &format!("{space}_{action}{end}")));
        assert!(
            theirs.contains(&(count, format!("{action} {space} ({bytes} bytes)"))),
            "{action} {space}: {count}, {bytes}: {theirs:?}"
        );
    }
}

#[test]
fn built_in_functions_structs_and_strides_equal_arithmetic() {
    Measured::on_pocl("memory", "memory.cl", &["built_in:64:16", "strides:64:16"]).assert(&[
        ("async_work_group_copy", "global_load_bytes", 4 * 10 * 4),
        ("async_work_group_copy", "local_stores", 4 * 10),
        ("vstore3", "global_load_bytes", 64 * 16),
        ("vstore3", "global_store_bytes", 64 * 12),
        ("vstore3", "stride_unit", 2 * 64),
        ("atomic_add", "global_loads", 64),
        ("atomic_add", "global_store_bytes", 64 * 4),
        ("atomic_add", "stride_zero", 2 * 64),
        ("[1024 + id]", "global_load_bytes", 64 * 12),
        ("[1024 + id]", "global_store_bytes", 64 * 12),
        ("[1024 + id]", "stride_unit", 2 * 64),
        ("vstore_half2", "global_store_bytes", 64 * 4),
        ("/* zero */", "stride_zero", 64),
        ("/* unit */", "stride_unit", 64),
        ("/* backwards */", "stride_unit", 64),
        ("/* rows */", "stride_fixed", 3 * 64),
        ("/* rows */", "stride_bytes", 128),
        ("/* member */", "stride_bytes", 12),
        ("/* scattered */", "stride_irregular", 64),
        ("/* vector */", "stride_unit", 64),
    ]);
}
