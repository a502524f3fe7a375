//! CUDA's runtime and driver. CUPTI numbers and names their functions at run time, so none is listed here: a function
//! is described from its name when a program first calls it.

pub mod cupti;
mod roles;
pub mod signatures;
#[rustfmt::skip]
#[path = "../generated/cuda.rs"]
mod statuses;

use std::sync::OnceLock;

pub use self::roles::{Role, Route};
use self::signatures::Field;
use crate::{API_SHIFT, CUDA, Class, Effect, Enumeration, Function, Status};

/// How many functions the two can have together. The runtime's are the upper half.
pub const FUNCTIONS: usize = 1 << API_SHIFT;
const FIRST: usize = CUDA << API_SHIFT;
const LONGEST_NAME: usize = 128;

pub const DRIVER_STATUSES: usize = FIRST;
pub const RUNTIME_STATUSES: usize = FIRST + 1;
pub const COPY_KINDS: usize = FIRST + 2;
pub static ENUMERATIONS: [Enumeration; 3] = [
    Enumeration { values: statuses::DRIVER },
    Enumeration { values: statuses::RUNTIME },
    Enumeration {
        values: &[
            ("cudaMemcpyHostToHost", 0),
            ("cudaMemcpyHostToDevice", 1),
            ("cudaMemcpyDeviceToHost", 2),
            ("cudaMemcpyDeviceToDevice", 3),
            ("cudaMemcpyDefault", 4),
        ],
    },
];
/// In both APIs. It answers a query, and is no failure.
pub const NOT_READY: i32 = 600;

/// The functions that the recorder has been told of, by index.
static LEARNED: OnceLock<Box<[OnceLock<Box<Function>>]>> = OnceLock::new();

pub struct Description {
    pub function: Function,
    /// Where CUPTI puts each parameter.
    pub fields: Vec<Field>,
    pub role: Role,
}

/// A function's id, which is the same in every release of CUDA.
#[inline]
pub fn id(domain: u32, callback: u32) -> Option<usize> {
    let first = match domain {
        cupti::DOMAIN_DRIVER_API => FIRST,
        cupti::DOMAIN_RUNTIME_API => FIRST + FUNCTIONS / 2,
        _ => return None,
    };
    ((callback as usize) < FUNCTIONS / 2).then_some(first + callback as usize)
}

#[inline]
pub fn is_runtime(id: usize) -> bool {
    id >= FIRST + FUNCTIONS / 2
}

/// The enumeration that names what this function returns.
pub fn statuses(id: usize) -> usize {
    if is_runtime(id) { RUNTIME_STATUSES } else { DRIVER_STATUSES }
}

/// `name` is CUPTI's, such as `cudaMemcpy_ptds_v7000`. The description's texts are never freed.
pub fn describe(name: &str) -> Description {
    let (parameters, fields) = signatures::of(name);
    let plain = &*String::from(name.find("_v").map_or(signatures::key(name), |at| signatures::key(&name[..at]))).leak();
    let (class, role) = roles::of(plain);
    let has_status = !matches!(plain, "cudaGetErrorString" | "cudaGetErrorName" | "cudaCreateChannelDesc");
    let function = Function {
        name: plain,
        class,
        parameters: parameters.leak(),
        result: None,
        status: if has_status { Status::Returned } else { Status::Never },
        event: None,
        blocking: None,
        effect: Effect::None,
    };
    Description { function, fields, role }
}

/// `verb` is a function's name without its prefix and suffixes.
pub fn class(verb: &str) -> Class {
    roles::of(&format!("cuda{verb}")).0
}

/// Makes [`crate::function`] know this id. The first name for it holds.
pub fn learn(id: usize, name: &str) -> Option<()> {
    let learned = LEARNED.get_or_init(|| (0..FUNCTIONS).map(|_| OnceLock::new()).collect());
    let slot = learned.get(id.checked_sub(FIRST)?).filter(|_| name.len() <= LONGEST_NAME)?;
    slot.get_or_init(|| describe(name).function.into());
    Some(())
}

pub(crate) fn function(index: usize) -> Option<&'static Function> {
    LEARNED.get()?.get(index)?.get().map(Box::as_ref)
}

impl Description {
    /// Whether CUPTI may report work under this call's correlation id.
    pub fn may_cause_work(&self) -> bool {
        !matches!(self.function.class, Class::Other | Class::Sync)
    }
}

/// The handle under which the recorder is told of a device, which CUDA numbers in each process.
pub fn device_handle(ordinal: u32) -> u64 {
    0xc0da << 48 | u64::from(ordinal)
}

/// The ticket of a call's copy, apart from those of other APIs.
pub fn ticket(correlation: u32) -> u64 {
    0xc0da << 48 | u64::from(correlation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_get_the_names_that_programs_use_and_their_classes() {
        for (given, name, class, parameters) in [
            ("cudaMemcpy_ptds_v7000", "cudaMemcpy", Class::Transfer, 4),
            ("cuMemcpyHtoDAsync_v2_ptsz", "cuMemcpyHtoDAsync", Class::Transfer, 4),
            ("cuMemcpyHtoD", "cuMemcpyHtoD", Class::Transfer, 0),
            ("cudaLaunchKernel_v7000", "cudaLaunchKernel", Class::Launch, 10),
            ("__cudaLaunchKernel_ptsz_v13000", "__cudaLaunchKernel", Class::Launch, 0),
            ("cudaLaunchHostFunc_v2_v13020", "cudaLaunchHostFunc", Class::Other, 0),
            ("cudaDeviceSynchronize_v3020", "cudaDeviceSynchronize", Class::Sync, 0),
            ("cudaStreamWaitEvent_v3020", "cudaStreamWaitEvent", Class::Other, 3),
            ("cuMemAlloc_v2", "cuMemAlloc", Class::Allocate, 2),
            ("cuModuleLoadDataEx", "cuModuleLoadDataEx", Class::Compile, 0),
            ("cudaGraphAddMemcpyNode_v10000", "cudaGraphAddMemcpyNode", Class::Other, 0),
            ("", "", Class::Other, 0),
        ] {
            let found = describe(given).function;
            assert_eq!((found.name, found.class, found.parameters.len()), (name, class, parameters), "{given}");
        }
    }

    #[test]
    fn only_cudas_ids_can_be_learned() {
        let id = id(cupti::DOMAIN_RUNTIME_API, 31).unwrap();
        assert!(crate::function(id).is_none());
        assert_eq!([learn(0, "x"), learn(FIRST + FUNCTIONS, "x"), learn(id, &"x".repeat(200))], [None; 3]);
        learn(id, "cudaMemcpy_v3020").and(learn(id, "other")).unwrap();
        assert_eq!(crate::function(id).unwrap().name, "cudaMemcpy");
    }
}
