//! What a function is for, going by its name, so that those of later releases mostly find their place too.

use crate::Class;

/// What the probe has to do about a call, beyond recording it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    None,
    /// The compiler put it there, and it is not recorded.
    Plumbing,
    /// Its status is that of an earlier call.
    RecallsError,
    LaunchesKernel,
    Copies {
        route: Route,
        is_async: bool,
    },
    AllocatesDevice,
    AllocatesPinned,
    AllocatesManaged,
    Frees,
    /// Of memory from `cuMemCreate`, which each mapping and each handle keeps alive.
    Maps,
    Unmaps,
    RetainsHandle,
    /// When it succeeds, the work before it is done: all, a stream's, or that before an event.
    AwaitsContext,
    AwaitsStream,
    AwaitsEvent,
    RecordsEvent,
    /// It makes a stream wait for an event.
    FollowsEvent,
    /// A function of the program will run when its stream gets there.
    CallsHost,
    BeginsCapture,
    EndsCapture,
    EndsContext,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    ToDevice,
    ToHost,
    /// The parameter `kind` says, or else the pointers do.
    Either,
    /// Its bytes are not in one stretch of the host's memory.
    Other,
}

/// `name` has no suffixes.
pub fn of(name: &str) -> (Class, Role) {
    if name.starts_with("__cuda") && name != "__cudaLaunchKernel" {
        return (Class::Other, Role::Plumbing);
    }
    let verb = ["__cuda", "cuda", "cu"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let begins = |starts: &[&str]| starts.iter().any(|start| verb.starts_with(start));
    match verb {
        "GetLastError" | "PeekAtLastError" => (Class::Other, Role::RecallsError),
        "LaunchHostFunc" | "StreamAddCallback" => (Class::Other, Role::CallsHost),
        _ if begins(&["Launch"]) => (Class::Launch, Role::LaunchesKernel),
        "GraphLaunch" => (Class::Launch, Role::None),

        _ if begins(&["Memcpy"]) => {
            let route = match verb.trim_end_matches("Async") {
                "MemcpyHtoD" => Route::ToDevice,
                "MemcpyDtoH" => Route::ToHost,
                "Memcpy" | "MemcpyToSymbol" | "MemcpyFromSymbol" => Route::Either,
                _ => Route::Other,
            };
            (Class::Transfer, Role::Copies { route, is_async: verb.ends_with("Async") })
        }
        _ if begins(&["Memset", "MemPrefetch"]) => (Class::Transfer, Role::None),

        "DeviceSynchronize" | "ThreadSynchronize" | "CtxSynchronize" => (Class::Sync, Role::AwaitsContext),
        "StreamSynchronize" => (Class::Sync, Role::AwaitsStream),
        "EventSynchronize" => (Class::Sync, Role::AwaitsEvent),
        _ if verb.ends_with("Synchronize") => (Class::Sync, Role::None),
        "StreamQuery" => (Class::Other, Role::AwaitsStream),
        "EventQuery" => (Class::Other, Role::AwaitsEvent),
        "EventRecord" | "EventRecordWithFlags" => (Class::Other, Role::RecordsEvent),
        "StreamWaitEvent" => (Class::Other, Role::FollowsEvent),

        "MallocHost" | "HostAlloc" | "MemAllocHost" | "MemHostAlloc" => (Class::Allocate, Role::AllocatesPinned),
        "MallocManaged" | "MemAllocManaged" => (Class::Allocate, Role::AllocatesManaged),
        _ if begins(&["Malloc", "MemAlloc"]) || verb == "MemCreate" => (Class::Allocate, Role::AllocatesDevice),
        _ if begins(&["Free", "MemFree"]) || verb == "MemRelease" => (Class::Allocate, Role::Frees),
        "MemMap" => (Class::Allocate, Role::Maps),
        "MemUnmap" => (Class::Allocate, Role::Unmaps),
        "MemRetainAllocationHandle" => (Class::Other, Role::RetainsHandle),
        "HostRegister" | "HostUnregister" | "MemHostRegister" | "MemHostUnregister" | "ArrayCreate"
        | "Array3DCreate" | "ArrayDestroy" => (Class::Allocate, Role::None),

        _ if begins(&["ModuleLoad", "LibraryLoad", "LinkAdd", "LinkComplete", "FuncLoad", "GraphInstantiate"]) => {
            (Class::Compile, Role::None)
        }
        _ if begins(&["StreamBegin"]) && verb.contains("apture") => (Class::Other, Role::BeginsCapture),
        _ if begins(&["StreamEndCapture"]) => (Class::Other, Role::EndsCapture),
        "DeviceReset" | "ThreadExit" | "CtxDestroy" | "DevicePrimaryCtxReset" => (Class::Other, Role::EndsContext),
        _ => (Class::Other, Role::None),
    }
}
