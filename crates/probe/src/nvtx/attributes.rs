//! The three forms in which a program describes an event: a string, a wide string, and a struct.

use std::borrow::Cow;
use std::ffi::c_char;

use gpuscope_ring::named::{Extras, MAX_NAME_BYTES, Payload};

use crate::guard::unnoticed;

const ARGB: i32 = 1;
const ASCII: i32 = 1;
const UNICODE: i32 = 2;
const REGISTERED: i32 = 3;
const EXTENDED_PAYLOAD: i32 = 0xdfbd_0009_u32 as i32;

/// A pointer that the program has given to NVTX.
pub trait Description: Copy {
    /// # Safety
    ///
    /// It is null, or points to what its type says, for as long as the text is used.
    unsafe fn read<'a>(self) -> (Cow<'a, [u8]>, Option<Extras>);
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Narrow(*const c_char);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Wide(*const u32);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Attributes(*const Fields);

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Fields {
    version: u16,
    size: u16,
    category: u32,
    color_type: i32,
    color: u32,
    payload_type: i32,
    /// Of an extended payload.
    parts: i32,
    payload: u64,
    message_type: i32,
    message: usize,
}

/// `nvtxPayloadData_t`.
#[repr(C)]
struct Part {
    schema: u64,
    size: usize,
    data: *const u8,
}

impl Description for Narrow {
    #[inline(always)]
    unsafe fn read<'a>(self) -> (Cow<'a, [u8]>, Option<Extras>) {
        // SAFETY: the caller's promise.
        let text = || unsafe { std::slice::from_raw_parts(self.0.cast(), libc::strnlen(self.0, MAX_NAME_BYTES)) };
        (if self.0.is_null() { &[] } else { text() }.into(), None)
    }
}

impl Description for Wide {
    #[inline(never)]
    unsafe fn read<'a>(self) -> (Cow<'a, [u8]>, Option<Extras>) {
        // SAFETY: the caller's promise, and reading ends with the string.
        let units = (0..MAX_NAME_BYTES).filter(|_| !self.0.is_null()).map(|at| unsafe { self.0.add(at).read() });
        let text = units.take_while(|&unit| unit != 0).map(|unit| char::from_u32(unit).unwrap_or('\u{fffd}'));
        (unnoticed(|| String::from_iter(text).into_bytes()).unwrap_or_default().into(), None)
    }
}

impl Description for Attributes {
    #[inline(always)]
    unsafe fn read<'a>(self) -> (Cow<'a, [u8]>, Option<Extras>) {
        // SAFETY: the caller's promise. Programs that leave the size at 0 have the whole struct too.
        unsafe {
            if self.0.is_null() || (1..size_of::<Fields>()).contains(&(*self.0).size.into()) {
                return Default::default();
            }
            let fields = &*self.0;
            let text = match fields.message_type {
                // Our handle for a registered string is the address of our copy.
                ASCII | REGISTERED => Narrow(fields.message as _).read().0,
                UNICODE => Wide(fields.message as _).read().0,
                _ => Cow::default(),
            };
            let color = if fields.color_type == ARGB { fields.color } else { 0 };
            let payload = if fields.payload_type == 0 { None } else { fields.payload() };
            (text, Some(Extras { category: fields.category, color, payload }).filter(|it| *it != Extras::default()))
        }
    }
}

impl Fields {
    /// # Safety
    ///
    /// An extended payload points to its parts.
    unsafe fn payload(&self) -> Option<Payload> {
        let low = u32::from_ne_bytes(*self.payload.to_ne_bytes().first_chunk()?);
        Some(match self.payload_type {
            1 => Payload::Unsigned(self.payload),
            2 => Payload::Signed(self.payload as i64),
            3 => Payload::Real(f64::from_bits(self.payload)),
            4 => Payload::Unsigned(low.into()),
            5 => Payload::Signed((low as i32).into()),
            6 => Payload::Real(f32::from_bits(low).into()),
            // SAFETY: the caller's promise.
            EXTENDED_PAYLOAD if self.parts == 1 => unsafe { (self.payload as *const Part).as_ref()?.number()? },
            _ => return None,
        })
    }
}

impl Part {
    /// Python's numbers come so, with one of the types that need no schema.
    ///
    /// # Safety
    ///
    /// It points to `size` bytes.
    unsafe fn number(&self) -> Option<Payload> {
        // SAFETY: the caller's promise.
        let word =
            (self.size == 8 && !self.data.is_null()).then(|| unsafe { self.data.cast::<u64>().read_unaligned() })?;
        match self.schema {
            7 | 9 | 17 => Some(Payload::Signed(word as i64)),
            8 | 10 | 18 => Some(Payload::Unsigned(word)),
            20 | 44 => Some(Payload::Real(f64::from_bits(word))),
            _ => None,
        }
    }
}
