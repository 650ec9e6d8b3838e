//! The package file, which a studio may have edited.

use std::{env, fs, path::PathBuf};

use cortexel::Result;
use serde_json::{Value, json};

use super::{Account, HOME, Target};
use crate::policy::{FILE_VARIABLE, Policy, SITE_VARIABLE};

/// The package file sets this to the build's name, by which we also know the file for ours.
const BUILD_VARIABLE: &str = "CORTEXEL_HOUDINI_BUILD";
/// Houdini's name for the package file's folder.
const HERE: &str = "$HOUDINI_PACKAGE_PATH";

/// The policy that this user's Houdini would find, for a program that Houdini did not start.
pub fn installed_policy() -> Result<Policy> {
    let listed = env::var_os("HOUDINI_PACKAGE_DIR").unwrap_or_default();
    // Houdini takes a semicolon as a separator on every system.
    let parts = |it: PathBuf| Vec::from_iter(it.to_string_lossy().split(';').map(PathBuf::from));
    let studios = env::split_paths(&listed).flat_map(parts).filter(|it| it.is_absolute());
    let newest_first = Account::present().preference_folders().into_iter().rev();
    let targets = studios.map(Target::Studio).chain(newest_first.map(Target::Preferences));
    let installed = Vec::from_iter(targets.filter(|it| it.present_build().is_some()));
    let named = installed.iter().find_map(|target| {
        let (path, file) = (target.variable(FILE_VARIABLE)?, target.package_file());
        Some(path.replace(HERE, &file.parent()?.to_string_lossy()).into())
    });
    Policy::first_of(installed.iter().map(Target::home), named)
}

impl Target {
    fn present_package(&self) -> Option<Value> {
        let text = fs::read_to_string(self.package_file()).ok()?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
    }

    fn variable(&self, name: &str) -> Option<String> {
        let package = self.present_package()?;
        package["env"].as_array()?.iter().find_map(|it| it[name].as_str().map(str::to_owned))
    }

    /// The build that the package file names, if that file is ours.
    pub(super) fn present_build(&self) -> Option<String> {
        self.variable(BUILD_VARIABLE)
    }

    /// The package file for `build`, with all that others have put in the present one.
    pub(super) fn package(&self, build: &str) -> String {
        let home = match self {
            Self::Preferences(_) => format!("{HERE}/../{HOME}"),
            Self::Studio(_) => format!("{HERE}/{HOME}"),
        };
        let before = self.present_build();
        let present = self.present_package().filter(|_| before.is_some());
        let mut package = present.unwrap_or_else(|| json!({"env": [{ BUILD_VARIABLE: build }]}));
        if let Some(variables) = package["env"].as_array_mut() {
            let ours = variables.iter_mut().filter_map(|it| it.get_mut(BUILD_VARIABLE));
            ours.for_each(|it| *it = build.into());
            if matches!(self, Self::Studio(_)) && self.variable(SITE_VARIABLE).is_none() {
                variables.push(json!({ SITE_VARIABLE: home }));
            }
        }
        let paths = &mut package["hpath"];
        let new = format!("{HOME}/{build}");
        if !before.is_some_and(|it| repoint(paths, &format!("{HOME}/{it}"), &new)) {
            let ours = json!(format!("{home}/{build}"));
            *paths = match paths.take() {
                Value::Null => ours,
                Value::Array(others) => [ours].into_iter().chain(others).collect(),
                other => json!([ours, other]),
            };
        }
        format!("{package:#}\n")
    }
}

/// Says whether any text in `paths`, which may be a list or hold conditions, named the `old` build.
fn repoint(paths: &mut Value, old: &str, new: &str) -> bool {
    let within = match paths {
        Value::String(text) if text.contains(old) => {
            *text = text.replace(old, new);
            return true;
        }
        Value::Array(items) => Vec::from_iter(items),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    within.into_iter().map(|it| usize::from(repoint(it, old, new))).sum::<usize>() > 0
}
