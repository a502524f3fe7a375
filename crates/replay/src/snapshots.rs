//! Saves frames, and compares them with those that were saved earlier.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::image::Image;

pub struct Snapshots<'a> {
    pub save: Option<&'a Path>,
    pub compare: Option<&'a Path>,
}

/// A frame that is not as it was.
pub struct Difference {
    pub frame: u64,
    /// Its earlier width and height, and its present ones.
    pub sizes: [[usize; 2]; 2],
    pub pixels: u64,
    /// In one channel, of 255.
    pub largest_step: u8,
    pub image: PathBuf,
}

fn failed<'a>(verb: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |source| Error::Image { verb, path: path.into(), source }
}

fn file_name(frame: u64) -> String {
    format!("{frame:06}.png")
}

impl Snapshots<'_> {
    pub fn are_wanted(&self) -> bool {
        self.save.or(self.compare).is_some()
    }

    pub fn prepare(&self) -> Result<(), Error> {
        self.save.map_or(Ok(()), |folder| std::fs::create_dir_all(folder).map_err(failed("create", folder)))
    }

    /// Those among `frames` that were saved earlier, in order.
    pub fn earlier(&self, frames: &RangeInclusive<u64>) -> Result<Vec<u64>, Error> {
        let Some(folder) = self.compare else { return Ok(Vec::new()) };
        let frame = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            name.strip_suffix(".png")?.parse().ok().filter(|&frame| name == file_name(frame) && frames.contains(&frame))
        };
        let mut found = Vec::from_iter(folder.read_dir().map_err(failed("list", folder))?.flatten().filter_map(frame));
        found.sort_unstable();
        Ok(found)
    }

    pub fn save(&self, frame: u64, image: &Image) -> Result<(), Error> {
        let Some(path) = self.save.map(|folder| folder.join(file_name(frame))) else { return Ok(()) };
        image.write(&path).map_err(failed("write", &path))
    }

    /// A difference image goes with the new snapshots if there are any, so the earlier ones may be read-only.
    pub fn compare(&self, frame: u64, image: &Image) -> Result<Option<Difference>, Error> {
        let Some(folder) = self.compare else { return Ok(None) };
        let path = folder.join(file_name(frame));
        let earlier = Image::read(&path).map_err(failed("read", &path))?;
        let path = self.save.unwrap_or(folder).join(format!("{frame:06}.diff.png"));
        if earlier == *image {
            // It would be from an earlier comparison.
            _ = std::fs::remove_file(path);
            return Ok(None);
        }
        let (pixels, largest_step, marked) = image.difference(&earlier);
        marked.write(&path).map_err(failed("write", &path))?;
        Ok(Some(Difference { frame, sizes: [earlier.size, image.size], pixels, largest_step, image: path }))
    }
}
