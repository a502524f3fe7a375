//! What findings need to know of each row.

use gpuscope_trace::{Class, MemoryKind, WorkKind};

pub struct Step {
    pub start: u64,
    pub end: u64,
    pub process: u32,
    pub what: What,
}

pub enum What {
    Allocated(Memory),
    Released(Memory),
    Stall,
    Call(HostCall),
    Work(DeviceWork),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: u64,
    pub bytes: u64,
    pub device: Option<u32>,
    pub kind: Option<MemoryKind>,
    /// The one that allocated it, or that released it.
    pub call: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct HostCall {
    pub id: u64,
    pub thread: u32,
    pub is_off_main_thread: bool,
    pub function: u32,
    pub class: Class,
    pub site: Option<u32>,
}

pub struct DeviceWork {
    pub issued: Option<u64>,
    pub queue: u32,
    pub kind: WorkKind,
    pub name: Option<u32>,
    pub is_group: bool,
    /// Work that the filter leaves out still keeps the device busy.
    pub is_selected: bool,
    /// If not, the step is the instant at which it was issued.
    pub is_timed: bool,
    pub is_timed_by_host: bool,
    pub is_instrumented: bool,
    /// It ends a mapping, and one that is not known to have been for reading only.
    pub writes_mapping: bool,
    pub cargo: Option<Cargo>,
    /// Its place among those of the step's run.
    pub content: Option<u32>,
}

/// What a copy between host and device moves.
#[derive(Clone, Copy)]
pub struct Cargo {
    pub bytes: u64,
    pub is_upload: bool,
    /// Of the host's end.
    pub is_pageable: bool,
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub struct Content {
    pub hash: u64,
    pub device: u32,
    /// A buffer's handle and an offset in it, or 0 and an address.
    pub place: Option<(u64, u64)>,
    pub host_address: Option<u64>,
}
