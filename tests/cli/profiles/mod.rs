//! Reading what instrumentation recorded.

mod clean_times;
mod faults;
mod figures;
mod made;
mod real;
mod representative;
mod routes;
