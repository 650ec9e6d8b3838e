//! The order of a tick, declared once.

use bevy_ecs::{
    prelude::*,
    schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel, SingleThreadedExecutor},
};

/// The world's one schedule. It runs once for each run of inputs, and never while idle.
///
/// A system must give the same result however the inputs are cut into ticks.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tick;

/// The phases of a [`Tick`], in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Applies inputs one by one, in sequence order.
    Ingest,
    /// Measures signals from activity.
    Perceive,
    /// Moves the state machines; see [`CognitionStep`].
    Cognition,
    /// Predicts coming states.
    Forecast,
    /// Chooses how an agent should answer.
    Route,
    /// Runs a sleep pass; see [`SleepStep`].
    Sleep,
    /// Draws conclusions from what the earlier phases did.
    Reflect,
    /// Plans, gates and dispatches actions.
    Act,
    /// Checks and records the tick's results.
    Publish,
}

/// The steps of [`Phase::Cognition`], in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CognitionStep {
    /// Detects and winds down bursts of focused work.
    Burst,
    /// Spends and restores energy.
    Energy,
    /// Builds and loses momentum.
    Momentum,
    /// Raises and lowers burnout.
    Burnout,
    /// Sums the load.
    Allostasis,
    /// Enforces what RED implies.
    Clamp,
}

/// The steps of [`Phase::Sleep`], in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SleepStep {
    /// Brings utilities up to the time of the pass.
    Decay,
    /// Adds the queued attention.
    Attention,
    /// Relates memories to each other.
    Associate,
    /// Moves faded memories out of working memory.
    Consolidate,
}

pub(crate) fn declare() -> Schedule {
    use {CognitionStep::*, Phase::*, SleepStep::*};

    let mut schedule = Schedule::new(Tick);
    schedule
        .set_executor(SingleThreadedExecutor::new())
        .set_build_settings(ScheduleBuildSettings {
            ambiguity_detection: LogLevel::Error,
            ..Default::default()
        })
        .configure_sets((
            (Ingest, Perceive, Cognition, Forecast, Route, Sleep, Reflect, Act, Publish).chain(),
            (Burst, Energy, Momentum, Burnout, Allostasis, Clamp).chain().in_set(Cognition),
            (Decay, Attention, Associate, Consolidate).chain().in_set(Sleep),
        ));
    schedule
}
