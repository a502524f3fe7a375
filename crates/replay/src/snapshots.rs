//! Saves frames, and compares them with those that were saved earlier.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::image::Image;
use crate::{Error, Options};

pub struct Snapshots<'a> {
    save: Option<&'a Path>,
    compare: Option<&'a Path>,
    /// The chosen frames that were saved earlier, until they are compared.
    earlier: BTreeSet<u64>,
    found: Comparison,
}

/// Its lists are of frames, in order.
#[derive(Default)]
pub struct Comparison {
    pub compared: u64,
    pub differing: Vec<u64>,
    /// Those that have an earlier snapshot and no new one, and those that have no earlier one.
    pub not_compared: Vec<u64>,
    pub not_saved: Vec<u64>,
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

impl<'a> Snapshots<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Error> {
        let (save, compare) = (options.snapshots.as_deref(), options.compare.as_deref());
        let frame = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let frame = name.strip_suffix(".png")?.parse().ok()?;
            (name == file_name(frame) && options.frames.contains(&frame)).then_some(frame)
        };
        let entries = compare.map(|folder| folder.read_dir().map_err(failed("list", folder))).transpose()?;
        let earlier = entries.into_iter().flatten().flatten().filter_map(frame).collect();
        save.map_or(Ok(()), |folder| std::fs::create_dir_all(folder).map_err(failed("create", folder)))?;
        Ok(Self { save, compare, earlier, found: Comparison::default() })
    }

    pub fn are_wanted(&self) -> bool {
        self.save.or(self.compare).is_some()
    }

    /// There is no image of a frame that could not be read.
    pub fn take(&mut self, frame: u64, image: Option<&Image>) -> Result<Option<Difference>, Error> {
        if let Some((folder, image)) = self.save.zip(image) {
            let path = folder.join(file_name(frame));
            image.write(&path).map_err(failed("write", &path))?;
        }
        match (self.compare, image) {
            (Some(_), _) if !self.earlier.contains(&frame) => self.found.not_saved.push(frame),
            (Some(folder), Some(image)) => return self.compare(folder, frame, image),
            _ => {}
        }
        Ok(None)
    }

    /// A difference image goes with the new snapshots if there are any, so the earlier ones may be read-only.
    fn compare(&mut self, folder: &Path, frame: u64, image: &Image) -> Result<Option<Difference>, Error> {
        let path = folder.join(file_name(frame));
        let earlier = Image::read(&path).map_err(failed("read", &path))?;
        self.earlier.remove(&frame);
        self.found.compared += 1;
        let path = self.save.unwrap_or(folder).join(format!("{frame:06}.diff.png"));
        if earlier == *image {
            // It would be from an earlier comparison.
            _ = std::fs::remove_file(path);
            return Ok(None);
        }
        self.found.differing.push(frame);
        let (pixels, largest_step, marked) = image.difference(&earlier);
        marked.write(&path).map_err(failed("write", &path))?;
        Ok(Some(Difference { frame, sizes: [earlier.size, image.size], pixels, largest_step, image: path }))
    }

    pub fn finish(self) -> Comparison {
        Comparison { not_compared: self.earlier.into_iter().collect(), ..self.found }
    }
}
