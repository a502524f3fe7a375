//! A small heat simulation with a common mistake: it copies the whole grid to the host and back on every step,
//! though only the last step's result is used.

#[allow(unsafe_code)]
pub mod cuda;
#[allow(unsafe_code)]
mod opencl;

pub use opencl::Error;
use opencl::{Loader, Simulation};

const CELLS: usize = 1 << 20;
const STEPS: usize = 100;
/// All of it starts in the middle cell, and cannot reach the ends within the steps.
const HEAT: f32 = 1000.0;

const SOURCE: &std::ffi::CStr = c"
__kernel void diffuse(__global const float *now, __global float *next) {
    size_t cell = get_global_id(0);
    next[cell] = 0.25f * now[cell - 1] + 0.5f * now[cell] + 0.25f * now[cell + 1];
}";

/// Runs on the first GPU that can build the kernel, or else on any device that can.
pub fn run() -> Result<(), Error> {
    let loader = Loader::open()?;
    let mut grid = vec![0.0; CELLS + 2];
    grid[CELLS / 2] = HEAT;
    let mut refusal = Error::NoDevice;
    for device in loader.devices() {
        match Simulation::new(&loader, device, SOURCE, c"diffuse", &grid) {
            Ok(simulation) => return simulate(&simulation, &mut grid),
            Err(error) => refusal = error,
        }
    }
    Err(refusal)
}

/// The devices that it could run on.
pub fn device_names() -> Result<Vec<String>, Error> {
    let loader = Loader::open()?;
    let names: Vec<_> = loader.devices().iter().map(|device| loader.name(device)).collect();
    if names.is_empty() { Err(Error::NoDevice) } else { Ok(names) }
}

fn simulate(simulation: &Simulation, grid: &mut [f32]) -> Result<(), Error> {
    for _ in 0..STEPS {
        simulation.upload(grid)?;
        simulation.step()?;
        simulation.download(grid)?;
    }
    let heat: f32 = grid.iter().sum();
    let has_spread = grid[CELLS / 2] < HEAT / 10.0;
    if (heat - HEAT).abs() < 1.0 && has_spread { Ok(()) } else { Err(Error::WrongResult) }
}
