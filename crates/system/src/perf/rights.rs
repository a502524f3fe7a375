//! What the kernel lets this user count, and what to type if that is too little.

use std::io;

use crate::Node;

const CAP_SYS_ADMIN: u32 = 21;
const CAP_PERFMON: u32 = 38;
/// Above this level, which only distributions' patches give a meaning, nothing but CAP_SYS_ADMIN helps.
const HIGHEST_UPSTREAM_LEVEL: i32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    OwnUserSpace,
    /// One's own processes, with their time in the kernel.
    OwnProcesses,
    WholeDevice,
    /// The contents of every process's tracepoints.
    Tracing,
}

impl Need {
    fn highest_level(self) -> i32 {
        match self {
            Self::OwnUserSpace => 2,
            Self::OwnProcesses => 1,
            Self::WholeDevice => 0,
            Self::Tracing => -1,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rights {
    /// `kernel.perf_event_paranoid`. `None` if the kernel has no perf events.
    pub level: Option<i32>,
    has_admin: bool,
    has_perfmon: bool,
}

impl Rights {
    pub fn read(root: &Node) -> Self {
        // Our own capabilities say nothing about the owner of a saved tree.
        let bits = root.is_local().then(|| root.at("proc/self/status").field("CapEff")).flatten();
        let bits = bits.and_then(|bits| u64::from_str_radix(&bits, 16).ok());
        // perf heeds only those of the first user namespace, which maps every id.
        let map = std::fs::read_to_string("/proc/self/uid_map").ok();
        let bits = bits.filter(|_| map.is_none_or(|map| map.split_whitespace().eq(["0", "0", "4294967295"])));
        let has = |capability: u32| bits.is_some_and(|bits| bits >> capability & 1 == 1);
        let level = root.at("proc/sys/kernel/perf_event_paranoid").number();
        Self { level, has_admin: has(CAP_SYS_ADMIN), has_perfmon: has(CAP_PERFMON) }
    }

    pub fn ours() -> Self {
        Self::read(&Node::root("/"))
    }

    pub fn allow(self, need: Need) -> bool {
        let highest = if self.has_perfmon { HIGHEST_UPSTREAM_LEVEL } else { need.highest_level() };
        self.level.is_some_and(|level| self.has_admin || level <= highest)
    }

    /// For rights that do not [`allow`](Self::allow) it.
    pub fn fix(self, need: Need) -> String {
        let lower = |level| format!("sudo sysctl kernel.perf_event_paranoid={level}");
        let grant = "sudo setcap cap_perfmon=ep \"$(command -v gpuscope)\"";
        let for_all = lower(need.highest_level());
        match self.level {
            None => "perf counters need a kernel with CONFIG_PERF_EVENTS.".into(),
            Some(..=HIGHEST_UPSTREAM_LEVEL) => {
                format!("Use sudo, or give gpuscope CAP_PERFMON with {grant}, or allow it to everyone: {for_all}")
            }
            Some(_) if self.has_perfmon => {
                format!("Above level 2, CAP_PERFMON is not enough. Use sudo, or lower the level: {}", lower(2))
            }
            Some(_) => {
                format!("Above level 2, CAP_PERFMON is not enough. Use sudo, or allow it to everyone: {for_all}")
            }
        }
    }

    pub fn is_refusal(error: &io::Error) -> bool {
        error.kind() == io::ErrorKind::PermissionDenied
    }

    pub fn explain_lack(self, need: Need) -> Option<String> {
        let level = self.level.filter(|_| !self.allow(need))?;
        Some(format!("permission denied, since kernel.perf_event_paranoid is {level}. {}", self.fix(need)))
    }

    /// Why an event could not be opened, in sentences, with the fix if there is one.
    pub fn explain(self, need: Need, error: &io::Error) -> String {
        if let Some(lack) = self.explain_lack(need).filter(|_| Self::is_refusal(error)) {
            return lack;
        }
        match error.raw_os_error() {
            _ if Self::is_refusal(error) => "permission denied, though kernel.perf_event_paranoid allows it. In a \
                container, add CAP_PERFMON (docker run --cap-add PERFMON), which also lets perf_event_open past \
                seccomp; a rootless one cannot have it. Otherwise look for SELinux, AppArmor or lockdown in dmesg"
                .into(),
            Some(libc::ENOSYS) => "this kernel, sandbox or emulator has no perf events".into(),
            Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV | libc::ENXIO) => {
                "this machine does not support it. Most virtual machines have no hardware counters".into()
            }
            Some(libc::EINVAL) => "the kernel does not take it with these fields and modifiers".into(),
            Some(libc::EMFILE) => "it needs more descriptors than `ulimit -n` allows".into(),
            Some(libc::ESRCH) => "the process has ended".into(),
            _ => error.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn perfmon_helps_only_up_to_level_2() {
        let allowed = |level, has_perfmon| {
            let rights = Rights { level: Some(level), has_admin: false, has_perfmon };
            [Need::OwnUserSpace, Need::OwnProcesses, Need::WholeDevice, Need::Tracing].map(|need| rights.allow(need))
        };
        assert_eq!([allowed(3, true), allowed(2, true)], [[false; 4], [true; 4]]);
        assert_eq!([allowed(2, false), allowed(0, false)], [[true, false, false, false], [true, true, true, false]]);
    }
}
