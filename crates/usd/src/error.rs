//! What is wrong with a layer, and where.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// A layer that cannot be read, or that holds something wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UsdError {
    /// The layer.
    pub file: PathBuf,
    /// The line, from 1, if the text does not parse.
    pub line: Option<usize>,
    /// The path of the prim, if the fault lies in one.
    pub prim: Option<String>,
    /// What is wrong.
    pub message: String,
}

impl UsdError {
    /// A fault in a file as a whole.
    pub fn new(file: impl AsRef<Path>, message: impl fmt::Display) -> Self {
        let file = file.as_ref().to_owned();
        Self { file, line: None, prim: None, message: message.to_string() }
    }

    /// Places the fault in a prim.
    #[must_use]
    pub fn in_prim(self, path: impl Into<String>) -> Self {
        Self { prim: Some(path.into()), ..self }
    }
}

impl fmt::Display for UsdError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.file.display())?;
        self.line.iter().try_for_each(|line| write!(formatter, ":{line}"))?;
        self.prim.iter().try_for_each(|prim| write!(formatter, ": <{prim}>"))?;
        write!(formatter, ": {}", self.message)
    }
}
