//! The names of PCI devices, from the list that distributions ship.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

const LISTS: [&str; 3] = ["/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids"];
const VENDORS: [(&str, &str); 4] = [("1002", "AMD"), ("1022", "AMD"), ("10de", "NVIDIA"), ("8086", "Intel")];

#[derive(Default)]
pub struct PciNames(HashMap<String, String>);

impl PciNames {
    /// `id` is as in `uevent`: `1002:150E`.
    pub fn get(&mut self, id: &str) -> String {
        let look_up = |id: &String| {
            let (vendor, device) = id.split_once(':').unwrap_or_default();
            let list = LISTS.iter().find_map(|path| File::open(path).ok());
            let model = list.and_then(|list| find(BufReader::new(list), vendor, device));
            let maker = VENDORS.iter().find(|(known, _)| *known == vendor).map(|(_, name)| format!("{name} "));
            maker.unwrap_or_default() + model.as_ref().unwrap_or(id)
        };
        self.0.entry(id.to_ascii_lowercase()).or_insert_with_key(look_up).clone()
    }
}

/// The name that the device is sold under, where the list has one in brackets after the chip's.
fn find(list: impl BufRead, vendor: &str, device: &str) -> Option<String> {
    let (vendor, device) = (format!("{vendor}  "), format!("\t{device}  "));
    let lines = list.split(b'\n').map_while(Result::ok).skip_while(|line| !line.starts_with(vendor.as_bytes()));
    let mut devices = lines.skip(1).take_while(|line| matches!(line.first(), Some(b'\t' | b'#')));
    let line = devices.find(|line| line.starts_with(device.as_bytes()))?;
    let name = String::from_utf8_lossy(&line[device.len()..]);
    Some(name.split_once('[').and_then(|(_, sold)| sold.strip_suffix(']')).unwrap_or(&name).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_found_only_under_its_own_vendor() {
        let list = "1001  A\n\t0001  Wrong\n1002  B\n#\n\t0001  Chip [Card 9]\n\t0002  Plain\n1003  C\n\t0003  Wrong\n";
        let found = ["0001", "0002", "0003"].map(|device| find(list.as_bytes(), "1002", device));
        assert_eq!(found, [Some("Card 9".into()), Some("Plain".into()), None]);
    }
}
