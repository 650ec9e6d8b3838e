//! The runtime's calls, each made without the GIL.

use std::{num::NonZero, ops::ControlFlow, path::PathBuf};

use cortexel::{
    Filter, Forgetting, Id, ManualClock, NewMemory, PlayOptions, Played, Progress, Query, Record,
    Scene, Settings, Time, memory::Details, within_budget,
};
use pyo3::{prelude::*, types::PyBytes};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Failure, Result, from_json, to_json},
    handle::Handle,
    memory::{Hit, Memory, hits},
};

/// As in the command's JSON.
const LISTED: usize = 100;

#[pyclass(frozen)]
pub struct Clock(ManualClock);

#[pymethods]
impl Clock {
    #[new]
    fn new(seconds: f64) -> Result<Self> {
        Ok(Self(ManualClock::new(seconds)?))
    }

    fn set(&self, seconds: f64) -> Result<()> {
        Ok(self.0.set(seconds)?)
    }

    fn now(&self) -> f64 {
        self.0.now().unix()
    }
}

/// The keywords with which a runtime is opened.
#[derive(Deserialize)]
struct Options {
    threads: Option<NonZero<usize>>,
    forecast_model: Option<PathBuf>,
    #[serde(default)]
    history: bool,
}

/// What a deposit says besides its text, vector and floor.
#[derive(Default, Deserialize)]
struct Labels {
    record: Record,
    details: Option<Box<Details>>,
    supersedes: Option<Id>,
}

#[derive(Serialize)]
struct Account {
    #[serde(flatten)]
    report: cortexel::report::Report,
    #[serde(flatten)]
    played: Played,
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&float| f32::from_ne_bytes(float)).collect()
}

pub fn id(text: &str) -> Result<Id> {
    text.parse().map_err(|error: cortexel::core::ParseIdError| Failure::Argument(error.to_string()))
}

fn or_default<T: Default + serde::de::DeserializeOwned>(json: Option<&str>) -> Result<T> {
    json.map_or_else(|| Ok(T::default()), from_json)
}

/// A session's stream of state, or with `None` that of the person in transcripts.
fn stream(session: Option<&str>) -> Id {
    session.map_or_else(cortexel::person, cortexel::Runtime::session_id)
}

#[pyclass(frozen)]
pub struct Runtime(pub Handle);

impl Runtime {
    pub fn call<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&cortexel::Runtime) -> Result<T> + Send,
    ) -> Result<T> {
        py.detach(|| self.0.with(work))
    }

    pub fn json<T: Serialize>(
        &self,
        py: Python,
        work: impl FnOnce(&cortexel::Runtime) -> Result<T> + Send,
    ) -> Result<String> {
        self.call(py, |runtime| to_json(&work(runtime)?))
    }
}

#[pymethods]
impl Runtime {
    #[new]
    fn new(
        py: Python,
        path: Option<PathBuf>,
        preset: String,
        settings: &str,
        clock: Option<&Clock>,
        options: &str,
    ) -> Result<Self> {
        let Options { threads, forecast_model, history } = from_json(options)?;
        let mut builder = cortexel::Runtime::builder().preset(preset);
        if history {
            builder = builder.keep_history();
        }
        builder = forecast_model.into_iter().fold(builder, cortexel::Builder::forecast_model);
        builder = from_json::<Settings>(settings)?
            .into_iter()
            .fold(builder, |it, (key, value)| it.set(key, value));
        builder = clock.into_iter().fold(builder, |it, clock| it.clock(clock.0.clone()));
        builder = threads.into_iter().fold(builder, cortexel::Builder::threads);
        py.detach(|| Handle::open(builder, path.as_deref())).map(Self)
    }

    fn close(&self, py: Python) -> Result<()> {
        py.detach(|| self.0.close())
    }

