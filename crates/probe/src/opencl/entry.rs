//! Turns each C signature into an entry point that works on 64-bit words.

/// A C integer or pointer. Signed ones are sign-extended.
pub trait Word {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! words {
    ($($type:ty),+) => {$(
        impl Word for $type {
            #[inline(always)]
            fn to_word(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )+};
}

words!(i32, u32, u64, isize, usize);

impl Word for () {
    fn to_word(self) -> u64 {
        0
    }

    fn from_word(_: u64) {}
}

/// Defines a module per function, and `entry_point`, which gives its address on a route.
///
/// The functions may unwind, because C++ exceptions and thread cancellation pass through them from below.
macro_rules! entry_points {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)+) => {
        $(
            #[allow(non_snake_case, clippy::too_many_arguments, clippy::unused_unit)]
            pub mod $name {
                use $crate::opencl::entry::Word;
                use $crate::opencl::routes::Route;

                pub type Signature = unsafe extern "C-unwind" fn($($type),*) -> $result;

                /// Only tells `traced` which route the call took, so that the routes share its code.
                pub unsafe extern "C-unwind" fn entry<const ROUTE: usize>($($parameter: $type),*) -> $result {
                    // SAFETY: the program makes the call under the API's rules.
                    unsafe { traced($($parameter,)* Route::at(ROUTE)) }
                }

                #[inline(never)]
                unsafe fn traced($($parameter: $type,)* route: &'static Route) -> $result {
                    const ID: usize = gpuscope_api::opencl::id::$name;
                    // SAFETY: an entry point is handed out only once its route holds this function's address.
                    let next = unsafe { std::mem::transmute::<usize, Signature>(route.next(ID)) };
                    // SAFETY: the arguments are the program's, or stand-ins that are as valid.
                    let invoke = move |[$($parameter),*]: [u64; _]| unsafe { next($(Word::from_word($parameter)),*).to_word() };
                    // SAFETY: the program makes the call under the API's rules.
                    Word::from_word(unsafe { $crate::opencl::call::trace::<ID, _>(route, [$($parameter.to_word()),*], invoke) })
                }
            }
        )+

        pub fn entry_point(function: usize, route: usize) -> usize {
            match function {
                $(gpuscope_api::opencl::id::$name => {
                    use $name::{Signature, entry};
                    const ENTRIES: [Signature; $crate::opencl::routes::ROUTES] =
                        [entry::<0>, entry::<1>, entry::<2>, entry::<3>, entry::<4>, entry::<5>, entry::<6>, entry::<7>];
                    ENTRIES[route] as usize
                })+
                _ => 0,
            }
        }
    };
}
pub(super) use entry_points;
