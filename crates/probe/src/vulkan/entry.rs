//! Turns each C signature into entry points that work on 64-bit words.

/// A C scalar or pointer. Signed ones are sign-extended, and a float is its bits.
pub trait Word {
    fn to_word(self) -> u64;
}

pub trait FromWord {
    fn from_word(word: u64) -> Self;
}

macro_rules! words {
    ($($type:ty: $to:expr, $from:expr;)+) => {$(
        impl Word for $type {
            #[inline(always)]
            fn to_word(self) -> u64 {
                $to(self)
            }
        }

        impl FromWord for $type {
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from(word)
            }
        }
    )+};
}

words! {
    u16: u64::from, |word| word as u16;
    u32: u64::from, |word| word as u32;
    i32: |value| value as u64, |word| word as i32;
    u64: u64::from, u64::from;
    f32: |value: f32| value.to_bits().into(), |word| f32::from_bits(word as u32);
    (): |()| 0, |_| ();
}

impl<T> Word for *const T {
    fn to_word(self) -> u64 {
        self as u64
    }
}

impl<T> Word for *mut T {
    fn to_word(self) -> u64 {
        self as u64
    }
}

/// Defines a module for each signature. The functions that have it share all its code but a jump, which keeps the
/// library small and quick to build.
///
/// They may unwind, because C++ exceptions and thread cancellation pass through them from below.
macro_rules! signatures {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)+) => {$(
        #[allow(clippy::too_many_arguments, clippy::unused_unit)]
        mod $name {
            use $crate::vulkan::entry::{FromWord, Word};

            pub unsafe extern "C-unwind" fn entry<const ID: usize>($($parameter: $type),*) -> $result {
                // SAFETY: the program makes the call under the API's rules.
                unsafe { traced($($parameter,)* ID) }
            }

            #[inline(never)]
            unsafe fn traced($($parameter: $type,)* id: usize) -> $result {
                // SAFETY: as above, and `invoke` has this function's signature.
                FromWord::from_word(unsafe { $crate::vulkan::call::trace(id, &[$($parameter.to_word()),*], invoke) })
            }

            unsafe fn invoke(next: usize, words: &[u64]) -> u64 {
                let &[$($parameter),*] = words else { return 0 };
                // SAFETY: `next` is a function with this signature, and the arguments are valid for it.
                unsafe {
                    let next = std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($type),*) -> $result>(next);
                    next($(FromWord::from_word($parameter)),*).to_word()
                }
            }
        }
    )+};
}
pub(super) use signatures;

macro_rules! entry_points {
    ($($id:literal => $signature:ident,)+) => {
        pub fn entry_point(id: usize) -> usize {
            match id {
                $($id => $signature::entry::<$id> as *const () as usize,)+
                _ => 0,
            }
        }
    };
}
pub(super) use entry_points;
