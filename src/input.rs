//! The INPUT and FILTER arguments that the reading commands share.

mod job;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use gpuscope_analysis::{Filter, Selection};
use gpuscope_trace::Reader;

use crate::{print, time};

#[derive(clap::Args, Default)]
pub struct Input {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub filter: FilterArguments,
}

#[derive(clap::Args, Default)]
pub struct Files {
    /// A .scope file or another tool's trace; or a job's ranks, or their folder [default: the newest .scope file here]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
}

#[derive(clap::Args, Default)]
pub struct FilterArguments {
    /// Leave out what starts before this time, such as 500ms, from the start of the recording
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    from: Option<Duration>,
    /// Leave out what starts at this time or later
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    to: Option<Duration>,
    /// Keep only these frames: 41, 40-49 or 100-
    #[arg(long, value_name = "SPAN", value_parser = time::parse_span)]
    frames: Option<RangeInclusive<u64>>,
    /// Keep only what lies in the ranges, regions, debug groups or labels with this name
    #[arg(long, value_name = "NAME")]
    range: Option<String>,
    /// Keep only this process
    #[arg(short, long)]
    pid: Option<u32>,
}

impl Input {
    pub fn whole(path: &Path) -> Self {
        Self { files: Files { inputs: vec![path.into()] }, ..Self::default() }
    }

    pub fn open(&self) -> Result<(Reader, Selection)> {
        let filter = self.filter.checked()?;
        let reader = self.files.open()?;
        let selection = Selection::new(&reader, &filter)?;
        Ok((reader, selection))
    }
}

impl Files {
    pub fn open(&self) -> Result<Reader> {
        match &self.inputs[..] {
            [] => read(&newest_recording()?),
            [path] => read(path),
            paths => job::of_files(paths),
        }
    }
}

impl FilterArguments {
    pub fn checked(&self) -> Result<Filter> {
        if self.from.zip(self.to).is_some_and(|(from, to)| from > to) {
            return Err(clap::Error::raw(ErrorKind::ValueValidation, "--from must not be later than --to").into());
        }
        let ns = |time: Duration| time.as_nanos() as u64;
        let (frames, range) = (self.frames.clone(), self.range.clone());
        Ok(Filter { from_ns: self.from.map(ns), to_ns: self.to.map(ns), pid: self.pid, process: None, frames, range })
    }
}

/// One INPUT.
pub fn read(path: &Path) -> Result<Reader> {
    let reader = if path.is_dir() { read_folder(path) } else { read_file(path) };
    reader.with_context(|| format!("cannot read {}", path.display()))
}

fn read_folder(path: &Path) -> Result<Reader> {
    match gpuscope_formats::import_folder(path)? {
        Some(converted) => Ok(Reader::from_file(converted)?),
        None => job::of_folder(path),
    }
}

fn read_file(path: &Path) -> Result<Reader> {
    Ok(match gpuscope_formats::import(path)? {
        Some(converted) => Reader::from_file(converted)?,
        None => Reader::open(path)?,
    })
}

pub fn newest_recording() -> Result<PathBuf> {
    let names = std::fs::read_dir(".").context("cannot list the current folder")?.flatten();
    let recordings = names.map(|entry| PathBuf::from(entry.file_name())).filter_map(|path| {
        let found = path.extension().filter(|&extension| extension == "scope").and_then(|_| path.metadata().ok())?;
        // File times are coarse, and of two equal ones the numbered name came later.
        found.is_file().then(|| (found.modified().ok(), path.as_os_str().len(), path))
    });
    let (.., path) = recordings
        .max()
        .context("there is no .scope file in this folder; name one, or make one with: gpuscope record -- COMMAND")?;
    print::status(format_args!("reading {}", path.display()));
    Ok(path)
}
