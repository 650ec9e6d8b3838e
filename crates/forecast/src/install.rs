//! The inputs that change a world's model. Each carries all that it needs, so replay reads no file.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, Lane};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Model;

/// The installed model. It has an entity of its own, and is not a resource, because it is learnt
/// from a person and an export must be able to leave it out.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Forecaster(pub Model);

impl Forecaster {
    pub fn id() -> Id {
        Id::named("forecast", "model")
    }
}

impl Model {
    /// The model that was installed in a world, if one was.
    pub fn installed(world: &World) -> Option<&Self> {
        Forecaster::id().get::<Forecaster>(world).map(|it| &it.0)
    }

    /// The model that a world forecasts with: the installed one, or else the built-in one.
    pub fn of(world: &World) -> &Self {
        Self::installed(world).unwrap_or_else(|| Self::built_in())
    }
}

/// Makes later forecasts with this model. Earlier ones stay as they were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstallModel(pub Model);

impl Input for InstallModel {
    const KIND: &'static str = "forecast.install/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let entity = Forecaster::id().entity_or_spawn(world);
        world.entity_mut(entity).insert(Forecaster(self.0.clone()));
    }
}

/// Removes the installed model, if there is one, so that the built-in one is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResetModel;

impl Input for ResetModel {
    const KIND: &'static str = "forecast.reset/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn apply(&self, world: &mut World, _: &Context) {
        if let Some(entity) = Forecaster::id().entity(world) {
            world.despawn(entity);
        }
    }
}
