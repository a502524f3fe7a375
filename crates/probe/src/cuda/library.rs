//! The functions of libcupti and of the driver that we call.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const u8);
pub type Request = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type Complete = unsafe extern "C" fn(usize, u32, *mut u8, usize, usize);

/// It is never closed, since its threads and exit handlers would be left without their code.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

impl Library {
    /// The error is the loader's.
    pub fn open(path: &Path, flags: i32) -> Result<Self, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the path is a C string, and so is the loader's message. It runs the code that the user has chosen.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags);
            if handle.is_null() { Err(text(libc::dlerror()).unwrap_or_default()) } else { Ok(Self(handle)) }
        }
    }

    /// In this library, or in one that it needs.
    pub fn symbol(self, name: &str) -> Option<*mut c_void> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is open. A failed lookup of ours is not for the program's `dlerror` to find.
        let (found, _) = unsafe { (libc::dlsym(self.0, name.as_ptr()), libc::dlerror()) };
        (!found.is_null()).then_some(found)
    }
}

/// # Safety
///
/// `pointer` is null or a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

macro_rules! functions {
    ($type:ident { $($name:ident($($parameter:ty),*);)+ }) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct $type {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> u32,)+
        }

        impl $type {
            /// The error is the name of a function that it lacks.
            pub fn of(library: Library) -> Result<Self, &'static str> {
                Ok(Self {$(
                    // SAFETY: the signatures are those of NVIDIA's headers.
                    $name: unsafe {
                        std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($parameter),*) -> u32>(
                            library.symbol(stringify!($name)).ok_or(stringify!($name))?,
                        )
                    },
                )+})
            }
        }
    };
}

functions!(Cupti {
    cuptiGetVersion(*mut u32);
    cuptiGetResultString(u32, *mut *const c_char);
    cuptiGetCallbackName(u32, u32, *mut *const c_char);
    cuptiGetDeviceId(usize, *mut u32);
    cuptiSubscribe(*mut usize, Callback, *mut c_void);
    cuptiEnableDomain(u32, usize, u32);
    cuptiEnableCallback(u32, usize, u32, u32);
    cuptiActivityRegisterTimestampCallback(extern "C" fn() -> u64);
    cuptiActivityRegisterCallbacks(Request, Complete);
    cuptiActivityConfigureUnifiedMemoryCounter(*mut u8, u32);
    cuptiActivityEnable(u32);
    cuptiActivityDisable(u32);
    cuptiActivityFlushAll(u32);
    cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u8);
    cuptiActivityGetNumDroppedRecords(usize, u32, *mut usize);
});

// From CUDA 13.
functions!(LaterCupti {
    cuptiSubscribe_v2(*mut usize, Callback, *mut c_void, *mut u8);
});

functions!(Driver {
    cuDriverGetVersion(*mut i32);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDeviceGetPCIBusId(*mut u8, i32, i32);
    cuDeviceGetUuid(*mut [u8; 16], i32);
    cuThreadExchangeStreamCaptureMode(*mut u32);
});

impl Cupti {
    pub fn check(&self, result: u32) -> Result<(), String> {
        if result == gpuscope_api::cuda::cupti::SUCCESS {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: it gives a constant string, or without a driver none at all.
        let name = unsafe {
            (self.cuptiGetResultString)(result, &mut name);
            text(name)
        };
        Err(name.unwrap_or_else(|| format!("CUPTI error {result}")))
    }
}

impl Driver {
    /// The one that is loading us.
    pub fn find() -> Option<Self> {
        Self::of(Library::open("libcuda.so.1".as_ref(), libc::RTLD_NOLOAD).ok()?).ok()
    }

    /// The newest major release of CUDA that it supports.
    pub fn release(&self) -> Option<u32> {
        let mut version = 0;
        // SAFETY: it only stores a constant, and needs no `cuInit`.
        (unsafe { (self.cuDriverGetVersion)(&mut version) } == 0 && version > 0).then_some(version as u32 / 1000)
    }
}
