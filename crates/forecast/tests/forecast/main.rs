//! The crate's tests, in one binary so that they link once.

mod accuracy;
mod files;
mod training;
mod windows;
mod world;

use bevy_app::App;
use cortexel_cognition::{CognitionPlugin, Forecast, Outlooks};
use cortexel_core::{CorePlugin, Engine, Envelope, Id, Time};
use cortexel_forecast::{Example, ForecastPlugin, simulate, trajectory::Trajectories};

fn morning() -> Time {
    "2026-03-09T09:00:00Z".parse().unwrap()
}

fn world_after(inputs: impl IntoIterator<Item = Envelope>) -> Engine {
    let mut app = App::new();
    app.add_plugins((CorePlugin, CognitionPlugin, ForecastPlugin));
    let mut engine = Engine::new(app).unwrap();
    let outcome = engine.run(inputs.into_iter().collect()).unwrap();
    assert!(outcome.refused.is_empty(), "{:?}", outcome.refused);
    engine
}

fn forecast(engine: &Engine, observation: Id) -> Option<Outlooks> {
    observation.get::<Forecast>(engine.world()).unwrap().0
}

/// The built-in model has a seed of its own, so it has seen none of these.
fn generated(sessions: u64, seed: u64, persistence: f64) -> Vec<Example> {
    simulate(Trajectories::new(sessions, seed, persistence).unwrap().inputs(morning())).unwrap()
}
