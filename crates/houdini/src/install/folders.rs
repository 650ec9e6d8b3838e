//! Where each system keeps Houdini's preferences.

use std::path::PathBuf;

use crate::policy::variable;

const VERSIONS: [&str; 5] = ["20.5", "21.0", "21.5", "22.0", "22.5"];
const VERSION_MARK: &str = "__HVER__";

/// An operating system.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum System {
    /// Linux, and any other that is not named.
    #[default]
    Linux,
    /// macOS.
    MacOs,
    /// Windows.
    Windows,
}

/// What decides where a user's preferences are.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The system.
    pub system: System,
    /// The home folder, or on Windows the profile.
    pub home: PathBuf,
    /// `HOME`, which Houdini on Windows prefers if it is set.
    pub home_variable: Option<PathBuf>,
    /// The Documents folder as Windows gives it, which may have been redirected.
    pub documents: Option<PathBuf>,
    /// `OneDrive`.
    pub one_drive: Option<PathBuf>,
    /// `HOUDINI_USER_PREF_DIR`.
    pub chosen: Option<PathBuf>,
}

impl Account {
    /// That of this process.
    pub fn present() -> Self {
        Self {
            system: match std::env::consts::OS {
                "windows" => System::Windows,
                "macos" => System::MacOs,
                _ => System::Linux,
            },
            home: dirs::home_dir().unwrap_or_default(),
            home_variable: variable("HOME"),
            documents: dirs::document_dir(),
            one_drive: variable("OneDrive"),
            chosen: variable("HOUDINI_USER_PREF_DIR"),
        }
    }

    /// Every folder that a supported Houdini might use, whether or not it exists.
    pub fn preference_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in VERSIONS.iter().flat_map(|version| self.folders_of(version)) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    fn folders_of(&self, version: &str) -> Vec<PathBuf> {
        let chosen = self.chosen.as_ref().map(|it| it.to_string_lossy());
        if let Some(pattern) = chosen.as_ref().filter(|it| it.contains(VERSION_MARK)) {
            return vec![pattern.replace(VERSION_MARK, version).into()];
        }
        let name = format!("houdini{version}");
        let mut folders = match self.system {
            System::Linux => vec![self.home.join(name)],
            System::MacOs => vec![self.home.join("Library/Preferences/houdini").join(version)],
            System::Windows => {
                let one_drive = self.one_drive.clone().unwrap_or(self.home.join("OneDrive"));
                let usual = [self.home.join("Documents"), one_drive.join("Documents")];
                let parents = self.home_variable.iter().chain(&self.documents).chain(&usual);
                parents.map(|it| it.join(&name)).collect()
            }
        };
        // Houdini ignores a value without the mark, but gives its own shells one with it filled in.
        folders.extend(chosen.filter(|it| it.contains(version)).map(|it| PathBuf::from(&*it)));
        folders
    }
}
