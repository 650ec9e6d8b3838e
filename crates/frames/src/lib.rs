//! Checks rendered EXR and PNG frames, and sequences of them, for defects.
//!
//! [`describe`] reads a header, [`Image::open`] the pixels, [`Checker::frame`] judges an image, and
//! [`Checker::files`] and [`Checker::sequence`] a sequence. `docs/houdini-rendering.md` has the rules.

mod checks;
mod error;
mod frame;
mod image;
mod layers;
mod read_exr;
mod read_png;
mod sequence;

pub use checks::{Check, Checker, Issue, Thresholds};
pub use error::Error;
pub use frame::{FrameReport, Measures};
pub use image::{Description, Format, Image, describe};
pub use layers::Layer;
pub use sequence::SequenceReport;
