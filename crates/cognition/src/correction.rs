//! The input by which a person says how they really are.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane};
use serde::{Deserialize, Serialize};

use crate::turns::{Turn, Turns};
use crate::{
    Burnout, CognitionError, CognitionSettings, Energy, Momentum, Observation, ObservationKind,
    Stream,
};

/// Sets a stream's levels in one step, whatever was estimated, and leaves an observation.
///
/// A corrected burnout also clears the frustration and the count of exchanges behind the old
/// estimate, so that the next exchange does not bring it back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correct {
    /// The new observation.
    pub id: Id,
    /// The stream.
    pub stream: Id,
    /// The true momentum, or `None` to keep the estimate.
    pub momentum: Option<Momentum>,
    /// The true burnout, or `None` to keep the estimate.
    pub burnout: Option<Burnout>,
    /// The true energy, or `None` to keep the estimate.
    pub energy: Option<Energy>,
}

impl Input for Correct {
    const KIND: &'static str = "cognition.correct/1";

    fn lane(&self) -> Lane {
        Lane::Of(self.stream)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        if self.id == self.stream {
            return Err(InputError::Duplicate(self.id));
        }
        Stream::require(self.stream, world)?;
        let burnout = self.burnout.or_else(|| self.stream.get::<Burnout>(world).copied());
        let error = if !world.resource::<CognitionSettings>().enabled {
            CognitionError::EstimationOff
        } else if (self.momentum, self.burnout, self.energy) == (None, None, None) {
            CognitionError::EmptyCorrection
        } else if burnout == Some(Burnout::Red) && self.momentum > Some(Momentum::ColdStart) {
            CognitionError::MomentumAtRed
        } else {
            return Ok(());
        };
        Err(InputError::plugin(error))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let stream = Stream::open(self.stream, false, world);
        let kind = ObservationKind::Correction;
        let observation = Observation::next(world, stream, self.id, context.time, kind);
        let turn = Turn { stream, observation: world.spawn(observation).id(), consent: false };
        world.resource_mut::<Turns>().corrections.push((turn, *self));
    }
}
