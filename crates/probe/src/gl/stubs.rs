//! The machine code by which calls enter.
//!
//! A body for each of 3,600 functions would take minutes to compile. Instead a stub of two instructions names its
//! slot, and one routine saves the argument registers for [`super::call::trace`].

use std::arch::naked_asm;

use gpuscope_api::gl::COUNT;

use super::call::trace;

/// A slot is `bank * COUNT + function`. Bank 0 is the exported symbols. The others are handed out, each for another
/// address of the function: a process can hold several implementations, even one built on another.
pub const BANKS: usize = 5;
#[cfg(target_arch = "x86_64")]
pub const INTEGER_REGISTERS: usize = 6;
#[cfg(target_arch = "aarch64")]
pub const INTEGER_REGISTERS: usize = 8;
pub const FLOAT_REGISTERS: usize = 8;
/// A frame is the integer registers, the float registers, two words for the return, and the arguments on the stack.
pub const FIRST_ON_STACK: usize = INTEGER_REGISTERS + FLOAT_REGISTERS + 2;
pub const RETURN_ADDRESS: usize = FIRST_ON_STACK - 1;
const STUB_BYTES: usize = if cfg!(target_arch = "x86_64") { 10 } else { 8 };

pub fn address(slot: usize) -> usize {
    handed_out as *const () as usize + (slot - COUNT) * STUB_BYTES
}

macro_rules! exports {
    ($($name:ident $slot:literal)+) => {$(
        // SAFETY: taking the place of the library's function is the purpose, and `enter` passes any signature on.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            $crate::gl::stubs::stub!($slot)
        }
    )+};
}
pub(super) use exports;

#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($slot:literal) => {
        std::arch::naked_asm!(concat!("mov eax, ", $slot), "jmp {}", sym $crate::gl::stubs::enter)
    };
}
#[cfg(target_arch = "aarch64")]
macro_rules! stub {
    ($slot:literal) => {
        std::arch::naked_asm!(concat!("mov w9, ", $slot), "b {}", sym $crate::gl::stubs::enter)
    };
}
pub(super) use stub;

// SAFETY: as for the exports. The instructions are spelled in bytes, so that each stub has the same size.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn handed_out() {
    naked_asm!(
        ".set .Lgl_slot, {first}",
        ".rept {count}",
        ".byte 0xb8", ".long .Lgl_slot", // mov eax, slot
        ".byte 0xe9", ".long 2f - . - 4", // jmp 2f
        ".set .Lgl_slot, .Lgl_slot + 1",
        ".endr",
        "2: jmp {enter}",
        first = const COUNT, count = const (BANKS - 1) * COUNT, enter = sym enter,
    )
}

// SAFETY: as for the exports.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn handed_out() {
    naked_asm!(
        ".set .Lgl_slot, {first}",
        ".rept {count}",
        "movz w9, .Lgl_slot", "b 2f",
        ".set .Lgl_slot, .Lgl_slot + 1",
        ".endr",
        "2: b {enter}",
        first = const COUNT, count = const (BANKS - 1) * COUNT, enter = sym enter,
    )
}

// SAFETY: it changes only registers that a call may change. The result goes to both places where one can be expected.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 120", ".cfi_def_cfa_offset 128",
        "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
        "movq [rsp + 48], xmm0", "movq [rsp + 56], xmm1", "movq [rsp + 64], xmm2", "movq [rsp + 72], xmm3",
        "movq [rsp + 80], xmm4", "movq [rsp + 88], xmm5", "movq [rsp + 96], xmm6", "movq [rsp + 104], xmm7",
        "mov rdi, rsp", "mov esi, eax", "call {trace}", "movq xmm0, rax",
        "add rsp, 120", ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        trace = sym trace,
    )
}

// SAFETY: as above.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        "sub sp, sp, 144", ".cfi_def_cfa_offset 144",
        "stp x29, x30, [sp, 128]", ".cfi_offset x29, -16", ".cfi_offset x30, -8", "add x29, sp, 128",
        "stp x0, x1, [sp]", "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]", "stp x6, x7, [sp, 48]",
        "stp d0, d1, [sp, 64]", "stp d2, d3, [sp, 80]", "stp d4, d5, [sp, 96]", "stp d6, d7, [sp, 112]",
        "mov x0, sp", "mov w1, w9", "bl {trace}", "fmov d0, x0",
        "ldp x29, x30, [sp, 128]", ".cfi_restore x29", ".cfi_restore x30",
        "add sp, sp, 144", ".cfi_def_cfa_offset 0",
        "ret",
        ".cfi_endproc",
        trace = sym trace,
    )
}

// SAFETY: it takes the C library's place. That one knows its caller by the return address, so lookups that are of no
// interest go on by a jump, with the stack and the arguments as they came.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym() {
    naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "sub rsp, 24", ".cfi_def_cfa_offset 32",
        "mov [rsp], rdi", "mov [rsp + 8], rsi", "call {choose}", "mov rdi, [rsp]", "mov rsi, [rsp + 8]",
        "add rsp, 24", ".cfi_def_cfa_offset 8",
        "mov rdx, [rsp]", "jmp rax",
        ".cfi_endproc",
        choose = sym super::lookup::choose,
    )
}

// SAFETY: as above. A jump through x16 may land on a function that is guarded for branch targets.
#[cfg(target_arch = "aarch64")]
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -32]!", ".cfi_def_cfa_offset 32", ".cfi_offset x29, -32", ".cfi_offset x30, -24",
        "stp x0, x1, [sp, 16]", "mov x2, x30", "bl {choose}", "mov x16, x0", "ldp x0, x1, [sp, 16]",
        "ldp x29, x30, [sp], 32", ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
        "mov x2, x30", "br x16",
        ".cfi_endproc",
        choose = sym super::lookup::choose,
    )
}
