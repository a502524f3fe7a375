//! The kernel's descriptions of its tracepoints. Nothing is ever written here.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::Node;

const PLACES: [&str; 2] = ["sys/kernel/tracing", "sys/kernel/debug/tracing"];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoTracefs {
    #[error("tracefs is not mounted")]
    NotMounted,
    #[error("this user may not read {}", .0.display())]
    Closed(PathBuf),
}

impl NoTracefs {
    pub fn fix(&self) -> String {
        match self {
            Self::NotMounted => "sudo mount -t tracefs nodev /sys/kernel/tracing; a container needs the host's, with \
                                 -v /sys/kernel/tracing:/sys/kernel/tracing:ro"
                .into(),
            Self::Closed(path) => {
                format!(
                    "Use sudo, or open it to your group: sudo mount -o remount,gid=$(id -g),mode=750 {}",
                    path.display()
                )
            }
        }
    }
}

pub struct Tracefs {
    events: Node,
}

impl Tracefs {
    pub fn find(root: &Node) -> Result<Self, NoTracefs> {
        let mut problem = NoTracefs::NotMounted;
        for place in PLACES.map(|place| root.at(place)) {
            match place.join("events/header_page").read() {
                Ok(_) => return Ok(Self { events: place.join("events") }),
                // A closed debugfs hides whether there is a tracefs within it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied && place.exists() => {
                    problem = NoTracefs::Closed(place.own_path());
                }
                Err(_) => {}
            }
        }
        Err(problem)
    }

    pub fn has(&self, system: &str) -> bool {
        self.events.join(system).exists()
    }

    pub fn systems(&self) -> Vec<String> {
        self.events("")
    }

    pub fn events(&self, system: &str) -> Vec<String> {
        let children = self.events.join(system).children();
        let mut names: Vec<_> =
            children.iter().map(Node::name).filter(|name| !["enable", "filter"].contains(name)).collect();
        names.sort_unstable();
        names.into_iter().map(String::from).collect()
    }

    pub fn format(&self, system: &str, event: &str) -> Option<String> {
        self.events.join(format!("{system}/{event}/format")).text()
    }

    pub(super) fn id(&self, system: &str, event: &str) -> Option<u64> {
        self.events.join(format!("{system}/{event}/id")).number()
    }
}
