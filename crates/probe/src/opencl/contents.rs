//! `--hash-transfers` for OpenCL.
//!
//! What a read brings is there once its event is complete, and unchanged until the program learns of that. So a read that
//! does not block is hashed in the call that may tell the program, before it returns.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use gpuscope_api::opencl::id;
use gpuscope_api::{Effect, Function, Place, Work};

use super::driver::{self, Object, SUCCESS};
use super::routes::Route;
use crate::guard::unnoticed;
use crate::hash::{self, Rows};
use crate::memory::{Memory, Vouched};
use crate::process;

const IMAGE_PITCHES: [u32; 2] = [0x1112, 0x1113];
/// Each is looked at in every wait. Further reads get no hash.
const MAX_AWAITED: usize = 1024;

/// A copy between the host and a device.
#[derive(Clone, Copy)]
struct Copy {
    ticket: usize,
    host: Rows,
    /// A handle or an address, and the offset from it.
    device: [u64; 2],
    is_read: bool,
}

struct Awaited {
    copy: Copy,
    route: &'static Route,
    event: usize,
}

struct State {
    awaited: Vec<Awaited>,
    /// The size of each region of device memory that pointers can name, by its address.
    regions: BTreeMap<u64, u64>,
}

static STATE: Mutex<State> = Mutex::new(State { awaited: Vec::new(), regions: BTreeMap::new() });
/// The generation of the process that uses the state. A forked child leaves it, and its lock, alone.
static USER: AtomicU32 = AtomicU32::new(0);
/// A callback tells the program of a read's end behind our back.
static HAS_CALLBACKS: AtomicBool = AtomicBool::new(false);

fn state() -> Option<MutexGuard<'static, State>> {
    let generation = process::generation();
    let user = hash::is_wanted().then(|| USER.compare_exchange(0, generation, Relaxed, Relaxed))?;
    (user.is_ok() || user == Err(generation)).then(|| STATE.lock().ok())?
}

pub fn note_region(address: u64, bytes: u64) {
    state().map(|mut state| state.regions.insert(address, bytes));
}

pub fn forget_region(address: u64) {
    unnoticed(|| state().map(|mut state| state.regions.remove(&address)));
}

/// Call it before the driver has the callback.
pub fn note_callback() {
    HAS_CALLBACKS.store(true, Relaxed);
    unnoticed(|| settle(|_| Some(false)));
}

/// Call it after the call's record, and before the work can be reported.
///
/// # Safety
///
/// The function has just succeeded with these arguments, and made `event`, which is live.
#[inline(never)]
pub unsafe fn note_copy(route: &'static Route, function: &Function, arguments: &[u64], ticket: usize, event: usize) {
    unnoticed(|| {
        // SAFETY: the caller's promise.
        let copy = unsafe { describe(route, function, arguments, ticket) }?;
        let ours = copy.host.extent()?;
        let overlaps =
            |read: &Awaited| read.copy.host.extent().is_some_and(|it| it.start < ours.end && ours.start < it.end);
        let has_blocked = function.blocking.is_some_and(|position| arguments[position] != 0);
        if copy.is_read {
            settle(|read| overlaps(read).then_some(false));
        }
        if has_blocked {
            collect();
        }
        // A write may be waiting for an earlier read to fill its memory.
        if state()?.awaited.iter().any(overlaps) {
            return None;
        }
        if has_blocked || !copy.is_read {
            tell(copy, hash::of_rows(copy.host));
            return Some(());
        }
        let mut state = state().filter(|state| state.awaited.len() < MAX_AWAITED && !HAS_CALLBACKS.load(Relaxed))?;
        // SAFETY: the caller's promise.
        unsafe { driver::retain_event(route, event) }.then_some(())?;
        hash::expect(ticket as u64);
        state.awaited.push(Awaited { copy, route, event });
        Some(())
    });
}

/// Hashes the reads that have ended.
#[inline(never)]
pub fn collect() {
    unnoticed(|| {
        settle(|read| {
            // SAFETY: we hold a reference.
            let status = unsafe { Object::new(read.route, id::clGetEventInfo, read.event) }.fixed(driver::EVENT_STATUS);
            status
                .map(i32::from_ne_bytes)
                .map_or(Some(false), |status| (status <= SUCCESS).then_some(status == SUCCESS))
        })
    });
}

