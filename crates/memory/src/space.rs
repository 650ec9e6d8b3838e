//! Which model made a memory's vector. A search keeps to the vectors of one.

use bevy_app::App;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{Context, Id, Input, InputApp, InputError, PersistApp};
use cortexel_index::IndexError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Deposited, MemoryError, Vector, columns::Columns};

/// The embedder that made a memory's vector from its text. A caller's own vector has none.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[component(storage = "SparseSet", on_insert = moved)]
#[serde(rename_all = "snake_case")]
pub enum EmbeddedBy {
    /// The built-in hash of words.
    Hash,
    /// all-MiniLM-L6-v2.
    Minilm,
}

/// The vectors of one embedder, or with `None` the callers' own.
pub type Space = Option<EmbeddedBy>;

pub(crate) const SPACES: [Space; 3] = [None, Some(EmbeddedBy::Hash), Some(EmbeddedBy::Minilm)];

/// A space's place in [`SPACES`].
pub(crate) fn place(space: Space) -> usize {
    space.map_or(0, |embedder| embedder as usize + 1)
}

fn moved(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let space = world.get(entity).copied();
    world.resource_mut::<Columns>().set_space(entity, space);
}

/// How many memories have a vector in `space`.
pub fn vectors_in(world: &World, space: Space) -> usize {
    world.resource::<Columns>().count_in(space)
}

/// A memory's vector, in whatever space.
pub fn vector_of(world: &World, memory: Entity) -> Option<&[f32]> {
    world.resource::<Columns>().vector_of(memory)
}

/// Gives a memory a vector in place of any that it had. Its content is an [`EmbeddedBy`], and a
/// [`Vector`] unless that stays the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reembed {
    /// The memory.
    pub id: Id,
}

/// Counts [`Reembed`]s in this process, so that what is worked out from vectors can be kept.
#[derive(Resource, Default)]
pub struct Reembeddings(pub u64);

impl Input for Reembed {
    const KIND: &'static str = "memory.reembed/1";

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.id.require::<Deposited>(world, "memory")?;
        let given = context.content::<Vector>().map(|vector| vector.values().len());
        match (crate::dimension(world), given) {
            (Some(expected), Some(found)) if found != expected => {
                Err(MemoryError::from(IndexError::WrongDimension { expected, found }).into())
            }
            _ => Ok(()),
        }
    }

    fn apply(&self, world: &mut World, _: &Context) {
        world.resource_mut::<Reembeddings>().0 += 1;
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_input::<Reembed>().persist_content::<EmbeddedBy>("memory.embedded_by", 1);
}
