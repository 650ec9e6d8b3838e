//! Options for opening a [`Runtime`].

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use bevy_app::{App, Plugins};
use cortexel_cognition::InvariantCheck;
use cortexel_core::{Configure, Engine, Envelope, Settings, Time};
use serde_json::Value;

use crate::{
    CortexelPlugins, ManualClock, Result, Runtime, preset, recording::Recorder, runtime::Shared,
};

/// Options for opening a [`Runtime`]; see [`Runtime::builder`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    preset: Option<String>,
    settings: Settings,
    clock: Option<ManualClock>,
    threads: Option<NonZero<usize>>,
    record: Option<PathBuf>,
    plugins: Vec<Box<dyn FnOnce(&mut App)>>,
}

impl Builder {
    /// Starts from a preset: `"default"`, `"moneta"` or the path of a `.ron` file of settings.
    pub fn preset(mut self, name: impl Into<String>) -> Self {
        self.preset = Some(name.into());
        self
    }

    /// Sets one setting. It wins over the preset, and over any scene or recording that is played.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// Takes the time from `clock`. Nothing then happens between calls: a sleep pass that has
    /// fallen due runs before the next write.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Limits the threads for search, parsing and embedding; the default is one for each core.
    /// Results do not depend on it.
    pub fn threads(mut self, threads: NonZero<usize>) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Writes every accepted input to a file that [`Runtime::replay`] turns into the same world.
    /// An earlier recording at `path` is replaced; any other file there is an error.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.record = Some(path.into());
        self
    }

    /// Checks the cognition invariants at every observation; see
    /// [`Report::invariants`](crate::report::Report::invariants).
    pub fn check_invariants(self) -> Self {
        self.plugins(|app: &mut App| {
            app.init_resource::<InvariantCheck>();
        })
    }

    /// Adds plugins of your own, after the built-in ones.
    pub fn plugins<M>(mut self, plugins: impl Plugins<M> + 'static) -> Self {
        self.plugins.push(Box::new(|app| {
            app.add_plugins(plugins);
        }));
        self
    }

    /// Opens a world that lives only as long as the runtime.
    pub fn in_memory(self) -> Result<Runtime> {
        let mut app = App::empty();
        app.add_plugins(CortexelPlugins);
        self.plugins.into_iter().for_each(|add| add(&mut app));
        let mut engine = Engine::new(app)?;

        let preset = self.preset.map(|name| preset::load(&name, Path::new("")));
        let mut chosen = preset.transpose()?.unwrap_or_default();
        chosen.extend(self.settings);
        let configure = Configure(chosen.clone());
        configure.validate(engine.world())?;

        // Dated at the epoch, so that the world's clock starts with its first real event.
        let opening = (!chosen.is_empty()).then(|| Envelope::new(Time::default(), configure));
        let opening = engine.run(Vec::from_iter(opening))?.accepted;
        let mut recorder = self.record.map(Recorder::create).transpose()?;
        if let Some(recorder) = &mut recorder {
            recorder.append(engine.world(), &opening)?;
        }
        Ok(Runtime::start(Shared::new(engine, recorder, chosen, self.clock, self.threads)))
    }
}
