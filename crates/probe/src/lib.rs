//! The library that runs inside the traced program: a folder per API over one small core.
//!
//! It is a guest. The program must behave as it does untraced, and a fault of ours stops tracing, never the program.

// The whole crate is a foreign-function boundary, apart from the modules that say otherwise.
#![allow(unsafe_code)]

#[forbid(unsafe_code)]
mod address_map;
mod allocations;
mod callgrind;
mod capture;
mod cuda;
#[forbid(unsafe_code)]
mod device_key;
mod facts;
mod frames;
mod gl;
mod graphics;
mod guard;
mod hash;
mod instrument;
mod libraries;
mod memory;
mod nvtx;
mod opencl;
mod openmp;
mod process;
mod sites;
mod thread;
mod tickets;
mod vulkan;
