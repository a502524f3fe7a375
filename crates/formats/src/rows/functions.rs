//! What a function of CUDA, HIP or their like is for, told by its name.

use gpuscope_trace::Class;

/// The first that fits counts.
const APIS: &[(&str, &str)] = &[
    ("cudnn", "cudnn"),
    ("cublas", "cublas"),
    ("cuda", "cuda"),
    ("cu", "cuda"),
    ("nvrtc", "cuda"),
    ("hip", "hip"),
    ("hsa_", "hsa"),
    ("nccl", "nccl"),
    ("mtia", "mtia"),
    ("ze", "level_zero"),
    ("ur", "sycl"),
];

/// The API, and the name without its prefix.
fn split(name: &str) -> (&'static str, &str) {
    let name = name.trim_start_matches('_');
    APIS.iter().find_map(|&(prefix, api)| Some((api, name.strip_prefix(prefix)?))).unwrap_or(("other", name))
}

pub fn api(name: &str) -> &'static str {
    split(name).0
}

pub fn class(name: &str) -> Class {
    let (api, action) = split(name);
    let action = if api == "hsa" { action } else { action.split('_').next().unwrap_or(action) };
    let begins = |starts: &[&str]| starts.iter().any(|start| action.starts_with(start));
    let has = |parts: &[&str]| parts.iter().any(|part| action.contains(part));
    if has(&["Synchronize", "signal_wait"]) {
        Class::SYNC
    } else if has(&["Launch"]) && !has(&["HostFunc", "Param", "Config"]) {
        Class::LAUNCH
    } else if begins(&["Memcpy", "Memset", "DrvMemcpy", "MemPrefetch"]) || has(&["memory_async_copy", "memory_copy"]) {
        Class::TRANSFER
    } else if begins(&["Malloc", "Free", "HostAlloc", "HostMalloc", "HostFree", "ExtMalloc", "MemAlloc", "MemFree"])
        || ["MemHostAlloc", "MemCreate", "MemRelease", "ArrayCreate", "Array3DCreate", "ArrayDestroy"].contains(&action)
        || action.ends_with("pool_allocate")
        || action.ends_with("pool_free")
    {
        Class::ALLOCATE
    } else if begins(&["ModuleLoad", "LibraryLoad", "LinkAdd", "LinkComplete"]) || has(&["CompileProgram"]) {
        Class::COMPILE
    } else {
        Class::OTHER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_follow_the_names() {
        let expected = [
            (Class::LAUNCH, "cudaLaunchKernelExC cuLaunchKernel hipExtModuleLaunchKernel cudaGraphLaunch_ptsz"),
            (Class::TRANSFER, "cudaMemcpyAsync cuMemcpyHtoD_v2 hipMemcpyWithStream cudaMemsetAsync"),
            (Class::SYNC, "cudaDeviceSynchronize cuCtxSynchronize hipEventSynchronize hsa_signal_wait_scacquire"),
            (Class::ALLOCATE, "cudaMalloc cudaFreeAsync cuMemAlloc_v2 hipHostMalloc cudaHostAlloc cuMemCreate"),
            (Class::COMPILE, "cuModuleLoadDataEx hipModuleLoad cuLibraryLoadData hiprtcCompileProgram"),
            // The first waits on the device, not in the caller.
            (Class::OTHER, "cudaStreamWaitEvent cudaEventQuery cudaLaunchHostFunc cudaGraphAddMemcpyNode"),
        ];
        for (wanted, names) in expected {
            names.split(' ').for_each(|name| assert_eq!(class(name), wanted, "{name}"));
        }
        assert_eq!(
            ["cuInit", "cudaFree", "__hipPushCallConfiguration", "f"].map(api),
            ["cuda", "cuda", "hip", "other"]
        );
    }
}
