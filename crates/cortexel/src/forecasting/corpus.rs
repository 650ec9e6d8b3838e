//! The windows that a model is trained or judged on, copied out of a world.

use std::path::PathBuf;

use bevy_ecs::world::World;
use cortexel_cognition::{CognitionSettings, Forecast, Observation, Outlooks};
use cortexel_core::{Id, Time};
use cortexel_forecast::{
    Example, examples,
    trajectory::{Random, Trajectories, is_generated},
};
use foldhash::HashSet;
use serde::Serialize;
use serde_json::json;

use crate::{PlayOptions, Result, Runtime, Scene, Skipped, play::CHUNK};

/// Where sessions come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The runtime's own world.
    World,
    /// Transcripts, recordings, stores and `.ron` scenes, which are played in a world apart.
    Paths(Vec<PathBuf>),
    /// Sessions of the seven profiles, which no seed makes the same as those of any training.
    Generated {
        /// How many.
        sessions: u64,
        /// Which.
        seed: u64,
        /// From 0, for independent draws, to 1.
        persistence: f64,
    },
}

/// Whether sessions were invented or lived. Their scores are never added together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From transcripts, recordings or a store.
    Recorded,
    /// From the generator or a scene.
    Synthetic,
}

/// Whether a session is among the fifth that is never trained on. This follows from its id alone,
/// so no earlier training has seen it either.
pub fn is_held_out(session: Id) -> bool {
    Random::of(session).below(5) == 0
}

/// A window, with what its world knew of it.
pub(super) struct Case {
    pub example: Example,
    pub time: Time,
    pub origin: Origin,
    /// The forecast that was made at the time.
    pub forecast: Option<Outlooks>,
}

/// Cases by stream, and in order within each.
#[derive(Default)]
pub(super) struct Corpus {
    pub cases: Vec<Case>,
    pub skipped: Vec<Skipped>,
}

impl Corpus {
    /// The runs of cases in which each exchange follows from the one before.
    pub fn runs(&self) -> impl Iterator<Item = &[Case]> {
        self.cases.chunk_by(|Case { example: a, .. }, Case { example: b, .. }| {
            a.stream == b.stream && a.index + 1 == b.index
        })
    }

    /// How many sessions have a case that is `chosen`.
    pub fn sessions(&self, chosen: impl Fn(&Case) -> bool) -> u64 {
        let sessions = self.cases.iter().filter(|it| chosen(it)).map(|it| it.example.session);
        sessions.collect::<HashSet<_>>().len() as u64
    }
}

fn cases(world: &World, origin: Origin) -> Vec<Case> {
    let case = |example: Example| Case {
        time: example.observation.get::<Observation>(world).map_or(Time::default(), |it| it.time),
        origin: if is_generated(world, example.session) { Origin::Synthetic } else { origin },
        forecast: example.observation.get::<Forecast>(world).and_then(|it| it.0),
        example,
    };
    examples(world).into_iter().map(case).collect()
}

impl Runtime {
    /// Whether the world holds any exchange whose forecast can be scored.
    pub fn has_forecast_windows(&self) -> Result<bool> {
        self.read(|world| !examples(world).is_empty())
    }

    pub(super) fn corpus(&self, source: &Source) -> Result<Corpus> {
        let cases = match *source {
            Source::Paths(ref paths) => return self.corpus_of(paths),
            Source::World => self.read(|world| cases(world, Origin::Recorded))?,
            Source::Generated { sessions, seed, persistence } => {
                self.generated(Id::named("forecast", "asked").child(seed), sessions, persistence)?
            }
        };
        Ok(Corpus { cases, skipped: Vec::new() })
    }

    pub(super) fn generated(&self, seed: Id, sessions: u64, persistence: f64) -> Result<Vec<Case>> {
        let generated = Trajectories::new(sessions, seed.as_u128() as u64, persistence)?;
        let (apart, mut inputs) = (self.apart()?, generated.inputs(Time::default()).peekable());
        while inputs.peek().is_some() {
            apart.shared.write(|writer| writer.apply(inputs.by_ref().take(CHUNK).collect()))?;
        }
        apart.read(|world| cases(world, Origin::Synthetic))
    }

    fn corpus_of(&self, paths: &[PathBuf]) -> Result<Corpus> {
        let (mut corpus, mut transcripts) = (Corpus::default(), Vec::new());
        let mut take = |runtime: Runtime, origin| {
            runtime.read(|world| corpus.cases.extend(cases(world, origin)))
        };
        for path in paths {
            if Self::is_store(path) {
                take(self.sibling().open_read_only(path)?, Origin::Recorded)?;
            } else if Scene::is_file(path) {
                let apart = self.apart()?;
                apart.run(&Scene::load(path)?, &PlayOptions::default())?;
                take(apart, Origin::Synthetic)?;
            } else {
                transcripts.push(path);
            }
        }
        if !transcripts.is_empty() {
            let apart = self.apart()?;
            let played = apart.replay(&transcripts, &PlayOptions::default())?;
            take(apart, Origin::Recorded)?;
            corpus.skipped = played.skipped;
        }
        // A store may hold a transcript that is named too.
        let mut seen = HashSet::default();
        corpus
            .cases
            .retain(|case| seen.insert((case.example.observation, case.time.unix().to_bits())));
        Ok(corpus)
    }

    /// An empty world that estimates states under this one's thresholds, and forecasts nothing.
    fn apart(&self) -> Result<Runtime> {
        let usual = json!(CognitionSettings::default());
        let changed = self.settings()?.into_iter().filter(|(key, value)| {
            key.strip_prefix("cognition.").is_some_and(|it| it != "enabled" && usual[it] != *value)
        });
        let builder = changed.fold(self.sibling(), |builder, (key, value)| builder.set(key, value));
        builder.set("forecast.enabled", false).in_memory()
    }
}
