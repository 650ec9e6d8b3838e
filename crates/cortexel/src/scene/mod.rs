//! Scenes: scripted and generated inputs in a small RON file.

mod composition;
mod format;
mod generate;
mod inquiry;
mod invent;
mod samples;
mod script;
mod source;
mod verification;

use std::path::Path;

use cortexel_core::{Id, Time};
use serde_json::Value;

pub use self::samples::SampleScene;
pub(crate) use self::source::Source;
use self::{
    format::{Agent, File, Moment, Step},
    script::Performance,
    source::Place,
};
use crate::{PlayOptions, Played, Result, Runtime, preset};

/// A scene that has been read and can be [run](Runtime::run) any number of times.
pub struct Scene {
    source: Source,
    name: String,
    /// Every id and random number of the scene follows from this.
    root: Id,
    start: (Time, Place),
    settings: Vec<(String, Value, Place)>,
    agents: Vec<(Agent, Place)>,
    script: Vec<(Step, Place)>,
}

impl Scene {
    /// Whether a path is named as a scene is.
    pub(crate) fn is_file(path: &Path) -> bool {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ron"))
            || SampleScene::at(path).is_some()
    }

    /// Reads a `.ron` file, or the [`SampleScene`] of that name.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if let Some(sample) = SampleScene::at(path) {
            return Self::parse(sample.name, sample.text);
        }
        SampleScene::refuse_near_miss(path)?;
        Self::from_source(Source::read(path)?)
    }

    /// Reads RON text; errors call it `name`.
    pub fn parse(name: impl AsRef<Path>, text: &str) -> Result<Self> {
        Self::from_source(Source::new(name.as_ref().to_owned(), text))
    }

    /// The name that the scene gives itself, which may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn from_source(source: Source) -> Result<Self> {
        let file: File = source.parse(source.text())?;
        let start = match placed(&source, file.start)? {
            (Moment::Date(time), place) => (time, place),
            (_, place) => return Err(source.error(place, "the start needs a date")),
        };
        let mut settings = Vec::new();
        if let Some(raw) = file.preset {
            let (name, place): (String, _) = placed(&source, raw)?;
            let preset =
                preset::load(&name, source.folder()).map_err(|it| source.error(place, it))?;
            settings.extend(preset.into_iter().map(|(key, value)| (key, value, place)));
        }
        if let Some(raw) = file.settings {
            settings.extend(source.settings(raw.get_ron())?);
        }
        let agents = file.agents.iter().map(|raw| placed(&source, raw)).collect::<Result<_>>()?;
        let script = file.script.iter().map(|raw| placed(&source, raw)).collect::<Result<_>>()?;
        let (name, seed) = (file.name, file.seed);
        let root = Id::named("scene", &name).child(seed).child(start.0.unix().to_bits());
        Ok(Self { source, name, root, start, settings, agents, script })
    }
}

fn placed<'a, T: serde::Deserialize<'a>>(
    source: &Source,
    raw: &'a ron::value::RawValue,
) -> Result<(T, Place)> {
    let piece = raw.trim().get_ron();
    Ok((source.parse(piece)?, source.place(piece)))
}

impl Runtime {
    /// Runs a scene on its own clock, as fast as the world can take it.
    pub fn run(&self, scene: &Scene, options: &PlayOptions) -> Result<Played> {
        Performance::new(self, scene, options).run().inspect(|_| self.shared.consolidate())
    }
}
