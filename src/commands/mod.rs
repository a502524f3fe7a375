pub mod demo;
pub mod dump;
pub mod record;
pub mod report;
