//! Asks the dynamic loader about the program's libraries, past our own `dlsym`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The version that `dlsym` first had. Later C libraries keep it beside the one in `libc.so`.
const FIRST_VERSION: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };

static NEXT_DLSYM: AtomicUsize = AtomicUsize::new(0);

/// The C library's, or that of a preloaded library that follows ours. It allocates nothing, since allocators use it.
pub fn next_dlsym() -> Dlsym {
    // SAFETY: both addresses are those of a `dlsym`, which every glibc has in this version.
    unsafe {
        if NEXT_DLSYM.load(Relaxed) == 0 {
            let original = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), FIRST_VERSION.as_ptr());
            let next = std::mem::transmute::<*mut c_void, Dlsym>(original)(libc::RTLD_NEXT, c"dlsym".as_ptr());
            NEXT_DLSYM.store(if next == 0 { original as usize } else { next }, Relaxed);
        }
        std::mem::transmute::<usize, Dlsym>(NEXT_DLSYM.load(Relaxed))
    }
}

/// # Safety
///
/// `handle` is `RTLD_NEXT`, `RTLD_DEFAULT`, or one that `dlopen` gave.
pub unsafe fn symbol(handle: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the caller's promise. The result is used, so this is no tail call, and the loader sees us as the caller.
    Some(std::hint::black_box(unsafe { next_dlsym()(handle, name.as_ptr()) })).filter(|&address| address != 0)
}

/// Among the libraries that the whole program sees, after ours.
pub fn next_symbol(name: &CStr) -> Option<usize> {
    // SAFETY: this handle is always valid.
    unsafe { symbol(libc::RTLD_NEXT, name) }
}

pub fn is_ours(address: usize) -> bool {
    unsafe extern "C" {
        static __ehdr_start: u8;
    }
    // Our code lies between our ELF header and our variables.
    (&raw const __ehdr_start as usize..&raw const NEXT_DLSYM as usize).contains(&address)
}

/// A hand-written loader's variables may have the functions' names.
pub fn is_variable(address: usize) -> bool {
    unsafe extern "C" fn holds(info: *mut libc::dl_phdr_info, _: usize, address: *mut c_void) -> c_int {
        // SAFETY: the loader describes a library that it keeps loaded meanwhile.
        let (base, headers) =
            unsafe { ((*info).dlpi_addr, std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into())) };
        let mut data =
            headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X == 0);
        data.any(|segment| (address as u64).wrapping_sub(base).wrapping_sub(segment.p_vaddr) < segment.p_memsz).into()
    }
    // SAFETY: the address is only compared.
    unsafe { libc::dl_iterate_phdr(Some(holds), address as *mut c_void) != 0 }
}

pub struct Library {
    /// Empty for the program itself.
    pub path: CString,
    pub addresses: Range<usize>,
    /// How many libraries the process has unloaded.
    pub unloads: u64,
}

impl Library {
    /// In the order of loading.
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader describes a library that it keeps loaded meanwhile, and `all` is the vector below.
            unsafe {
                let info = &*info;
                let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
                let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
                let [start, end] =
                    [segments.clone().map(|s| s.p_vaddr).min(), segments.map(|s| s.p_vaddr + s.p_memsz).max()]
                        .map(|offset| info.dlpi_addr.wrapping_add(offset.unwrap_or(0)) as usize);
                let path = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) }.into();
                (*all.cast::<Vec<Library>>()).push(Library { path, addresses: start..end, unloads: info.dlpi_subs });
            }
            0
        }
        let mut all = Vec::new();
        // SAFETY: the vector outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    pub fn at(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|library| library.addresses.contains(&address))
    }

    pub fn is_program(&self) -> bool {
        self.path.is_empty()
    }

    /// In this library or those that it needs, even if it was loaded with `RTLD_LOCAL`.
    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        let handle = self.open()?;
        // SAFETY: the handle is open until it is closed here, and others keep the library loaded.
        let found = unsafe { (symbol(handle, name), libc::dlclose(handle)).0 };
        found.filter(|&address| !is_ours(address))
    }

    /// Keeps it loaded for good, so that the addresses that we remember stay valid.
    pub fn pin(&self) {
        self.open();
    }

    fn open(&self) -> Option<*mut c_void> {
        // SAFETY: it loads nothing.
        let open = || unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!self.is_program()).then(open).filter(|handle| !handle.is_null())
    }
}

/// A failed lookup of ours is not for the program to find.
pub fn clear_error() {
    // SAFETY: it has no preconditions.
    unsafe { libc::dlerror() };
}
