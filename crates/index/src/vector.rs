//! Which vectors can be stored and searched for.

use crate::IndexError;

/// The longest vector accepted. Up to here, a dot product of codes fits in an `i32`.
pub const MAX_DIMENSION: usize = 65_536;

/// Accepts any vector that has a direction, however large or small its components.
///
/// # Errors
/// The vector is empty, longer than [`MAX_DIMENSION`], zero or not finite.
pub fn check_vector(vector: &[f32]) -> Result<(), IndexError> {
    peak(vector).map(drop)
}

pub(crate) fn check_dimension(dimension: usize) -> Result<(), IndexError> {
    match dimension {
        0 => Err(IndexError::Empty),
        1..=MAX_DIMENSION => Ok(()),
        _ => Err(IndexError::TooLong { dimension }),
    }
}

pub(crate) fn check_same_dimension(expected: usize, found: usize) -> Result<(), IndexError> {
    if expected == found { Ok(()) } else { Err(IndexError::WrongDimension { expected, found }) }
}

/// The number of rows in a row-major matrix.
pub(crate) fn whole_rows(matrix: &[f32], dimension: usize) -> Result<usize, IndexError> {
    check_dimension(dimension)?;
    if !matrix.len().is_multiple_of(dimension) {
        return Err(IndexError::Ragged { values: matrix.len(), dimension });
    }
    Ok(matrix.len() / dimension)
}

/// The largest magnitude in a valid vector.
#[inline(always)]
pub(crate) fn peak(vector: &[f32]) -> Result<f32, IndexError> {
    check_dimension(vector.len())?;
    // Magnitudes order as their bits do, with infinity and NaN on top, so one pass finds all three.
    let bits = vector.iter().fold(0, |peak, value| peak.max(value.abs().to_bits() as i32));
    let peak = f32::from_bits(bits as u32);
    if peak == 0.0 {
        Err(IndexError::Zero)
    } else if peak.is_finite() {
        Ok(peak)
    } else {
        let position = vector.iter().take_while(|value| value.is_finite()).count();
        Err(IndexError::NotFinite { position })
    }
}
