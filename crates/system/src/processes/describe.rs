//! Who a process is. Its command line is never read, since it may hold secrets.

use std::str::FromStr;

use crate::Node;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    pub name: Option<String>,
    /// In ticks since boot. It tells a process from an earlier one with its pid.
    pub started: Option<u64>,
    pub container: Option<String>,
    /// The UID of its Kubernetes pod.
    pub pod: Option<String>,
}

impl Identity {
    pub(super) fn read(folder: &Node) -> Self {
        let stat = Stat::read(folder);
        let comm = folder.join("comm").read().ok().filter(|name| !name.is_empty());
        let comm = comm.map(|name| String::from_utf8_lossy(name.strip_suffix(b"\n").unwrap_or(&name)).into_owned());
        let groups = folder.join("cgroup").text().unwrap_or_default();
        Self {
            name: comm.or_else(|| Some(stat.0.rsplit_once(')')?.0.split_once('(')?.1.into())),
            started: stat.started(),
            container: container(&groups),
            pod: pod(&groups),
        }
    }
}

/// A process's `stat` file. Fields go by their numbers in proc(5).
pub(super) struct Stat(String);

impl Stat {
    pub fn read(folder: &Node) -> Self {
        Self(folder.join("stat").text().unwrap_or_default())
    }

    pub fn parent(&self) -> Option<u32> {
        self.field(4)
    }

    pub fn started(&self) -> Option<u64> {
        self.field(22)
    }

    /// User and system time: its own, then that of the children that it has waited for.
    pub fn cpu_ticks(&self) -> [u64; 4] {
        [14, 15, 16, 17].map(|number| self.field(number).filter(|&ticks| ticks < 1 << 38).unwrap_or(0))
    }

    /// A process whose first thread has ended looks like a zombie too.
    pub fn is_dead(&self) -> bool {
        matches!(self.field(3), Some('Z' | 'X')) && self.field::<u32>(20) <= Some(1)
    }

    /// The second is the name, in brackets, and may hold anything.
    fn field<T: FromStr>(&self, number: usize) -> Option<T> {
        self.0.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse().ok()
    }
}

/// Every runtime names a control group after the 64 digits of the id. Of nested ones, the innermost comes last.
fn container(groups: &str) -> Option<String> {
    let is_id = |word: &&str| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    groups.lines().find_map(|line| line.rsplit(['/', '-', '.', ':']).find(is_id)).map(String::from)
}

fn pod(groups: &str) -> Option<String> {
    groups.split("pod").skip(1).find_map(|rest| {
        // systemd's names have underscores for the dashes.
        let uid = rest.split(['/', '.', '\n']).next()?.replace('_', "-");
        let is_uid = [32, 36].contains(&uid.len()) && uid.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        is_uid.then_some(uid)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers_and_pods_are_found_under_either_cgroup_driver() {
        let (id, uid) = ("0123456789abcdef".repeat(4), "2c48913c-b29f-11e7-9350-020968147796");
        let slice = format!("kubepods-burstable-pod{}.slice", uid.replace('-', "_"));
        for (groups, in_pod) in [
            (format!("0::/system.slice/docker-{id}.scope"), false),
            (format!("1:name=systemd:/\n3:cpu:/docker/{id}\n0::/"), false),
            (format!("0::/machine.slice/libpod-{id}.scope/container"), false),
            (format!("0::/kubepods/besteffort/pod{uid}/{id}"), true),
            (format!("0::/kubepods.slice/{slice}/cri-containerd-{id}.scope"), true),
        ] {
            assert_eq!((container(&groups), pod(&groups)), (Some(id.clone()), in_pod.then(|| uid.into())), "{groups}");
        }
        assert_eq!((container("0::/user.slice/podcast.scope"), pod("0::/user.slice/podcast.scope")), (None, None));
    }
}
