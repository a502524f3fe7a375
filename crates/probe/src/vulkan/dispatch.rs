//! Where calls go next. The loader starts every instance, device and their children with a pointer that is the same
//! within each family, and that is the key.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use super::device::Device;
use super::generated::{FUNCTIONS, PLANS};
use super::lock;

/// Any of the `vkGet*ProcAddr`.
pub type Lookup = unsafe extern "C" fn(u64, *const u8) -> usize;

/// An instance or a device, as the next layer has it.
pub struct Dispatch {
    pub handle: u64,
    pub lookup: Lookup,
    pub physical_lookup: Option<Lookup>,
    /// That of a device.
    pub instance: Option<Arc<Dispatch>>,
    /// For an instance, the id under which it has `vkGetPhysicalDeviceProperties2`.
    pub properties2: usize,
    /// For an instance, the version that the layers below were asked for.
    pub version: u32,
    /// The functions that exist only because we enabled their extensions.
    pub hidden: Vec<usize>,
    /// `None` unless its work is followed.
    pub device: Option<Device>,
    pub next: [AtomicUsize; FUNCTIONS],
}

/// A list that only grows, so that it is read without a lock. Its slots are used again.
struct Slot {
    key: AtomicUsize,
    dispatch: AtomicPtr<Dispatch>,
    later: OnceLock<Box<Slot>>,
}

static FIRST: Slot = Slot::new();
/// Keeps what the slots point to alive, and serialises changes.
static LIVE: Mutex<Vec<Arc<Dispatch>>> = Mutex::new(Vec::new());

impl Slot {
    const fn new() -> Self {
        Self { key: AtomicUsize::new(0), dispatch: AtomicPtr::new(std::ptr::null_mut()), later: OnceLock::new() }
    }

    #[inline(always)]
    fn with_key(key: usize) -> Option<&'static Self> {
        std::iter::successors(Some(&FIRST), |slot| slot.later.get().map(|later| &**later))
            .find(|slot| slot.key.load(Acquire) == key)
    }
}

/// # Safety
///
/// `handle` is live and dispatchable.
#[inline(always)]
pub unsafe fn key(handle: u64) -> usize {
    // SAFETY: the caller's promise.
    unsafe { *(handle as *const usize) }
}

impl Dispatch {
    pub fn new(handle: u64, lookup: Lookup) -> Self {
        let next = [const { AtomicUsize::new(0) }; FUNCTIONS];
        let (physical_lookup, instance, hidden, device) = (None, None, Vec::new(), None);
        Self { handle, lookup, physical_lookup, instance, properties2: 0, version: 0, hidden, device, next }
    }

    /// # Safety
    ///
    /// `handle` is null, or dispatchable and outlives the result.
    #[inline(always)]
    pub unsafe fn of<'a>(handle: u64) -> Option<&'a Self> {
        // SAFETY: the caller's promise. A slot keeps its value until the handle's instance or device is destroyed.
        unsafe { Slot::with_key((handle != 0).then(|| key(handle))?)?.dispatch.load(Relaxed).as_ref() }
    }

    /// # Safety
    ///
    /// Its handle is live.
    pub unsafe fn register(self) {
        let (mut live, dispatch, mut slot) = (lock(&LIVE), Arc::new(self), &FIRST);
        while slot.key.load(Relaxed) != 0 {
            slot = slot.later.get_or_init(|| Box::new(Slot::new()));
        }
        slot.dispatch.store(Arc::as_ptr(&dispatch).cast_mut(), Relaxed);
        // SAFETY: the caller's promise.
        slot.key.store(unsafe { key(dispatch.handle) }, Release);
        live.push(dispatch);
    }

    /// This comes before the handle is destroyed, after which another thread may get the same key.
    ///
    /// # Safety
    ///
    /// Its handle is live.
    pub unsafe fn unregister(&self) -> Option<Arc<Self>> {
        let mut live = lock(&LIVE);
        // SAFETY: the caller's promise.
        let slot = Slot::with_key(unsafe { key(self.handle) })?;
        slot.dispatch.store(std::ptr::null_mut(), Relaxed);
        slot.key.store(0, Release);
        let position = live.iter().position(|other| std::ptr::eq(&**other, self))?;
        Some(live.swap_remove(position))
    }

    pub fn shared(&self) -> Option<Arc<Self>> {
        lock(&LIVE).iter().find(|other| std::ptr::eq(&***other, self)).cloned()
    }

    /// None is destroyed meanwhile. It never waits, since a thread may have vanished in a `fork`.
    pub fn visit_all(visit: impl Fn(&Self)) {
        LIVE.try_lock().iter().flat_map(|live| live.iter()).for_each(|dispatch| visit(dispatch));
    }

    /// 0 if the next layer lacks the function.
    #[inline(always)]
    pub fn next(&self, id: usize) -> usize {
        match self.next[id].load(Relaxed) {
            0 => self.resolve(id),
            next => next,
        }
    }

    /// A device's functions are looked up as they are needed. Some that come with an instance's extension are to be
    /// had only from the instance.
    #[cold]
    fn resolve(&self, id: usize) -> usize {
        let Some(instance) = &self.instance else { return 0 };
        // SAFETY: the device is live, and the name is a C string.
        let own = unsafe { (self.lookup)(self.handle, PLANS[id].name().as_ptr()) };
        let next = if own == 0 { instance.next[id].load(Relaxed) } else { own };
        self.next[id].store(next, Relaxed);
        next
    }
}

/// A call of our own to the next layer, with integers and pointers. It is true if the status is `VK_SUCCESS`, which
/// means nothing for a function that has none.
macro_rules! ask {
    ($dispatch:expr, $name:ident($($argument:expr),*)) => {
        ask!($dispatch, [$crate::vulkan::generated::id::$name]($($argument),*))
    };
    ($dispatch:expr, [$id:expr]($($argument:expr),*)) => {
        ask!(status $dispatch, [$id]($($argument),*)) == 0
    };
    (status $dispatch:expr, [$id:expr]($($argument:expr),*)) => {
        // On both architectures each of these takes a whole register or stack slot.
        std::mem::transmute::<usize, Option<unsafe extern "C" fn($(ask!(word $argument)),*) -> i32>>(
            $dispatch.next($id),
        )
        .map_or(-1, |next| next($($crate::vulkan::entry::Word::to_word($argument)),*))
    };
    (word $argument:expr) => { u64 };
}
pub(super) use ask;
