//! What the ring needs from Linux: clocks, shared memory, and locks that end with their holder.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Where timestamps come from. The recorder chooses, and converts them to nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Monotonic,
    CycleCounter,
}

impl Clock {
    /// The cycle counter if the kernel itself keeps time by it, which means that it is steady and agrees between CPUs.
    pub fn fastest_trusted() -> Self {
        let source = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        match (std::env::consts::ARCH, source.as_deref().map(str::trim)) {
            ("x86_64", Ok("tsc")) | ("aarch64", Ok("arch_sys_counter")) => Self::CycleCounter,
            _ => Self::Monotonic,
        }
    }

    #[inline(always)]
    pub fn ticks(self) -> u64 {
        match self {
            Self::CycleCounter => cycle_counter(),
            Self::Monotonic => monotonic_ns(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn cycle_counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn cycle_counter() -> u64 {
    let ticks;
    // SAFETY: Linux lets programs read the virtual counter, or emulates the read.
    unsafe { std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ticks
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn cycle_counter() -> u64 {
    monotonic_ns()
}

/// Asks for a cache line that is about to be written.
#[inline(always)]
pub(crate) fn prefetch_for_writing<T>(address: *const T) {
    // SAFETY: a prefetch changes nothing that a program can see, and never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
}

/// Asks for a cache line that will be read in a few microseconds.
#[inline(always)]
pub(crate) fn prefetch_for_later(address: usize) {
    // SAFETY: a prefetch changes nothing that a program can see, and never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetcht1 [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
    }
}

pub fn monotonic_ns() -> u64 {
    // SAFETY: a timespec is plain integers, and the call writes only to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Runs `work` without the traced program seeing any change in `errno`.
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own, and valid for its life.
    let saved = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = saved };
    result
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A file in memory that nobody can shrink. It takes no room in `/dev/shm`, and only touched pages cost anything.
pub(crate) fn shared_memory(bytes: u64) -> io::Result<File> {
    let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    let file = unsafe {
        // glibc has a function for this only from 2.27.
        let descriptor = libc::syscall(libc::SYS_memfd_create, c"gpuscope-ring".as_ptr(), flags);
        File::from_raw_fd(checked(descriptor as libc::c_int)?)
    };
    file.set_len(bytes)?;
    // SAFETY: this command takes an integer.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) })?;
    Ok(file)
}

/// The bit that the kernel sets in a watched word.
pub(crate) const OWNER_DIED: u32 = 1 << 30;

/// Has the kernel set [`OWNER_DIED`] in `word` when this thread ends, however it does. If it cannot, the word stays 0.
///
/// Reading a word takes no descriptor and no permission, which a traced program may have given up.
pub(crate) fn mark_at_death(word: &AtomicU32) {
    // The kernel's list of the robust locks that a thread holds: a head, the distance from an entry to its word, a
    // pending entry, and then our one entry. It replaces the C library's list, which nothing here uses.
    let list = Box::leak(Box::new([0usize; 4]));
    let (head, entry) = (list.as_ptr() as usize, &raw const list[3] as usize);
    *list = [entry, (word.as_ptr() as usize).wrapping_sub(entry), 0, head];
    // SAFETY: the list is never freed, and the kernel changes the word only if it holds this thread's id.
    unsafe {
        if libc::syscall(libc::SYS_set_robust_list, list.as_ptr(), size_of::<[usize; 3]>()) == 0 {
            word.store(libc::syscall(libc::SYS_gettid) as u32, Ordering::Relaxed);
        }
    }
}

/// Sleeps until [`wake_all`], in any process, unless `word` has changed already. It may wake early.
pub(crate) fn wait_while(word: &AtomicU32, value: u32, timeout: Duration) {
    let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
    // SAFETY: the kernel only reads the word and the timeout.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, value, &raw const timeout) };
}

pub(crate) fn wake_all(word: &AtomicU32) {
    // SAFETY: the kernel only uses the address as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
}

/// The largest file that this process may make, which binds memory files too.
pub(crate) fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the call writes only to `limit`.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

pub(crate) struct Mapping {
    pub start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}
// SAFETY: it only hands out its address.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(file: &File, bytes: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let mapping = Self { start: start.ok_or_else(io::Error::last_os_error)?, bytes };
        // Only to keep the program's core dumps small, so a refusal is harmless.
        _ = mapping.advise(libc::MADV_DONTDUMP);
        Ok(mapping)
    }

    /// A mapping that only keeps `file`, and so its locks, open for as long as this process image lives.
    pub fn pin(file: &File) -> io::Result<()> {
        let mapping = Self::new(file, 1)?;
        mapping.advise(libc::MADV_DONTFORK)?;
        std::mem::forget(mapping);
        Ok(())
    }

    fn advise(&self, advice: libc::c_int) -> io::Result<()> {
        // SAFETY: the range is this mapping, and neither advice used changes its content.
        checked(unsafe { libc::madvise(self.start.as_ptr().cast(), self.bytes, advice) }).map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every reference into the mapping borrows from its owner.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.bytes) };
    }
}

fn lock_command(file: &File, command: libc::c_int, kind: libc::c_int, byte: u32) -> io::Result<libc::c_int> {
    // SAFETY: a flock is plain integers, and the call reads and writes only it.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, byte as _, 1);
        checked(libc::fcntl(file.as_raw_fd(), command, &mut lock))?;
        Ok(lock.l_type.into())
    }
}

/// Takes a shared lock that lasts until the last descriptor and mapping of this opening of `file` are gone.
pub(crate) fn lease(file: &File, byte: u32) -> io::Result<()> {
    lock_command(file, libc::F_OFD_SETLK, libc::F_RDLCK, byte).map(drop)
}

pub(crate) fn is_leased(file: &File, byte: u32) -> io::Result<bool> {
    Ok(lock_command(file, libc::F_OFD_GETLK, libc::F_WRLCK, byte)? != libc::F_UNLCK)
}
