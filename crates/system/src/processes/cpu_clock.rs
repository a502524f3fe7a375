/// The nanoseconds that all threads of a process in our pid namespace have run. It needs no privilege.
pub fn of_process(pid: u32) -> Option<u64> {
    // What `clock_getcpuclockid` returns, without its own system call to check the pid.
    const SCHEDULER_TIME: libc::clockid_t = 2;
    let clock = !(pid as libc::clockid_t) << 3 | SCHEDULER_TIME;
    // SAFETY: a timespec is plain integers, and the call writes only to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (libc::clock_gettime(clock, &mut time) == 0).then_some(time)?
    };
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The user and system nanoseconds of the children that we have waited for, and of those that they waited for.
pub fn of_our_children() -> [u64; 2] {
    // SAFETY: the usage is plain integers, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000)
}
