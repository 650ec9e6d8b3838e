//! Where a project's store is, and what it takes from the artist, the studio and the team.

mod choices;
mod room;
mod stages;

use std::{
    fs,
    io::Write,
    path::{self, Path, PathBuf},
};

use cortexel::{Error, Result, acting::person_name};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

pub use self::{
    choices::{choose, enforce, missing_key, prepare},
    room::make_room,
    stages::{changed_stages, outdated_stages, publish, take_in_stage},
};
use crate::policy::{Policy, variable};

/// Under `$JOB`, the team's published stages.
const STAGES: &str = "cortexel";
const MOST_NAME_CHARACTERS: usize = 40;

/// Where one project's things are.
#[derive(Clone, Debug, Serialize)]
pub struct Project {
    /// `$JOB`, or without one the home folder.
    pub folder: PathBuf,
    /// This user's store. It is not under `$JOB`, which is shared and often on a network.
    pub store: PathBuf,
    /// The folder of the team's stages. There is none without `$JOB`.
    pub stages: Option<PathBuf>,
}

impl Project {
    /// The project for a value of `$JOB`. Houdini points an unset one at the home folder or at the
    /// folder that it was `started_in`; that counts only once it has stages or a store. Give none
    /// if Houdini was started with a `$JOB`.
    pub fn of(job: &Path, started_in: Option<&Path>, policy: &Policy) -> Result<Self> {
        let homeless = || Error::Invalid("there is no home folder".into());
        let home = dirs::home_dir().ok_or_else(homeless)?;
        let moved = policy.stores.as_deref().map(login_folder);
        let moved = moved.or_else(|| variable("CORTEXEL_HOUDINI_STORES"));
        let stores = match &moved {
            Some(folder) => folder.clone(),
            None => cortexel::default_store()?.with_file_name("houdini"),
        };
        if let Ok(folder) = path::absolute(job) {
            let folder = PathBuf::from_iter(folder.components());
            let real = |it: &Path| it.canonicalize().unwrap_or_else(|_| it.to_owned());
            let place = real(&folder);
            let is = |other: Option<&Path>| other.is_some_and(|it| real(it) == place);
            let (store, stages) = (stores.join(key(&place)), folder.join(STAGES));
            let is_home = is(Some(&home)) || is(variable("HOME").as_deref());
            if !is_home && (!is(started_in) || stages.is_dir() || store.is_dir()) {
                return Ok(Self { folder, store, stages: Some(stages) });
            }
        }
        // A studio's rules must not rewrite the store that the person uses outside Houdini.
        let is_apart =
            moved.is_some() || policy.models().is_some() || policy.state_tracking.is_some();
        let store = if is_apart { stores.join("no-project") } else { own_store()? };
        Ok(Self { folder: home, store, stages: None })
    }
}

/// This user's folder among a studio's stores.
fn login_folder(stores: &Path) -> PathBuf {
    stores.join(plain(&person_name()))
}

/// The store that the `cortexel` command uses when it is given none.
fn own_store() -> Result<PathBuf> {
    variable("CORTEXEL_STORE").map_or_else(cortexel::default_store, Ok)
}

fn key(folder: &Path) -> String {
    let digest = Sha256::digest(folder.as_os_str().as_encoded_bytes());
    let name = plain(&folder.file_name().unwrap_or_default().to_string_lossy());
    format!("{name}-{}", hex::encode(&digest[..6]))
}

fn plain(name: &str) -> String {
    let safe = |it: char| if it.is_alphanumeric() { it } else { '_' };
    name.chars().take(MOST_NAME_CHARACTERS).map(safe).collect()
}

/// What the plugin noted in a store's folder. A note that is lost only costs doing the work again.
fn noted<T: DeserializeOwned + Default>(store: &Path, name: &str) -> T {
    let bytes = fs::read(store.join("houdini").join(name)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn note(store: &Path, name: &str, value: &impl Serialize) -> Result<()> {
    let text = serde_json::json!(value).to_string();
    replace(&store.join("houdini").join(name), text.as_bytes())
}

/// Writes a file so that a reader, or a program that has the old one mapped, sees it whole.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // Made in the usual way, since a temporary file is otherwise for its owner alone.
        let mut file = tempfile::Builder::new().make_in(folder, |it| fs::File::create_new(it))?;
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(cannot("write", path))
}

pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { action, path: path.to_owned(), source }
}
