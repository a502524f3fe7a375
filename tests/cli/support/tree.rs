//! Machines that exist only as files, for `--root`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gpuscope_monitor::Monitor;
use gpuscope_system::{Extras, Node};
use serde_json::Value;

use super::Sandbox;

/// A folder of other people's data, or `None` after saying that the test is skipped.
pub fn corpus(folder: &str) -> Option<PathBuf> {
    let corpus = std::env::var_os("GPUSCOPE_CORPUS").map(|corpus| Path::new(&corpus).join(folder));
    if corpus.is_none() {
        // Past the harness, which shows only the output of tests that fail.
        std::io::Write::write_all(&mut std::io::stderr(), b"skipped: GPUSCOPE_CORPUS is not set\n").unwrap();
    }
    corpus
}

impl Sandbox {
    /// Replaces the file in one step, as a reader would see it in sysfs.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let (aside, path) = (self.path("aside"), self.path(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&aside, content).unwrap();
        fs::rename(aside, path).unwrap();
    }

    /// `files` are `name=content`, apart by blanks.
    pub fn write_all(&self, folder: &str, files: &str) {
        for (name, content) in files.split_whitespace().map(|file| file.split_once('=').unwrap()) {
            self.write(&format!("{folder}/{name}"), format!("{content}\n"));
        }
    }

    pub fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        _ = fs::remove_file(self.path(path));
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_dir_all(self.path(path)).or_else(|_| fs::remove_file(self.path(path))).unwrap();
    }

    /// Adds a device with the links that the kernel makes, and returns its folder. An id with a colon is a PCI address.
    pub fn card(&self, number: u32, driver: &str, id: &str) -> String {
        let folder = format!("sys/devices/bus/{id}");
        let address = if id.contains(':') { format!("PCI_SLOT_NAME={id}\n") } else { String::new() };
        self.write(&format!("{folder}/uevent"), format!("DRIVER={driver}\n{address}"));
        for (node, minor) in [(format!("card{number}"), number), (format!("renderD{}", 128 + number), 128 + number)] {
            self.write(&format!("{folder}/drm/{node}/dev"), format!("226:{minor}\n"));
            self.link(&format!("{folder}/drm/{node}/device"), &format!("../../../{id}"));
            self.link(&format!("sys/class/drm/{node}"), &format!("../../devices/bus/{id}/drm/{node}"));
        }
        folder
    }

    pub fn process(&self, pid: u32, name: &str, started: u64) {
        self.write(&format!("proc/{pid}/comm"), format!("{name}\n"));
        self.write(&format!("proc/{pid}/stat"), format!("{pid} ({name}) S {}{started} 0 0\n", "0 ".repeat(18)));
    }

    /// Gives a process a descriptor on the render node of that card.
    pub fn client(&self, pid: u32, descriptor: u32, card: u32, fdinfo: &str) {
        self.write(&format!("proc/{pid}/fdinfo/{descriptor}"), fdinfo);
        if !self.path(&format!("proc/{pid}/fd/{descriptor}")).is_symlink() {
            self.link(&format!("proc/{pid}/fd/{descriptor}"), &format!("/dev/dri/renderD{}", 128 + card));
        }
    }

    /// One sample of this tree.
    pub fn top(&self, options: &[&str]) -> Value {
        let printed = self.gpuscope(&[&["top", "--root", ".", "--json", "-n", "1", "-d", "10ms"], options].concat());
        printed.json()
    }
}

/// A monitor of a tree, whose time passes only when the test says so.
pub struct Sampled {
    monitor: Monitor,
    now: Arc<Mutex<Instant>>,
}

impl Sampled {
    pub fn start(tree: &Sandbox) -> Self {
        let now = Arc::new(Mutex::new(Instant::now()));
        let clock = now.clone();
        let mut monitor =
            Monitor::with_clock(&Node::root(tree.path("")), Extras::default(), move || *clock.lock().unwrap());
        monitor.sample();
        Self { monitor, now }
    }

    pub fn after_seconds(&mut self, seconds: u64) -> Value {
        *self.now.lock().unwrap() += Duration::from_secs(seconds);
        serde_json::to_value(self.monitor.sample()).unwrap()
    }
}
