//! Estimates a person's working state from their activity: momentum, burnout, energy and bursts
//! of focus, and from those the kind of help that suits them. The states are estimates, not a
//! diagnosis; the person can [`Correct`] them or turn them off.
//!
//! An [`Exchange`] is one human turn. It moves a [`Stream`] and leaves an [`Observation`], whose
//! [`State`] says what changed and why.
//!
//! ```
//! use cortexel_cognition::{Burnout, CognitionPlugin, Exchange, State, Wording};
//! use cortexel_core::{CorePlugin, Engine, Envelope, Id, OpenSession};
//!
//! let mut app = bevy_app::App::new();
//! app.add_plugins((CorePlugin, CognitionPlugin));
//! let mut engine = Engine::new(app)?;
//!
//! let (session, time) = (Id::named("session", "shot 40"), "2026-03-09T14:30:00Z".parse()?);
//! let wording = Wording::of("ugh, seriously? still not working", ["render the beauty pass"]);
//! let turn = Exchange::new(session.child(0), session, session);
//! engine.run(vec![
//!     Envelope::new(time, OpenSession { id: session, agent: None }),
//!     Envelope::new(time, Exchange { wording: Some(wording), ..turn }),
//! ])?;
//!
//! let state = State::of_stream(engine.world(), session).unwrap();
//! assert_eq!(state.burnout, Burnout::Yellow);
//! assert!(state.changes[0].to_string().starts_with("burnout green → yellow: frustration 0."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod change;
mod check;
mod correction;
mod error;
mod estimate;
mod exchange;
mod forecast;
pub mod invariants;
mod levels;
mod measure;
mod observation;
mod off;
mod perceive;
mod read;
mod routing;
pub mod rules;
mod settings;
mod signals;
mod stream;
mod systems;
mod turns;
mod wording;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_core::{CognitionStep, InputApp, PersistApp, Phase, SettingsApp, Tick};

pub use change::{Cause, Change, Changes, Facet, Rule};
pub use check::{InvariantCheck, Violation};
pub use correction::Correct;
pub use error::CognitionError;
pub use estimate::Estimate;
pub use exchange::{Exchange, ExchangeKind};
pub use forecast::{Forecast, Outlook, Outlooks};
pub use levels::{
    Action, Anchor, Burnout, Burst, Context, Energy, InjectionPhase, InjectionProfile, Momentum,
    Sleep, Trend,
};
pub use measure::Meter;
pub use observation::{
    EXCERPT_BYTES, Observation, ObservationKind, Observations, OfStream, Prompt,
};
pub use read::{State, begins_warning, history, recent_prompts, streams, timeline};
pub use routing::{Budget, Expert, Latency, Routing, TaskKind};
pub use settings::CognitionSettings;
pub use signals::{MAX_DOMAIN_BYTES, Reading, Signals};
pub use stream::{Load, Stream};
pub use turns::{Turn, Turns};
pub use wording::{NEIGHBOURS, Neighbours, Wording};

/// Adds the inputs, components and systems of this crate. It needs
/// [`CorePlugin`](cortexel_core::CorePlugin) first.
pub struct CognitionPlugin;

impl Plugin for CognitionPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<CognitionSettings>()
            .add_input::<Exchange>()
            .add_input::<Correct>()
            .init_resource::<Turns>()
            .persist::<Stream>("stream", 1)
            .persist::<Momentum>("stream.momentum", 1)
            .persist::<Burnout>("stream.burnout", 1)
            .persist::<Energy>("stream.energy", 1)
            .persist::<Burst>("stream.burst", 1)
            .persist::<Context>("stream.context", 1)
            .persist::<Load>("stream.load", 1)
            .persist::<Meter>("stream.meter", 1)
            .persist::<exchange::Tally>("session.tally", 1)
            .persist::<Observation>("observation", 1)
            .persist::<Reading>("observation.signals", 1)
            .persist::<Estimate>("observation.state", 1)
            .persist::<Routing>("observation.routing", 1)
            .persist::<Changes>("observation.changes", 1)
            .persist::<Forecast>("observation.forecast", 1)
            .persist_content::<Prompt>("observation.prompt", 1)
            .persist_link::<OfStream>("observation.stream");

        let check = check::check.run_if(resource_exists::<InvariantCheck>);
        let estimate = (
            (perceive::measure, perceive::correct).chain().in_set(Phase::Perceive),
            systems::burst.in_set(CognitionStep::Burst),
            systems::energy.in_set(CognitionStep::Energy),
            systems::momentum.in_set(CognitionStep::Momentum),
            systems::burnout.in_set(CognitionStep::Burnout),
            systems::allostasis.in_set(CognitionStep::Allostasis),
            systems::clamp.in_set(CognitionStep::Clamp),
            (systems::context, systems::record)
                .chain()
                .after(CognitionStep::Clamp)
                .in_set(Phase::Cognition),
            (systems::route, check).chain().in_set(Phase::Route),
        );
        // Cleared as the next tick starts, so that every later phase can read this one's turns.
        app.add_systems(Tick, (turns::clear.before(Phase::Ingest), estimate.run_if(Turns::any)));
    }
}
