//! A small heat simulation with a common mistake: it copies the whole grid to the host and back on every step,
//! though only the last step's result is used.

use crate::Error;
use crate::error::first_success;
use crate::opencl::{Device, Loader, OPENCL, Stencil};

const CELLS: usize = 1 << 20;
const STEPS: usize = 100;
/// All of it starts in the middle cell, and cannot reach the ends within the steps.
const HEAT: f32 = 1000.0;

const SOURCE: &std::ffi::CStr = c"
__kernel void diffuse(__global const float *now, __global float *next) {
    size_t cell = get_global_id(0);
    next[cell] = 0.25f * now[cell - 1] + 0.5f * now[cell] + 0.25f * now[cell + 1];
}";

/// The number of the platform with the first GPU that can build the kernel, or else with any device that can.
pub fn find() -> Result<usize, Error> {
    let loader = Loader::open()?;
    set_up(&loader, loader.devices(None), &[0.0; 3]).map(|(_, platform)| platform)
}

pub fn run(platform: usize) -> Result<(), Error> {
    let loader = Loader::open()?;
    let mut grid = vec![0.0; CELLS + 2];
    grid[CELLS / 2] = HEAT;
    let (stencil, _) = set_up(&loader, loader.devices(Some(platform)), &grid)?;
    for _ in 0..STEPS {
        stencil.upload(&grid)?;
        stencil.step()?;
        stencil.download(&mut grid)?;
    }
    let heat: f32 = grid.iter().sum();
    let has_spread = grid[CELLS / 2] < HEAT / 10.0;
    if (heat - HEAT).abs() < 1.0 && has_spread { Ok(()) } else { Err(Error::WrongResult) }
}

fn set_up<'a>(loader: &'a Loader, devices: Vec<Device>, grid: &[f32]) -> Result<(Stencil<'a>, usize), Error> {
    let on = |device: &Device| Ok((Stencil::new(loader, device, SOURCE, c"diffuse", grid)?, device.platform));
    first_success(devices.iter().map(on), Error::NoDevice(&OPENCL))
}
