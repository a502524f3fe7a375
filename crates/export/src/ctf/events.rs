//! The events and their fields. One list gives the metadata and the encoders, so they cannot disagree.

use crate::labels::without_nul;

pub trait Field {
    /// Its type, as the metadata names it.
    const TYPE: &'static str;

    fn put(self, out: &mut Vec<u8>);
}

impl Field for u64 {
    const TYPE: &'static str = "uint64_t";

    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }
}

impl Field for i64 {
    const TYPE: &'static str = "int64_t";

    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        (self as u64).put(out);
    }
}

/// CTF has no null, so what was not measured is -1.
impl Field for Option<u64> {
    const TYPE: &'static str = i64::TYPE;

    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        self.map_or(-1, |value| value.try_into().unwrap_or(i64::MAX)).put(out);
    }
}

impl Field for f64 {
    const TYPE: &'static str = "floating_point { exp_dig = 11; mant_dig = 53; align = 8; }";

    fn put(self, out: &mut Vec<u8>) {
        self.to_bits().put(out);
    }
}

impl Field for &str {
    const TYPE: &'static str = "string";

    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        Details(without_nul(self).as_bytes()).put(out);
    }
}

/// The columns that are often absent, and the arguments: a JSON object, which holds no NUL.
#[derive(Clone, Copy)]
pub struct Details<'a>(pub &'a [u8]);

impl Field for Details<'_> {
    const TYPE: &'static str = "string";

    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
        out.push(0);
    }
}

pub trait Payload {
    fn put(self, out: &mut Vec<u8>);
}

pub struct Class {
    pub name: &'static str,
    /// Types and names.
    pub fields: &'static [(&'static str, &'static str)],
}

macro_rules! events {
    ($($payload:ident$(<$life:lifetime>)? { $($field:ident: $type:ty),+ } => $($event:ident $name:literal),+;)+) => {
        /// Its id is its place in [`CLASSES`].
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Event {
            $($($event,)+)+
        }

        pub const CLASSES: &[Class] = &[$($(Class { name: $name, fields: $payload::FIELDS },)+)+];

        $(
            pub struct $payload$(<$life>)? {
                $(pub $field: $type,)+
            }

            impl$(<$life>)? $payload$(<$life>)? {
                const FIELDS: &'static [(&'static str, &'static str)] = &[$((<$type>::TYPE, stringify!($field))),+];
            }

            impl$(<$life>)? Payload for $payload$(<$life>)? {
                #[inline(always)]
                fn put(self, out: &mut Vec<u8>) {
                    $(self.$field.put(out);)+
                }
            }
        )+
    };
}

events! {
    Begin<'a> { name: &'a str, duration: Option<u64>, details: Details<'a> } =>
        CallBegin "call_begin", RangeBegin "range_begin", FrameBegin "frame_begin", StallBegin "stall_begin",
        WindowBegin "window_begin", Allocate "allocate";
    End<'a> { name: &'a str, id: Option<u64> } =>
        CallEnd "call_end", RangeEnd "range_end", FrameEnd "frame_end", StallEnd "stall_end", WindowEnd "window_end",
        Release "release";
    WorkBegin<'a> {
        name: &'a str, duration: Option<u64>, kind: &'a str, device: &'a str, queue: &'a str, lane: u64,
        bytes: Option<u64>, details: Details<'a>
    } =>
        KernelBegin "kernel_begin", CopyBegin "copy_begin", WorkBegin "work_begin", DeviceRangeBegin "device_range_begin",
        KernelUntimed "kernel_untimed", CopyUntimed "copy_untimed", WorkUntimed "work_untimed",
        DeviceRangeUntimed "device_range_untimed";
    WorkEnd<'a> { id: Option<u64>, device: &'a str, queue: &'a str, lane: u64 } =>
        KernelEnd "kernel_end", CopyEnd "copy_end", WorkEnd "work_end", DeviceRangeEnd "device_range_end";
    Instant<'a> { name: &'a str, details: Details<'a> } =>
        Mark "mark", Sample "sample", Note "note", KernelLine "kernel_line", Process "process", Device "device";
    Bytes<'a> { series: &'a str, bytes: u64 } => InFlight "bytes_in_flight", Allocated "bytes_allocated";
    Integer<'a> { series: &'a str, unit: &'a str, value: i64 } => Counter "counter";
    Real<'a> { series: &'a str, unit: &'a str, value: f64 } => RealCounter "real_counter";
}
