pub mod demo;
pub mod doctor;
pub mod dump;
pub mod manual;
pub mod record;
pub mod report;
pub mod serve;
pub mod top;