/// `outcome` says of each read whether it is to be hashed or given up, or neither yet.
fn settle(outcome: impl Fn(&Awaited) -> Option<bool>) -> Option<()> {
    // Under the lock, so that no other thread's wait returns before the hash is taken.
    let is_settled = |read: &mut Awaited| {
        outcome(read)
            .map(|is_whole| tell(read.copy, is_whole.then(|| hash::of_rows(read.copy.host)).flatten()))
            .is_some()
    };
    let settled: Vec<_> = state()?.awaited.extract_if(.., is_settled).collect();
    // SAFETY: the references are those that `note_copy` took.
    settled.into_iter().for_each(|read| unsafe { driver::release_event(read.route, read.event) });
    Some(())
}

fn tell(Copy { ticket, host, device, .. }: Copy, hash: Option<u64>) {
    match hash {
        Some(hash) => _ = hash::tell(ticket as u64, hash, host.address as u64, device),
        None => hash::give_up(ticket as u64),
    }
}

/// # Safety
///
/// The function has just succeeded with these arguments.
unsafe fn describe(route: &Route, function: &Function, arguments: &[u64], ticket: usize) -> Option<Copy> {
    let Effect::Work(Work::Copy { from, to, .. }) = function.effect else { return None };
    let word = |name| function.argument(name, arguments);
    let size = |name| word(name).map(|word| word as usize);
    // SAFETY: the driver has read the three sizes.
    let entry =
        |name, index: usize| unsafe { Vouched::new() }.integer(size(name)? + index * 8, 8).map(|word| word as usize);
    let triple = |name| Some([entry(name, 0)?, entry(name, 1)?, entry(name, 2)?]);
    let (host, device, is_read) = match (from, to) {
        (Place::At(source), Place::At(destination)) => {
            let [source, destination] = [arguments[source], arguments[destination]];
            let is_read = is_shared(source)?;
            let (host, device) = if is_read { (destination, source) } else { (source, destination) };
            (is_read != is_shared(destination)?).then_some((
                Rows::flat(host as usize, size("size")?),
                [device, 0],
                is_read,
            ))?
        }
        _ if word("offset").is_some() => {
            (Rows::flat(size("ptr")?, size("size")?), [word("buffer")?, word("offset")?], to == Place::Host)
        }
        _ if word("buffer").is_some() => {
            let region = triple("region")?;
            let host = pitches(region, [size("host_row_pitch")?, size("host_slice_pitch")?]);
            let device = pitches(region, [size("buffer_row_pitch")?, size("buffer_slice_pitch")?]);
            let rows = rows(size("ptr")?.wrapping_add(offset(triple("host_origin")?, host)), region, host);
            (rows, [word("buffer")?, offset(triple("buffer_origin")?, device) as u64], to == Place::Host)
        }
        _ => {
            // SAFETY: the driver has accepted the image, and the program holds it until the call returns.
            let image = unsafe { Object::new(route, id::clGetImageInfo, size("image")?) };
            let pixel_bytes = image.native(driver::IMAGE_ELEMENT_SIZE)?;
            let in_bytes = |[x, y, z]: [usize; 3]| [x.wrapping_mul(pixel_bytes), y, z];
            let region = in_bytes(triple("region")?);
            let given =
                [size("row_pitch").or(size("input_row_pitch"))?, size("slice_pitch").or(size("input_slice_pitch"))?];
            // In an array of one-dimensional images, the slices' pitch would part the rows.
            (given[1] == 0 || region[2] > 1 || region[1] == 1).then_some(())?;
            let place = offset(in_bytes(triple("origin")?), IMAGE_PITCHES.map(|name| image.native(name).unwrap_or(0)));
            (rows(size("ptr")?, region, pitches(region, given)), [word("image")?, place as u64], to == Place::Host)
        }
    };
    Some(Copy { ticket, host, device, is_read })
}

fn is_shared(address: u64) -> Option<bool> {
    Some(state()?.regions.range(..=address).next_back().is_some_and(|(start, &bytes)| address - start < bytes))
}

/// A pitch of 0 means that nothing lies between.
fn pitches([width, height, _]: [usize; 3], [row, slice]: [usize; 2]) -> [usize; 2] {
    let row = if row == 0 { width } else { row };
    [row, if slice == 0 { row.wrapping_mul(height) } else { slice }]
}

fn offset([x, y, z]: [usize; 3], [row, slice]: [usize; 2]) -> usize {
    x.wrapping_add(y.wrapping_mul(row)).wrapping_add(z.wrapping_mul(slice))
}

fn rows(address: usize, [row_bytes, rows, slices]: [usize; 3], [row, slice]: [usize; 2]) -> Rows {
    Rows { address, row_bytes, repeats: [(rows, row), (slices, slice)] }
}
