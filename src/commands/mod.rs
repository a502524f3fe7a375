pub mod demo;
pub mod diff;
pub mod doctor;
pub mod dump;
pub mod export;
mod instrument;
pub mod manual;
pub mod query;
pub mod record;
pub mod replay;
pub mod report;
pub mod serve;
pub mod stat;
pub mod top;
pub mod view;

/// The exit code of a gate that has tripped.
const TRIPPED: u8 = 3;

/// For reading a recording. Each thread holds a decoded block, and more than a few gain little.
fn threads() -> anyhow::Result<rayon::ThreadPool> {
    const MOST: usize = 8;
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?)
}
