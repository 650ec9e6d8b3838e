//! Options for opening a [`Runtime`].

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering::SeqCst},
};

use bevy_app::{App, Plugins};
use cortexel_cognition::InvariantCheck;
use cortexel_core::{Configure, Engine, Envelope, Settings, Time};
use cortexel_forecast::{InstallModel, Model};
use cortexel_store::Access;
use serde_json::Value;

use crate::{
    CortexelPlugins, Diagnosis, Embedder, Error, ManualClock, Result, Runtime,
    acting::require_the_person,
    delegates::{Confirmed, ModelSettings, redirects},
    forecasting::{Unusable, load_model},
    preset,
    profile::Monitor,
    recording::Recorder,
    runtime::{Driver, Shared},
    store::Store,
    writer::require_agreement,
};

/// Options for opening a [`Runtime`]; see [`Runtime::builder`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    preset: Option<String>,
    settings: Settings,
    driver: Driver,
    record: Option<PathBuf>,
    exclusive: bool,
    forecast_model: Option<PathBuf>,
}

/// Makes empty worlds with a runtime's plugins. A store needs more than one.
#[derive(Clone, Default)]
pub(crate) struct Blueprint {
    plugins: Vec<Arc<dyn Fn(&mut App) + Send + Sync>>,
    pub monitor: Arc<Monitor>,
    /// Here, and not in a world, so that it holds for each world that the runtime makes.
    pub confirmed: Arc<Confirmed>,
}

impl Blueprint {
    pub fn build(&self) -> Result<Engine> {
        let mut app = App::empty();
        app.add_plugins(CortexelPlugins);
        self.plugins.iter().for_each(|add| add(&mut app));
        let engine = Engine::new(app)?;
        engine.probe_or(|| self.monitor.clone());
        Ok(engine)
    }
}

impl Builder {
    /// Starts from a preset: `"default"`, `"moneta"` or the path of a `.ron` file of settings.
    pub fn preset(mut self, name: impl Into<String>) -> Self {
        self.preset = Some(name.into());
        self
    }