    /// `vectors` has one row for each payload.
    fn deposit(
        &self,
        py: Python,
        payloads: Vec<String>,
        vectors: Option<&[u8]>,
        floor: f64,
        labels: Option<&str>,
    ) -> Result<Vec<String>> {
        self.call(py, |runtime| {
            let Labels { record, details, supersedes } = or_default(labels)?;
            let width = vectors.map_or(0, |all| all.len() / payloads.len().max(1));
            let memories = payloads.into_iter().enumerate().map(|(row, payload)| {
                let embedding = vectors.map(|all| floats(&all[row * width..][..width]));
                let memory = NewMemory {
                    record: Record { payload, ..record.clone() },
                    embedding,
                    floor,
                    details: details.clone(),
                };
                supersedes.into_iter().fold(memory, NewMemory::supersedes)
            });
            Ok(runtime.deposit_many(memories)?.iter().map(Id::to_string).collect())
        })
    }

    /// `asked` is a text, or else a vector and whether an approximate answer will do.
    fn query(
        &self,
        py: Python,
        asked: (Option<String>, Bound<PyBytes>, bool),
        limit: usize,
        filter: Option<&str>,
        budget: Option<usize>,
    ) -> PyResult<Vec<Py<Hit>>> {
        let (text, vector, approximate) = (asked.0, asked.1.as_bytes(), asked.2);
        let found = self.call(py, |runtime| {
            let vector = floats(vector);
            let query = match &text {
                Some(text) => Query::Text(text),
                None if approximate => Query::Approximate(&vector),
                None => Query::Vector(&vector),
            };
            let found = runtime.query_where(query, limit, &or_default(filter)?)?;
            Ok(budget.into_iter().fold(found, within_budget))
        })?;
        hits(py, found)
    }

    fn query_many(
        &self,
        py: Python,
        matrix: &[u8],
        dimension: usize,
        limit: usize,
    ) -> PyResult<Vec<Vec<Py<Hit>>>> {
        let found =
            self.call(py, |runtime| Ok(runtime.query_many(&floats(matrix), dimension, limit)?))?;
        found.into_iter().map(|found| hits(py, found)).collect()
    }

