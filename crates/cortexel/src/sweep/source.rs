//! What is played, and how.

use std::{
    num::NonZero,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use cortexel_core::Time;
use cortexel_store::{Access, Folder};

use crate::{Error, PlayOptions, Played, Progress, Result, Runtime, Scene};

/// What a run plays. Nothing in it is changed.
pub enum Source {
    /// A scene, as for [`Runtime::run`].
    Scene(Box<Scene>),
    /// Transcripts, recordings and stores, as for [`Runtime::replay`].
    Files(Vec<PathBuf>),
}

/// Options for a sweep or a diff.
#[derive(Default)]
pub struct Options<'a> {
    /// See [`PlayOptions::until`].
    pub until: Option<Time>,
    /// See [`PlayOptions::exclude`].
    pub exclude: Vec<String>,
    /// Limits the threads, and so the worlds held at once; the default is one for each core.
    pub threads: Option<NonZero<usize>>,
    /// Told of each finished point of a sweep, from any thread. It may break the sweep off.
    pub progress: Option<&'a (dyn Fn(Progress) -> ControlFlow<()> + Sync)>,
}

impl Source {
    /// One `.ron` scene, or else files and folders to replay.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned()));
        let is_scene = |path: &PathBuf| Scene::is_file(path);
        match paths.as_slice() {
            [] => Err(Error::Invalid("name a scene, transcripts, recordings or a store".into())),
            [path] if is_scene(path) => Ok(Self::Scene(Scene::load(path)?.into())),
            _ if paths.iter().any(is_scene) => {
                Err(Error::Invalid("a scene is played alone; name no other path with it".into()))
            }
            _ => {
                for path in &paths {
                    path.metadata().map_err(Error::io("read", path))?;
                }
                Ok(Self::Files(paths))
            }
        }
    }

    /// Says which stores start from a snapshot, before which no setting can change anything.
    pub fn notes(&self) -> Result<Vec<String>> {
        let Self::Files(paths) = self else { return Ok(Vec::new()) };
        let notes = paths.iter().filter(|path| Runtime::is_store(path)).map(|path| {
            let base = Folder::open(path, false)?.connect(Access::Read)?.state()?.base;
            Ok((base > 0).then(|| {
                format!(
                    "{} is compacted, so its first {base} inputs keep the results they had",
                    path.display()
                )
            }))
        });
        notes.filter_map(Result::transpose).collect()
    }

    pub(super) fn play(&self, runtime: &Runtime, options: &Options) -> Result<Played> {
        let options =
            PlayOptions { until: options.until, exclude: options.exclude.clone(), progress: None };
        self.play_with(runtime, &options)
    }

    /// Plays it into a runtime.
    pub fn play_with(&self, runtime: &Runtime, options: &PlayOptions) -> Result<Played> {
        match self {
            Self::Scene(scene) => runtime.run(scene, options),
            Self::Files(paths) => runtime.replay(paths, options),
        }
    }
}
