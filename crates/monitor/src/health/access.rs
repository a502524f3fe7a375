//! What this user may see and open.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use gpuscope_system::Node;
use rustix::fs::{Access, access};

use super::{Check, Machine};

/// Tries without opening, which would wake the device. A tree without `dev` gives no check.
pub fn device_nodes(machine: &Machine) -> Option<Check> {
    let mut paths = Vec::new();
    for device in &machine.monitor.devices {
        let own = device.nodes.iter().map(|(name, _)| name).filter(|name| !name.starts_with("card"));
        paths.extend(own.map(|name| format!("dev/{}/{name}", if name.starts_with("accel") { "accel" } else { "dri" })));
        paths.extend(match &*device.driver {
            "galcore" => Some("dev/galcore".into()),
            "nvidia" => Some("dev/nvidiactl".into()),
            "amdgpu" if machine.root.at("sys/class/kfd").exists() => Some("dev/kfd".into()),
            _ => None,
        });
    }
    paths.sort();
    paths.dedup();
    if paths.is_empty() || machine.root.is_saved() || !machine.root.at("dev").path().exists() {
        return None;
    }
    let (present, absent): (Vec<_>, Vec<_>) =
        paths.iter().map(|path| machine.root.at(path)).partition(|node| node.path().exists());
    let refused: Vec<_> = present
        .iter()
        .filter(|node| access(node.path(), Access::READ_OK | Access::WRITE_OK).is_err())
        .cloned()
        .collect();
    let names = |nodes: &[Node]| nodes.iter().map(|node| node.own_path().display().to_string()).collect::<Vec<_>>();
    Some(if let Some(first) = refused.first() {
        let found = format!("Programs of this user cannot open {}", names(&refused).join(", "));
        Check::limited("device_nodes", found, permission_fix(first, machine.in_container))
    } else if !absent.is_empty() {
        let fix = match machine.in_container {
            true => format!(
                "To run GPU programs here, start the container with --device {}",
                names(&absent).join(" --device ")
            ),
            false => "Mount devtmpfs on /dev, or run `sudo udevadm trigger`.".into(),
        };
        Check::limited("device_nodes", format!("There is no {}", names(&absent).join(", ")), fix)
    } else {
        Check::ok("device_nodes", format!("This user can open {}", names(&present).join(", ")))
    })
}

fn permission_fix(node: &Node, in_container: bool) -> String {
    let Some(group) = node
        .path()
        .metadata()
        .ok()
        .filter(|file| file.mode() & 0o060 == 0o060 && file.gid() != 0)
        .map(|file| file.gid())
    else {
        return format!(
            "Give it a group with a udev rule: KERNEL==\"{}\", GROUP=\"video\", MODE=\"0660\"",
            node.name()
        );
    };
    let groups = node.at("etc/group").unsaved_text();
    let name = groups
        .lines()
        .find(|line| line.split(':').nth(2) == Some(&group.to_string()))
        .and_then(|line| line.split(':').next());
    match name {
        Some(name) if !in_container => format!("sudo usermod -aG {name} $USER, and log in again."),
        _ => format!("Join group {group}; in a container, with --group-add {group}."),
    }
}

pub fn hides_pids(root: &Node) -> bool {
    let mounts = root.at("proc/mounts").unsaved_text();
    mounts.lines().any(|mount| mount.contains(" /proc proc ") && mount.contains("hidepid="))
}

pub fn processes(machine: &Machine) -> Check {
    let processes = &machine.monitor.processes;
    let privilege = match machine.in_container {
        true if processes.shows_host => {
            "Start the container as root, with --cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH."
        }
        true => "Start the container as root, with --pid=host --cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH.",
        false => "Run gpuscope with sudo. A service needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.",
    };
    match processes.hidden() {
        _ if processes.is_complete() => Check::ok("processes", "Every process can be looked into"),
        _ if !machine.root.at("proc").exists() => {
            Check::missing("processes", "There is no proc here", "Mount the host's /proc below the root.")
        }
        _ if !processes.shows_host => {
            Check::limited("processes", "Only this pid namespace's, or this user's, processes are listed", privilege)
        }
        0 => Check::limited("processes", "Some processes were hidden when this tree was saved", privilege),
        hidden => {
            Check::limited("processes", format!("This user may not look into {hidden} of the processes"), privilege)
        }
    }
}

pub fn container(machine: &Machine) -> Check {
    match (machine.in_container, machine.monitor.processes.shows_host) {
        (false, _) => Check::ok("container", "Not in a container"),
        (true, true) => Check::ok("container", "In a container that sees the host's processes"),
        (true, false) => Check::limited(
            "container",
            "In a container with its own pids, so loads that are summed from processes miss the host's",
            "Start it with --pid=host, or mount the host's /proc and /sys below a folder and give that to --root.",
        ),
    }
}

/// `None` if it can be read.
fn debugfs_refusal(machine: &Machine) -> Option<ErrorKind> {
    match std::fs::read_dir(machine.root.at("sys/kernel/debug").path()) {
        Ok(mut entries) => entries.next().is_none().then_some(ErrorKind::NotFound),
        Err(error) => Some(error.kind()),
    }
}

pub fn debugfs_fix(machine: &Machine) -> &'static str {
    match debugfs_refusal(machine) {
        _ if machine.in_container => {
            "Start the container as root, with -v /sys/kernel/debug:/sys/kernel/debug:ro. It need not be privileged."
        }
        Some(ErrorKind::PermissionDenied) => "Run gpuscope with sudo.",
        Some(_) => "sudo mount -t debugfs none /sys/kernel/debug",
        None => "The driver has put nothing there. Look for its errors in `dmesg`.",
    }
}

pub fn debugfs(machine: &Machine) -> Check {
    let is_in_debugfs = |folder: Node| folder.name() == "gc";
    let is_needed = machine.monitor.devices.iter().any(|device| device.is_npu())
        || (machine.has_driver("galcore") && machine.monitor.drivers.galcore.statistics().is_none_or(is_in_debugfs));
    let found = match debugfs_refusal(machine) {
        None => return Check::ok("debugfs", "It can be read"),
        Some(ErrorKind::PermissionDenied) => "Only root can read it",
        Some(_) => "It is not mounted",
    };
    match is_needed {
        true => Check::missing("debugfs", found, debugfs_fix(machine)),
        false => Check::ok("debugfs", format!("{found}, and no driver here needs it")),
    }
}
