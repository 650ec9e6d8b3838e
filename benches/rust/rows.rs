//! Memories as `run.py` hands them over.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Deserialize;

const DIMENSION: usize = 384;

/// A text and its vector.
#[derive(Deserialize)]
pub struct Row {
    pub text: String,
    pub vector: Vec<f32>,
}

/// A request to deposit a folder's rows in equal cohorts, some seconds apart.
#[derive(Deserialize)]
pub struct Fill {
    pub rows: PathBuf,
    pub cohorts: usize,
    pub apart: f64,
}

/// Reads a folder's `texts`, one a line, and its `vectors`, as `f32`s. Each vector is read when it
/// is wanted, so that the others do not count in the process's memory.
pub fn read(folder: &Path) -> Result<impl ExactSizeIterator<Item = Result<Row>> + use<>> {
    let texts = Vec::from_iter(fs::read_to_string(folder.join("texts"))?.lines().map(String::from));
    let mut vectors = fs::File::open(folder.join("vectors"))?;
    Ok(texts.into_iter().map(move |text| {
        let mut vector = vec![0.0; DIMENSION];
        vectors.read_exact(bytemuck::cast_slice_mut(&mut vector))?;
        Ok(Row { text, vector })
    }))
}
