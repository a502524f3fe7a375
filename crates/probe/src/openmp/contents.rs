//! `--hash-transfers` for OpenMP.
//!
//! On a GPU, a copy's last callback says only that it has been queued. What a read brings is sure to be there when its
//! region ends, unless that is `nowait`. Other reads from a GPU get no hash.

use std::cell::RefCell;
use std::ffi::c_int;

use super::{Local, devices, tool};
use crate::guard::unnoticed;
use crate::{hash, tickets};

#[derive(Clone, Copy)]
pub struct Copy {
    pub host: u64,
    pub on_device: u64,
    pub bytes: u64,
    pub is_read: bool,
    pub device: c_int,
}

thread_local! {
    /// The reads of the region in progress, with their tickets.
    static AWAITED: RefCell<Vec<(u64, Copy)>> = const { RefCell::new(Vec::new()) };
}

/// `leave` records the end of the call, with a ticket if a hash will follow.
#[inline(never)]
pub fn hash(copy: Copy, local: &Local, leave: impl FnOnce(Option<u64>)) {
    let is_there = !copy.is_read || devices::is_synchronous(copy.device);
    if !is_there && (local.target.get().is_none() || local.is_nowait.get() || tool::is_in_explicit_task()) {
        return leave(None);
    }
    let ticket = tickets::issue() as u64;
    tickets::count_report();
    hash::expect(ticket);
    leave(Some(ticket));
    if is_there {
        tell(ticket, copy);
    } else {
        unnoticed(|| AWAITED.try_with(|awaited| awaited.borrow_mut().push((ticket, copy))));
    }
}

#[inline(never)]
pub fn end_region() {
    unnoticed(|| AWAITED.try_with(RefCell::take).into_iter().flatten().for_each(|(ticket, copy)| tell(ticket, copy)));
}

fn tell(ticket: u64, copy: Copy) {
    match hash::of(copy.host as usize, copy.bytes as usize) {
        Some(hash) => _ = hash::tell(ticket, hash, copy.host, [copy.on_device, 0]),
        None => hash::give_up(ticket),
    }
}
