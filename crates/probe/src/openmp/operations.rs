//! Kernels, copies and allocations, which become calls. An entry has one word more than its parameters: the site.

use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

use gpuscope_api::openmp::id;
use gpuscope_ring::named::openmp_owner;
use gpuscope_ring::record::{FAILED, Kind};
use gpuscope_ring::{MemoryKind, State};

use super::contents::{self, Copy};
use super::{BEGIN, END, LOCAL, Local, devices};
use crate::thread::with_producer;
use crate::{allocations, hash, process, sites};

/// Added to an operation's type if it does not wait.
const ASYNCHRONOUS: u32 = 16;

#[inline(always)]
fn enter<const N: usize>(local: &Local, function: usize, words: [u64; N]) {
    let is_entered = process::state() == State::Recording && {
        devices::make_known(words[0] as c_int);
        sites::describe((words[N - 1] as usize).wrapping_sub(1));
        with_producer(|producer| producer.enter(function as u32, words)).is_some()
    };
    local.is_entered.set(is_entered);
}

/// `word` is an allocation's address, or the ticket of a copy that is hashed.
#[inline(always)]
fn leave(local: &Local, flags: u8, word: Option<u64>) {
    if let (true, Some(ring)) = (local.is_entered.replace(false), process::ring()) {
        let ticks = ring.clock.ticks();
        with_producer(|producer| match word {
            Some(word) => producer.record(Kind::Leave, flags, 0, &[ticks, word]),
            None => producer.record(Kind::Leave, flags, 0, &[ticks]),
        });
    }
}

/// For an operation that needs nothing else.
#[inline(always)]
fn report<const N: usize>(local: &Local, endpoint: u32, function: usize, words: [u64; N]) {
    if endpoint & BEGIN != 0 {
        enter(local, function, words);
    }
    if endpoint & END != 0 {
        leave(local, 0, None);
    }
}

pub extern "C" fn submit(endpoint: u32, _: usize, _: usize, teams: c_uint) {
    LOCAL.with(|local| {
        let (device, code) = local.target.get().unwrap_or((-1, 0));
        local.is_in_kernel.set(endpoint == BEGIN);
        report(local, endpoint, id::SUBMIT, [device as u64, teams.into(), code as u64]);
    });
}

pub extern "C" fn data(
    endpoint: u32,
    _: usize,
    _: usize,
    _: usize,
    operation: u32,
    source: u64,
    source_device: c_int,
    destination: u64,
    destination_device: c_int,
    bytes: u64,
    code: u64,
) {
    let [from, to] = [source_device, destination_device].map(|number| number as u64);
    LOCAL.with(|local| match operation % ASYNCHRONOUS {
        1 => allocate(local, endpoint, [to, bytes, source, code], destination),
        4 => delete(local, endpoint, [from, source, code]),
        // LLVM says "from the device" for a copy between two.
        2 | 3 | 7 if devices::is_device(source_device) && devices::is_device(destination_device) => {
            report(local, endpoint, id::BETWEEN_DEVICES, [to, bytes, source, destination, from, code]);
        }
        kind @ (2 | 3 | 7) => {
            let is_read = kind == 3 || (kind == 7 && devices::is_device(source_device));
            let (function, device) = if is_read { (id::FROM_DEVICE, from) } else { (id::TO_DEVICE, to) };
            if endpoint & BEGIN != 0 {
                enter(local, function, [device, bytes, source, destination, code]);
            }
            if endpoint & END != 0 && local.is_entered.get() && hash::is_wanted() {
                let (host, on_device) = if is_read { (destination, source) } else { (source, destination) };
                let copy = Copy { host, on_device, bytes, is_read, device: device as c_int };
                contents::hash(copy, local, |ticket| leave(local, 0, ticket));
            } else if endpoint & END != 0 {
                leave(local, 0, None);
            }
        }
        5 => report(local, endpoint, id::ASSOCIATE, [to, bytes, source, destination, code]),
        6 => report(local, endpoint, id::DISASSOCIATE, [to, source, code]),
        8 => report(local, endpoint, id::MEMSET, [to, bytes, destination, code]),
        _ => {}
    });
}

/// If the thread wrote anything meanwhile, the runtime got the memory from an API that is traced. It keeps such memory
/// for later allocations, so those do not count either.
#[inline(never)]
fn allocate(local: &Local, endpoint: u32, words: [u64; 4], address: u64) {
    let [number, bytes, ..] = words;
    let position = || (process::state() != State::Stopped).then(|| with_producer(|producer| producer.position()))?;
    if endpoint & BEGIN != 0 {
        devices::make_known(number as c_int);
        enter(local, id::ALLOC, words);
        local.position.set(position());
    }
    if endpoint & END != 0 {
        if let (Some(device), Some(before)) = (devices::get(number as c_int), local.position.take()) {
            if position() != Some(before) {
                device.has_traced_memory.store(true, Relaxed);
            }
            if address != 0 && !device.has_traced_memory.load(Relaxed) {
                allocations::born(address, Some(bytes), MemoryKind::Device, openmp_owner(number));
            }
        }
        leave(local, if address == 0 { FAILED } else { 0 }, Some(address));
    }
}

#[inline(never)]
fn delete(local: &Local, endpoint: u32, words: [u64; 3]) {
    let [number, address, _] = words;
    report(local, endpoint & BEGIN, id::DELETE, words);
    let is_ours = devices::get(number as c_int).is_some_and(|device| !device.has_traced_memory.load(Relaxed));
    if endpoint & BEGIN != 0 && is_ours {
        allocations::released(address);
    }
    report(local, endpoint & END, id::DELETE, words);
}
