//! Answers the program's `dlsym` for GL's names with what it would find untraced, behind a stub.

use std::ffi::{CStr, c_char, c_void};

use gpuscope_api::gl;

use super::{call, routes};
use crate::guard::unnoticed;
use crate::libraries::{self, Library, is_ours, next_symbol};

/// Returns the function that our `dlsym` jumps to. Sanitizers and allocators come here before they can serve us.
///
/// # Safety
///
/// The arguments are those of `dlsym`, and its return address.
pub unsafe extern "C" fn choose(handle: *mut c_void, name: *const c_char, caller: usize) -> usize {
    // SAFETY: the caller's promise.
    let is_gl = unsafe { index_of(name) }.is_some();
    // Only from the program itself does the search for the next definition come past our exports.
    let is_program = || unnoticed(|| Library::at(caller)).flatten().is_some_and(|library| library.is_program());
    match is_gl && (handle != libc::RTLD_NEXT || is_program()) {
        true => look_up as *const () as usize,
        false => libraries::next_dlsym() as usize,
    }
}

/// # Safety
///
/// `name` is null or a C string.
pub unsafe fn index_of(name: *const c_char) -> Option<usize> {
    // SAFETY: the caller's promise, and reading ends with the string. A volatile read cannot become `strlen`.
    let bytes = (0..).map(|at| unsafe { name.add(at).read_volatile() } as u8).take_while(|&byte| byte != 0);
    (!name.is_null() && matches!(bytes.clone().next(), Some(b'g' | b'e'))).then(|| gl::index_of(bytes))?
}

/// Its last use of the loader succeeds or fails as the whole does, which leaves `dlerror` right.
unsafe extern "C" fn look_up(handle: *mut c_void, name: *const c_char, caller: usize) -> usize {
    let search = || {
        // SAFETY: the arguments are those of `dlsym`.
        let (index, name) = unsafe { (index_of(name)?, CStr::from_ptr(name)) };
        // SAFETY: as above.
        let found = match unsafe { libraries::symbol(handle, name) } {
            Some(found) if !is_ours(found) => found,
            // Untraced, the search would go on past our export, and then through the caller's own libraries.
            _ if handle == libc::RTLD_DEFAULT => {
                let local = Library::at(caller).and_then(|library| library.symbol(name));
                next_symbol(name).or_else(|| local.inspect(|_| libraries::clear_error()))?
            }
            found => found.and_then(|_| next_symbol(name))?,
        };
        // The driver's own calls are not the program's.
        Some(if call::is_inside() || libraries::is_variable(found) { found } else { routes::hand_out(index, found) })
    };
    unnoticed(search).flatten().unwrap_or(0)
}
