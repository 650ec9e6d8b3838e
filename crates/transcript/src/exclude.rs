//! Matches working directories against the projects to leave out.

use globset::{GlobBuilder, GlobMatcher};

use crate::ReadError;

pub(crate) struct Exclusions(Vec<GlobMatcher>);

impl Exclusions {
    pub fn new(patterns: &[String]) -> Result<Self, ReadError> {
        let mut globs = Vec::new();
        for pattern in patterns {
            let bad = |reason: String| ReadError::BadPattern { pattern: pattern.clone(), reason };
            let mut path = pattern.clone();
            if matches!(pattern.split(std::path::is_separator).next(), Some("." | "..")) {
                // Windows' own real paths start with `\\?\`, as no transcript's folder does.
                let real = dunce::canonicalize(pattern).map_err(|error| bad(error.to_string()))?;
                path = real.to_string_lossy().into_owned();
            }
            let path = path.replace('\\', "/");
            let path = path.trim_end_matches('/');
            if path.is_empty() {
                return Err(bad("it names no folder".to_owned()));
            }
            let anywhere = if path.starts_with('/') { "" } else { "**/" };
            // Also taken literally, since a folder may be called `[old]`.
            for glob in [path, &globset::escape(path)] {
                let glob = format!("{anywhere}{glob}");
                let built = GlobBuilder::new(&glob).literal_separator(true).build();
                globs.push(built.map_err(|error| bad(error.kind().to_string()))?.compile_matcher());
            }
        }
        Ok(Self(globs))
    }

    pub fn covers(&self, folder: &str) -> bool {
        let folder = folder.replace('\\', "/");
        let mut above = std::path::Path::new(&folder).ancestors();
        above.any(|folder| self.0.iter().any(|glob| glob.is_match(folder)))
    }
}
