//! Reading what instrumentation recorded.

mod clean_times;
mod faults;
mod figures;
mod made;
mod representative;
mod routes;
