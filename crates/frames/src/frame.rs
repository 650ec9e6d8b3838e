//! The checks of one frame.

use std::path::Path;

use serde::Serialize;

use crate::{Check, Checker, Error, Image, Issue, Thresholds};

/// The side of the thumbnail by which frames are compared.
const CELLS: usize = 8;
/// Brightness counts no light above this, or a sun coming into view would outweigh the picture.
const BRIGHTEST: f32 = 4.0;
/// How much brighter than its surroundings a firefly is at least. Less is noise in the shadows.
const FAINTEST_FIREFLY: f32 = 0.25;
const LARGEST_HALF: f32 = 65504.0;
const SEVERE_CLIPPED_SHARE: f64 = 0.5;
/// Fireflies are severe from both this number and this share of the pixels.
const SEVERE_FIREFLIES: (u64, f64) = (50, 0.001);

/// What was measured in a frame.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Measures {
    /// The mean luminance, with each pixel's limited to 4.
    pub brightness: f64,
    /// The highest finite value of any colour.
    pub peak: f64,
    /// The share of black pixels, among those that are not empty.
    pub black_share: f64,
    /// Whether no pixel has light or alpha.
    pub is_empty: bool,
    /// The share of clipped pixels.
    pub clipped_share: f64,
    /// The number of fireflies.
    pub fireflies: u64,
    /// The number of NaN samples and infinite colours, in all layers.
    pub non_finite: u64,
}

/// The verdict on a frame.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FrameReport {
    /// Whether it has the passing score and no [fatal](Issue::is_fatal) issue.
    pub passed: bool,
    /// 1, less 0.25 for each issue; 0 if it cannot be read.
    pub score: f64,
    /// Its defects.
    pub issues: Vec<Issue>,
    /// The checks that did not run, because the layer is not colour.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Check>,
    /// Its width.
    pub width: usize,
    /// Its height.
    pub height: usize,
    /// The layer that was checked.
    pub layer: Option<String>,
    /// What was measured.
    pub measures: Measures,
    #[serde(skip)]
    pub(crate) thumbnail: Vec<f32>,
}

impl FrameReport {
    /// The verdict on a frame that could not be read.
    pub fn unreadable(why: impl ToString) -> Self {
        let message = why.to_string();
        let issue = Issue { check: Check::Unreadable, frame: None, message, severe: false };
        Self { issues: vec![issue], ..Self::default() }
    }

    /// Whether it has this defect.
    pub fn has(&self, check: Check) -> bool {
        self.issues.iter().any(|it| it.check == check)
    }
}

impl Checker {
    /// Reads a file and judges it.
    pub fn file(&self, path: impl AsRef<Path>) -> Result<FrameReport, Error> {
        Ok(self.frame(&Image::open_layer(path, self.layer.as_deref())?))
    }

    /// Judges an image.
    pub fn frame(&self, image: &Image) -> FrameReport {
        let limits = &self.thresholds;
        let (mut measures, thumbnail) = measured(image, limits).unwrap_or_default();
        measures.non_finite = image.non_finite.values().sum();
        let (mut issues, mut skipped) = (Vec::new(), Vec::new());
        for asked in Check::OF_A_FRAME {
            let is_empty = asked == Check::Black && measures.is_empty;
            let check = if is_empty { Check::Empty } else { asked };
            if !self.checks.contains(&asked) && !self.checks.contains(&check) {
                continue;
            }
            let Measures { black_share, clipped_share, fireflies, non_finite, .. } = measures;
            let message = match check {
                Check::Nan if non_finite > 0 => {
                    let channels = Vec::from_iter(image.non_finite.keys().take(8).cloned());
                    format!("NaN or infinite samples: {non_finite}, in {}", channels.join(", "))
                }
                Check::Nan => continue,
                _ if image.colours.is_empty() => {
                    skipped.push(check);
                    continue;
                }
                Check::Empty => "the frame is wholly transparent".to_owned(),
                Check::Black if black_share >= limits.black_share => {
                    format!("{:.1}% of the picture is black", black_share * 100.0)
                }
                Check::Fireflies if fireflies as f64 >= limits.firefly_count => {
                    format!("fireflies: {fireflies}")
                }
                Check::Clipping if clipped_share >= limits.clipping_share => {
                    format!("{:.1}% of the picture is clipped to white", clipped_share * 100.0)
                }
                _ => continue,
            };
            let severe = match check {
                Check::Clipping => clipped_share >= SEVERE_CLIPPED_SHARE,
                Check::Fireflies => {
                    let (count, share) = SEVERE_FIREFLIES;
                    let pixels = (image.width * image.height) as f64;
                    fireflies >= count && fireflies as f64 >= share * pixels
                }
                _ => false,
            };
            issues.push(Issue { check, frame: None, message, severe });
        }
        let score = (1.0 - 0.25 * issues.len() as f64).max(0.0);
        let passed = score >= limits.passing_score && !issues.iter().any(Issue::is_fatal);
        let (width, height, layer) = (image.width, image.height, image.layer.clone());
        FrameReport { passed, score, issues, skipped, width, height, layer, measures, thumbnail }
    }
}

