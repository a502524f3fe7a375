//! Domains, categories and registered strings. All copies of NVTX share them, and they last as long as the process.
//!
//! The lists take no lock, which a `fork` could leave held.

use std::ffi::{CString, c_char};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use gpuscope_ring::Producer;
use gpuscope_ring::named::{Action, Named, OPENMP_DOMAIN};
use twox_hash::XxHash3_64;

use crate::process;
use crate::thread::with_producer;

static DOMAINS: List = List::new();
static CATEGORIES: List = List::new();
/// By their hash.
static STRINGS: [List; 1024] = [const { List::new() }; 1024];
/// The generation of the process that has told the recorder of them all.
static TOLD: AtomicU32 = AtomicU32::new(0);

struct Entry {
    text: CString,
    /// Of a category: its domain and its number.
    key: (u16, u32),
    /// From 1, in its list.
    place: usize,
    older: Option<&'static Entry>,
}

struct List(AtomicPtr<Entry>);

impl List {
    const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// The newest first.
    fn entries(&self) -> impl Iterator<Item = &'static Entry> + Clone {
        // SAFETY: an entry in a list is never changed or freed.
        std::iter::successors(unsafe { self.0.load(Acquire).as_ref() }, |entry| entry.older)
    }

    fn find_or_add(&self, text: &[u8], key: (u16, u32)) -> Option<&'static Entry> {
        loop {
            let mut entries = self.entries();
            let older = entries.clone().next();
            if let Some(known) = entries.find(|entry| entry.key == key && entry.text.to_bytes() == text) {
                return Some(known);
            }
            let place = older.map_or(1, |older| older.place + 1);
            let entry = Box::leak(Box::new(Entry { text: CString::new(text).ok()?, key, place, older }));
            let newest = older.map_or(std::ptr::null_mut(), |older| std::ptr::from_ref(older).cast_mut());
            if self.0.compare_exchange(newest, entry, AcqRel, Acquire).is_ok() {
                return Some(entry);
            }
        }
    }
}

/// One name is one domain, whichever library asks. Past the limit it is the default domain.
pub fn domain(name: &[u8]) -> Option<u16> {
    let entry = DOMAINS.find_or_add(name, (0, 0))?;
    with_producer(|producer| tell_domain(producer, entry))?
}

pub fn category(domain: u16, number: u32, name: &[u8]) -> Option<()> {
    let entry = CATEGORIES.find_or_add(name, (domain, number))?;
    with_producer(|producer| tell_category(producer, entry))
}

pub fn string(text: &[u8]) -> Option<*const c_char> {
    Some(STRINGS[XxHash3_64::oneshot(text) as usize % STRINGS.len()].find_or_add(text, (0, 0))?.text.as_ptr())
}

/// A forked child goes on using its parent's handles.
#[inline(always)]
pub fn make_known(producer: &mut Producer) {
    if TOLD.load(Relaxed) != process::generation() {
        tell_all(producer);
    }
}

#[cold]
fn tell_all(producer: &mut Producer) {
    DOMAINS.entries().for_each(|entry| _ = tell_domain(producer, entry));
    Vec::from_iter(CATEGORIES.entries()).into_iter().rev().for_each(|entry| tell_category(producer, entry));
    TOLD.store(process::generation(), Relaxed);
}

fn tell_domain(producer: &mut Producer, entry: &Entry) -> Option<u16> {
    let domain = u16::try_from(entry.place).ok().filter(|&domain| domain != OPENMP_DOMAIN)?;
    producer.named(Named { action: Action::NameDomain, domain, level: 0 }, [], None, entry.text.to_bytes());
    Some(domain)
}

fn tell_category(producer: &mut Producer, &Entry { ref text, key: (domain, number), .. }: &Entry) {
    producer.named(Named { action: Action::NameCategory, domain, level: 0 }, [number.into()], None, text.to_bytes());
}
