//! Puts the plugin where Houdini finds it, and takes it away.
//!
//! Each build has a folder of its own, and the package file, which is replaced in one step, names
//! it. So a Houdini that is running keeps the files that it has loaded.

mod files;
mod folders;
mod package;
mod wheel;

use std::{
    fs,
    path::{Path, PathBuf},
};

use cortexel::{Error, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use self::files::{Files, is_inside};
pub use self::{
    files::{Origin, RUNNING_PACKAGE},
    folders::{Account, System},
    package::installed_policy,
    wheel::{build_wheel, own_checkout},
};
use crate::{
    ASSETS,
    project::{cannot, replace},
};

const PACKAGE_FILE: &str = "cortexel.json";
/// Beside the builds. Houdini would read a JSON file beside the package file as another package.
const HOME: &str = "cortexel";
const SAMPLE_POLICY: &str = "policy.sample.json";
/// In a build, the list of its files.
const MANIFEST: &str = "installed.txt";

/// Where the plugin goes.
#[derive(Clone, Debug)]
pub enum Target {
    /// A user's preference folder for one version of Houdini.
    Preferences(PathBuf),
    /// A folder for `HOUDINI_PACKAGE_DIR`.
    Studio(PathBuf),
}

/// The files to install.
pub struct Plugin {
    build: String,
    files: Files,
}

/// What was written, or would be.
#[derive(Debug, Serialize)]
pub struct Installed {
    /// The file that Houdini reads.
    pub package_file: PathBuf,
    /// The folder that it names.
    pub plugin: PathBuf,
    /// The number of files there.
    pub files: usize,
    /// For a studio, the file to copy to `policy.json`.
    pub sample_policy: Option<PathBuf>,
}

/// What was removed, or would be.
#[derive(Debug, Default, Serialize)]
pub struct Removed {
    /// Our package file and builds.
    pub removed: Vec<PathBuf>,
    /// What has our name but is not ours, such as a studio's policy.
    pub kept: Vec<PathBuf>,
}

impl Plugin {
    /// Without `origin` it has the hooks alone, which use a `cortexel` on Houdini's Python path.
    pub fn new(origin: Option<&Origin>) -> Result<Self> {
        let (files, mut digest) = (files::of_plugin(origin)?, Sha256::new());
        for (name, bytes) in &files {
            digest.update(format!("{name} {}\n", bytes.len()));
            digest.update(bytes);
        }
        let digest = hex::encode(&digest.finalize()[..4]);
        Ok(Self { build: format!("{}-{digest}", env!("CARGO_PKG_VERSION")), files })
    }
}

impl Target {
    fn home(&self) -> PathBuf {
        let (Self::Preferences(folder) | Self::Studio(folder)) = self;
        folder.join(HOME)
    }

    fn package_file(&self) -> PathBuf {
        match self {
            Self::Preferences(folder) => folder.join("packages").join(PACKAGE_FILE),
            Self::Studio(folder) => folder.join(PACKAGE_FILE),
        }
    }

    fn contents(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.home()).into_iter().flatten().flatten().map(|it| it.path())
    }

    /// Installs it, or mends it. Of earlier builds, only the one that it replaces is kept.
    pub fn install(&self, plugin: &Plugin, is_dry_run: bool) -> Result<Installed> {
        let (package_file, before) = (self.package_file(), self.present_build());
        if before.is_none() && fs::metadata(&package_file).is_ok_and(|it| it.len() > 0) {
            let path = package_file.display();
            return Err(Error::Invalid(format!("{path} is not one that we wrote; move it first")));
        }
        let folder = self.home().join(&plugin.build);
        let is_studio = matches!(self, Self::Studio(_));
        let sample_policy = is_studio.then(|| self.home().join(SAMPLE_POLICY));
        if !is_dry_run {
            // First, so that an installation which is cut short can be removed.
            let names = Vec::from_iter(plugin.files.keys().map(String::as_str));
            put(&folder.join(MANIFEST), names.join("\n").as_bytes())?;
            plugin.files.iter().try_for_each(|(name, bytes)| put(&folder.join(name), bytes))?;
            sample_policy.iter().try_for_each(|path| put(path, sample()))?;
            put(&package_file, self.package(&plugin.build).as_bytes())?;
            if let Some(before) = before.filter(|it| *it != plugin.build) {
                let is_old = |it: &PathBuf| is_build(it) && *it != folder && !it.ends_with(&before);
                // Windows holds a module that is loaded. The next installation tries again.
                self.contents().filter(is_old).for_each(|it| _ = remove_build(&it));
            }
        }
        Ok(Installed { package_file, plugin: folder, files: plugin.files.len(), sample_policy })
    }

    /// Removes what `install` wrote, and nothing else.
    pub fn uninstall(&self, is_dry_run: bool) -> Result<Removed> {
        let mut outcome = Removed::default();
        let package_file = Some(self.package_file()).filter(|it| it.exists());
        let is_package_ours = self.present_build().is_some();
        let is_ours = |it: PathBuf| {
            let is_sample = it.ends_with(SAMPLE_POLICY) && holds(&it, sample());
            (is_sample || is_build(&it), it)
        };
        let package_file = package_file.map(|it| (is_package_ours, it));
        for (is_ours, path) in package_file.into_iter().chain(self.contents().map(is_ours)) {
            if is_ours && !is_dry_run {
                if path.is_dir() { remove_build(&path) } else { remove(&path) }?;
            }
            let is_gone = is_ours && (is_dry_run || !path.exists());
            if is_gone { &mut outcome.removed } else { &mut outcome.kept }.push(path);
        }
        if !is_dry_run && !outcome.removed.is_empty() {
            // It goes only if it is empty.
            _ = fs::remove_dir(self.home());
        }
        Ok(outcome)
    }
}

fn sample() -> &'static [u8] {
    ASSETS.get_file(SAMPLE_POLICY).map_or(&[], |it| it.contents())
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path).is_ok_and(|it| it == bytes)
}

fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    if holds(path, bytes) { Ok(()) } else { replace(path, bytes) }
}

fn is_build(path: &Path) -> bool {
    !path.is_symlink() && path.join(MANIFEST).is_file()
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(cannot("remove (close Houdini if it is open)", file)),
    }
}

fn remove_build(build: &Path) -> Result<()> {
    let manifest = build.join(MANIFEST);
    let names = fs::read_to_string(&manifest).map_err(cannot("read", &manifest))?;
    for name in names.lines().filter(|it| is_inside(it)).chain([MANIFEST]) {
        let file = build.join(name);
        remove(&file)?;
        // Python's cache is made from our files, and a folder goes only once it is empty.
        _ = fs::remove_dir_all(file.with_file_name("__pycache__"));
        let folders = file.ancestors().skip(1).take_while(|it| it.starts_with(build));
        folders.for_each(|it| _ = fs::remove_dir(it));
    }
    Ok(())
}
