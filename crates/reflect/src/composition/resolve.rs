//! Ranks the opinions of each fact. These are reads: no rule depends on them.

use std::cmp::Reverse;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use cortexel_core::{Id, Time};
use foldhash::HashMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::{Arc, Assert, Assertion, CompositionSettings, FactValue, Opinion};

/// The standing opinions of each subject, by [`Opinion::subject_id`].
#[derive(Resource, Default)]
pub struct Subjects(HashMap<Id, Vec<Entity>>);

impl Subjects {
    /// Those of one subject, in no order.
    pub fn opinions(world: &World, subject: Id) -> impl Iterator<Item = Held<'_>> {
        let entities = world.resource::<Self>().0.get(&subject).into_iter().flatten();
        entities.filter_map(|&entity| Held::of(world, entity))
    }
}

pub(super) fn enter(mut world: DeferredWorld, context: HookContext) {
    if let Some(subject) = world.get(context.entity).map(Opinion::subject_id) {
        world.resource_mut::<Subjects>().0.entry(subject).or_default().push(context.entity);
    }
}

pub(super) fn leave(mut world: DeferredWorld, context: HookContext) {
    let Some(subject) = world.get(context.entity).map(Opinion::subject_id) else { return };
    let subjects = &mut world.resource_mut::<Subjects>().0;
    let entities = subjects.entry(subject).or_default();
    entities.retain(|&it| it != context.entity);
    if entities.is_empty() {
        subjects.remove(&subject);
    }
}

/// A standing opinion.
#[derive(Clone, Copy)]
pub struct Held<'w> {
    /// Its id.
    pub id: Id,
    /// Its state.
    pub assertion: &'w Assertion,
    /// Its words.
    pub opinion: &'w Opinion,
}

impl<'w> Held<'w> {
    fn of(world: &'w World, entity: Entity) -> Option<Self> {
        let it = world.get_entity(entity).ok()?;
        Some(Self { id: *it.get()?, assertion: it.get()?, opinion: it.get()? })
    }

    /// The text whose hash is its leaf.
    pub fn leaf(&self) -> String {
        let Assertion { time, arc, source_type, .. } = *self.assertion;
        self.opinion.leaf(self.id, time, arc, source_type)
    }

    /// Whether it is as it was asserted.
    pub fn is_sealed(&self) -> bool {
        let Assertion { time, arc, source_type, .. } = *self.assertion;
        Assert::of(self.opinion, self.id, time, arc, source_type).digest == self.assertion.digest
    }

    /// Less is stronger. Unless `by_arc`, every opinion counts as local.
    pub fn rank(&self, by_arc: bool) -> (Arc, Reverse<(Time, u64, Id)>) {
        let Assertion { place, time, arc, .. } = *self.assertion;
        (if by_arc { arc } else { Arc::Local }, Reverse((time, place, self.id)))
    }
}

/// Every standing opinion, in no order.
pub fn standing(world: &World) -> impl Iterator<Item = Held<'_>> {
    let entities = world.resource::<Subjects>().0.values().flatten();
    entities.filter_map(|&entity| Held::of(world, entity))
}

/// The opinions of each fact, strongest first, in order of subject, scope and key.
fn by_strength<'w>(opinions: impl Iterator<Item = Held<'w>>, by_arc: bool) -> Vec<Vec<Held<'w>>> {
    let name = |it: &Held<'w>| (&it.opinion.subject, &it.opinion.scope, &it.opinion.key);
    let mut all = Vec::from_iter(opinions);
    all.sort_unstable_by_key(|it| (name(it), it.rank(by_arc)));
    all.chunk_by(|a, b| name(a) == name(b)).map(<[_]>::to_vec).collect()
}

/// The facts that `opinions` resolve to under the world's settings.
pub fn resolve<'w>(world: &World, opinions: impl Iterator<Item = Held<'w>>) -> Vec<Fact> {
    let stacks = by_strength(opinions, world.resource::<CompositionSettings>().enabled);
    let owned = |it: &Held| (it.id, it.assertion.clone(), it.opinion.clone());
    stacks.iter().map(|stack| Fact(stack.iter().map(owned).collect())).collect()
}

/// A resolved fact, with its provenance. It has at least one opinion.
#[derive(Clone, Debug)]
pub struct Fact(Vec<(Id, Assertion, Opinion)>);

impl Fact {
    /// Its opinions, strongest first.
    pub fn stack(&self) -> impl Iterator<Item = Held<'_>> {
        self.0.iter().map(|(id, assertion, opinion)| Held { id: *id, assertion, opinion })
    }

    /// The strongest.
    pub fn winner(&self) -> Held<'_> {
        let (id, assertion, opinion) = &self.0[0];
        Held { id: *id, assertion, opinion }
    }

    /// The winner's value.
    pub fn value(&self) -> &FactValue {
        &self.winner().opinion.value
    }

    /// Whether it has two or more distinct values. A block counts as one.
    pub fn is_conflict(&self) -> bool {
        self.stack().any(|it| it.opinion.value != *self.value())
    }
}

impl Serialize for Fact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let provenance = |Held { id, assertion, opinion }| {
            json!({
                "id": id, "value": opinion.value.to_json(), "source": opinion.source,
                "source_type": assertion.source_type, "arc": assertion.arc, "time": assertion.time,
            })
        };
        let (mut fact, Opinion { scope, subject, key, .. }) =
            (provenance(self.winner()), self.winner().opinion);
        (fact["scope"], fact["subject"], fact["key"]) = (json!(scope), json!(subject), json!(key));
        fact["conflict"] = self.is_conflict().into();
        fact["overrode"] = self.stack().skip(1).map(provenance).collect();
        fact.serialize(serializer)
    }
}
