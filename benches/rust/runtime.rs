//! Cortexel through its Rust interface. `benches/contenders/package.py` takes the same steps.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use cortexel::{
    Hit, Id, ManualClock, NewMemory, PlayOptions, Query, Runtime, Signals,
    acting::{Gate, Requester, Tool},
    forecasting::Source,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    measure::timed,
    rows::{self, Fill, Row},
    steps::Lap,
};

const LIMIT: usize = 10;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Open(Open),
    Fill(Fill),
    Deposit(Row),
    Query(Vec<f32>),
    QueryApproximately(Vec<f32>),
    QueryMany(Vec<Vec<f32>>),
    Search(String),
    Forget(Id),
    Sleep {},
    Observe(String),
    Call(String),
    Replay(PathBuf),
    Train(PathBuf),
    Export(PathBuf),
    Load(PathBuf),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Open {
    /// Without one, the world is in memory.
    store: Option<PathBuf>,
    /// Without one, the clock is the system's.
    time: Option<f64>,
    settings: Map<String, Value>,
    /// No thread wakes the world for a sleep pass that is due.
    undisturbed: bool,
}

#[derive(Default)]
pub struct Contender {
    runtime: Option<Runtime>,
    clock: Option<ManualClock>,
    row_of: HashMap<Id, usize>,
}

/// Times `work`, and then sums up what it gave.
fn lap<T, S: Serialize, E>(
    work: impl FnOnce() -> Result<T, E>,
    summary: impl FnOnce(T) -> S,
) -> Result<Lap>
where
    anyhow::Error: From<E>,
{
    let (seconds, result) = timed(work)?;
    Ok((seconds, json!(summary(result))))
}

fn memory(Row { text, vector }: Row) -> NewMemory {
    NewMemory::new(text).embedding(vector)
}

impl Contender {
    pub fn take(&mut self, step: Step) -> Result<Lap> {
        let runtime = self.runtime.as_ref().context("no runtime is open");
        let rows = |hits: Vec<Hit>| Vec::from_iter(hits.iter().map(|it| self.row_of.get(&it.id)));
        match (step, runtime) {
            (Step::Open(open), _) => self.open(open),
            (Step::Fill(fill), _) => self.fill(&fill),
            (Step::Replay(path), _) => replay(path),
            (Step::Train(path), _) => train(path),
            (Step::Load(path), _) => load(path),
            (_, Err(error)) => Err(error),
            (Step::Deposit(row), Ok(it)) => lap(|| it.deposit(memory(row)), |id| id),
            (Step::Query(vector), Ok(it)) => lap(|| it.query(&vector[..], LIMIT), rows),
            (Step::QueryApproximately(vector), Ok(it)) => {
                lap(|| it.query(Query::Approximate(&vector), LIMIT), rows)
            }
            (Step::QueryMany(vectors), Ok(it)) => {
                let (matrix, dimension) = (vectors.concat(), vectors.first().map_or(0, Vec::len));
                let each = |lists: Vec<_>| Vec::from_iter(lists.into_iter().map(rows));
                lap(|| it.query_many(&matrix, dimension, LIMIT), each)
            }
            (Step::Search(text), Ok(it)) => lap(|| it.query(&text[..], LIMIT), |hits| hits.len()),
            (Step::Forget(id), Ok(it)) => lap(|| it.forget(id), |gone| gone.memories.len()),
            (Step::Sleep {}, Ok(it)) => lap(|| it.run_sleep_pass(), |pass| pass.pruned.len()),
            (Step::Observe(text), Ok(it)) => {
                lap(|| it.observe("bench", Some(&text), Signals::default()), drop)
            }
            (Step::Call(tool), Ok(it)) => {
                if it.tool("nothing").is_err() {
                    let nothing = |_: &_, _: &_| Ok(Value::Null);
                    it.register_tool(Tool::new("nothing", "Do nothing.", Gate::Inform, nothing))?;
                }
                let requester = Requester::host("/");
                lap(|| it.call_tool(&tool, json!({}), &requester), drop)
            }
            (Step::Export(path), Ok(it)) => lap(|| it.export(path, true), drop),
        }
    }

    fn open(&mut self, Open { store, time, settings, undisturbed }: Open) -> Result<Lap> {
        *self = Self { clock: time.map(ManualClock::new).transpose()?, ..Self::default() };
        let builder = Runtime::builder().wake(!undisturbed);
        let builder = self.clock.iter().cloned().fold(builder, cortexel::Builder::clock);
        let builder = settings.into_iter().fold(builder, |it, (key, value)| it.set(key, value));
        let open = || match store {
            Some(store) => builder.open(store),
            None => builder.in_memory(),
        };
        lap(open, |runtime| self.runtime = Some(runtime))
    }

    /// It gives the seconds of each cohort.
    fn fill(&mut self, fill: &Fill) -> Result<Lap> {
        let runtime = self.runtime.as_ref().context("no runtime is open")?;
        let (mut rows, mut times) = (rows::read(&fill.rows)?, Vec::new());
        ensure!(rows.len().is_multiple_of(fill.cohorts), "the cohorts must be of one size");
        let size = rows.len() / fill.cohorts;
        for cohort in 0..fill.cohorts {
            self.clock.iter().try_for_each(|clock| clock.advance(fill.apart))?;
            let memories = rows.by_ref().take(size).map(|row| row.map(memory));
            let memories = memories.collect::<Result<Vec<_>>>()?;
            let (seconds, ids) = timed(|| runtime.deposit_many(memories))?;
            self.row_of.extend(ids.into_iter().zip(cohort * size..));
            times.push(seconds);
        }
        Ok((times.iter().sum(), json!(times)))
    }
}

/// It gives the state hash, which is not timed.
fn in_a_new_world(work: impl FnOnce(&Runtime) -> cortexel::Result<()>) -> Result<Lap> {
    let runtime = Runtime::builder().wake(false).in_memory()?;
    let (seconds, ()) = timed(|| work(&runtime))?;
    Ok((seconds, json!(runtime.state_hash()?)))
}

fn replay(path: PathBuf) -> Result<Lap> {
    in_a_new_world(|runtime| runtime.replay(&[path], &PlayOptions::default()).map(drop))
}

fn load(path: PathBuf) -> Result<Lap> {
    in_a_new_world(|runtime| runtime.load_stage(path))
}

fn train(path: PathBuf) -> Result<Lap> {
    let (runtime, source) = (Runtime::in_memory()?, Source::Paths(vec![path]));
    lap(|| runtime.train_forecast(&source, None), |training| training.training_sessions)
}
