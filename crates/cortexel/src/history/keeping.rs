//! Whether a runtime has a history. One that has none only counts its inputs.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::Outcome;
use parking_lot::Mutex;

use super::{Past, reel::Reel, saved::Saved, source::Source};
use crate::{Builder, Result, builder::Blueprint, runtime::Shared};

#[derive(Resource)]
struct KeepsHistory;

impl Builder {
    /// Makes a world in memory keep its inputs from the start, for
    /// [`Runtime::history`](crate::Runtime::history). A store always does.
    pub fn keep_history(self) -> Self {
        // The same plugins go on to build the worlds of sweeps, which need none.
        let is_first = Arc::new(AtomicBool::new(true));
        self.plugins(move |app: &mut App| {
            if is_first.swap(false, SeqCst) {
                app.insert_resource(KeepsHistory);
            }
        })
    }
}

#[derive(Default)]
pub(crate) struct Keeping {
    /// How many inputs this runtime's writers have had accepted.
    accepted: AtomicU64,
    /// Lock it after the engine.
    held: Mutex<Option<Held>>,
}

struct Held {
    past: Arc<Past>,
    /// Each `History`, and the builder if it asked.
    holders: usize,
}

impl Held {
    fn new(source: Source, blueprint: &Blueprint) -> Self {
        Self { past: Arc::new(Past::new(source, blueprint.clone())), holders: 1 }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.past.is_closed.store(true, SeqCst);
    }
}

impl Keeping {
    /// For a world in memory that has had no input yet.
    pub fn of(world: &World, blueprint: &Blueprint) -> Self {
        let held = || Held::new(Source::Memory(Reel::new(0, Saved::default()).into()), blueprint);
        let held = world.contains_resource::<KeepsHistory>().then(held);
        Self { held: held.into(), ..Self::default() }
    }

    pub(super) fn join(shared: &Arc<Shared>) -> Result<()> {
        let engine = shared.engine.read();
        let mut held = shared.history.held.lock();
        if let Some(held) = &mut *held {
            held.holders += 1;
            return Ok(());
        }
        let source = if shared.store.is_some() {
            Source::Store(Arc::downgrade(shared))
        } else {
            let at = shared.history.accepted.load(SeqCst);
            Source::Memory(Reel::new(at, Saved::whole(engine.world())?).into())
        };
        *held = Some(Held::new(source, &shared.driver.blueprint));
        Ok(())
    }

    pub(super) fn leave(&self) {
        let last = self.held.lock().take_if(|held| {
            held.holders -= 1;
            held.holders == 0
        });
        // Its worlds are freed with the lock released.
        drop(last);
    }

    pub fn past(&self) -> Option<Arc<Past>> {
        self.held.lock().as_ref().map(|held| Arc::clone(&held.past))
    }

    /// Takes what a writer's tick accepted. Returns whether someone's words were forgotten, which
    /// the writer passes to [`Past::settle`] once it has let go of the world.
    pub fn note(&self, past: Option<&Past>, world: &World, outcome: Outcome) -> bool {
        self.accepted.fetch_add(outcome.accepted.len() as u64, SeqCst);
        past.is_some_and(|past| past.note(world, outcome))
    }
}
