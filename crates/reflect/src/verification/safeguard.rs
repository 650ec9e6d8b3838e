//! The person's explicit safety and consent decisions. They need no verdict, and never fade.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane, Time, destroy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VerificationError;

/// What a decision concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SafeguardKind {
    /// Harm to people or to work.
    Safety,
    /// What the person does not agree to.
    Consent,
}

/// What a decision does. None grants anything, since live consent is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SafeguardEffect {
    /// The gate refuses the tool.
    Forbid,
    /// Models are told.
    Warn,
}

/// One decision.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Safeguard {
    /// When it was made.
    pub made: Time,
    /// What it concerns.
    pub kind: SafeguardKind,
    /// What it does.
    pub effect: SafeguardEffect,
    /// The tool that it is about.
    pub tool: Option<String>,
}

/// Content: a decision in the person's words.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SafeguardText {
    /// The words.
    pub reason: String,
}

/// Makes a decision hold. Its content is a [`SafeguardText`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddSafeguard {
    /// Its id.
    pub id: Id,
    /// The decision.
    pub safeguard: Safeguard,
}

impl Input for AddSafeguard {
    const KIND: &'static str = "reflect.add_safeguard/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        if self.safeguard.effect == SafeguardEffect::Forbid && self.safeguard.tool.is_none() {
            return Err(VerificationError::Field("tool: name the tool to forbid").into());
        }
        self.id.require_unused(world)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        world.spawn((self.id, self.safeguard.clone()));
    }
}

/// Ends a decision, and erases its words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiftSafeguard {
    /// Its id.
    pub id: Id,
}

impl Input for LiftSafeguard {
    const KIND: &'static str = "reflect.lift_safeguard/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Safeguard>(world, "safeguard")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        destroy(world, self.id, true);
    }
}
