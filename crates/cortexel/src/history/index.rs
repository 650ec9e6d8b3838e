//! One pass over the inputs, in a world without content, which notes what each did.

use std::{ops::RangeInclusive, sync::Arc};

use bevy_ecs::prelude::*;
use cortexel_core::{Engine, Erased, Id, Ids};
use foldhash::HashMap;

use super::{
    Past,
    changes::{Span, Touched, Tracker, world_bytes},
    lives::Lives,
    step::{Watcher, forgets},
};
use crate::{Result, builder::Blueprint, play::CHUNK};

/// A checkpoint costs a scan of the world, so spans grow with it: one input for this many entities.
const ENTITIES_PER_INPUT: u64 = 256;
const SHORTEST_SPAN: u64 = 256;

pub(super) struct Index {
    engine: Engine,
    watcher: Watcher,
    tracker: Tracker,
    start: u64,
    start_bytes: usize,
    through: u64,
    spans: Vec<Arc<Span>>,
}

/// The checkpoints of a history, from its start.
pub(super) struct Route {
    pub start: u64,
    pub start_bytes: usize,
    pub spans: Vec<Arc<Span>>,
    pub era: u64,
}

#[derive(Resource, Default)]
struct Makers(HashMap<Id, u64>);

impl Index {
    pub fn new(past: &Past, start: u64) -> Result<Self> {
        let mut engine = past.first_world(start, false)?;
        let built_in = Blueprint::default().build()?.schedule().systems_len();
        let watcher = Watcher {
            apply: |number, input, world, context| {
                world.resource_mut::<Touched>().reworded.extend(input.any_subject());
                Lives::apply(number, input, world, context);
            },
            // Ours make and move things only in `apply` or in a tick that has one input anyway.
            is_one_by_one: engine.schedule().systems_len() > built_in,
        };
        let world = engine.world_mut();
        Lives::watch(world, start);
        world.init_resource::<Makers>();
        world.add_observer(note_maker);
        let (tracker, start_bytes) = (Tracker::new(world, start), world_bytes(world));
        Ok(Self { engine, watcher, tracker, start, start_bytes, through: start, spans: Vec::new() })
    }

    /// Whether it is an index of the history with this range.
    pub fn is_within(&self, range: &RangeInclusive<u64>) -> bool {
        self.start == *range.start() && self.through <= *range.end()
    }

    /// Takes in the inputs up to `head`. Returns whether any of them forgot something.
    pub fn extend(&mut self, past: &Past, head: u64) -> Result<bool> {
        let mut has_forgotten = false;
        while self.through < head {
            past.require_open()?;
            let entities = self.engine.world().resource::<Ids>().count() as u64;
            let full = self.tracker.after + (entities / ENTITIES_PER_INPUT).max(SHORTEST_SPAN);
            let end = head.min(full).clamp(self.through + 1, self.through + CHUNK as u64);
            let steps = past.source.steps(self.engine.world(), (self.through, end), false)?;
            let inputs = steps.into_iter().map(|step| step.into_envelope(Some(self.watcher)));
            let outcome = self.engine.replay(inputs.collect())?;
            past.source.require_accepted(&outcome, self.through)?;
            has_forgotten |= forgets(&outcome).next().is_some();
            let world = self.engine.world_mut();
            world.resource_mut::<Touched>().reworded.extend(outcome.erased.iter().map(|it| it.1));
            Lives::end_tick(world);
            self.through = end;
            if end >= full {
                self.seal();
            }
        }
        Ok(has_forgotten)
    }

    fn seal(&mut self) {
        self.spans.push(Arc::new(self.tracker.seal(self.engine.world_mut(), self.through)));
    }

    /// The checkpoints, with one at or after input `at` if it has been taken in.
    pub fn route(&mut self, at: u64, era: u64) -> Route {
        if self.tracker.after < at.min(self.through) {
            self.seal();
        }
        Route { start: self.start, start_bytes: self.start_bytes, spans: self.spans.clone(), era }
    }

    pub fn made_by(&self, id: Id) -> Option<u64> {
        self.engine.world().resource::<Makers>().0.get(&id).copied()
    }

    pub fn lives(&self) -> &Lives {
        self.engine.world().resource()
    }
}

fn note_maker(
    on: On<Add<Id>>,
    made: Query<(&Id, Has<Erased>)>,
    lives: Res<Lives>,
    mut makers: ResMut<Makers>,
) {
    // A tombstone only holds the place of what was made earlier.
    if let Ok((&id, is_tombstone)) = made.get(on.entity)
        && !(is_tombstone && lives.knows(id))
    {
        makers.0.entry(id).or_insert(lives.input);
    }
}

impl Route {
    pub fn end(&self) -> u64 {
        self.spans.last().map_or(self.start, |span| span.through)
    }

    /// The position of the span that holds the input after `at`.
    pub fn span_after(&self, at: u64) -> usize {
        self.spans.partition_point(|span| span.through <= at)
    }

    /// About how large the world is after input `at`.
    pub fn bytes_at(&self, at: u64) -> usize {
        self.spans[..self.span_after(at)].last().map_or(self.start_bytes, |span| span.world_bytes)
    }
}
