//! Harlo's stage: one JSON record for each exchange, as time samples of `/state`.

use std::path::Path;

use cortexel_usd::{Layer, Value, read_layer};
use serde::Deserialize;

use crate::{Place, Remark, SourceError, python_json};

/// What a stage holds.
#[derive(Debug, Default)]
pub struct Stage {
    /// The exchanges in order, each with its index.
    pub exchanges: Vec<(u64, Exchange)>,
    /// Each delegate with the number of exchanges that it took.
    pub delegates: Vec<(String, u64)>,
    /// How many predictions were saved.
    pub predictions: u64,
    /// The samples and layers that could not be read.
    pub skipped: Vec<Remark>,
}

/// One exchange as Harlo resolved it. Levels are ordinals.
#[derive(Clone, Debug, Deserialize)]
pub struct Exchange {
    /// The caller's name for its session.
    pub session_id: String,
    /// Seconds since the exchange before.
    pub wall_clock_delta: f64,
    /// The person's state.
    pub state: State,
    /// What they did.
    pub action: Action,
    /// The signals.
    pub dynamics: Dynamics,
    /// The injection.
    pub injection: Injection,
    /// The load and what went into it.
    pub allostasis: Allostasis,
}

/// The `state` block.
#[derive(Clone, Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are Harlo's, by its own names")]
pub struct State {
    pub momentum: u8,
    pub burnout: u8,
    pub energy: u8,
    pub altitude: u8,
    pub exercise_recency_days: u32,
    pub sleep_quality: u8,
    pub context: u8,
}

/// The `action` block.
#[derive(Clone, Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are Harlo's, by its own names")]
pub struct Action {
    pub action_type: u8,
    pub detail: String,
}

/// The `dynamics` block.
#[derive(Clone, Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are Harlo's, by its own names")]
pub struct Dynamics {
    pub exchange_velocity: f64,
    pub topic_coherence: f64,
    pub session_exchange_count: u32,
    pub burst_phase: u8,
    pub tangent_budget_remaining: f64,
    pub exchanges_without_break: u32,
    pub adrenaline_debt: u32,
    pub tasks_completed: u32,
    pub frustration_signal: f64,
}

/// The `injection` block.
#[derive(Clone, Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are Harlo's, by its own names")]
pub struct Injection {
    pub profile: u8,
    pub alpha: f64,
    pub phase: u8,
}

/// The `allostasis` block.
#[derive(Clone, Debug, Deserialize)]
#[expect(missing_docs, reason = "the fields are Harlo's, by its own names")]
pub struct Allostasis {
    pub load: f64,
    pub trend: u8,
    pub sessions_24h: u32,
    pub override_ratio_7d: f64,
}

impl Stage {
    /// Reads the root layer, and the delegates' layers in the folder beside it.
    pub fn read(root: &Path) -> Result<Self, SourceError> {
        let layer = read_layer(root)?;
        if layer.prims.iter().all(|prim| prim.path != "/state") {
            return Err(SourceError::Unknown(root.to_owned()));
        }
        let predictions = samples(&layer, "/prediction/forecast").len() as u64;
        let mut stage = Self { predictions, ..Self::default() };
        for (index, value) in samples(&layer, "/state") {
            match python_json::parse(value.as_str().unwrap_or_default().as_bytes()) {
                Ok(exchange) => stage.exchanges.push((*index as u64, exchange)),
                Err(reason) => {
                    let reason = format!("exchange {index}: {reason}");
                    stage.skipped.push(Place::file(root).remark(reason));
                }
            }
        }
        stage.exchanges.dedup_by_key(|&mut (index, _)| index);
        // Harlo writes absolute paths, which are wrong once the stage has moved.
        for name in layer.sublayers.iter().filter_map(|path| path.rsplit(['/', '\\']).next()) {
            let path = root.with_file_name("delegates").join(name);
            match read_layer(&path) {
                Ok(layer) => stage.delegates.extend(exchange_counts(&layer)),
                Err(error) => stage.skipped.push(Place::file(&path).remark(error.message)),
            }
        }
        Ok(stage)
    }
}

fn samples<'a>(layer: &'a Layer, path: &str) -> &'a [(f64, Value)] {
    let prim = layer.prims.iter().find(|prim| prim.path == path);
    prim.and_then(|prim| prim.attribute("data")).map_or(&[], |data| &data.samples)
}

fn exchange_counts(layer: &Layer) -> impl Iterator<Item = (String, u64)> {
    layer.prims.iter().filter_map(|prim| {
        let name = prim.path.strip_prefix("/delegate/")?.strip_suffix("/exchange_count")?;
        let (_, last) = prim.attribute("data")?.samples.last()?;
        Some((name.to_owned(), last.as_str()?.parse().ok()?))
    })
}
