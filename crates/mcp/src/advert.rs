//! The files by which a user's running hosts are found.

use std::{
    env,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

const MOST_NAME_BYTES: usize = 64;
const EXTENSION: &str = "json";

#[derive(Serialize, Deserialize)]
pub struct Advert {
    pub name: String,
    pub port: u16,
    pub token: String,
    /// The real path of the folder whose memories it keeps.
    #[serde(default)]
    pub project: String,
}

/// Not the runtime folder, since clients start a server with few of their environment's variables.
fn folder() -> io::Result<PathBuf> {
    Ok(cortexel::default_store().map_err(io::Error::other)?.with_file_name("hosts"))
}

impl Advert {
    /// The file is private to the user, and goes when it is dropped. It is locked meanwhile, so
    /// one that a crash left is known for stale, whoever has its port by then.
    pub fn publish(&self) -> io::Result<NamedTempFile> {
        let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"_-.".contains(&it);
        if !(1..=MOST_NAME_BYTES).contains(&self.name.len()) || !self.name.bytes().all(is_plain) {
            let why = format!("a host's name is 1 to {MOST_NAME_BYTES} letters, digits, _ - and .");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let (folder, mut builder) = (folder()?, fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder)?;
        // On Windows a shared lock bars even its holder from writing, so the file is written
        // first, and gets the name that readers look for once it is locked.
        let mut draft = tempfile::Builder::new().prefix("mcp-").tempfile_in(folder)?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.as_file().lock_shared()?;
        let path = draft.path().with_extension(EXTENSION);
        Ok(NamedTempFile::from_parts(draft.persist(&path)?, TempPath::try_from_path(path)?))
    }

    fn read_if_live(path: &Path) -> Option<Self> {
        path.extension().filter(|it| *it == EXTENSION)?;
        let file = File::open(path).ok()?;
        let advert = serde_json::from_reader(io::BufReader::new(&file)).ok()?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Some(advert),
            Ok(()) => drop(fs::remove_file(path)),
            Err(TryLockError::Error(_)) => {}
        }
        None
    }

    /// Tells apart hosts with the same name.
    fn label(&self) -> String {
        format!("{}:{}", self.name, self.port)
    }

    /// How closely its project encloses `folder`, if at all.
    fn nearness(&self, folder: &Path) -> Option<usize> {
        folder.starts_with(&self.project).then_some(self.project.len()).filter(|&it| it > 0)
    }

    /// The running host with this name or label, or with none any. Of several, it is the one whose
    /// project most closely encloses the working folder.
    pub fn find(wanted: Option<&str>) -> io::Result<Self> {
        let files = fs::read_dir(folder()?).into_iter().flatten().flatten();
        let live = files.filter_map(|it| Self::read_if_live(&it.path()));
        let (mut found, others): (Vec<_>, Vec<_>) =
            live.partition(|it| wanted.is_none_or(|name| name == it.name || name == it.label()));
        let here = env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
        let nearest = found.iter().map(|it| it.nearness(&here)).max().flatten();
        found.retain(|it| it.nearness(&here) == nearest);
        let described = |it: &Self| format!("{} (in {:?})", it.label(), it.project);
        let list = |hosts: &[Self]| Vec::from_iter(hosts.iter().map(described)).join(", ");
        Err(io::Error::other(match (found.len(), wanted) {
            (1, _) => return Ok(found.remove(0)),
            (0, Some(name)) if !others.is_empty() => {
                format!("no host called {name:?} is running; there is {}", list(&others))
            }
            (0, _) => "no host is running; start one, with serve_mcp(advertise=True)".into(),
            _ => format!(
                "several hosts are running; start in the project of one, or give --attach one of {}",
                list(&found)
            ),
        }))
    }
}
