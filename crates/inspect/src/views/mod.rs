//! The views of `page/api.d.ts`. Each is copied out of the world before a browser hears of it.

mod agents;
mod entities;
mod life;
mod memories;
mod observation;
mod overview;
mod reflection;
mod timeline;

use cortexel::{Id, MemoryState, inspection::start_of};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::{agents::LISTS, reflection::PARTS, timeline::MOST_COLUMNS};
use crate::{Error, Inspector, Result, Run};

const USUAL_PAGE: usize = 50;
pub(crate) const LONGEST_PAGE: usize = 200;

/// The parameters of a view. Each view reads those that concern it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "page/api.d.ts describes them by view")]
pub struct Ask {
    pub run: usize,
    pub at: Option<u64>,
    pub at1: Option<u64>,
    pub hash: u8,
    pub id: Option<Id>,
    pub stream: Option<Id>,
    pub from: usize,
    pub to: Option<usize>,
    pub columns: Option<usize>,
    pub offset: usize,
    pub limit: Option<usize>,
    pub since: Option<f64>,
    pub until: Option<f64>,
    pub q: String,
    pub state: Option<MemoryState>,
    pub kind: Option<String>,
    pub related: Option<Id>,
    pub link: String,
}

impl Ask {
    fn limit(&self) -> usize {
        self.limit.unwrap_or(USUAL_PAGE).min(LONGEST_PAGE)
    }

    fn id(&self) -> Result<Id> {
        self.id.ok_or_else(|| Error::Unknown("`id` in the request".into()))
    }

    /// The page of `all` that is asked for, with each item made by `item`.
    fn page<T, U: Serialize>(
        &self,
        total: usize,
        all: impl IntoIterator<Item = T>,
        item: impl FnMut(T) -> Option<U>,
    ) -> Value {
        let items = all.into_iter().skip(self.offset).take(self.limit()).filter_map(item);
        json!({"total": total, "offset": self.offset, "items": Vec::from_iter(items)})
    }
}

pub(crate) fn rewrite_texts(value: &mut Value, rewrite: fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|it| rewrite_texts(it, rewrite)),
        Value::Object(fields) => fields.values_mut().for_each(|it| rewrite_texts(it, rewrite)),
        _ => {}
    }
}

impl Inspector {
    /// One view, as the page gets it.
    pub fn view(&self, name: &str, ask: &Ask) -> Result<Value> {
        let run = self.run(ask.run)?;
        match name {
            "runs" => overview::runs(&self.runs),
            "summary" => overview::summary(run, ask),
            "inputs" => overview::inputs(run, ask),
            "systems" => Ok(json!(run.profiler.systems()?)),
            "sleeps" => overview::sleeps(run, ask),
            "differences" => overview::differences([self.run(0)?, self.run(1)?], ask),
            "timeline" => timeline::timeline(run, ask),
            "observation" => observation::observation(run, ask),
            "memories" => memories::memories(run, ask),
            "memory" => life::memory(run, ask),
            "deleted" => life::deleted(run, ask),
            "kinds" => entities::kinds(run, ask),
            "entities" => entities::entities(run, ask),
            "entity" => entities::entity(run, ask),
            "agents" => agents::agents(run, ask),
            "acts" => agents::acts(run, ask),
            "act" => agents::act(run, ask),
            "reflection" => reflection::reflection(run, ask),
            _ => Err(Error::Unknown(format!("view called {name:?}"))),
        }
    }

    pub(crate) fn run(&self, number: usize) -> Result<&Run> {
        self.runs.get(number).ok_or_else(|| Error::Unknown(format!("run {number}")))
    }
}
