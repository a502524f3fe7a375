//! How busy each unit of the 3D core is, and what its front end does, from sampling two registers.

use std::fs::{File, OpenOptions};
use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use super::files::CoreInfo;
use super::ioctl::Layout;
use crate::{Node, Reading, Usage};

const IDLE_STATE: u32 = 0x004;
const DMA_STATE: u32 = 0x660;
/// About 100 a second, and no multiple of a frame's time.
const PERIOD: Duration = Duration::from_micros(9700);
/// Its idle register means something else.
const GC600: u32 = 0x600;

/// By their bit, which is set while the unit is idle.
const UNITS: [&str; 15] = ["FE", "DE", "PE", "SH", "PA", "SE", "RA", "TX", "VG", "IM", "FP", "TS", "BL", "BP", "MC"];
const AXI_LOW_POWER: u32 = 1 << 31;

/// A state machine's name, its lowest bit and mask, and the hardware's names for its states.
const MACHINES: [(&str, u32, u32, &str); 6] = [
    (
        "command",
        0,
        31,
        "IDLE DEC ADR0 LOAD0 ADR1 LOAD1 3DADR 3DCMD 3DCNTL 3DIDXCNTL INITREQDMA DRAWIDX DRAW 2DRECT0 2DRECT1 2DDATA0 \
         2DDATA1 WAITFIFO WAIT LINK END STALL",
    ),
    ("command_dma", 8, 3, "IDLE START REQ END"),
    ("fetch", 10, 3, "IDLE RAMVALID VALID"),
    ("request_dma", 12, 3, "IDLE WAITIDX CAL"),
    ("calculation", 14, 3, "IDLE LDADR IDXCALC"),
    ("vertex_request", 16, 3, "IDLE CKCACHE MISS"),
];

#[derive(Default)]
struct Tally {
    samples: u32,
    busy: [u32; UNITS.len()],
    axi_low_power: u32,
    states: [[u32; 32]; MACHINES.len()],
    error: Option<io::Error>,
}

impl Tally {
    /// A core that is powered down has every unit idle, and every machine in its first state.
    fn add(&mut self, idle: Option<u32>, dma: Option<u32>) {
        let (idle, dma) = (idle.unwrap_or(u32::MAX), dma.unwrap_or(0));
        self.samples += 1;
        self.busy.iter_mut().enumerate().for_each(|(bit, count)| *count += !idle >> bit & 1);
        self.axi_low_power += u32::from(idle & AXI_LOW_POWER != 0);
        for (counts, (_, shift, mask, _)) in self.states.iter_mut().zip(MACHINES) {
            counts[(dma >> shift & mask) as usize] += 1;
        }
    }
}

/// Its thread ends when it is dropped.
pub struct Sampler(Arc<Mutex<Tally>>);

impl Sampler {
    /// An error says why not.
    pub fn start(root: &Node, release: Option<&str>, core: Option<&CoreInfo>) -> Result<Self, String> {
        let release = release.ok_or("the driver's release is unknown")?;
        let layout = Layout::of(release).ok_or_else(|| format!("the layout of release {release} is not known"))?;
        if !core.is_some_and(|core| core.name == "3d" && core.model != GC600) {
            return Err("they are known only for a first core that is a 3D one, other than the GC600".into());
        }
        // A container has the host's `sys` below the root, but the node at its usual place.
        let below_root = root.at("dev/galcore");
        let path = if below_root.exists() || root.is_saved() { below_root.path() } else { "/dev/galcore".as_ref() };
        let device = OpenOptions::new().read(true).write(true).open(path);
        let device = device.map_err(|error| format!("{}: {error}", path.display()))?;
        let tally = Arc::default();
        let shared = Arc::downgrade(&tally);
        std::thread::Builder::new()
            .spawn(move || sample(&device, layout, &shared))
            .map_err(|error| error.to_string())?;
        Ok(Self(tally))
    }

    /// Adds the shares since the last call.
    pub fn take(&self, reading: &mut Reading) {
        let mut shared = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = &shared.error {
            return reading.notes.push(format!("Registers cannot be read: {error}."));
        }
        let tally = std::mem::take(&mut *shared);
        let share = |count: u32| Usage::percent(Some(f64::from(count) * 100.0 / f64::from(tally.samples)));
        let units = UNITS.into_iter().zip(tally.busy).chain([("AXI_low_power", tally.axi_low_power)]);
        reading.units = units.map(|(name, count)| (name.into(), share(count))).collect();
        for (counts, (machine, _, _, names)) in tally.states.iter().zip(MACHINES) {
            let names: Vec<_> = names.split(' ').collect();
            let unnamed = ("unknown", counts[names.len()..].iter().sum());
            let states = names.iter().copied().zip(counts.iter().copied()).chain([unnamed]);
            reading.dma_states.extend(states.map(|(state, count)| (format!("{machine}/{state}"), share(count))));
        }
    }
}

fn sample(device: &File, layout: Layout, shared: &Weak<Mutex<Tally>>) {
    while let Some(tally) = shared.upgrade() {
        let registers = layout.read(device, IDLE_STATE).and_then(|idle| Ok((idle, layout.read(device, DMA_STATE)?)));
        let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
        match registers {
            Ok((idle, dma)) => tally.add(idle, dma),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return tally.error = Some(error),
        }
        drop(tally);
        std::thread::sleep(PERIOD);
    }
}
