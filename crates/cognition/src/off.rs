//! What turning estimation off does to the streams.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Time};

use crate::change::Level;
use crate::{
    Burnout, Burst, Cause, Changes, Context, Energy, Load, Meter, Momentum, Observation,
    ObservationKind, Rule, Stream,
};

/// Puts every stream that has a state back in the default one, with an observation that says why.
pub(crate) fn reset_streams(world: &mut World, time: Time) {
    let mut query = world.query::<(Entity, &Id, &Stream, &Meter)>();
    let streams: Vec<_> = query
        .iter(world)
        .filter(|(.., meter)| meter.last_turn.is_some())
        .map(|(entity, id, stream, _)| {
            (
                entity,
                Id::named("cognition.off", id.as_u128().to_le_bytes()).child(stream.observations),
            )
        })
        .collect();
    for (stream, id) in streams {
        let (mut entity, mut changes) = (world.entity_mut(stream), Changes::default());
        reset::<Burst>(&mut entity, &mut changes);
        reset::<Energy>(&mut entity, &mut changes);
        reset::<Momentum>(&mut entity, &mut changes);
        reset::<Burnout>(&mut entity, &mut changes);
        reset::<Context>(&mut entity, &mut changes);
        entity.insert((Load::default(), Meter::default()));
        let observation = Observation::next(world, stream, id, time, ObservationKind::Off);
        world.spawn(observation).insert(changes);
    }
}

fn reset<L: Level>(stream: &mut EntityWorldMut, changes: &mut Changes) {
    if let Some(mut level) = stream.get_mut::<L>() {
        changes.apply(&mut level, (L::default(), Cause::bare(Rule::Off)));
    }
}
