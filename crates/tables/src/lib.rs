//! A recording as plain tables, for SQL and for Parquet.
