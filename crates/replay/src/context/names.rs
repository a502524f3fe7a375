//! From the names that objects had in the recording to those that they have now.

use rustc_hash::FxHashMap;

use crate::registry::Object;

/// A kind, the context that it belongs to or 0, and a name.
type Key = (Object, u32, u64);

#[derive(Default)]
pub struct Names {
    live: FxHashMap<Key, u64>,
    recorded: FxHashMap<Key, u64>,
    /// Of the names that were chosen in place of one that was taken.
    substitutes: u64,
}

/// Containers and queries are not shared.
fn key(kind: Object, context: u32, name: u64) -> Key {
    use Object::*;
    (
        kind,
        if matches!(kind, Feedback | Fence | Framebuffer | Pipeline | Query | VertexArray) { context } else { 0 },
        name,
    )
}

impl Names {
    #[inline]
    pub fn live(&self, kind: Object, context: u32, recorded: u64) -> Option<u64> {
        // `EXT_framebuffer_object` shares framebuffers, and so some drivers always do.
        let shared = || self.live.get(&(kind, 0, recorded)).filter(|_| kind == Object::Framebuffer);
        self.live.get(&key(kind, context, recorded)).or_else(shared).copied()
    }

    pub fn recorded(&self, kind: Object, context: u32, live: u64) -> Option<u64> {
        self.recorded.get(&key(kind, context, live)).copied()
    }

    pub fn add(&mut self, kind: Object, context: u32, recorded: u64, live: u64) {
        self.live.insert(key(kind, context, recorded), live);
        self.recorded.insert(key(kind, context, live), recorded);
        if kind == Object::Framebuffer {
            self.live.insert((kind, 0, recorded), live);
        }
    }

    /// A live name of our own.
    pub fn reserve(&mut self, kind: Object, context: u32, live: u64) {
        self.recorded.insert(key(kind, context, live), 0);
    }

    /// Old GL lets a program choose a name itself. It keeps that one, unless the driver has handed it out since.
    pub fn adopt(&mut self, kind: Object, context: u32, recorded: u64) -> u64 {
        const FIRST_SUBSTITUTE: u64 = 1 << 20;
        let mut live = recorded;
        while kind != Object::List && self.recorded(kind, context, live).is_some() {
            self.substitutes += 1;
            live = FIRST_SUBSTITUTE + self.substitutes;
        }
        self.add(kind, context, recorded, live);
        live
    }

    pub fn remove(&mut self, kind: Object, context: u32, recorded: u64) -> Option<u64> {
        let live = self.live(kind, context, recorded)?;
        self.live.remove(&key(kind, context, recorded));
        self.recorded.remove(&key(kind, context, live));
        if kind == Object::Framebuffer && self.live.get(&(kind, 0, recorded)) == Some(&live) {
            self.live.remove(&(kind, 0, recorded));
        }
        Some(live)
    }

    pub fn forget_context(&mut self, context: u32) {
        [&mut self.live, &mut self.recorded].into_iter().for_each(|names| names.retain(|key, _| key.1 != context));
    }
}
