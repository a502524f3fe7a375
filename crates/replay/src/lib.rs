//! Makes a recording's OpenGL calls again, through EGL and without a display.
//!
//! A recording is not trusted. A call that could make the driver read or write beyond what it is given is skipped.

mod call;
mod context;
#[allow(unsafe_code)]
mod driver;
mod error;
mod image;
mod log;
mod player;
mod registry;
mod snapshots;
mod source;
#[allow(unsafe_code)]
pub mod watch;
mod window;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use gpuscope_trace::Reader;

use crate::driver::{Display, Probe};
pub use crate::error::Error;
use crate::player::Player;
pub use crate::snapshots::{Comparison, Difference};
use crate::source::Subject;
use crate::window::Windows;

pub struct Options {
    pub pid: Option<u32>,
    /// Those that are timed, saved, compared and looped. The ones before them are played too.
    pub frames: RangeInclusive<u64>,
    /// How often those are played.
    pub passes: u64,
    /// For each pixel of a window, in place of the recorded number.
    pub samples: Option<u8>,
    pub snapshots: Option<PathBuf>,
    pub compare: Option<PathBuf>,
}

pub enum Event<'a> {
    Warning { call: u64, function: &'a str, message: &'a str },
    Differs(&'a Difference),
}

#[derive(Default)]
pub struct Outcome {
    /// `None` if no context was used.
    pub renderer: Option<String>,
    /// The chosen frames, counted in each pass, and their time without snapshots.
    pub frames: u64,
    pub elapsed: Duration,
    /// Calls that were not made.
    pub skipped: u64,
    /// Warnings that were left out.
    pub untold: u64,
    pub comparison: Comparison,
}

/// The driver takes a while to load, and can do so while the recording is being opened.
pub struct Driver(Result<&'static Display, Error>);

impl Driver {
    /// For a profile, this process is the command of a recorder.
    pub fn load(is_profiled: bool) -> Self {
        Self(is_profiled.then(|| Probe::find().ok_or(Error::NoProbe)).transpose().and_then(Display::open))
    }
}

/// Whether the recording is one that could be replayed.
pub fn check(reader: &Reader, pid: Option<u32>) -> Result<(), Error> {
    Subject::choose(reader, pid).map(drop)
}

pub fn replay(
    driver: Driver,
    reader: &Reader,
    options: &Options,
    mut tell: impl FnMut(Event),
) -> Result<Outcome, Error> {
    let subject = Subject::choose(reader, options.pid)?;
    let windows = Windows::new(driver.0?, options.samples.map(|samples| if samples > 1 { samples.into() } else { 0 }));
    let outcome = Player::new(options, &subject, &player::plans(&subject), windows, &mut tell)?.run();
    watch::position().clear();
    outcome
}
