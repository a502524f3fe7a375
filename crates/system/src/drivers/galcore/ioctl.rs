//! Reads a register through the driver. Its argument changes between releases, and in a wrong layout the same bytes
//! would be another command, so only builds whose source has been checked are served.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

const INTERFACE: u32 = 30000;
const OK: u32 = 0;
const CHIP_NOT_READY: u32 = 11;

/// `gcsHAL_INTERFACE`, which starts with the command and the kind of hardware. Offsets are in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    bytes: usize,
    read_register: u32,
    hardware_3d: u32,
    status_at: usize,
    /// The value follows the address.
    address_at: usize,
}

const V6_2_EARLY: Layout = Layout { bytes: 400, read_register: 21, hardware_3d: 1, status_at: 12, address_at: 40 };
const V6_2_LATE: Layout = Layout { read_register: 22, ..V6_2_EARLY };
const V6_4_FIRST: Layout = Layout { bytes: 424, read_register: 29, hardware_3d: 1, status_at: 12, address_at: 32 };
const V6_4: Layout = Layout { hardware_3d: 2, ..V6_4_FIRST };
const V6_4_11: Layout = Layout { bytes: 384, status_at: 16, address_at: 40, ..V6_4 };

/// From `offsetof` on each release's headers in Freescale/kernel-module-imx-gpu-viv, with its Kbuild's profiler on.
const RELEASES: [(&str, Layout); 16] = [
    ("6.2.2.93313", V6_2_EARLY),
    ("6.2.4.p1.150331", V6_2_EARLY),
    ("6.2.4.p2.163672", V6_2_LATE),
    ("6.2.4.p4.190076", V6_2_LATE),
    ("6.4.0.p1.228766", V6_4_FIRST),
    ("6.4.0.p2.234062", V6_4),
    ("6.4.3.p0.286725", V6_4),
    ("6.4.3.p1.305572", V6_4),
    ("6.4.3.p2.336687", V6_4),
    ("6.4.3.p4.398061", V6_4),
    ("6.4.11.p1.608260", V6_4_11),
    ("6.4.11.p1.658245", V6_4_11),
    ("6.4.11.p2.684571", V6_4_11),
    ("6.4.11.p2.711242", V6_4_11),
    ("6.4.11.p2.745085", V6_4_11),
    ("6.4.11.p3.1049711", V6_4_11),
];

pub fn is_checked_release(release: &str) -> bool {
    Layout::of(release).is_some()
}

impl Layout {
    pub fn of(release: &str) -> Option<Self> {
        RELEASES.iter().find(|(known, _)| *known == release).map(|&(_, layout)| layout)
    }

    /// A register of the first core, or `None` while that is powered down.
    pub fn read(self, device: &File, address: u32) -> io::Result<Option<u32>> {
        let mut interface = [0u32; 128];
        interface[..2].copy_from_slice(&[self.read_register, self.hardware_3d]);
        // So that a refusal that leaves the status alone does not pass for a reading.
        (interface[self.status_at / 4], interface[self.address_at / 4]) = (u32::MAX, address);
        let (place, bytes) = (interface.as_mut_ptr() as u64, self.bytes as u64);
        // SAFETY: the argument is the input's and the output's address and size, and the buffer is larger than both.
        if unsafe { libc::ioctl(device.as_raw_fd(), INTERFACE as _, [place, bytes, place, bytes].as_ptr()) } < 0 {
            return Err(io::Error::last_os_error());
        }
        match interface[self.status_at / 4] {
            OK => Ok(Some(interface[self.address_at / 4 + 1])),
            CHIP_NOT_READY => Ok(None),
            status => Err(io::Error::other(format!("the driver answered with status {}", status as i32))),
        }
    }
}
