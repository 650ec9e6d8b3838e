//! What the input of this tick leaves for the systems. Every input about a call ticks alone, so
//! the gate sees the person's state as it was at that input, however inputs are batched.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};

use crate::RequestCall;

/// The work of the present tick, or of the last that concerned a call.
#[derive(Resource, Default)]
pub struct Agenda {
    is_open: bool,
    pub(crate) time: Time,
    /// A call for the gate.
    pub(crate) requested: Option<RequestCall>,
    /// A call that has just got its consent.
    pub(crate) cleared: Option<Entity>,
    /// An agent that may be free for its next call.
    pub(crate) agent: Option<Entity>,
    /// The calls that ended.
    pub(crate) ended: Vec<Entity>,
    /// The calls whose [`Progress`](crate::Progress) changed, for a driver to look at.
    pub moved: Vec<Id>,
}

impl Agenda {
    pub(crate) fn open(world: &mut World, time: Time) -> Mut<'_, Self> {
        let mut agenda = world.resource_mut::<Self>();
        (agenda.is_open, agenda.time) = (true, time);
        agenda.ended.clear();
        agenda.moved.clear();
        agenda
    }

    pub(crate) fn is_open(agenda: Res<Self>) -> bool {
        agenda.is_open
    }

    pub(crate) fn note_move(world: &mut World, call: Entity) {
        let id = world.get::<Id>(call).copied();
        let moved = &mut world.resource_mut::<Self>().moved;
        moved.extend(id.filter(|id| moved.last() != Some(id)));
    }
}

pub(crate) fn close(mut agenda: ResMut<Agenda>) {
    agenda.is_open = false;
}
