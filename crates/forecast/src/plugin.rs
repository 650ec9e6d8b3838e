//! Forecasting in the schedule.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_cognition::{CognitionSettings, Estimate, Forecast, Observation, Reading, Turns};
use cortexel_core::{Id, Ids, InputApp, PersistApp, Phase, Section, SettingsApp, Tick};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Features, InstallModel, Model, ResetModel, install::Forecaster, window::Window};

/// Gives each new observation its [`Forecast`]. It needs
/// [`CognitionPlugin`](cortexel_cognition::CognitionPlugin) first.
pub struct ForecastPlugin;

impl Plugin for ForecastPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<ForecastSettings>()
            .add_input::<InstallModel>()
            .add_input::<ResetModel>()
            .persist::<Forecaster>("forecaster", 1)
            .add_systems(Tick, forecast.run_if(Turns::any).in_set(Phase::Forecast));
    }
}

/// The `forecast.*` settings.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForecastSettings {
    /// Whether new observations get a forecast.
    pub enabled: bool,
}

impl Default for ForecastSettings {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Section for ForecastSettings {
    const NAME: &'static str = "forecast";
}

fn forecast(
    turns: Res<Turns>,
    ids: Res<Ids>,
    (settings, cognition): (Res<ForecastSettings>, Res<CognitionSettings>),
    installed: Query<&Forecaster>,
    steps: Query<(&Observation, &Reading, &Estimate)>,
    mut forecasts: Query<&mut Forecast>,
    mut rows: Local<Vec<(Entity, Features)>>,
) -> Result {
    if !settings.enabled {
        return Ok(());
    }
    // All windows are gathered first, so that the trees then stay in the cache.
    let find = |id: Id| steps.get(ids.get(id)?).ok();
    for turn in turns.all() {
        if let Some(window) = Window::ending_at(steps.get(turn.observation)?, find) {
            rows.push((turn.observation, Features::of(&window, &cognition)));
        }
    }
    let installed = ids.get(Forecaster::id()).and_then(|entity| installed.get(entity).ok());
    for (observation, features) in rows.drain(..) {
        let model = match installed {
            Some(Forecaster(model)) => model,
            None => Model::built_in(),
        };
        *forecasts.get_mut(observation)? = Forecast(Some(model.predict(&features)));
    }
    Ok(())
}
