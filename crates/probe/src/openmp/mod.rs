//! OpenMP, through its tool interface, OMPT.

mod connect;
mod contents;
mod devices;
mod operations;
mod places;
mod regions;
mod tool;

use std::cell::Cell;

const BEGIN: u32 = 1;
const END: u32 = 2;

/// What one callback leaves for a later one on its thread.
struct Local {
    /// The device and the return address of the target region in progress. A kernel's callback has neither.
    target: Cell<Option<(i32, usize)>>,
    /// A copy in that region may outlast it.
    is_nowait: Cell<bool>,
    /// The entry of the operation in progress has been written.
    is_entered: Cell<bool>,
    is_in_kernel: Cell<bool>,
    /// It is one of the threads that the runtime keeps for `nowait` regions.
    is_helper: Cell<bool>,
    /// Where the thread's stream stood when the allocation in progress began.
    position: Cell<Option<u64>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            target: Cell::new(None),
            is_nowait: Cell::new(false),
            is_entered: Cell::new(false),
            is_in_kernel: Cell::new(false),
            is_helper: Cell::new(false),
            position: Cell::new(None),
        }
    };
}
