//! A past input on its way into a world again.

use std::sync::Arc;

use bevy_ecs::world::World;
use cortexel_core::{AnyInput, Context, Envelope, Id, Input, InputError, Lane, Outcome};
use cortexel_memory::Sleep;
use serde_json::value::RawValue;

use super::reel::Chunk;

pub(super) struct Step {
    pub number: u64,
    pub body: Body,
    pub context: Context,
}

pub(super) enum Body {
    Own(Box<dyn AnyInput>),
    /// One that stays in memory, so that replaying it decodes nothing.
    Lent(Arc<Chunk>, usize),
}

/// Looks on as a world replays.
#[derive(Clone, Copy)]
pub(super) struct Watcher {
    /// Applies the input with this number.
    pub apply: fn(u64, &dyn AnyInput, &mut World, &Context),
    /// Whether each input has a tick of its own.
    pub is_one_by_one: bool,
}

struct Replayed {
    number: u64,
    body: Body,
    watcher: Option<Watcher>,
}

impl Step {
    pub fn into_envelope(self, watcher: Option<Watcher>) -> Envelope {
        let input = match (self.body, watcher) {
            (Body::Own(input), None) => input,
            (body, _) => Box::new(Replayed { number: self.number, body, watcher }),
        };
        Envelope { input, context: self.context }
    }
}

impl Body {
    fn with<T>(&self, read: impl FnOnce(&dyn AnyInput) -> T) -> T {
        match self {
            Self::Own(input) => read(input.as_ref()),
            Self::Lent(chunk, at) => read(chunk.inputs.read()[*at].input.as_ref()),
        }
    }
}

impl AnyInput for Replayed {
    fn kind(&self) -> &'static str {
        self.body.with(|input| input.kind())
    }

    fn any_lane(&self) -> Lane {
        match self.watcher {
            Some(Watcher { is_one_by_one: true, .. }) => Lane::Alone,
            _ => self.body.with(|input| input.any_lane()),
        }
    }

    fn any_subject(&self) -> Option<Id> {
        self.body.with(|input| input.any_subject())
    }

    fn any_check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.body.with(|input| input.any_check(world, context))
    }

    fn any_apply(&self, world: &mut World, context: &Context) {
        self.body.with(|input| match self.watcher {
            Some(watcher) => (watcher.apply)(self.number, input, world, context),
            None => input.any_apply(world, context),
        });
    }

    fn to_json(&self) -> serde_json::Result<Box<RawValue>> {
        self.body.with(|input| input.to_json())
    }
}

/// The erasures of an outcome but for those of sleep passes, which no one asked for.
pub(super) fn forgets(outcome: &Outcome) -> impl Iterator<Item = &(usize, Id)> {
    outcome.erased.iter().filter(|(after, _)| {
        outcome.accepted[..*after].last().is_none_or(|cause| cause.input.kind() != Sleep::KIND)
    })
}
