//! Several files as one job: which of a folder's files are its ranks, and whether they belong together.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpuscope_formats::ImportError;
use gpuscope_trace::{Member, Reader};

use super::read_file;

const LISTED_NAMES: usize = 12;
/// Ranks without a job's id are taken for one job unless one ended this long before another began. Hosts' clocks differ.
const APART_NS: u64 = 60_000_000_000;

type Opened = (PathBuf, Result<Reader>);

/// Files that the user has named need not be ranks: a client and its server will do.
pub fn of_files(paths: &[PathBuf]) -> Result<Reader> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths {
        let found = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if found.is_dir() {
            bail!("{} is a folder; give it alone, or name the files in it", path.display());
        }
        if seen.insert((found.dev(), found.ino())) {
            files.push(open(path.clone()));
        }
    }
    if let Some(conflict) = conflict(&readable(&files)) {
        bail!("these are not the ranks of one job: {conflict}. To compare two runs, use: gpuscope diff BEFORE AFTER");
    }
    join(files)
}

pub fn of_folder(folder: &Path) -> Result<Reader> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.is_file() && !name(path).starts_with('.'));
    paths.sort();
    let mut files: Vec<_> = paths.into_iter().map(open).collect();
    let refusal = files.iter().find_map(|(path, file)| Some(format!("; {}: {}", name(path), import_error(file)?)));
    leave_out_strays(&mut files);
    if files.is_empty() {
        bail!("it is a folder with no recording or trace in it{}", refusal.unwrap_or_default());
    }
    let traces = readable(&files);
    let rankless = traces.iter().find(|(_, file)| file.ranks().is_empty()).filter(|_| traces.len() > 1);
    let reason = rankless.map(|(path, _)| format!("{} has no rank", name(path)));
    if let Some(reason) = reason.or_else(|| conflict(&traces)).or_else(|| apart(&traces)) {
        let mut names: Vec<_> = traces.iter().take(LISTED_NAMES).map(|(path, _)| name(path)).collect();
        names.extend((traces.len() > LISTED_NAMES).then(|| format!("and {} more", traces.len() - LISTED_NAMES)));
        bail!("its traces are not the ranks of one job: {reason}. Name those that you want of: {}", names.join(", "));
    }
    join(files)
}

/// A job leaves logs and settings beside its traces. A file that cannot be read was meant to be a trace if it is named
/// as they are, unless it is plainly something else.
fn leave_out_strays(files: &mut Vec<Opened>) {
    // `[]` is a Chrome trace too.
    let has_content = |file: &Reader| !file.ranks().is_empty() || file.blocks().iter().any(|it| it.extent.has_times());
    let traces = readable(files).into_iter().filter(|(_, file)| has_content(file));
    let endings: BTreeSet<_> = traces.filter_map(|(path, _)| ending(path)).collect();
    files.retain(|(path, file)| match file {
        _ if path.extension() == Some("scope".as_ref()) => true,
        Ok(file) => has_content(file),
        Err(_) if matches!(import_error(file), Some(ImportError::Unread(_))) => false,
        Err(_) => ending(path).is_some_and(|ending| endings.contains(&ending)),
    });
}

/// What follows the last number in its name, which for a job's files is a rank, a pid or a time.
fn ending(path: &Path) -> Option<String> {
    Some(name(path).rsplit_once(|character: char| character.is_ascii_digit())?.1.into())
}

fn import_error(file: &Result<Reader>) -> Option<&ImportError> {
    file.as_ref().err()?.downcast_ref()
}

fn open(path: PathBuf) -> Opened {
    gpuscope_recorder::launch::allow_many_descriptors();
    let file = read_file(&path);
    (path, file)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn readable(files: &[Opened]) -> Vec<(&Path, &Reader)> {
    files.iter().filter_map(|(path, file)| Some((&**path, file.as_ref().ok()?))).collect()
}

fn job(file: &Reader) -> Option<&str> {
    file.definitions().processes.values().find_map(|process| process.job.as_deref())
}

fn conflict(files: &[(&Path, &Reader)]) -> Option<String> {
    let mut ranks: Vec<_> =
        files.iter().flat_map(|&(path, file)| file.ranks().into_iter().map(move |rank| (rank, path))).collect();
    ranks.sort();
    if let Some(&[(rank, one), (_, other)]) = ranks.array_windows().find(|[one, other]| one.0 == other.0) {
        return Some(format!("{} and {} are both rank {rank}", name(one), name(other)));
    }
    let mut jobs =
        files.iter().filter(|(_, file)| !file.ranks().is_empty()).filter_map(|&(path, file)| Some((path, job(file)?)));
    let (one, its_job) = jobs.next()?;
    let (other, other_job) = jobs.find(|&(_, job)| job != its_job)?;
    Some(format!("{} is of job {its_job}, and {} of job {other_job}", name(one), name(other)))
}

fn apart(files: &[(&Path, &Reader)]) -> Option<String> {
    files.iter().any(|(_, file)| job(file).is_none()).then_some(())?;
    let spans = Reader::spans(&files.iter().map(|&(_, file)| file).collect::<Vec<_>>());
    let spans = spans.iter().zip(files).filter_map(|(span, &(path, _))| Some(((*span)?, path)));
    let ([_, end], early) = spans.clone().min_by_key(|([_, end], _)| *end)?;
    let ([start, _], late) = spans.max_by_key(|([start, _], _)| *start)?;
    (start.saturating_sub(end) > APART_NS).then(|| format!("{} ended long before {} began", name(early), name(late)))
}

/// A file that cannot be read becomes a note, unless none can.
fn join(mut files: Vec<Opened>) -> Result<Reader> {
    if files.len() == 1 || files.iter().all(|(_, file)| file.is_err()) {
        let (path, file) = files.swap_remove(0);
        return file.with_context(|| format!("cannot read {}", path.display()));
    }
    let member = |(path, file): Opened| Member { name: name(&path), file: file.map_err(|error| format!("{error:#}")) };
    Ok(Reader::join(files.into_iter().map(member).collect()))
}
