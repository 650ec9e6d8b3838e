//! Estimates a person's working state from their activity.
#![allow(dead_code)]

mod change;
mod error;
mod estimate;
mod levels;
mod routing;
pub mod rules;
mod settings;
mod signals;
mod wording;

pub use change::{Cause, Change, Changes, Facet, Rule};
pub use error::CognitionError;
pub use estimate::Estimate;
pub use levels::{
    Action, Anchor, Burnout, Burst, Context, Energy, InjectionPhase, InjectionProfile, Momentum,
    Sleep, Trend,
};
pub use routing::{Budget, Expert, Latency, Routing, TaskKind};
pub use settings::CognitionSettings;
pub use signals::{MAX_DOMAIN_BYTES, Reading, Signals};
pub use wording::{NEIGHBOURS, Neighbours, Wording};
