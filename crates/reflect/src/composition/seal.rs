//! Keeps the Merkle root in step with the assertions, and proves that one is under it.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{Erased, Erasures, Id, Ids};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Assertion, Held, Step, Tree,
    merkle::{self, GONE, Hash},
};

/// How far a place may lie past the number of assertions. Only an edited stage has any that does,
/// and it must not make the tree huge.
const MOST_MISSING: usize = 1 << 16;

/// The root over all assertions.
#[derive(Component, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FactRoot {
    /// How many assertions there have been.
    pub leaves: u64,
    /// The root, or empty before the first.
    pub hash: String,
}

impl FactRoot {
    pub(super) fn id() -> Id {
        Id::named("fact_root", "")
    }

    /// That of this world.
    pub fn of(world: &World) -> Self {
        Self::id().get(world).cloned().unwrap_or_default()
    }
}

/// The tree, which is not saved since it follows from the assertions.
#[derive(Resource, Default)]
pub(super) struct Leaves {
    tree: Tree,
    /// The assertions that the tree has yet to take.
    waiting: Vec<Entity>,
    /// Whether an input changed a fact. Loading a world must not seal it, or edits would pass.
    pub is_unsealed: bool,
}

pub(super) fn note_leaf(mut world: DeferredWorld, context: HookContext) {
    world.resource_mut::<Leaves>().waiting.push(context.entity);
}

fn leaf_of((it, is_erased): (&Assertion, bool), count: usize) -> Option<(usize, Hash)> {
    let place = usize::try_from(it.place).ok().filter(|&it| it < count + MOST_MISSING)?;
    Some((place, merkle::parse(&it.digest).filter(|_| !is_erased).unwrap_or(GONE)))
}

pub(super) fn is_due(leaves: Res<Leaves>, erasures: Res<Erasures>) -> bool {
    !leaves.waiting.is_empty() || !erasures.0.is_empty()
}

pub(super) fn seal(
    mut leaves: ResMut<Leaves>,
    (ids, erasures): (Res<Ids>, Res<Erasures>),
    assertions: Query<(&Assertion, Has<Erased>)>,
    mut roots: Query<&mut FactRoot>,
) {
    let Leaves { tree, waiting, is_unsealed } = &mut *leaves;
    for erased in erasures.0.iter().filter_map(|&id| ids.get(id)) {
        if assertions.contains(erased) {
            waiting.push(erased);
            *is_unsealed = true;
        }
    }
    let count = assertions.iter().len();
    let changed = waiting.drain(..).filter_map(|it| leaf_of(assertions.get(it).ok()?, count));
    tree.update(changed.collect());
    if std::mem::take(is_unsealed) {
        roots.iter_mut().for_each(|mut root| root.hash = tree.root());
    }
}

/// The tree that a world's assertions give, made afresh.
pub fn due_tree(world: &World) -> Tree {
    let mut tree = Tree::default();
    if let Some(mut all) = world.try_query::<(&Assertion, Has<Erased>)>() {
        let count = all.iter(world).len();
        tree.update(all.iter(world).filter_map(|it| leaf_of(it, count)).collect());
    }
    tree
}

/// Shows that an opinion stood when the facts had some root, and tells nothing of the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// A JSON list: scope, subject, key, value, source, source type, arc, time, id and salt.
    pub leaf: String,
    /// The siblings on the way up.
    pub path: Vec<Step>,
    /// The root that it leads to.
    pub root: String,
}

impl Proof {
    /// That of a standing opinion.
    pub fn of(world: &World, held: Held) -> Self {
        let (leaves, place) = (world.resource::<Leaves>(), held.assertion.place as usize);
        // A world that has not ticked since it was loaded has no tree yet.
        let fresh = (!leaves.waiting.is_empty()).then(|| due_tree(world));
        let path = fresh.as_ref().unwrap_or(&leaves.tree).path(place);
        Self { leaf: held.leaf(), path, root: FactRoot::of(world).hash }
    }

    /// Whether it leads to `root`.
    pub fn leads_to(&self, root: &str) -> bool {
        let reached = merkle::climb(merkle::leaf(&self.leaf), &self.path);
        reached.is_some() && reached == merkle::parse(root)
    }
}
