//! A recording as the plain tables that `docs/query.md` describes. One definition, in `model`, serves [`sql`] and
//! [`parquet`].

mod cell;
mod model;
pub mod parquet;
mod source;
pub mod sql;
mod table;

pub use cell::Kind;
pub use model::tables;
pub use table::{Column, Table};
