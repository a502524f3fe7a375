//! Tries OpenGL and Vulkan under the probe.

use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::Check;
use gpuscope_system::Node;

use super::trial::{Api, DEVICE, Trial, obstacle};

struct Subject {
    id: &'static str,
    api: Api,
    name: &'static str,
    /// Its own program for listing devices.
    tool: &'static str,
    /// What is lost without it, where that is not all.
    lack: &'static str,
    fix_if_untraced: &'static str,
}

const SUBJECTS: [Subject; 2] = [
    Subject {
        id: "opengl",
        api: Api::Gl,
        name: "OpenGL",
        tool: "eglinfo",
        lack: ". `replay` needs it, but recording a GLX program does not",
        fix_if_untraced: "The probe enters by LD_PRELOAD; see whether a sandbox or /etc/ld.so.preload gets in its way.",
    },
    Subject {
        id: "vulkan",
        api: Api::Vulkan,
        name: "Vulkan",
        tool: "vulkaninfo",
        lack: "",
        fix_if_untraced: "The probe is an implicit layer; unset VK_LOADER_LAYERS_DISABLE and VK_IMPLICIT_LAYER_PATH.",
    },
];

pub fn checks(root: &Node, snapshot: &Snapshot, may_wake: bool) -> [Check; 2] {
    SUBJECTS.map(|subject| match obstacle(subject.name, root, snapshot, may_wake) {
        Some((reason, fix)) => Check::limited(subject.id, format!("Not tried: {reason}"), fix),
        None => check(&subject),
    })
}

fn check(&Subject { id, api, name, tool, lack, fix_if_untraced }: &Subject) -> Check {
    let trial = match Trial::run(api, &format!("a driver of {name}")) {
        Ok(trial) => trial,
        Err(error) => {
            let fix = format!("See whether `{tool}` works, and whether $TMPDIR can be written.");
            return Check::limited(id, format!("Not tried: {error:#}"), fix);
        }
    };
    match trial.ran.lines(DEVICE).join(", ") {
        names if names.is_empty() => {
            let (found, fix) = trial.failure(tool);
            Check::missing(id, found + lack, fix)
        }
        names if trial.was_traced => Check::ok(id, format!("`record` sees {name} on {names}")),
        names => {
            Check::missing(id, format!("{name} works on {names}, but `record` would see nothing"), fix_if_untraced)
        }
    }
}
