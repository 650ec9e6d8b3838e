//! Forecasts a person's coming states: momentum, burnout, energy and burst one and five exchanges
//! ahead, and the risk of RED until then. They are forecasts of estimates, not of a diagnosis.
//!
//! The last three exchanges of a stream give its [`Features`], from which a [`Model`] of boosted
//! trees fills in the observation's [`Forecast`](cortexel_cognition::Forecast). The same features,
//! beside what really followed, are the [`examples`] that a model is trained and judged on.
//!
//! ```
//! use cortexel_cognition::{Burnout, CognitionPlugin, Exchange, Forecast, Signals};
//! use cortexel_core::{CorePlugin, Engine, Envelope, Id, OpenSession};
//! use cortexel_forecast::ForecastPlugin;
//!
//! let mut app = bevy_app::App::new();
//! app.add_plugins((CorePlugin, CognitionPlugin, ForecastPlugin));
//! let mut engine = Engine::new(app)?;
//!
//! let (session, time) = (Id::named("session", "shot 40"), "2026-03-09T14:30:00Z".parse()?);
//! engine.run(vec![Envelope::new(time, OpenSession { id: session, agent: None })])?;
//! for (number, frustration) in [(0, 0.65), (1, 0.85), (2, 0.95)] {
//!     let signals = Signals { frustration: Some(frustration), ..Signals::default() };
//!     let turn = Exchange { signals, ..Exchange::new(session.child(number), session, session) };
//!     engine.run(vec![Envelope::new(time, turn)])?;
//! }
//!
//! let outlooks = session.child(2).get::<Forecast>(engine.world()).unwrap().0.unwrap();
//! assert!(outlooks.fifth.red_risk >= Forecast::WARNING_RISK);
//! assert_eq!(outlooks.fifth.burnout, Burnout::Red);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod boost;
mod error;
mod example;
mod features;
mod head;
mod install;
mod model;
mod plugin;
mod projection;
mod train;
pub mod trajectory;
mod trees;
mod walk;
mod window;
mod xgboost;

pub use error::ForecastError;
pub use example::{Example, Levels, Outcome, examples, examples_of, simulate};
pub use features::Features;
pub use head::{Head, Target};
pub use install::{InstallModel, ResetModel};
pub use model::Model;
pub use plugin::{ForecastPlugin, ForecastSettings};
pub use train::{Boosting, MIN_EXAMPLES, TrainOptions};
pub use trees::{MAX_DEPTH, MAX_NODES};
pub use xgboost::MAX_FILE_BYTES;
