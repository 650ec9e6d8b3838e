//! The scenes that are built in, so that they need no checkout.

use std::path::Path;

use crate::{Error, Result};

/// A built-in scene. Its name serves wherever a scene's path does, unless a file or folder has
/// that name.
#[derive(Clone, Copy, Debug)]
pub struct SampleScene {
    /// Such as `studio_day`.
    pub name: &'static str,
    /// Its RON text.
    pub text: &'static str,
}

macro_rules! samples {
    ($($folder:literal $name:literal),+) => {
        &[$(SampleScene {
            name: $name,
            text: include_str!(concat!("../../../../", $folder, $name, ".ron")),
        }),+]
    };
}

impl SampleScene {
    /// Every one.
    pub const ALL: &[Self] = samples![
        "scenes/" "studio_day",
        "scenes/reflection/" "association",
        "scenes/reflection/" "composition",
        "scenes/reflection/" "inquiry",
        "scenes/reflection/" "profile",
        "scenes/reflection/" "verification"
    ];

    /// The one with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name.eq_ignore_ascii_case(name))
    }

    /// The one that `path` stands for.
    pub(super) fn at(path: &Path) -> Option<Self> {
        Self::named(path.to_str()?).filter(|_| is_missing(path))
    }

    /// Refuses a path that leads nowhere and seems meant for a sample. A sample never stands in
    /// for `studio_day.ron`, which may be the user's edited copy in another folder.
    pub(super) fn refuse_near_miss(path: &Path) -> Result<()> {
        let stem = path.file_stem().unwrap_or_default();
        let advice = match stem.to_str().and_then(Self::named) {
            _ if !is_missing(path) => return Ok(()),
            Some(sample) if is_a_place_for_samples(path) => {
                format!("for the built-in scene, give just {}", sample.name)
            }
            None if stem == path => {
                let names = Vec::from_iter(Self::ALL.iter().map(|it| it.name));
                format!("the built-in scenes are {}", names.join(", "))
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(format!("there is no file {}; {advice}", path.display())))
    }
}

/// Whether it has no folder, or lies under `scenes/` as in a checkout.
fn is_a_place_for_samples(path: &Path) -> bool {
    let path = path.strip_prefix(".").unwrap_or(path);
    path.starts_with("scenes") || path.parent() == Some(Path::new(""))
}

fn is_missing(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}
