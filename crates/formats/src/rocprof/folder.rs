//! A folder with the CSV files of one run, which may have had several processes.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::csv::{self, Files, Table};
use crate::{Content, Ending, ImportError, Output, Result, format_of};

pub struct Folder(Vec<(Table, PathBuf)>);

impl Folder {
    /// `None` unless it holds such traces and no others.
    pub fn find(folder: &Path) -> Option<Self> {
        let (mut tables, mut others) = (Vec::new(), Vec::new());
        let mut paths = paths_in(folder)?;
        // By default rocprofv3 makes a folder for the host inside the one that it is given.
        if let [only] = &paths[..] {
            paths = paths_in(only).unwrap_or(paths);
        }
        for path in paths.into_iter().filter(|path| path.is_file()) {
            let start = File::open(&path).ok().and_then(|file| Some(Content::open(&path, &file).ok()?.start));
            let start = start.unwrap_or_default();
            match csv::table(&start) {
                Some((table, _)) => tables.push((table, path)),
                None if format_of(&start).is_some() || path.extension() == Some("scope".as_ref()) => others.push(path),
                None => {}
            }
        }
        tables.sort();
        let traces = || tables.iter().filter(|(table, _)| !matches!(table, Table::Agents | Table::Unread(_)));
        // The same run may have been written in several formats.
        let is_same_run = |other: &PathBuf| {
            other.file_name().is_some_and(|name| name.to_string_lossy().contains("results."))
                && traces().any(|(_, path)| csv::prefix(path) == csv::prefix(other))
        };
        // Any JSON looks like a trace from its start, a file of settings too.
        let is_no_trace = |other: &PathBuf| matches!(crate::import(other), Err(ImportError::Unread(_)));
        (traces().next().is_some() && others.iter().all(|other| is_same_run(other) || is_no_trace(other)))
            .then_some(Self(tables))
    }

    pub fn convert(self, writer: &mut Output) -> Result<Ending> {
        let (mut files, mut count) = (Files::new(writer), 0);
        let mut processes = BTreeMap::<String, (Range<u64>, String)>::new();
        let mut seen = BTreeMap::new();
        for (table, path) in self.0 {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let Table::Unread(what) = table {
                files.rows.leave_out(&format!("files of {what}"), 1);
                continue;
            }
            // A file that lies beside its packed or edited copy would count twice.
            let stem = if table == Table::Calls { name.split(".csv").next().unwrap_or_default() } else { "" };
            if let Some(first) = seen.insert((table, csv::prefix(&path), stem.to_owned()), name.clone()) {
                return Err(ImportError::SeveralRuns(format!("{first} and {name}")));
            }
            let read =
                File::open(&path).map_err(Into::into).and_then(|file| files.read(&mut Content::open(&path, &file)?));
            count += 1;
            if let Some(span) = read.map_err(|cause| ImportError::InFolder(name.clone(), Box::new(cause)))? {
                let (all, _) = processes.entry(csv::prefix(&path)).or_insert((span.clone(), name));
                *all = all.start.min(span.start)..all.end.max(span.end);
            }
        }
        // Each run adds files to the same folder. The processes of one run overlap in time.
        let mut processes = Vec::from_iter(processes.into_values());
        processes.sort_by_key(|(span, _)| span.start);
        let mut end = None;
        for (span, name) in &processes {
            if end.is_some_and(|end| end < span.start) {
                return Err(ImportError::SeveralRuns(format!("{} and {name}", processes[0].1)));
            }
            end = end.max(Some(span.end));
        }
        files.finish(&format!("{count} of rocprofv3's CSV files"))
    }
}

fn paths_in(folder: &Path) -> Option<Vec<PathBuf>> {
    Some(folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect())
}
