//! What a caller can ask of a reading.

/// Options for [`read`](crate::read).
pub struct Options<'a> {
    /// Projects to leave out. A path or glob matches a session's working directory or any folder
    /// above it; one without a `/` matches a folder's name.
    pub exclude: Vec<String>,
    /// A record dated after this, in Unix seconds, is skipped and reported.
    pub latest: f64,
    /// The present, in Unix seconds. Recent words of an agent are held back unless the file shows
    /// that they ended its turn. With `None`, every session is taken to be over.
    pub now: Option<f64>,
    /// Called with the bytes done and the bytes in total, from any thread of the pool.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { exclude: Vec::new(), latest: f64::INFINITY, now: None, progress: None }
    }
}
