//! Tables of functions that are found at run time.

use libloading::Library;

use crate::error::{Api, Error};

/// Gives the address of each function by its name, or 0.
pub fn open(api: &'static Api) -> Result<impl Fn(&str) -> usize, Error> {
    // SAFETY: it is the system's library for that API, and is never unloaded.
    let load = |file: &str| unsafe { Library::new(file) };
    let library =
        api.files[1..].iter().fold(load(api.files[0]), |found, file| found.or_else(|e| load(file).or(Err(e))));
    let library = Box::leak(Box::new(library.map_err(|error| Error::NoLibrary { api, reason: error.to_string() })?));
    // SAFETY: only the address is taken.
    Ok(|name: &str| unsafe { library.get::<usize>(name.as_bytes()) }.map_or(0, |address| *address))
}

macro_rules! functions {
    ($table:ident of $api:ident { $($name:ident($($parameter:ty),*) $(-> $result:ty)?;)+ }) => {
        #[allow(non_snake_case)]
        pub(crate) struct $table {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)+
        }

        impl $table {
            fn find(address_of: impl Fn(&str) -> usize) -> Result<Self, Error> {
                Ok(Self {
                    $($name: match address_of(stringify!($name)) {
                        0 => {
                            let reason = concat!("it lacks ", stringify!($name)).into();
                            return Err(Error::NoLibrary { api: &$api, reason });
                        }
                        // SAFETY: the signature is that of the API's headers.
                        address => unsafe {
                            std::mem::transmute::<usize, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(address)
                        },
                    }),+
                })
            }
        }
    };
}
pub(crate) use functions;

/// Makes a query that fills an array of handles. It is given their number and room, and says whether it worked.
pub fn list(query: impl FnOnce(&mut u32, *mut Handle) -> bool) -> Vec<Handle> {
    const MOST: u32 = 16;
    let (mut handles, mut count) = (vec![std::ptr::null_mut(); MOST as usize], MOST);
    let has_worked = query(&mut count, handles.as_mut_ptr());
    handles.truncate(if has_worked { count as usize } else { 0 });
    handles
}

pub fn text(buffer: &[u8]) -> String {
    std::ffi::CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}

pub type Handle = *mut std::ffi::c_void;
/// A pointer that is always given as null.
pub type Unused = *const std::ffi::c_void;
