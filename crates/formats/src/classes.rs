//! What a function of CUDA, HIP or their like is for, told by its name.

use gpuscope_api as api;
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

/// The others have mostly taken CUDA's verbs, so a call gets the class that it would have in a recording of ours.
pub fn of_name(name: &str) -> Class {
    let (api, action) = split(name);
    let verb = if api == "hsa" { action } else { action.split('_').next().unwrap_or(action) };
    let has = |parts: &[&str]| parts.iter().any(|part| verb.contains(part));
    match of(api::cuda::class(verb)) {
        Class::OTHER if has(&["signal_wait"]) => Class::SYNC,
        Class::OTHER if has(&["Launch"]) && !has(&["HostFunc", "Param", "Config"]) => Class::LAUNCH,
        Class::OTHER if has(&["DrvMemcpy", "memory_async_copy", "memory_copy"]) => Class::TRANSFER,
        Class::OTHER if has(&["HostMalloc", "HostFree", "ExtMalloc", "pool_allocate", "pool_free"]) => Class::ALLOCATE,
        Class::OTHER if has(&["CompileProgram"]) => Class::COMPILE,
        class => class,
    }
}

pub fn of(class: api::Class) -> Class {
    match class {
        api::Class::Other => Class::OTHER,
        api::Class::Launch => Class::LAUNCH,
        api::Class::Transfer => Class::TRANSFER,
        api::Class::Sync => Class::SYNC,
        api::Class::Allocate => Class::ALLOCATE,
        api::Class::Compile => Class::COMPILE,
        api::Class::Present => Class::PRESENT,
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
            (Class::ALLOCATE, "cudaHostRegister cuMemMap hipHostFree hsa_amd_memory_pool_allocate"),
            (Class::COMPILE, "cudaGraphInstantiateWithFlags hipGraphInstantiate"),
            // The first waits on the device, not in the caller.
            (Class::OTHER, "cudaStreamWaitEvent cudaEventQuery cudaLaunchHostFunc cudaGraphAddMemcpyNode"),
        ];
        for (wanted, names) in expected {
            names.split(' ').for_each(|name| assert_eq!(of_name(name), wanted, "{name}"));
        }
        assert_eq!(
            ["cuInit", "cudaFree", "__hipPushCallConfiguration", "f"].map(api),
            ["cuda", "cuda", "hip", "other"]
        );
    }
}
