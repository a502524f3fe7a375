//! Where calls go next.
//!
//! A C function pointer carries no context, yet one process can hold several loaders (a Python wheel brings its
//! own), and each platform has its own extension functions. So every entry point exists once per *route*, and a
//! route is a table of next functions.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpuscope_api::opencl::{DISPATCH_TABLE, FUNCTIONS};

use super::generated::entry_point;

pub const ROUTES: usize = 8;

pub struct Route {
    /// The address of the loader's table that the route serves, or 0 while it is free.
    loader: AtomicUsize,
    next: [AtomicUsize; FUNCTIONS.len()],
}

static ALL: [Route; ROUTES] =
    [const { Route { loader: AtomicUsize::new(0), next: [const { AtomicUsize::new(0) }; FUNCTIONS.len()] } }; ROUTES];

impl Route {
    #[inline(always)]
    pub fn at(index: usize) -> &'static Self {
        &ALL[index]
    }

    pub fn index(&'static self) -> usize {
        (std::ptr::from_ref(self).addr() - ALL.as_ptr().addr()) / size_of::<Self>()
    }

    /// 0 if the loader lacks the function.
    #[inline(always)]
    pub fn next(&self, function: usize) -> usize {
        self.next[function].load(Ordering::Relaxed)
    }

    /// Our dispatch table for a loader's, or `None` if no route is free. Null slots fall through to the loader.
    pub fn serve(target: &[usize]) -> Option<Vec<usize>> {
        let (index, route) = routes_of(target.as_ptr() as usize).next()?;
        let entry = |(function, &next): (&Option<usize>, &usize)| match *function {
            Some(function) if next != 0 => {
                route.next[function].store(next, Ordering::Relaxed);
                entry_point(function, index)
            }
            _ => 0,
        };
        Some(DISPATCH_TABLE.iter().zip(target).map(entry).collect())
    }

    /// An entry point that leads to a platform's extension function, or `None` if no route is free.
    pub fn wrap_extension(&self, function: usize, address: usize) -> Option<usize> {
        // The probe's own queries about an extension call go the same way as the program's core calls.
        let (index, route) =
            routes_of(self.loader.load(Ordering::Relaxed)).find(|(_, route)| claim(&route.next[function], address))?;
        for &core in DISPATCH_TABLE.iter().flatten() {
            route.next[core].store(self.next(core), Ordering::Relaxed);
        }
        Some(entry_point(function, index))
    }
}

/// A loader's routes, then free ones, each of which becomes the loader's as it is reached.
fn routes_of(loader: usize) -> impl Iterator<Item = (usize, &'static Route)> {
    ALL.iter().enumerate().filter(move |(_, route)| claim(&route.loader, loader))
}

/// Fills an empty slot. True if it holds `value` afterwards.
fn claim(slot: &AtomicUsize, value: usize) -> bool {
    slot.compare_exchange(0, value, Ordering::Relaxed, Ordering::Relaxed).err().is_none_or(|held| held == value)
}
