//! The constants and offsets of CUPTI that we rely on, on 64-bit Linux from CUDA 11.8 to 13.
//!
//! Its records grow with each release, while the members here have kept their places. The tests hold each against
//! every version of its struct in NVIDIA's headers.

use super::signatures::Field;

macro_rules! constants {
    ($($name:ident = $value:literal, $c_name:ident;)+) => {
        $(pub const $name: u32 = $value;)+
        /// By their names in C.
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($c_name), $value)),+];
    };
}

constants! {
    SUCCESS = 0, CUPTI_SUCCESS;
    ERROR_MAX_LIMIT_REACHED = 12, CUPTI_ERROR_MAX_LIMIT_REACHED;
    ERROR_MULTIPLE_SUBSCRIBERS = 39, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    DOMAIN_DRIVER_API = 1, CUPTI_CB_DOMAIN_DRIVER_API;
    DOMAIN_RUNTIME_API = 2, CUPTI_CB_DOMAIN_RUNTIME_API;
    DOMAIN_RESOURCE = 3, CUPTI_CB_DOMAIN_RESOURCE;
    DOMAIN_STATE = 6, CUPTI_CB_DOMAIN_STATE;
    INIT_FINISHED = 5, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED;
    FATAL_ERROR = 1, CUPTI_CBID_STATE_FATAL_ERROR;
    API_ENTER = 0, CUPTI_API_ENTER;
    API_EXIT = 1, CUPTI_API_EXIT;
    FLUSH_FORCED = 1, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    CAPTURE_MODE_RELAXED = 2, CU_STREAM_CAPTURE_MODE_RELAXED;
    PLACE_DEVICE = 1, CU_MEM_LOCATION_TYPE_DEVICE;

    KIND_COPY = 1, CUPTI_ACTIVITY_KIND_MEMCPY;
    KIND_FILL = 2, CUPTI_ACTIVITY_KIND_MEMSET;
    KIND_KERNEL = 10, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    KIND_PEER_COPY = 22, CUPTI_ACTIVITY_KIND_MEMCPY2;
    KIND_MIGRATION = 25, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;

    HOST_TO_DEVICE = 1, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    DEVICE_TO_HOST = 2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    HOST_TO_ARRAY = 3, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA;
    ARRAY_TO_HOST = 4, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH;
    ARRAY_TO_ARRAY = 5, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA;
    ARRAY_TO_DEVICE = 6, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD;
    DEVICE_TO_ARRAY = 7, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA;
    DEVICE_TO_DEVICE = 8, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    HOST_TO_HOST = 9, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    PEER_TO_PEER = 10, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;

    MEMORY_PAGEABLE = 1, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    MEMORY_PINNED = 2, CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    MEMORY_DEVICE = 3, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    MEMORY_ARRAY = 4, CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    MEMORY_MANAGED = 5, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
    MEMORY_DEVICE_STATIC = 6, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC;
    MEMORY_MANAGED_STATIC = 7, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;

    SCOPE_ONE_DEVICE = 1, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE;
    MIGRATION_TO_DEVICE = 1, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    MIGRATION_TO_HOST = 2, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    MIGRATION_TO_PEER = 8, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
    CAUSE_USER = 1, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER;
    CAUSE_COHERENCE = 2, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE;
    CAUSE_PREFETCH = 3, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH;
    CAUSE_EVICTION = 4, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION;
    CAUSE_ACCESS_COUNTERS = 5, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS;
}

/// Of `cuptiGetVersion`: from CUDA 11.8 to the last 13.
pub const VERSIONS: std::ops::Range<u32> = 18..140_000;

pub struct Layout {
    /// The C struct, without the number of its version.
    pub name: &'static str,
    pub bytes: usize,
    pub members: &'static [(&'static str, Field)],
}

macro_rules! layouts {
    ($($module:ident, $c_name:ident, $bytes:literal { $($name:ident: $($member:ident).+, $offset:literal, $width:literal;)+ })+) => {
        $(pub mod $module {
            /// How much of it we use.
            pub const BYTES: usize = $bytes;
            $(pub const $name: super::Field = super::Field { offset: $offset, width: $width };)+
        })+
        pub const LAYOUTS: &[Layout] = &[$(Layout {
            name: stringify!($c_name),
            bytes: $bytes,
            members: &[$((stringify!($($member).+), $module::$name)),+],
        }),+];
    };
}

