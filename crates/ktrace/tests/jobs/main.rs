//! Each scenario runs on formats of our own and, with `GPUSCOPE_CORPUS`, on each real kernel's that has its events.

mod drivers;
mod fields;
mod limits;
mod rig;
mod scheduler;
