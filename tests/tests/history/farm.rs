//! A user's plugin that changes the world in every way that a seek must undo.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel::{
    Id,
    core::{Context, Ids, Input, InputApp, Lane, PersistApp, Phase, Stored, Tick},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct Job(u32);

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet")]
struct Odd(u32);

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remark(pub String);

#[derive(Component)]
#[relationship(relationship_target = Bills)]
struct BillOf(Entity);

#[derive(Component)]
#[relationship_target(relationship = BillOf, linked_spawn)]
struct Bills(Vec<Entity>);

#[derive(Resource, Clone, Default, Serialize, Deserialize, JsonSchema)]
struct Frames(u64);

#[derive(Resource, Default)]
struct Rendered(Vec<Id>);

/// While it is set, a frame panics.
#[derive(Resource, Clone, Default)]
pub struct Fuse(pub Arc<AtomicBool>);

/// A job's third frame makes a system spawn a bill, and its seventh ends both.
#[derive(Serialize, Deserialize)]
pub struct Frame(pub Id);

impl Input for Frame {
    const KIND: &'static str = "farm.frame/1";

    fn lane(&self) -> Lane {
        Lane::Of(self.0)
    }

    fn subject(&self) -> Option<Id> {
        Some(self.0)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        assert!(!world.resource::<Fuse>().0.load(SeqCst), "the fuse blew");
        let job = self.0.entity_or_spawn(world);
        world.entity_mut(job).insert_if_new(Job(0));
        world.resource_mut::<Rendered>().0.push(self.0);
        if let Some(mut ledger) = world.get_resource_mut::<Ledger>() {
            *ledger.0.entry(self.0).or_default() += 1;
        }
    }
}

fn count(
    (mut rendered, mut frames): (ResMut<Rendered>, ResMut<Frames>),
    ids: Res<Ids>,
    mut jobs: Query<&mut Job>,
    mut commands: Commands,
) {
    for id in rendered.0.drain(..) {
        let entity = ids.get(id).unwrap();
        let mut job = jobs.get_mut(entity).unwrap();
        (job.0, frames.0) = (job.0 + 1, frames.0 + 1);
        match job.0 {
            1 | 5 => drop(commands.entity(entity).insert(Odd(job.0))),
            2 => drop(commands.entity(entity).remove::<Odd>()),
            3 => drop(commands.spawn((id.child(0), BillOf(entity)))),
            7 => commands.entity(entity).despawn(),
            _ => {}
        }
    }
}

/// State that lies in no component.
#[derive(Resource, Default)]
struct Ledger(BTreeMap<Id, u32>);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Entry(u32);

impl Stored for Entry {
    fn register(world: &mut World) {
        world.init_resource::<Ledger>();
    }

    fn attach(&self, entity: &mut EntityWorldMut) {
        let id = *entity.get::<Id>().unwrap();
        entity.resource_mut::<Ledger>().0.insert(id, self.0);
    }

    fn each(world: &World, visit: &mut dyn FnMut(Id, &Self)) {
        world.resource::<Ledger>().0.iter().for_each(|(&id, &count)| visit(id, &Self(count)));
    }
}

#[derive(Clone, Default)]
pub struct Farm {
    pub fuse: Fuse,
    pub has_ledger: bool,
}

impl Plugin for Farm {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.fuse.clone())
            .init_resource::<Rendered>()
            .add_input::<Frame>()
            .persist::<Job>("farm.job", 1)
            .persist::<Odd>("farm.odd", 1)
            .persist_content::<Remark>("farm.remark", 1)
            .persist_link::<BillOf>("farm.bill_of")
            .persist_resource::<Frames>("farm.frames", 1)
            .add_systems(Tick, count.in_set(Phase::Reflect));
        if self.has_ledger {
            app.persist::<Entry>("farm.entry", 1);
        }
    }
}
