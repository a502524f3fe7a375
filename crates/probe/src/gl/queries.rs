//! A context's timestamp queries. They are used only while it is current, outside `glBegin` and display lists.

use std::collections::BTreeSet;

use super::driver::{Entry, Features, State, WindowSystem};

const TIMESTAMP: usize = 0x8e28;
const COUNTER_BITS: usize = 0x8864;
const RESULT: usize = 0x8866;
const RESULT_AVAILABLE: usize = 0x8867;
const QUERY_BUFFER: usize = 0x9192;
const QUERY_BUFFER_BINDING: u32 = 0x9193;

pub struct Queries {
    generate: Entry,
    delete: Entry,
    counter: Entry,
    get_flag: Entry,
    get_result: Entry,
    get_time: Option<Entry>,
    /// Where results can be sent to a buffer.
    bind_buffer: Option<Entry>,
    /// Of the bits that the device's clock has.
    pub mask: u64,
    /// Whether the driver tells when its clock has been upset.
    pub has_disjoint: bool,
    ours: BTreeSet<u32>,
    idle: Vec<u32>,
    /// Names that the program has chosen for itself, though the driver may not know yet.
    reserved: BTreeSet<u32>,
}

impl Queries {
    /// `None` if the context cannot take timestamps.
    ///
    /// # Safety
    ///
    /// It is current, and has these features.
    pub unsafe fn new(system: &WindowSystem, features: &Features) -> Option<Self> {
        let has_disjoint = features.is_es([2, 0]) && features.has("GL_EXT_disjoint_timer_query");
        let has_timers = features.is_gl([3, 3]) || features.is_gl([1, 5]) && features.has("GL_ARB_timer_query");
        (has_disjoint || has_timers).then_some(())?;
        let find = |name: &str| system.find(&format!("{name}{}", if has_disjoint { "EXT" } else { "" }));
        // SAFETY: the caller's promise, and it stores one integer.
        let bits: u32 = unsafe { find("glGetQueryiv")?.output([TIMESTAMP, COUNTER_BITS]) };
        let has_buffers = features.is_gl([4, 4])
            || ["GL_ARB_query_buffer_object", "GL_AMD_query_buffer_object"].iter().any(|name| features.has(name));
        let has_time = features.is_es([3, 0]) || features.is_gl([3, 2]) || features.has("GL_ARB_sync");
        Some(Self {
            generate: find("glGenQueries")?,
            delete: find("glDeleteQueries")?,
            counter: find("glQueryCounter")?,
            get_flag: find("glGetQueryObjectuiv")?,
            get_result: find("glGetQueryObjectui64v")?,
            get_time: has_time.then(|| system.find("glGetInteger64v")).flatten(),
            bind_buffer: if has_buffers { Some(system.find("glBindBuffer")?) } else { None },
            mask: u64::MAX.checked_shr(64 - bits.min(64))?,
            has_disjoint,
            ours: BTreeSet::new(),
            idle: Vec::new(),
            reserved: BTreeSet::new(),
        })
    }

    /// Asks for the time at which the device has done all that came before.
    pub fn stamp(&mut self) -> Option<u32> {
        while self.idle.is_empty() {
            // SAFETY: it stores one name.
            let name = Some(unsafe { self.generate.output([1]) }).filter(|&name| name != 0)?;
            if !self.reserved.contains(&name) {
                self.ours.insert(name);
                self.idle.push(name);
            }
        }
        // SAFETY: it takes no pointer.
        self.idle.pop().inspect(|&name| _ = unsafe { self.counter.call([name as usize, TIMESTAMP]) })
    }

    pub fn now(&self) -> Option<u64> {
        // SAFETY: it stores one integer of 64 bits.
        Some(unsafe { self.get_time?.output([TIMESTAMP]) }).filter(|&time| time != 0)
    }

    /// Results may be asked for only within `read`: the program's buffer would take our pointers for offsets.
    pub fn reading<T>(&mut self, state: &State, read: impl FnOnce(&mut Self) -> T) -> T {
        let bound =
            self.bind_buffer.map(|bind| (bind, state.integer(QUERY_BUFFER_BINDING))).filter(|bound| bound.1 != 0);
        // SAFETY: it takes no pointer.
        let bind = |buffer: u32| bound.map(|(bind, _)| unsafe { bind.call([QUERY_BUFFER, buffer as usize]) });
        bind(0);
        let result = read(self);
        bind(bound.map_or(0, |(_, buffer)| buffer));
        result
    }

    pub fn is_ready(&self, name: u32) -> bool {
        // SAFETY: it stores one integer.
        unsafe { self.get_flag.output::<u32, 2>([name as usize, RESULT_AVAILABLE]) != 0 }
    }

    /// Reads a query that is ready, and frees it for another use. A lost context gives no time.
    pub fn take(&mut self, name: u32) -> Option<u64> {
        self.idle.push(name);
        // SAFETY: it stores one integer of 64 bits.
        Some(unsafe { self.get_result.output([name as usize, RESULT]) }).filter(|&time| time != 0)
    }

    pub fn is_ours(&self, name: u32) -> bool {
        self.ours.contains(&name)
    }

    pub fn reserve(&mut self, name: u32) {
        self.reserved.insert(name);
    }

    /// Makes one of our names unused again, as the program takes it to be.
    pub fn give_up(&mut self, name: u32) {
        self.ours.remove(&name);
        self.idle.retain(|&idle| idle != name);
        // SAFETY: it reads one name.
        unsafe { self.delete.call([1, &raw const name as usize]) };
    }
}
