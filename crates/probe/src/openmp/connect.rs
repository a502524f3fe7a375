//! Helps LLVM's offload runtime to find the host runtime, without which it reports nothing.
//!
//! It opens `libomp.so`, before any tool is started. Debian's file is `libomp.so.5`, and the shorter name is in no folder
//! that the loader searches. So where we are preloaded, that one `dlopen` gets the name of the runtime that is loaded.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::tool;
use crate::guard::unnoticed;
use crate::libraries::{self, Library};

const ASKED: &CStr = c"libomp.so";
const LOADED: &CStr = c"libomp.so.5";

static NEXT_DLOPEN: AtomicUsize = AtomicUsize::new(0);
static HAS_REDIRECTED: AtomicBool = AtomicBool::new(false);

/// It comes back in two registers.
#[repr(C)]
struct Jump {
    function: usize,
    name: *const c_char,
}

pub fn has_offload_runtime() -> bool {
    Library::all().iter().any(|library| is_called(library, b"libomptarget."))
}

pub fn could_connect() -> bool {
    HAS_REDIRECTED.load(Relaxed) || is_loaded(ASKED)
}

fn is_called(library: &Library, start: &[u8]) -> bool {
    library.path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(start))
}

fn is_loaded(name: &CStr) -> bool {
    // SAFETY: it loads nothing, and others keep the library loaded.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libraries::clear_error();
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// # Safety
///
/// `name` is null or a C string.
unsafe extern "C" fn choose(name: *const c_char, _flags: usize, caller: usize) -> Jump {
    if NEXT_DLOPEN.load(Relaxed) == 0 {
        NEXT_DLOPEN.store(libraries::next_symbol(c"dlopen").unwrap_or(0), Relaxed);
    }
    // SAFETY: the caller's promise, and reading ends at the first difference. Sanitizers come here before their
    // `strcmp` works, and a volatile read cannot become one.
    let is_same = |(at, &byte): (usize, &u8)| unsafe { name.add(at).read_volatile() } as u8 == byte;
    let is_asked = !name.is_null() && ASKED.to_bytes_with_nul().iter().enumerate().all(is_same);
    let is_redirected = is_asked && unnoticed(|| should_redirect(caller)) == Some(true);
    Jump { function: NEXT_DLOPEN.load(Relaxed), name: if is_redirected { LOADED.as_ptr() } else { name } }
}

#[cold]
fn should_redirect(caller: usize) -> bool {
    let is_llvm = |library: Library| is_called(&library, b"libLLVM") || is_called(&library, b"libomptarget.");
    let should = tool::is_wanted()
        && Library::at(caller).is_some_and(is_llvm)
        && has_offload_runtime()
        && !is_loaded(ASKED)
        && is_loaded(LOADED);
    HAS_REDIRECTED.fetch_or(should, Relaxed);
    should
}

// SAFETY: it jumps on with the stack as it found it, so the loader sees the real caller and searches that one's folders.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlopen() {
    naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "push rsi", ".cfi_def_cfa_offset 16",
        "call {choose}",
        "pop rsi", ".cfi_def_cfa_offset 8",
        "mov rdi, rdx", "jmp rax",
        ".cfi_endproc",
        choose = sym choose,
    )
}

// SAFETY: as above. A jump through x16 may land on a function that is guarded for branch targets.
#[cfg(target_arch = "aarch64")]
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlopen() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -32]!", ".cfi_def_cfa_offset 32", ".cfi_offset x29, -32", ".cfi_offset x30, -24",
        "str x1, [sp, 16]", "mov x2, x30", "bl {choose}", "mov x16, x0", "mov x0, x1", "ldr x1, [sp, 16]",
        "ldp x29, x30, [sp], 32", ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
        "br x16",
        ".cfi_endproc",
        choose = sym choose,
    )
}
