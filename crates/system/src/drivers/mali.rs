//! Panfrost and Panthor count busy time only while their `profiling` switch is on. It is off to save power.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Device, Node, Reading};

/// Panthor's switch is a mask, in which this bit is the time. Panfrost's is 0 or 1.
const PANTHOR_TIME: u32 = 2;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}; it takes root, and in a container a writable /sys", .path.display())]
pub struct SwitchError {
    path: PathBuf,
    source: io::Error,
}

/// The switch's file, its value, and the bits that it needs.
fn switch(device: &Device) -> Option<(Node, u32, u32)> {
    let needed = match &*device.driver {
        "panfrost" => 1,
        "panthor" => PANTHOR_TIME,
        _ => return None,
    };
    let folder = device.folder.as_ref()?;
    // Before Linux 6.10 it was in debugfs, under the card's number.
    let old = device.card.iter().map(|card| folder.at(format!("sys/kernel/debug/dri/{}/profile", &card.name()[4..])));
    let by_driver = folder.at(format!("sys/bus/platform/drivers/{}/{}/profiling", device.driver, device.id));
    let mut files = [folder.join("profiling"), by_driver].into_iter().chain(old);
    files.find_map(|file| file.number().map(|value| (file, value, needed)))
}

/// The switch's file, if it is off.
pub fn switched_off(device: &Device) -> Option<Node> {
    switch(device).filter(|&(_, value, needed)| value & needed == 0).map(|(file, ..)| file)
}

pub(super) fn read(device: &Device, reading: &mut Reading) {
    if switched_off(device).is_some() {
        reading.notes.push("Busy time is not counted while profiling is off; --mali-profiling turns it on.".into());
    }
}

/// Keeps the switches on, and puts them back when it is dropped.
#[derive(Default)]
pub struct Profiling(Vec<(PathBuf, u32)>);

impl Profiling {
    pub fn switch_on(root: &Node) -> Result<Self, SwitchError> {
        let devices = crate::discover::discover(root, &mut Default::default());
        let mut changed = Self::default();
        for (file, value, needed) in devices.iter().filter_map(switch).filter(|&(_, value, needed)| value & needed == 0)
        {
            let path = file.path().to_owned();
            write(&path, value | needed).map_err(|source| SwitchError { path: path.clone(), source })?;
            changed.0.push((path, value));
        }
        Ok(changed)
    }
}

impl Drop for Profiling {
    fn drop(&mut self) {
        // It fails only if the device is gone.
        self.0.iter().for_each(|(path, value)| _ = write(path, *value));
    }
}

fn write(path: &Path, value: u32) -> io::Result<()> {
    OpenOptions::new().write(true).truncate(true).open(path)?.write_all(format!("{value}\n").as_bytes())
}
