//! An image in memory: one layer's linear light, and a count of bad samples in all of them.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use serde::Serialize;

use crate::{Error, Layer, read_exr, read_png};

const LONGEST_SIDE: usize = 1 << 16;
const MOST_PIXELS: usize = 1 << 27;

/// A kind of file, told by its content.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OpenEXR.
    Exr,
    /// PNG.
    Png,
}

/// What a file's header says.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// Its format.
    pub format: Format,
    /// The width of its display window.
    pub width: usize,
    /// The height of its display window.
    pub height: usize,
    /// Its layers, from all its parts.
    pub layers: Vec<Layer>,
}

/// One layer of a frame. Of an EXR, it has the pixels in both the data and the display window.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The width of the frame.
    pub width: usize,
    /// The height of the frame.
    pub height: usize,
    /// The name of the layer, unless the file has none in colour.
    pub layer: Option<String>,
    /// The length of a row of the planes.
    pub(crate) columns: usize,
    /// Red, green and blue, or grey, or none.
    pub(crate) colours: Vec<Vec<f32>>,
    pub(crate) alpha: Option<Vec<f32>>,
    /// The count of NaN and infinite samples in each channel that has any.
    pub(crate) non_finite: BTreeMap<String, u64>,
}

/// Reads a file's header, and none of its pixels.
pub fn describe(path: impl AsRef<Path>) -> Result<Description, Error> {
    match opened(path.as_ref())? {
        (Format::Exr, file) => read_exr::describe(file),
        (Format::Png, file) => read_png::describe(file),
    }
}

fn opened(path: &Path) -> Result<(Format, BufReader<File>), Error> {
    // Opening a pipe would wait for good.
    if !path.metadata()?.is_file() {
        return Err(Error::NotAnImage);
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    match file.fill_buf()? {
        [0x76, 0x2f, 0x31, 0x01, ..] => Ok((Format::Exr, file)),
        [0x89, b'P', b'N', b'G', ..] => Ok((Format::Png, file)),
        [] => Err(Error::Damaged("it is empty".into())),
        _ => Err(Error::NotAnImage),
    }
}

pub(crate) fn within_limits(width: usize, height: usize) -> Result<(), Error> {
    let fits = width.max(height) <= LONGEST_SIDE && width.saturating_mul(height) <= MOST_PIXELS;
    if fits { Ok(()) } else { Err(Error::TooLarge(width, height)) }
}

/// How many samples are NaN, or with `or_infinite` not finite.
pub(crate) fn count_bad(samples: &[f32], or_infinite: bool) -> u64 {
    let infinity = f32::INFINITY.to_bits();
    let least = infinity + u32::from(!or_infinite);
    samples.iter().map(|it| u32::from(it.abs().to_bits() >= least)).sum::<u32>().into()
}

impl Image {
    /// Reads the picture of a file: its beauty layer, or else its first in colour.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_layer(path, None)
    }

    /// Like [`open`](Self::open), for the layer with this name if one is given.
    pub fn open_layer(path: impl AsRef<Path>, layer: Option<&str>) -> Result<Self, Error> {
        match opened(path.as_ref())? {
            (Format::Exr, file) => read_exr::read(file, layer),
            (Format::Png, file) => read_png::read(file, layer),
        }
    }

    /// An image of linear samples, interleaved: grey, grey and alpha, RGB or RGBA.
    pub fn from_samples(width: usize, height: usize, samples: &[f32]) -> Result<Self, Error> {
        within_limits(width, height)?;
        let count = samples.len().checked_div(width * height).unwrap_or(0);
        if !(1..=4).contains(&count) || count * width * height != samples.len() {
            let length = samples.len();
            return Err(Error::Damaged(format!("{length} samples for {width} by {height} pixels")));
        }
        let plane = |at: usize| Vec::from_iter(samples[at..].iter().step_by(count).copied());
        let mut image = Self::from_planes(width, height, (0..count).map(plane).collect());
        let bad = count_bad(samples, true);
        image.non_finite.extend((bad > 0).then(|| ("the image".to_owned(), bad)));
        Ok(image)
    }

    pub(crate) fn from_planes(width: usize, height: usize, mut colours: Vec<Vec<f32>>) -> Self {
        let alpha = if colours.len().is_multiple_of(2) { colours.pop() } else { None };
        let layer = Some(String::new());
        Self { width, height, layer, columns: width, colours, alpha, ..Self::default() }
    }

    pub(crate) fn rgb(&self) -> Option<[&[f32]; 3]> {
        let last = self.colours.len().checked_sub(1)?;
        Some([0, 1, 2].map(|at| self.colours[at.min(last)].as_slice()))
    }

    /// An 8-bit sRGB PNG of at most `longest` pixels a side, unless there is no colour to show.
    pub fn preview(&self, longest: usize) -> Option<Vec<u8>> {
        let planes = self.rgb()?;
        let rows = planes[0].len().checked_div(self.columns).filter(|&rows| rows > 0)?;
        let side = self.columns.max(rows).div_ceil(longest.max(1));
        let (width, height) = (self.columns.div_ceil(side), rows.div_ceil(side));
        let mut sums = vec![[0.0_f32; 4]; width * height];
        for at in 0..planes[0].len() {
            let sum = &mut sums[at / self.columns / side * width + at % self.columns / side];
            for (total, plane) in sum.iter_mut().zip(planes) {
                *total += if plane[at] > 0.0 { plane[at].min(1.0) } else { 0.0 };
            }
            sum[3] += 1.0;
        }
        let means = sums.iter().flat_map(|sum| [0, 1, 2].map(|at| sum[at] / sum[3]));
        read_png::encoded(width, height, means)
    }
}
