//! Requests to Valgrind's callgrind. On a real CPU their instructions do nothing.

/// Its requests are numbered from the letters `CT`.
const BASE: usize = (b'C' as usize) << 24 | (b'T' as usize) << 16;
const START_INSTRUMENTATION: usize = BASE + 4;
const STOP_INSTRUMENTATION: usize = BASE + 5;

pub fn start() {
    request(START_INSTRUMENTATION);
}

pub fn stop() {
    request(STOP_INSTRUMENTATION);
}

/// Valgrind knows a request by four rotations that add up to none, and a move of a register to itself.
fn request(code: usize) {
    let arguments = [code, 0, 0, 0, 0, 0];
    // SAFETY: the instructions change only the flags and the answer's register, and Valgrind only reads the array.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(), inout("rdx") 0usize => _, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61", "orr x10, x10, x10",
            in("x4") arguments.as_ptr(), inout("x3") 0usize => _, options(nostack),
        );
    }
}
