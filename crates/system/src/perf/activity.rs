//! The records of a sampling event: where threads were, and what is needed to make sense of that.

use perf_event_open_sys::bindings as perf;

use super::tracepoints::field;

/// The kernel's numbers for the registers that unwinding starts from, as bits.
#[cfg(target_arch = "x86_64")]
pub const REGISTERS: u64 = 0b111 << 6;
#[cfg(target_arch = "aarch64")]
pub const REGISTERS: u64 = 0b1111 << 29;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub const REGISTERS: u64 = 0;

/// The ids are those of our pid namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers {
    pub ip: u64,
    pub sp: u64,
    pub fp: u64,
    /// Only aarch64 has one.
    pub link: u64,
}

/// A thread's state in user space.
pub struct Snapshot<'a> {
    pub in_kernel: bool,
    pub ip: Option<u64>,
    /// A 32-bit program has none that we can use.
    pub registers: Option<Registers>,
    /// From the stack pointer up.
    pub stack: &'a [u8],
}

/// What tells a mapped file from another with its name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FileId {
    Build(Vec<u8>),
    Inode(u64),
}

/// Executable memory. Without a file, its path is empty, `//anon` or a word in brackets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping<'a> {
    pub addresses: std::ops::Range<u64>,
    pub offset: u64,
    pub file: FileId,
    pub path: &'a [u8],
}

pub enum Activity<'a> {
    Sample(Task, Snapshot<'a>),
    Mapped(Task, Mapping<'a>),
    Named {
        task: Task,
        name: &'a [u8],
        by_exec: bool,
    },
    Forked {
        parent: Task,
        child: Task,
    },
    Exited(Task),
    /// A ring was full, and this many records of any kind are missing.
    Lost(u64),
    /// The kernel paused the event, since sampling took too much time.
    Throttled,
}

/// Any other record ends with its time.
pub(super) fn time(record: &[u8]) -> Option<u64> {
    let is_sample = u32::from_ne_bytes(field(record, 0)?) == perf::PERF_RECORD_SAMPLE;
    field(record, if is_sample { 24 } else { record.len().checked_sub(8)? }).map(u64::from_ne_bytes)
}

pub(super) fn parse(record: &[u8]) -> Option<Activity<'_>> {
    let (half, word) = (|at| field(record, at).map(u32::from_ne_bytes), |at| field(record, at).map(u64::from_ne_bytes));
    let task = |pid, tid| Some(Task { pid: half(pid)?, tid: half(tid)? });
    let text = |at: usize| record.get(at..)?.split(|&byte| byte == 0).next();
    let flags = u32::from(u16::from_ne_bytes(field(record, 4)?));
    Some(match half(0)? {
        perf::PERF_RECORD_SAMPLE => {
            let in_kernel = flags & perf::PERF_RECORD_MISC_CPUMODE_MASK != perf::PERF_RECORD_MISC_USER;
            let mut snapshot = Snapshot { in_kernel, ip: word(8).filter(|_| !in_kernel), registers: None, stack: &[] };
            if let Some(abi) = word(32).filter(|&abi| abi != 0) {
                let registers = match REGISTERS.count_ones() {
                    3 => Registers { fp: word(40)?, sp: word(48)?, ip: word(56)?, link: 0 },
                    _ => Registers { fp: word(40)?, link: word(48)?, sp: word(56)?, ip: word(64)? },
                };
                snapshot.ip = Some(registers.ip);
                snapshot.registers = (abi == u64::from(perf::PERF_SAMPLE_REGS_ABI_64)).then_some(registers);
                // The room for the stack comes with its size before it, and after it how much of it is filled.
                let start = 48 + 8 * REGISTERS.count_ones() as usize;
                let room = record.get(start..)?.get(..word(start - 8)? as usize)?;
                snapshot.stack = word(start + room.len()).and_then(|filled| room.get(..filled as usize)).unwrap_or(&[]);
            }
            Activity::Sample(task(16, 20)?, snapshot)
        }
        perf::PERF_RECORD_MMAP2 => {
            let file = match flags & perf::PERF_RECORD_MISC_MMAP_BUILD_ID {
                0 => FileId::Inode(word(48)?),
                _ => FileId::Build(record.get(44..64)?.get(..record[40].into())?.into()),
            };
            let addresses = word(16)?..word(16)?.checked_add(word(24)?)?;
            Activity::Mapped(task(8, 12)?, Mapping { addresses, offset: word(32)?, file, path: text(72)? })
        }
        perf::PERF_RECORD_COMM => {
            let by_exec = flags & perf::PERF_RECORD_MISC_COMM_EXEC != 0;
            Activity::Named { task: task(8, 12)?, name: text(16)?, by_exec }
        }
        perf::PERF_RECORD_FORK => Activity::Forked { parent: task(12, 20)?, child: task(8, 16)? },
        perf::PERF_RECORD_EXIT => Activity::Exited(task(8, 16)?),
        perf::PERF_RECORD_LOST => Activity::Lost(word(16)?),
        perf::PERF_RECORD_THROTTLE => Activity::Throttled,
        _ => return None,
    })
}

impl<'a> Mapping<'a> {
    /// From a line of `/proc/PID/maps`. `None` unless it is executable.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let ((start, end), access, offset, _, inode) = (text()?.split_once('-')?, text()?, text()?, text()?, text()?);
        let [start, end, offset] = [start, end, offset].map(|digits| u64::from_str_radix(digits, 16).ok());
        let (file, path) = (FileId::Inode(inode.parse().ok()?), fields.next().unwrap_or_default().trim_ascii_start());
        access.contains('x').then_some(Self { addresses: start?..end?, offset: offset?, file, path })
    }
}
