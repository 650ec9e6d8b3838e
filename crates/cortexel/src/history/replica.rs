//! A world that moves through the past: forward by replaying, and back by undoing whole spans.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use bevy_ecs::{archetype::ArchetypeId, prelude::*};
use cortexel_core::{Class, Descriptions, Engine, Id};
use cortexel_memory::{Deposited, SleepReport, settle_columns};

use super::{Past, changes::Span, index::Route, saved::Saved};
use crate::{Result, play::CHUNK};

pub(super) struct Replica {
    pub engine: Engine,
    /// The last input in it.
    pub at: u64,
    pub era: u64,
    /// One for each span that it has entered.
    undos: Vec<Undo>,
}

/// What a span was about to change, as a world saved it on the way in.
struct Undo {
    span: Arc<Span>,
    /// The changed entities, sorted, each with the components that it had.
    shapes: Vec<(Id, ArchetypeId)>,
    saved: Saved,
    /// How much content the reworded entities had.
    parts: usize,
    report: SleepReport,
}

/// Applies the inputs after `after`, up to `through`, with their content.
pub(super) fn replay(past: &Past, engine: &mut Engine, mut after: u64, through: u64) -> Result<()> {
    while after < through {
        past.require_open()?;
        let end = through.min(after + CHUNK as u64);
        let steps = past.source.steps(engine.world(), (after, end), true)?;
        let outcome =
            engine.replay(steps.into_iter().map(|it| it.into_envelope(None)).collect())?;
        past.source.require_accepted(&outcome, after)?;
        after = end;
    }
    Ok(())
}

fn count_content(world: &World, ids: &[Id]) -> usize {
    let content = world.resource::<Descriptions>().of_class(Class::Content);
    content.iter().flat_map(|it| ids.iter().filter_map(|&id| it.read(world, id, |_| ()))).count()
}

impl Undo {
    fn before(span: &Arc<Span>, world: &World) -> Result<Self> {
        let shape = |&id: &Id| Some((id, world.entity(id.entity(world)?).archetype().id()));
        let saved = Saved::of(world, |description, column| {
            let ids = match description.class {
                Class::Settings | Class::World => {
                    return description.each(world, &mut |id, value| column.push(id, value));
                }
                Class::State => &span.changed,
                Class::Content => &span.reworded,
            };
            for &id in ids {
                description.read(world, id, |value| column.push(id, value));
            }
        })?;
        Ok(Self {
            span: Arc::clone(span),
            shapes: span.changed.iter().filter_map(shape).collect(),
            saved,
            parts: count_content(world, &span.reworded),
            report: world.resource::<SleepReport>().clone(),
        })
    }

    /// Returns whether a memory that was destroyed came back.
    fn apply(&self, world: &mut World) -> Result<bool> {
        let (deposited, mut has_revived) = (world.component_id::<Deposited>(), false);
        for &(id, shape) in &self.shapes {
            let entity = id.entity_or_spawn(world);
            let (before, now) = (&world.archetypes()[shape], world.entity(entity));
            let gained = now.archetype().components().iter().filter(|&&it| !before.contains(it));
            let gained = Vec::from_iter(gained.copied());
            has_revived |=
                !now.contains::<Deposited>() && deposited.is_some_and(|it| before.contains(it));
            if !gained.is_empty() {
                world.entity_mut(entity).remove_by_ids(&gained);
            }
        }
        self.saved.restore(world, true)?;
        // The newest go first, since lists of related entities are searched from their end.
        for id in self.span.made.iter().rev() {
            if let Some(entity) = id.entity(world)
                && self.shapes.binary_search_by_key(id, |it| it.0).is_err()
            {
                world.despawn(entity);
            }
        }
        world.insert_resource(self.report.clone());
        Ok(has_revived)
    }
}

impl Replica {
    pub fn new(past: &Past, route: &Route) -> Result<Self> {
        let engine = past.first_world(route.start, true)?;
        Ok(Self { engine, at: route.start, era: route.era, undos: Vec::new() })
    }

    /// How many inputs lie between it and input `at`, if it can get there.
    pub fn distance(&self, at: u64) -> Option<u64> {
        let can_go_back = || self.undos.last().is_some_and(|undo| undo.span.is_reversible);
        (at >= self.at || can_go_back()).then(|| at.abs_diff(self.at))
    }

    /// Moves it to input `at` of `route`, unless its era ends on the way.
    pub fn seek(mut self, past: &Past, route: &Route, at: u64) -> Result<Option<Self>> {
        if at < self.at && !self.rewind(at)? {
            self = Self::new(past, route)?;
        }
        for span in route.spans[route.span_after(self.at)..].iter() {
            if self.at == at || self.era != past.era.load(SeqCst) {
                break;
            }
            if self.at == span.after {
                self.undos.push(Undo::before(span, self.engine.world())?);
            }
            let end = at.min(span.through);
            replay(past, &mut self.engine, self.at, end)?;
            self.at = end;
        }
        Ok((self.era == past.era.load(SeqCst)).then_some(self))
    }

    /// Goes back to the last checkpoint at or before `at`. Returns whether it could.
    fn rewind(&mut self, at: u64) -> Result<bool> {
        let (world, mut has_revived) = (self.engine.world_mut(), false);
        while let Some(undo) = self.undos.pop_if(|undo| undo.span.through > at) {
            has_revived |= undo.apply(world)?;
            // Content that lies outside components, as a vector does, cannot be taken away.
            if count_content(world, &undo.span.reworded) != undo.parts {
                return Ok(false);
            }
            self.at = undo.span.after;
        }
        settle_columns(world, has_revived);
        world.clear_trackers();
        Ok(true)
    }
}