    /// Sets one setting. It wins over the preset, and over any scene or recording that is played.
    /// A store that is in use keeps its own settings, so there another value is an error.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// Takes the time from `clock`. Nothing then happens between calls: a sleep pass that has
    /// fallen due runs before the next write.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.driver.clock = Some(clock);
        self.wake(false)
    }

    /// Whether a thread runs a sleep pass as it falls due, which is the default. Without it, one
    /// that is overdue runs before the next write.
    pub fn wake(mut self, wake: bool) -> Self {
        self.driver.never_wakes = !wake;
        self
    }

    /// Holds the store against every other process, as is done unasked on a network file system.
    pub fn exclusive(mut self) -> Self {
        self.exclusive = true;
        self
    }

    /// Limits the threads for search, parsing and embedding; the default is one for each core.
    /// Results do not depend on it.
    pub fn threads(mut self, threads: NonZero<usize>) -> Self {
        self.driver.threads = Some(threads);
        self
    }

    /// Writes every accepted input to a file that [`Runtime::replay`] turns into the same world.
    /// An earlier recording at `path` is replaced; any other file there is an error.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.record = Some(path.into());
        self
    }

    /// Forecasts with the XGBoost JSON model in `folder`. A store installs it, unless it has
    /// another installed model, which is an error. A missing or wrong model is not an error: it
    /// leaves one [warning](Runtime::forecast_warning) and turns forecasts off, except that a
    /// store, which others share, goes on as it was.
    pub fn forecast_model(mut self, folder: impl Into<PathBuf>) -> Self {
        self.forecast_model = Some(folder.into());
        self
    }

    /// Checks the cognition invariants at every observation; see
    /// [`Report::invariants`](crate::report::Report::invariants).
    pub fn check_invariants(self) -> Self {
        self.plugins(|app: &mut App| {
            app.init_resource::<InvariantCheck>();
        })
    }

    /// Adds plugins of your own, after the built-in ones. A store remembers them, and is then
    /// read-only to a program without them.
    pub fn plugins<M>(mut self, plugins: impl Plugins<M> + Clone + Send + Sync + 'static) -> Self {
        self.driver.blueprint.plugins.push(Arc::new(move |app| {
            app.add_plugins(plugins.clone());
        }));
        self
    }

    /// Opens a world that lives only as long as the runtime.
    pub fn in_memory(self) -> Result<Runtime> {
        self.start(None)
    }

    /// Opens the store in the folder `path`, and makes one there if there is none. A write that
    /// has returned is on disk, and other processes may use the store at the same time.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Runtime> {
        self.start(Some((path.as_ref(), Access::Write)))
    }

    /// Opens a store that exists, and changes nothing in it.
    pub fn open_read_only(self, path: impl AsRef<Path>) -> Result<Runtime> {
        self.wake(false).start(Some((path.as_ref(), Access::Read)))
    }

    /// Checks every byte of a store, replays it, and changes nothing. Damage is a finding.
    pub fn doctor(self, path: impl AsRef<Path>) -> Result<Diagnosis> {
        Diagnosis::of(path.as_ref(), &self.driver.blueprint)
    }

    /// Reads the model that was named, or arranges to do without it.
    fn read_forecast_model(&mut self, has_store: bool) -> Option<Model> {
        let folder = self.forecast_model.take()?;
        let error = match load_model(&folder) {
            Ok(model) => return Some(model),
            Err(Error::Io { action, path, source }) => {
                format!("cannot {action} {}: {source}", path.display())
            }
            Err(error) => format!("{}: {error}", folder.display()),
        };
        let effect = if has_store {
            "the store keeps its own forecast model"
        } else {
            self.settings.insert("forecast.enabled".into(), false.into());
            "forecasts are off"
        };
        let warning = Unusable(format!("{effect}: {error}"));
        self.driver.blueprint.plugins.push(Arc::new(move |app| {
            app.insert_resource(warning.clone());
        }));
        None
    }

    fn start(mut self, store: Option<(&Path, Access)>) -> Result<Runtime> {
        let model = self.read_forecast_model(store.is_some());
        let Self { preset, settings, driver, record, exclusive, .. } = self;
        let mut engine = driver.blueprint.build()?;
        let preset = preset.map(|name| preset::load(&name, Path::new("")));
        let mut chosen = preset.transpose()?.unwrap_or_default();
        chosen.extend(settings.clone());
        let configure = Configure(chosen.clone());
        configure.validate(engine.world())?;
        Embedder::named_in(&chosen)?;

        // Dated at the epoch, so that the world's clock starts with its first real event.
        let opening = || {
            Vec::from_iter(
                (!configure.0.is_empty())
                    .then(|| Envelope::new(Time::default(), configure.clone())),
            )
        };
        let mut recorder = record.map(Recorder::create).transpose()?;
        if let Some(recorder) = &mut recorder {
            recorder.append(engine.world(), &opening())?;
        }
        let store = store.map(|(path, access)| {
            Store::open(path, access, exclusive, driver.blueprint.clone(), &mut engine)
        });
        let shared = Shared::new(engine, store.transpose()?, chosen, driver);
        if shared.store.as_ref().is_some_and(|store| store.has_others_inputs.load(SeqCst)) {
            require_agreement(shared.engine.read().world(), &configure.0)?;
        } else if !configure.0.is_empty() {
            shared.write(|writer| writer.apply(opening()))?;
        }
        *shared.recorder.lock() = recorder;
        model.map_or(Ok(()), |model| adopt(&shared, model))?;
        let runtime = Runtime::start(shared)?;
        // A preset is a file that anyone may have written, so it names nothing.
        if redirects(&settings) && require_the_person("confirm a destination").is_ok() {
            let model = runtime.read(|world| world.resource::<ModelSettings>().clone())?;
            runtime.confirm_named(&settings, &model, &model)?;
        }
        Ok(runtime)
    }
}

/// Installs the model that was named on opening, but never over one that a store has learnt.
fn adopt(shared: &Shared, model: Model) -> Result<()> {
    let installed = Model::installed(shared.engine.read().world()).cloned();
    match installed {
        Some(installed) if installed == model => Ok(()),
        Some(_) => Err(Error::Invalid(
            "the store has another forecast model; replace it with `cortexel forecast install`"
                .into(),
        )),
        None => shared.write(|writer| {
            writer.apply(vec![Envelope::new(Time::default(), InstallModel(model))])
        }),
    }
}

impl Runtime {
    /// Options for another runtime with this one's plugins, clock and limit on threads.
    pub(crate) fn sibling(&self) -> Builder {
        let Driver { blueprint, clock, threads, .. } = &self.shared.driver;
        let blueprint = Blueprint { plugins: blueprint.plugins.clone(), ..Blueprint::default() };
        let driver =
            Driver { blueprint, clock: clock.clone(), threads: *threads, never_wakes: true };
        Builder { driver, ..Builder::default() }
    }
}
