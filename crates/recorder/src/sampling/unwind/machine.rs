//! What unwinding must know of the processor. On any other than these two, samples come without registers.

pub use self::this::*;

#[cfg(not(target_arch = "aarch64"))]
mod this {
    use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
    use gpuscope_system::perf::Registers;

    pub type Unwinder = UnwinderX86_64<std::sync::Arc<[u8]>>;
    pub type Cache = CacheX86_64;
    pub const VENDOR: gimli::Vendor = gimli::Vendor::Default;
    /// The registers from which a frame can be found: the stack pointer and the frame pointer.
    pub const BASES: [gimli::Register; 2] = [gimli::X86_64::RSP, gimli::X86_64::RBP];

    pub struct State(pub UnwindRegsX86_64);

    impl State {
        pub fn new(registers: Registers) -> Self {
            Self(UnwindRegsX86_64::new(registers.ip, registers.sp, registers.fp))
        }

        pub fn registers(&self) -> Registers {
            Registers { ip: self.0.ip(), sp: self.0.sp(), fp: self.0.bp(), link: 0 }
        }
    }

    /// When a handler returns, the stack pointer is at a `ucontext_t`.
    pub fn before_signal(sp: u64, word: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
        let saved = |index: u64| word(sp.checked_add(40 + 8 * index)?);
        Some(Registers { fp: saved(10)?, sp: saved(15)?, ip: saved(16)?, link: 0 })
    }
}

#[cfg(target_arch = "aarch64")]
mod this {
    use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
    use gpuscope_system::perf::Registers;

    pub type Unwinder = UnwinderAarch64<std::sync::Arc<[u8]>>;
    pub type Cache = CacheAarch64;
    pub const VENDOR: gimli::Vendor = gimli::Vendor::AArch64;
    pub const BASES: [gimli::Register; 2] = [gimli::AArch64::SP, gimli::AArch64::X29];

    pub struct State(pub UnwindRegsAarch64);

    impl State {
        pub fn new(Registers { link, sp, fp, .. }: Registers) -> Self {
            // A signed return address has its signature in the bits that addresses leave free. Kernels use at least 39
            // bits, and put stacks near the top.
            let mask = PtrAuthMask::from_max_known_address(sp.max(1 << 38));
            Self(UnwindRegsAarch64::new_with_ptr_auth_mask(mask, link, sp, fp))
        }

        /// After a step, the link is where the caller is.
        pub fn registers(&self) -> Registers {
            let link = self.0.lr_mask().strip_ptr_auth(self.0.lr());
            Registers { ip: link, sp: self.0.sp(), fp: self.0.fp(), link }
        }
    }

    /// When a handler returns, the stack pointer is at a `siginfo_t` and a `ucontext_t`.
    pub fn before_signal(sp: u64, word: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
        let saved = |index: u64| word(sp.checked_add(128 + 184 + 8 * index)?);
        Some(Registers { fp: saved(29)?, link: saved(30)?, sp: saved(31)?, ip: saved(32)? })
    }
}
