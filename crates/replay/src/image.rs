//! Frames as RGB images, their files, and their differences.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use png::{ColorType, Transformations};

use crate::window::MAX_SIDE;

#[derive(PartialEq)]
pub struct Image {
    pub size: [usize; 2],
    /// From the top row down.
    pixels: Vec<[u8; 3]>,
}

impl Image {
    /// A window's alpha is not seen, and so is left out.
    pub fn from_gl(rgba: &[u8], size: [usize; 2]) -> Self {
        let mut pixels = Vec::with_capacity(size[0] * size[1]);
        for row in rgba.as_chunks().0.rchunks(size[0]) {
            pixels.extend(row.iter().map(|&[red, green, blue, _]| [red, green, blue]));
        }
        Self { size, pixels }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        let bytes = reader.output_buffer_size().filter(|_| width.max(height) <= MAX_SIDE as u32);
        let mut data = vec![0; bytes.ok_or_else(|| io::Error::other(format!("it is {width}x{height}, too large")))?];
        let frame = reader.next_frame(&mut data)?;
        let data = &data[..frame.buffer_size()];
        let pixels = match frame.color_type {
            ColorType::Rgb => data.as_chunks().0.to_vec(),
            ColorType::Rgba => data.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect(),
            grey => data.iter().step_by(grey.samples()).map(|&level| [level; 3]).collect(),
        };
        Ok(Self { size: [frame.width as usize, frame.height as usize], pixels })
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0] as u32, self.size[1] as u32);
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        std::fs::write(path, file)
    }

    /// How many pixels differ, the largest step in one channel, and `self` faded with those pixels in red. The images
    /// meet at their top left corners, and a pixel that `earlier` lacks differs.
    pub fn difference(&self, earlier: &Self) -> (u64, u8, Self) {
        let (mut count, mut largest) = (0, 0);
        let mut pixels = Vec::with_capacity(self.pixels.len());
        let mut earlier_rows = earlier.pixels.chunks(earlier.size[0]);
        for row in self.pixels.chunks(self.size[0]) {
            let earlier_row = earlier_rows.next().unwrap_or_default();
            pixels.extend(row.iter().enumerate().map(|(x, pixel)| {
                let step = |other: &[u8; 3]| (0..3).fold(0, |step, at| pixel[at].abs_diff(other[at]).max(step));
                let step = earlier_row.get(x).map_or(u8::MAX, step);
                count += u64::from(step > 0);
                largest = step.max(largest);
                if step > 0 { [255, 0, 0] } else { pixel.map(|level| 192 + level / 4) }
            }));
        }
        (count, largest, Self { size: self.size, pixels })
    }
}
