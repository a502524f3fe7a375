//! Reading the program's structs, and the `pNext` chains behind them.

use std::ffi::CStr;

/// A struct that starts with an `sType` and a `pNext`.
pub trait Tagged {
    const TAG: i32;
}

#[repr(C)]
pub struct Header {
    pub tag: i32,
    pub next: *const u8,
}

/// Each struct's default is its tag and zeros.
macro_rules! structs {
    ($(struct $name:ident $(= $tag:literal)? { $($member:ident: $type:ty,)+ })+) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(pub $member: $type,)+
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: it holds only numbers and raw pointers.
                let zeros: Self = unsafe { std::mem::zeroed() };
                $(let zeros = Self { sType: $tag, ..zeros };)?
                zeros
            }
        }

        $(impl super::chain::Tagged for $name {
            const TAG: i32 = $tag;
        })?
    )+};
}
pub(super) use structs;

/// # Safety
///
/// `next` is null or starts a valid chain, which outlives the results.
pub unsafe fn nodes(next: *const u8) -> impl Iterator<Item = (*const u8, i32)> {
    // SAFETY: the caller's promise.
    let header = |next: *const u8| unsafe { next.cast::<Header>().as_ref() }.map(|header| (next, header));
    std::iter::successors(header(next), move |(_, node)| header(node.next)).map(|(node, header)| (node, header.tag))
}

/// # Safety
///
/// As for [`nodes`].
pub unsafe fn all<'a, T: Tagged + 'a>(next: *const u8) -> impl Iterator<Item = &'a T> {
    // SAFETY: the same contract, and the tag says what the node is.
    unsafe { nodes(next).filter(|&(_, tag)| tag == T::TAG).map(|(node, _)| &*node.cast()) }
}

/// # Safety
///
/// As for [`all`].
pub unsafe fn find<'a, T: Tagged + 'a>(next: *const u8) -> Option<&'a T> {
    // SAFETY: the same contract.
    unsafe { all(next) }.next()
}

/// # Safety
///
/// Unless it is null or `count` is 0, `first` points to that many elements, which outlive the result.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 || first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
///
/// `first` is null or a C string, which outlives the result.
pub unsafe fn text<'a>(first: *const u8) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { CStr::from_ptr(first.cast()) }.to_bytes() }
}

/// The C string in an array.
pub fn chars(array: &[u8]) -> &[u8] {
    array.split(|&byte| byte == 0).next().unwrap_or_default()
}
