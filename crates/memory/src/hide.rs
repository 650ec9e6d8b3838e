//! Hiding a memory from recall, which is all the forgetting that a model may do.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Deposited, MergedInto, Superseded,
    catalogue::{Mark, note_mark},
    with_its_group,
};

/// Marks a memory that recall passes over until it is shown again.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet", on_add = note_hidden::<true>, on_remove = note_hidden::<false>)]
pub struct Hidden {}

/// Hides or shows a memory with those that are merged with it. To show a repeat that is neither
/// hidden nor superseded parts it from them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetHidden {
    /// The memory.
    pub id: Id,
    /// Whether to hide it.
    pub hidden: bool,
}

impl Input for SetHidden {
    const KIND: &'static str = "memory.set_hidden/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(memory) = self.id.entity(world) else { return };
        let mut named = world.entity_mut(memory);
        if !(self.hidden || named.contains::<Hidden>() || named.contains::<Superseded>()) {
            named.remove::<MergedInto>();
        }
        for memory in with_its_group(world, memory) {
            if self.hidden {
                world.entity_mut(memory).insert(Hidden {});
            } else {
                world.entity_mut(memory).remove::<Hidden>();
            }
        }
    }
}

fn note_hidden<const HOLDS: bool>(mut world: DeferredWorld, context: HookContext) {
    note_mark(&mut world, context.entity, Mark::Hidden, HOLDS);
}

fn note_superseded<const HOLDS: bool>(mut world: DeferredWorld, context: HookContext) {
    if let Some(&Superseded { time }) = world.get(context.entity) {
        note_mark(&mut world, context.entity, Mark::Superseded(time), HOLDS);
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<SetHidden>().persist::<Hidden>("memory.hidden", 1);
    let hooks = app.world_mut().register_component_hooks::<Superseded>();
    hooks.on_insert(note_superseded::<true>).on_remove(note_superseded::<false>);
}