layouts! {
    callback, CUpti_CallbackData, 68 {
        SITE: callbackSite, 0, 4;
        NAME: functionName, 8, 8;
        PARAMETERS: functionParams, 16, 8;
        RESULT: functionReturnValue, 24, 8;
        CONTEXT: context, 40, 8;
        CORRELATION: correlationId, 64, 4;
    }
    state, CUpti_StateData, 16 {
        RESULT: notification.result, 0, 4;
        MESSAGE: notification.message, 8, 8;
    }
    subscriber, CUpti_SubscriberParams, 40 {
        SIZE: structSize, 0, 8;
        NAME: subscriberName, 8, 8;
        RIVAL: oldSubscriberName, 16, 8;
        RIVAL_SIZE: oldSubscriberSize, 24, 8;
    }
    counter, CUpti_ActivityUnifiedMemoryCounterConfig, 16 {
        SCOPE: scope, 0, 4;
        KIND: kind, 4, 4;
        DEVICE: deviceId, 8, 4;
        ENABLE: enable, 12, 4;
    }
    placement, CUmemAllocationProp, 16 {
        KIND: location.type, 8, 4;
        DEVICE: location.id, 12, 4;
    }
    kernel, CUpti_ActivityKernel, 160 {
        KIND: kind, 0, 4;
        REGISTERS: registersPerThread, 6, 2;
        START: start, 16, 8;
        END: end, 24, 8;
        DEVICE: deviceId, 40, 4;
        STREAM: streamId, 48, 4;
        GRID_X: gridX, 52, 4;
        GRID_Y: gridY, 56, 4;
        GRID_Z: gridZ, 60, 4;
        BLOCK_X: blockX, 64, 4;
        BLOCK_Y: blockY, 68, 4;
        BLOCK_Z: blockZ, 72, 4;
        STATIC_SHARED: staticSharedMemory, 76, 4;
        DYNAMIC_SHARED: dynamicSharedMemory, 80, 4;
        CORRELATION: correlationId, 92, 4;
        NAME: name, 104, 8;
        NODE: graphNodeId, 144, 8;
        GRAPH: graphId, 156, 4;
    }
    copy, CUpti_ActivityMemcpy, 80 {
        ROUTE: copyKind, 4, 1;
        SOURCE: srcKind, 5, 1;
        DESTINATION: dstKind, 6, 1;
        SIZE: bytes, 8, 8;
        START: start, 16, 8;
        END: end, 24, 8;
        DEVICE: deviceId, 32, 4;
        STREAM: streamId, 40, 4;
        CORRELATION: correlationId, 44, 4;
        NODE: graphNodeId, 64, 8;
        GRAPH: graphId, 72, 4;
    }
    peer_copy, CUpti_ActivityMemcpyPtoP, 88 {
        SOURCE: srcKind, 5, 1;
        DESTINATION: dstKind, 6, 1;
        SIZE: bytes, 8, 8;
        START: start, 16, 8;
        END: end, 24, 8;
        DEVICE: deviceId, 32, 4;
        STREAM: streamId, 40, 4;
        SOURCE_DEVICE: srcDeviceId, 44, 4;
        DESTINATION_DEVICE: dstDeviceId, 52, 4;
        CORRELATION: correlationId, 60, 4;
        NODE: graphNodeId, 72, 8;
        GRAPH: graphId, 80, 4;
    }
    fill, CUpti_ActivityMemset, 80 {
        SIZE: bytes, 8, 8;
        START: start, 16, 8;
        END: end, 24, 8;
        DEVICE: deviceId, 32, 4;
        STREAM: streamId, 40, 4;
        CORRELATION: correlationId, 44, 4;
        DESTINATION: memoryKind, 50, 2;
        NODE: graphNodeId, 64, 8;
        GRAPH: graphId, 72, 4;
    }
    migration, CUpti_ActivityUnifiedMemoryCounter, 64 {
        ROUTE: counterKind, 4, 4;
        SIZE: value, 8, 8;
        START: start, 16, 8;
        END: end, 24, 8;
        ADDRESS: address, 32, 8;
        SOURCE_DEVICE: srcId, 40, 4;
        DESTINATION_DEVICE: dstId, 44, 4;
        CAUSE: flags, 56, 4;
    }
}

/// How much of an activity record crosses the ring. `None` for a kind that we did not ask for.
pub fn record_bytes(kind: u32) -> Option<usize> {
    Some(match kind {
        KIND_KERNEL => kernel::BYTES,
        KIND_COPY => copy::BYTES,
        KIND_PEER_COPY => peer_copy::BYTES,
        KIND_FILL => fill::BYTES,
        KIND_MIGRATION => migration::BYTES,
        _ => return None,
    })
}
