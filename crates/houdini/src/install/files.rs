//! The files of the plugin: its hooks, and the Python package from a folder or a wheel.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use cortexel::{Error, Result};

use crate::{assets, project::cannot};

/// The supported Houdinis have 3.10 to 3.13. The others are there so that the plugin can say why it
/// does not load, since Houdini passes silently over hooks for another Python.
const PYTHONS: [&str; 7] = ["3.7", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"];
pub(super) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const HOOKS: &str = "pythonX.Ylibs";
const LIBRARY: &str = "scripts/python";
/// A wheel keeps the shared libraries that its native module needs in the second.
const FOLDERS: [&str; 2] = ["cortexel", "cortexel.libs"];
const MOST_FILE_BYTES: u64 = 2 << 30;

/// The folder of the Python package that runs this command, if one does.
pub static RUNNING_PACKAGE: OnceLock<PathBuf> = OnceLock::new();

/// Contents by relative path, with forward slashes.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// Where the Python package and its native module are taken from.
#[derive(Clone, Debug)]
pub enum Origin {
    /// The package's folder, or the one that holds it.
    Folder(PathBuf),
    /// A wheel.
    Wheel(PathBuf),
}

impl Origin {
    /// The package that runs this command, or else one that `python3` can import.
    pub fn find() -> Option<Self> {
        let of_python = || {
            let script = "import sys; sys.path = [it for it in sys.path if it]; \
                import cortexel.houdini, cortexel._native; print(cortexel.__path__[0], end='')";
            let mut python = Command::new(PYTHON);
            let output = python.args(["-B", "-X", "utf8", "-c", script]).output().ok()?;
            let folder = String::from_utf8(output.stdout).ok()?;
            output.status.success().then(|| folder.into())
        };
        RUNNING_PACKAGE.get().cloned().or_else(of_python).map(Self::Folder)
    }

    /// Its folder or file.
    pub fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::Wheel(path)) = self;
        path
    }

    fn files(&self) -> Result<Files> {
        let read = match self {
            Self::Folder(folder) => of_folder(folder),
            Self::Wheel(wheel) => of_wheel(wheel),
        };
        let files = read.map_err(cannot("read", self.path()))?;
        let suffix = if cfg!(windows) { ".pyd" } else { ".so" };
        let is_native = |it: &String| it.starts_with("cortexel/_native.") && it.ends_with(suffix);
        if files.keys().any(is_native) && files.contains_key("cortexel/houdini/session.py") {
            return Ok(files);
        }
        Err(Error::Invalid(format!(
            "{} does not hold the cortexel package with its Houdini plugin and a native module \
             (_native*{suffix}); give the wheel for this system with --wheel",
            self.path().display()
        )))
    }
}

/// The hooks and the panel's file, with the package from `origin`.
pub(super) fn of_plugin(origin: Option<&Origin>) -> Result<Files> {
    let mut files = Files::new();
    for (name, text) in assets("package") {
        let name = name.trim_start_matches("package/");
        // A name without the mark is the same each time.
        for python in PYTHONS {
            files.insert(name.replace(HOOKS, &format!("python{python}libs")), text.into());
        }
    }
    let package = origin.map(Origin::files).transpose()?.unwrap_or_default();
    files.extend(package.into_iter().map(|(name, it)| (format!("{LIBRARY}/{name}"), it)));
    Ok(files)
}

fn of_folder(folder: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    let package =
        if folder.join("__init__.py").is_file() { folder } else { &folder.join(FOLDERS[0]) };
    let package = package.canonicalize()?;
    gather(&package, FOLDERS[0], &mut files)?;
    let libraries = package.with_file_name(FOLDERS[1]);
    if libraries.is_dir() {
        gather(&libraries, FOLDERS[1], &mut files)?;
    }
    Ok(files)
}

fn gather(path: &Path, name: &str, files: &mut Files) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| _ = files.insert(name.to_owned(), bytes));
    }
    for entry in fs::read_dir(path)? {
        let inner = entry?.file_name();
        if inner != "__pycache__" {
            gather(&path.join(&inner), &format!("{name}/{}", inner.to_string_lossy()), files)?;
        }
    }
    Ok(())
}

fn of_wheel(path: &Path) -> io::Result<Files> {
    let (mut wheel, mut files) = (zip::ZipArchive::new(fs::File::open(path)?)?, Files::new());
    for at in 0..wheel.len() {
        let file = wheel.by_index(at)?;
        let name = file.name().to_owned();
        if file.is_file() && name.split_once('/').is_some_and(|it| FOLDERS.contains(&it.0)) {
            if !is_inside(&name) || file.size() > MOST_FILE_BYTES {
                return Err(io::Error::other(format!("{name:?} cannot be part of a wheel")));
            }
            file.take(MOST_FILE_BYTES).read_to_end(files.entry(name).or_default())?;
        }
    }
    Ok(files)
}

/// Whether a relative name stays within its folder on every system.
pub(super) fn is_inside(name: &str) -> bool {
    name.split('/').all(|it| !matches!(it, "" | "." | "..") && !it.contains(['\\', ':', '\n']))
}
