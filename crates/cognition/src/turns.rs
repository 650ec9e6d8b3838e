//! The work list of a tick, which keeps its cost independent of the number of streams.

use bevy_ecs::prelude::*;

use crate::measure::Evidence;
use crate::{Correct, Signals};

/// An observation made in this tick, and its stream.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The entity with [`Stream`](crate::Stream).
    pub stream: Entity,
    /// The entity with [`Observation`](crate::Observation).
    pub observation: Entity,
    pub(crate) consent: bool,
}

pub(crate) struct Pending {
    pub turn: Turn,
    pub evidence: Evidence,
    pub given: Signals,
}

/// The turns of this tick, at most one for each stream. Empty while estimation is off.
#[derive(Resource, Default)]
pub struct Turns {
    pub(crate) exchanges: Vec<Pending>,
    pub(crate) corrections: Vec<(Turn, Correct)>,
}

impl Turns {
    /// The exchanges, in sequence order.
    pub fn exchanges(&self) -> impl Iterator<Item = Turn> {
        self.exchanges.iter().map(|pending| pending.turn)
    }

    /// The exchanges, then the corrections.
    pub fn all(&self) -> impl Iterator<Item = Turn> {
        self.exchanges().chain(self.corrections.iter().map(|(turn, _)| *turn))
    }

    /// A run condition: whether this tick has a turn.
    pub fn any(turns: Res<Self>) -> bool {
        !turns.exchanges.is_empty() || !turns.corrections.is_empty()
    }
}

pub(crate) fn clear(mut turns: ResMut<Turns>) {
    turns.exchanges.clear();
    turns.corrections.clear();
}
