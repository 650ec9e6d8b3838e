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

/// Where the built-in plugins for reflection and tools run, in order. Each is just before the
/// [`Phase`] or [`SleepStep`] that it belongs with, so a system of yours there needs no ordering.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltIn {
    /// Merges repeated memories, before [`SleepStep::Associate`].
    Merge,
    /// Applies the person's profile. It and the next four are before [`Phase::Reflect`].
    Calibrate,
    /// Links memories that were attended together.
    Link,
    /// Brings the facts' root up to date.
    Compose,
    /// Learns and retires reflexes.
    Verify,
    /// Holds and expires inquiries.
    Inquire,
    /// Judges and dispatches tool calls, before [`Phase::Act`].
    Gate,
    /// Records the calls that ended, before [`Phase::Publish`].
    Record,
}

pub(crate) fn declare() -> Schedule {
    use {BuiltIn::*, CognitionStep::*, Phase::*, SleepStep::*};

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
            Merge.after(Attention).before(Associate).in_set(Sleep),
            (Calibrate, Link, Compose, Verify, Inquire).chain().after(Sleep).before(Reflect),
            Gate.after(Reflect).before(Act),
            Record.after(Act).before(Publish),
        ));
    schedule
}