    fn memories(
        &self,
        py: Python,
        filter: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Vec<Memory>> {
        let filter: Filter = or_default(filter)?;
        self.call(py, |runtime| {
            Ok(runtime
                .list(&filter, limit.unwrap_or(usize::MAX))?
                .into_iter()
                .map(Memory)
                .collect())
        })
    }

    fn get(&self, py: Python, memory: &str) -> Result<Option<Memory>> {
        self.call(py, |runtime| {
            Ok(memory.parse().map_or(Ok(None), |id| runtime.get(id))?.map(Memory))
        })
    }

    fn update(&self, py: Python, memory: &str, text: &str) -> Result<String> {
        self.call(py, |runtime| Ok(runtime.update(id(memory)?, text)?.to_string()))
    }

    fn pin(&self, py: Python, memory: &str, floor: f64) -> Result<()> {
        self.call(py, |runtime| Ok(runtime.pin(id(memory)?, floor)?))
    }

    fn restore(&self, py: Python, memory: &str) -> Result<()> {
        self.call(py, |runtime| Ok(runtime.restore(id(memory)?)?))
    }

    fn set_gist(&self, py: Python, memory: &str, text: &str) -> Result<()> {
        self.call(py, |runtime| Ok(runtime.set_gist(id(memory)?, text)?))
    }

    fn forget(
        &self,
        py: Python,
        memory: Option<&str>,
        session: Option<&str>,
        scope: Option<&str>,
    ) -> Result<String> {
        let what = match (memory, session, scope) {
            (Some(memory), None, None) => Forgetting::Memory(id(memory)?),
            (None, Some(session), None) => Forgetting::Session(session),
            (None, None, Some(scope)) => Forgetting::Scope(scope),
            _ => {
                return Err(Failure::Argument(
                    "give exactly one of an id, a session and a scope".into(),
                ));
            }
        };
        self.json(py, |runtime| Ok(runtime.forget(what)?))
    }

    fn signal_attention(&self, py: Python, weights: Vec<(String, f64)>) -> Result<()> {
        // Text that is no id names no memory, and is passed over like any unknown id.
        let weights =
            weights.into_iter().map(|(text, weight)| (text.parse().unwrap_or(Id::WORLD), weight));
        self.call(py, |runtime| Ok(runtime.signal_attention(weights)?))
    }

    fn run_sleep_pass(&self, py: Python) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.run_sleep_pass()?))
    }

    fn sleep_due(&self, py: Python) -> Result<bool> {
        self.call(py, |runtime| Ok(runtime.sleep_due()?))
    }

    fn manifest(&self, py: Python) -> Result<Vec<Memory>> {
        self.call(py, |runtime| {
            Ok(runtime.consolidation_manifest()?.into_iter().map(Memory).collect())
        })
    }

    fn count(&self, py: Python) -> Result<u64> {
        self.call(py, |runtime| Ok(runtime.memory_count()?))
    }

    fn state_hash(&self, py: Python) -> Result<String> {
        self.call(py, |runtime| Ok(runtime.state_hash()?.to_string()))
    }

    fn status(&self, py: Python) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.status()?))
    }

    fn settings(&self, py: Python) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.settings()?))
    }

    fn configure(&self, py: Python, changes: &str, progress: Option<Py<PyAny>>) -> PyResult<()> {
        let (changes, mut raised) = (from_json::<Settings>(changes)?, None);
        // Between steps, so that Ctrl-C ends a long embedding.
        let tell = |Progress { done, total, .. }| {
            let told = Python::attach(|py| {
                py.check_signals()?;
                progress.iter().try_for_each(|progress| progress.call1(py, (done, total)).map(drop))
            });
            raised = told.err();
            if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.call(py, |runtime| Ok(runtime.configure_with(changes, tell)?))?;
        raised.map_or(Ok(()), Err)
    }

    fn embed(&self, py: Python, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        self.call(py, |runtime| {
            let vectors = runtime.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?;
            Ok(vectors.iter().map(|vector| vector.values().to_vec()).collect())
        })
    }

    fn coach(&self, py: Python, session: Option<&str>, project: PathBuf) -> Result<String> {
        let caller = cortexel::operations::Caller { project };
        self.call(py, |runtime| Ok(runtime.coaching(session, &caller, "")?))
    }

    fn observe(
        &self,
        py: Python,
        session: &str,
        text: Option<&str>,
        signals: Option<&str>,
    ) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.observe(session, text, or_default(signals)?)?))
    }

    fn state(&self, py: Python, session: Option<&str>) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.state(stream(session))?))
    }

    fn correct(&self, py: Python, session: Option<&str>, levels: &str) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.correct(stream(session), from_json(levels)?)?))
    }

    /// Runs `scene` if there is one, and otherwise replays `paths`.
    fn play(
        &self,
        py: Python,
        scene: Option<PathBuf>,
        paths: Vec<PathBuf>,
        until: Option<f64>,
        exclude: Vec<String>,
    ) -> Result<String> {
        self.json(py, |runtime| {
            let options = PlayOptions {
                until: until.map(Time::from_unix).transpose()?,
                exclude,
                progress: None,
            };
            let played = match scene {
                Some(scene) => runtime.run(&Scene::load(scene)?, &options)?,
                None => runtime.replay(&paths, &options)?,
            };
            Ok(Account { report: runtime.report(LISTED)?, played })
        })
    }

    fn inspect(&self, py: Python, port: u16) -> Result<String> {
        py.detach(|| self.0.inspect(port))
    }

    fn stop_inspecting(&self, py: Python, url: &str) {
        py.detach(|| self.0.stop_inspecting(Some(url)));
    }

    fn write_report(&self, py: Python, path: PathBuf) -> Result<()> {
        py.detach(|| self.0.write_report(&path))
    }

    fn load_stage(&self, py: Python, path: PathBuf) -> Result<()> {
        self.call(py, |runtime| Ok(runtime.load_stage(path)?))
    }

    fn export(&self, py: Python, path: PathBuf, personal: bool) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.export(path, personal)?))
    }

    fn backup(&self, py: Python, path: PathBuf) -> Result<()> {
        self.call(py, |runtime| Ok(runtime.backup(path)?))
    }

    fn compact(&self, py: Python) -> Result<String> {
        self.json(py, |runtime| Ok(runtime.compact()?))
    }
}
