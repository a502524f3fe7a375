//! Target regions and the host's parallel regions, which become ranges.

use std::ffi::{c_int, c_uint};

use gpuscope_ring::State;
use gpuscope_ring::named::{Action, Construct, Named, OPENMP_DOMAIN};

use super::{BEGIN, END, LOCAL, contents, places, tool};
use crate::thread::with_producer;
use crate::{hash, process, sites};

const LEAGUE: c_int = 0x4000_0000;
const NOWAIT: u32 = 8;

/// What we keep in the word that OMPT gives each parallel region and task.
const RECORDED: u64 = 1;
/// On a device that is the host's processor, a kernel's own regions are reported too.
const IN_KERNEL: u64 = 2;
/// The team that the runtime starts for `nowait` regions, which lasts until the program ends.
const HELPERS: u64 = 3;

/// The word, or null.
type Data<'a> = Option<&'a mut u64>;

#[inline(always)]
fn begin(construct: Construct, code: usize) {
    if process::state() != State::Stopped {
        sites::describe(code.wrapping_sub(1));
        if !matches!(construct, Construct::Parallel | Construct::Teams) {
            places::describe(code);
        }
        let named = Named { action: Action::Region, domain: OPENMP_DOMAIN, level: 0 };
        with_producer(|producer| producer.named(named, [construct as u64, code as u64], None, &[]));
    }
}

#[inline(always)]
fn end() {
    if process::state() != State::Stopped {
        let named = Named { action: Action::Pop, domain: OPENMP_DOMAIN, level: 0 };
        with_producer(|producer| producer.named(named, [], None, &[]));
    }
}

pub extern "C" fn target(kind: u32, endpoint: u32, device: c_int, _: usize, _: usize, _: usize, code: usize) {
    use Construct::*;
    LOCAL.with(|local| {
        if endpoint & BEGIN != 0 {
            // LLVM reports a `nowait` region as a plain one.
            let is_nowait = kind > NOWAIT || local.is_helper.get();
            let forms = match kind % NOWAIT {
                2 => [EnterData, EnterDataNowait],
                3 => [ExitData, ExitDataNowait],
                4 => [Update, UpdateNowait],
                _ => [Target, TargetNowait],
            };
            local.target.set(Some((device, code)));
            local.is_nowait.set(is_nowait);
            begin(forms[usize::from(is_nowait)], code);
        }
        if endpoint & END != 0 {
            local.target.set(None);
            end();
            if hash::is_wanted() {
                contents::end_region();
            }
        }
    });
}

pub extern "C" fn parallel_begin(task: Data, _: usize, region: Data, _: c_uint, flags: c_int, code: usize) {
    let Some(region) = region else { return };
    let around = task.map_or(0, |task| *task);
    *region = match code {
        _ if around == IN_KERNEL || LOCAL.with(|local| local.is_in_kernel.get()) => IN_KERNEL,
        // One that the runtime puts around each team.
        0 => 0,
        // A nested region can seem to be the runtime's too, if a tail call began it.
        _ if around == 0 && flags & LEAGUE == 0 && tool::is_in_runtime(code) && tool::is_own_thread() => HELPERS,
        _ => RECORDED,
    };
    if *region == RECORDED {
        begin(if flags & LEAGUE == 0 { Construct::Parallel } else { Construct::Teams }, code);
    }
}

pub extern "C" fn parallel_end(region: Data) {
    if region.is_some_and(|region| *region == RECORDED) {
        end();
    }
}

/// Each thread of a team begins one.
pub extern "C" fn implicit_task(endpoint: u32, region: Data, task: Data) {
    if let (BEGIN, Some(&mut region), Some(task)) = (endpoint, region, task) {
        *task = region;
        if region == HELPERS {
            LOCAL.with(|local| local.is_helper.set(true));
        }
    }
}
