//! Uses the binary as a user would. The programs that are recorded are in `tests/programs`, and run on PoCL.

mod contents;
mod counts;
mod damage;
mod device_work;
mod diff;
mod export;
mod findings;
mod frames;
mod gl;
mod hitches;
mod kernel;
mod lifecycle;
mod monitor;
mod outputs;
mod ranks;
mod reading;
mod real_programs;
mod sampling;
mod stat;
mod support;
mod survival;
mod tables;
mod trace_cmd;
mod transparency;
mod vulkan;
