//! Each scenario runs on formats of our own and, with `GPUSCOPE_CORPUS`, on those of each real kernel that has its events.

mod drivers;
mod fields;
mod limits;
mod rig;
mod scheduler;
