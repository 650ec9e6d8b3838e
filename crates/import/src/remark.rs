//! What was wrong at one place in a source.

use std::{fmt, path::Path, sync::Arc};

/// Where a record stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The file.
    pub file: Arc<Path>,
    /// The line, from 1; 0 where the reader knows none.
    pub line: u64,
}

impl Place {
    /// A file as a whole.
    pub fn file(file: &Path) -> Self {
        Self { file: file.into(), line: 0 }
    }

    pub(crate) fn at(&self, line: u64) -> Self {
        Self { file: Arc::clone(&self.file), line }
    }

    /// Says something about this place.
    pub fn remark(&self, reason: impl ToString) -> Remark {
        Remark { place: self.clone(), reason: reason.to_string() }
    }
}

/// Why a record was left out, or how it was mended.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    /// Where.
    pub place: Place,
    /// What.
    pub reason: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.place.file.display())?;
        if self.place.line > 0 {
            write!(formatter, ":{}", self.place.line)?;
        }
        write!(formatter, ": {}", self.reason)
    }
}