fn finite(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

/// Folds in eight lanes, which the compiler can vectorise.
fn folded(values: &[f32], add: impl Fn(f32, f32) -> f32, term: impl Fn(f32) -> f32) -> f32 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for group in groups {
        lanes = std::array::from_fn(|at| add(lanes[at], term(group[at])));
    }
    rest.iter().map(|&it| term(it)).chain(lanes).fold(0.0, add)
}

fn measured(image: &Image, limits: &Thresholds) -> Option<(Measures, Vec<f32>)> {
    let [red, green, blue] = image.rgb()?;
    if red.is_empty() {
        let measures = Measures { black_share: 1.0, is_empty: true, ..Measures::default() };
        return Some((measures, Vec::new()));
    }
    let higher = |one: f32, other: f32| if other > one { other } else { one };
    let peak = image.colours.iter().map(|it| folded(it, higher, finite)).fold(0.0, higher);
    // Light above 1 is kept, not lost. An image is clipped where it stops at a format's ceiling.
    let ceiling = if peak == 1.0 || peak == LARGEST_HALF { peak } else { f32::INFINITY };
    let white = limits.clipping_level.map_or(ceiling, |it| it as f32);
    let level = limits.black_level as f32;

    let colours = || red.iter().zip(green).zip(blue).map(|((&r, &g), &b)| (r, g, b));
    let tally = |[lit, dark, clipped]: [u32; 3], (r, g, b): (f32, f32, f32), is_covered: bool| {
        let is_dark = (r < level) & (g < level) & (b < level);
        let is_white = (r >= white) & (g >= white) & (b >= white);
        [
            lit + u32::from(!is_dark),
            dark + u32::from(is_dark & is_covered),
            clipped + u32::from(is_white & is_covered),
        ]
    };
    // The empty space round an element is neither black nor white.
    let [lit, dark, clipped] = match &image.alpha {
        Some(alpha) => colours().zip(alpha).fold([0; 3], |sum, (it, &a)| tally(sum, it, a > 0.0)),
        None => colours().fold([0; 3], |sum, it| tally(sum, it, true)),
    };
    let luminance = colours().map(|(r, g, b)| finite(0.2126 * r + 0.7152 * g + 0.0722 * b));
    let luminance = Vec::from_iter(luminance);
    let thumbnail = thumbnail(&luminance, image.columns);
    let measures = Measures {
        brightness: thumbnail.iter().map(|&it| f64::from(it)).sum::<f64>() / thumbnail.len() as f64,
        peak: peak.into(),
        black_share: if lit == 0 { 1.0 } else { f64::from(dark) / f64::from(lit + dark) },
        is_empty: lit + dark == 0,
        clipped_share: f64::from(clipped) / red.len() as f64,
        fireflies: fireflies(&luminance, image.columns, limits.firefly_deviations as f32),
        non_finite: 0,
    };
    Some((measures, thumbnail))
}

/// The cells, scaled so that their mean is the image's.
fn thumbnail(luminance: &[f32], columns: usize) -> Vec<f32> {
    let (mut cells, rows) = ([0.0; CELLS * CELLS], luminance.len() / columns);
    for (y, row) in luminance.chunks_exact(columns).enumerate() {
        for x in 0..CELLS {
            let span = &row[x * columns / CELLS..(x + 1) * columns / CELLS];
            let sum = folded(span, |sum, it| sum + it, |it| it.clamp(0.0, BRIGHTEST));
            cells[y * CELLS / rows * CELLS + x] += f64::from(sum);
        }
    }
    cells.iter().map(|sum| (sum * cells.len() as f64 / luminance.len() as f64) as f32).collect()
}

/// Counts the peaks that stand far above the ring of pixels two away. A pixel filter spreads a firefly
/// over its nearest neighbours, while a lamp, a sun or a bright edge reaches the ring.
fn fireflies(luminance: &[f32], columns: usize, deviations: f32) -> u64 {
    let is_firefly = |x: usize, y: usize| {
        let here = y * columns + x;
        let (value, mut ring) = (luminance[here], Vec::with_capacity(16));
        for v in y.saturating_sub(2)..(y + 3).min(luminance.len() / columns) {
            for u in x.saturating_sub(2)..(x + 3).min(columns) {
                let (there, other) = (v * columns + u, luminance[v * columns + u]);
                if u.abs_diff(x).max(v.abs_diff(y)) == 2 {
                    ring.push(other);
                } else if other > value || (other == value && there < here) {
                    return false;
                }
            }
        }
        let mean = ring.iter().sum::<f32>() / ring.len() as f32;
        let variance = ring.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / ring.len() as f32;
        ring.iter().all(|it| value > 2.0 * it)
            && value - mean > (deviations * variance.sqrt()).max(FAINTEST_FIREFLY)
    };
    let rows = Vec::from_iter(luminance.chunks_exact(columns));
    let mut count = 0;
    for (y, row) in rows.iter().enumerate() {
        // One pixel of the ring rules out nearly every pixel.
        let Some(other) = rows.get(if y < 2 { y + 2 } else { y - 2 }) else { continue };
        for (x, (&value, &near)) in row.iter().zip(*other).enumerate() {
            if (value > FAINTEST_FIREFLY) & (value > 2.0 * near) && is_firefly(x, y) {
                count += 1;
            }
        }
    }
    count
}
