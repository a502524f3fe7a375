//! The runtime's and the driver's calls.

use gpuscope_analysis::stacks::Stacks;
use gpuscope_trace::{Allocation, Call, MemoryKind};

use super::*;

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn each_call_counts_once_with_its_arguments_and_class() {
    let sandbox = newest().record("plain", "", &[]);
    let report = sandbox.report();
    let mut counts = Vec::from_iter(rows(&report, "calls").iter().map(|row| figures(row, "name count")));
    counts.sort_by_key(Value::to_string);
    // The first two start the runtime. No other call of the driver is the program's own.
    let expected = json!([
        ["cuCtxSetCurrent", 1],
        ["cuDevicePrimaryCtxRetain", 1],
        ["cudaDeviceSynchronize", 1],
        ["cudaFree", 1],
        ["cudaFreeHost", 1],
        ["cudaLaunchKernel", 50],
        ["cudaMalloc", 1],
        ["cudaMallocHost", 1],
        ["cudaMemcpy", 1],
        ["cudaMemcpyAsync", 1],
        ["cudaMemsetAsync", 1],
    ]);
    assert_eq!(Value::from(counts), expected);

    let calls = sandbox.dump("call");
    let (launch, copy) = (named(&calls, "cudaLaunchKernel"), named(&calls, "cudaMemcpy"));
    let shape = "gridDim.x gridDim.y gridDim.z blockDim.x blockDim.y blockDim.z sharedMem";
    assert_eq!(figures(&launch["arguments"], shape), json!([5, 2, 3, 8, 4, 2, 100]));
    assert_eq!(figures(copy, "api status status_name failed"), json!(["cuda", 0, "cudaSuccess", false]));
    assert_eq!(figures(&copy["arguments"], "count kind"), json!([65536, "cudaMemcpyHostToDevice"]));
    assert_eq!(copy["arguments"]["dst"], named(&calls, "cudaMalloc")["outputs"]["devPtr"]);

    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    let functions = &reader.definitions().functions;
    let class = |name| functions.values().find(|function| function.name == name).unwrap().class.name();
    let names = ["cudaLaunchKernel", "cudaMemcpy", "cudaDeviceSynchronize", "cudaMalloc", "cuCtxSetCurrent"];
    assert_eq!(names.map(class), ["launch", "transfer", "sync", "allocate", "other"]);
    let site = all::<Call>(&sandbox).iter().find(|call| call.id == copy["id"]).unwrap().site;
    let stacks = Stacks::new(reader.definitions());
    assert_eq!(stacks.name(stacks.places(site.unwrap()).next().unwrap().function), "plain");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn failures_have_their_names_and_wild_pointers_do_no_harm() {
    let sandbox = newest().record("mistakes", "", &["--hash-transfers"]);
    let calls = sandbox.dump("call");
    let unsuccessful = Vec::from_iter(calls.iter().filter(|call| call["status"] != 0).cloned());
    let expected = json!([
        ["cudaMalloc", "cudaErrorMemoryAllocation", true],
        ["cudaGetLastError", "cudaErrorMemoryAllocation", false],
        ["cudaLaunchKernel", "cudaErrorInvalidValue", true],
        ["cudaMemcpy", "cudaErrorInvalidValue", true],
        ["cuMemFree", "CUDA_ERROR_INVALID_VALUE", true],
        ["cudaSetDevice", "cudaErrorInvalidDevice", true],
    ]);
    assert_eq!(table(&unsuccessful, "name status_name failed"), expected);
    assert_eq!(named(&calls, "cudaSetDevice")["arguments"]["device"], -3);
    assert_eq!((&sandbox.report()["lost_events"], all::<Allocation>(&sandbox).len()), (&json!(0), 2));
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn allocations_have_their_sizes_kinds_devices_and_lifetimes() {
    let sandbox = newest().record("memories", "", &[]);
    let mut allocations = all::<Allocation>(&sandbox);
    allocations.sort_by_key(|allocation| allocation.call);
    let found =
        allocations.iter().map(|it| (it.bytes.unwrap(), it.memory.unwrap(), it.device, it.release_call.is_some()));
    let expected = [
        (4 << 20, MemoryKind::DEVICE, Some(0), true),
        (4 << 20, MemoryKind::PINNED, None, true),
        (1000, MemoryKind::DEVICE, Some(1), false),
        (4096, MemoryKind::MANAGED, Some(1), true),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn created_memory_lives_until_its_last_handle_and_mapping_are_gone() {
    let sandbox = newest().record("mappings", "", &[]);
    let (calls, mut allocations) = (sandbox.dump("call"), all::<Allocation>(&sandbox));
    allocations.sort_by_key(|allocation| allocation.call);
    let ids = |name: &str| Vec::from_iter(calls.iter().filter(|it| it["name"] == name).map(|it| it["id"].as_u64()));
    let found = Vec::from_iter(allocations[2..].iter().map(|it| (it.device, it.release_call)));
    let (unmap, release) = (ids("cuMemUnmap")[0], ids("cuMemRelease")[3]);
    assert_eq!(found, [(Some(1), unmap), (Some(1), unmap), (Some(1), release)]);
}
