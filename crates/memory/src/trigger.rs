//! When a sleep pass is due: after a quiet spell, or when working memory is full.

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_core::{DueInput, Envelope, PersistApp, Time, TimersApp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Census, MemorySettings, Sleep, SleepReport};

/// What has happened since the last sleep pass, and in all passes.
#[derive(Resource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SleepLedger {
    /// The time of the last deposit, signal or pin.
    pub last_write: Option<Time>,
    /// How many of those there have been since the last pass.
    pub writes_since_pass: u64,
    /// How many memories the last pass left volatile.
    pub left_volatile: u64,
    /// How many passes have run.
    pub passes: u64,
    /// How many times a memory was archived or deleted.
    pub pruned: u64,
    /// How many times attention brought one back.
    pub revived: u64,
}

impl SleepLedger {
    pub(crate) fn note_write(world: &mut World, time: Time) {
        let mut ledger = world.resource_mut::<Self>();
        ledger.last_write = Some(time);
        ledger.writes_since_pass = ledger.writes_since_pass.saturating_add(1);
    }

    pub(crate) fn note_pass(&mut self, pass: &SleepReport, census: &Census) {
        self.writes_since_pass = 0;
        self.left_volatile = census.states.volatile;
        // A stage can set these to anything.
        self.passes = self.passes.saturating_add(1);
        self.pruned = self.pruned.saturating_add(pass.pruned.len() as u64);
        self.revived = self.revived.saturating_add(pass.revived.len() as u64);
    }
}

fn is_full(world: &World) -> bool {
    world.resource::<Census>().states.volatile >= world.resource::<MemorySettings>().max_entities
}

/// Whether either trigger holds at `now`, for a host that starts passes itself. Reads leave no
/// trace in the world, so the caller gives the time of the last one.
pub fn sleep_due(world: &World, now: Time, last_read: Option<Time>) -> bool {
    let idle = world.resource::<MemorySettings>().idle_seconds;
    let last_activity = world.resource::<SleepLedger>().last_write.max(last_read);
    is_full(world) || last_activity.is_some_and(|last| now.since(last) >= idle)
}

fn automatic_deadline(world: &World) -> Option<Time> {
    let (settings, ledger) = (world.resource::<MemorySettings>(), world.resource::<SleepLedger>());
    if !settings.auto_sleep || ledger.writes_since_pass == 0 {
        return None;
    }
    // A pass may leave the world full. Waiting for writes in proportion to what it left keeps
    // the cost of passes constant per write.
    if is_full(world) && ledger.writes_since_pass > ledger.left_volatile / 2 {
        return Some(Time::default());
    }
    ledger.last_write.map(|last| last.plus(settings.idle_seconds))
}

pub(crate) fn register(app: &mut App) {
    app.persist_resource::<SleepLedger>("memory.sleep", 1).add_timer(DueInput {
        deadline: automatic_deadline,
        input: |time| Envelope::new(time, Sleep {}),
    });
}
