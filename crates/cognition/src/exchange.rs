//! The input for one human turn.

use bevy_ecs::prelude::*;
use cortexel_core::{
    Context, Id, InSession, Input, InputError, Lane, Session, Time, ToolCall, ToolEnd, Work,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::levels::named;
use crate::measure::{Activity, Evidence};
use crate::turns::{Pending, Turn, Turns};
use crate::{CognitionSettings, Meter, Observation, ObservationKind, Signals, Stream, Wording};

named! {
    /// What kind of turn the person took.
    #[derive(Default)]
    ExchangeKind {
        /// They typed a prompt.
        #[default]
        Prompt = "prompt",
        /// They refused a tool call, perhaps with a reason.
        Refusal = "refusal",
    }
}

/// One human turn, evaluated together with the agent's work in its session since the turn before.
/// Its content is [`Prompt`](crate::Prompt).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// The new observation.
    pub id: Id,
    /// The session, which must exist.
    pub session: Id,
    /// The [`Stream`] that it moves: the session itself, or a person, spawned on first use.
    pub stream: Id,
    /// What kind of turn it is.
    #[serde(default)]
    pub kind: ExchangeKind,
    /// The scores of its words, if it had any.
    #[serde(default)]
    pub wording: Option<Wording>,
    /// Signals to use instead of measuring them.
    #[serde(default)]
    pub signals: Signals,
    /// Whether the person has chosen to work on through ORANGE. It affects this exchange's routing
    /// only and is not kept in the world, so a loaded world grants nothing.
    #[serde(default)]
    pub consent: bool,
}

impl Exchange {
    /// A prompt with no wording, no given signals and no consent.
    pub fn new(id: Id, session: Id, stream: Id) -> Self {
        let (kind, signals) = Default::default();
        Self { id, session, stream, kind, wording: None, signals, consent: false }
    }

    /// The stream that takes this exchange, and whether it must start afresh because the
    /// exchange is dated well before its last.
    fn destination(&self, world: &mut World, time: Time) -> (Entity, bool) {
        let limit = world.resource::<CognitionSettings>().break_seconds;
        let is_behind = |world: &World, stream| {
            let last = world.get::<Meter>(stream).and_then(|meter| meter.last_turn);
            last.is_some_and(|last| last.since(time) >= limit)
        };
        let present = Stream::open(self.stream, false, world);
        if self.stream == self.session || !is_behind(world, present) {
            return (present, false);
        }
        let past = Stream::open(Stream::past_of(self.stream), true, world);
        (past, is_behind(world, past))
    }

    /// Takes the work done since the session's last turn. It is read now and not in a system,
    /// since later inputs of the same tick go on adding to it.
    fn activity(&self, world: &mut World, session: Entity, stream: Entity, time: Time) -> Activity {
        let &CognitionSettings { night_seconds, break_seconds, .. } = world.resource();
        let work = world.get::<Work>(session).copied().unwrap_or_default();
        let now = Tally::of(&work, time);
        let before = match world.get_mut::<Tally>(session) {
            Some(mut tally) => std::mem::replace(&mut *tally, now),
            None => {
                world.entity_mut(session).insert(now);
                Tally::default()
            }
        };
        let left =
            world.get_mut::<Stream>(stream).and_then(|mut s| s.session.replace(self.session));
        // After `/clear`, the work that the person waited for is in the session that they left.
        let elsewhere = left.filter(|&id| id != self.session).and_then(|id| id.get::<Work>(world));
        let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let failed = now.failures > before.failures;
        // A refusal is often logged as an interrupt too.
        let overruled = (now.interrupts.saturating_sub(before.interrupts))
            .max(now.refusals.saturating_sub(before.refusals))
            .max((self.kind == ExchangeKind::Refusal).into());
        let busy_until = work.last_active.max(elsewhere.and_then(|work| work.last_active));
        // A call whose end was never recorded is forgotten once a turn and other work follow it.
        let is_recent = |started| Some(started) >= before.turn.min(work.last_active);
        let kept_waiting = overruled == 0
            && work.calls > work.successes + work.failures + work.refusals
            && busy_until.is_some_and(|busy| time.since(busy) >= break_seconds)
            && is_running_a_call(world, session, is_recent);
        Activity {
            kept_waiting,
            worked: now.successes > before.successes || now.last_active > before.last_active,
            failure_streak: if failed { narrow(work.failure_streak) } else { 0 },
            overruled: narrow(overruled),
            busy_until,
            joined: before.turn.is_none_or(|turn| time.since(turn) >= night_seconds),
        }
    }
}

fn is_running_a_call(world: &World, session: Entity, is_recent: impl Fn(Time) -> bool) -> bool {
    let running = world.try_query_filtered::<(&ToolCall, &InSession), Without<ToolEnd>>();
    running.is_some_and(|mut running| {
        running.iter(world).any(|(call, within)| within.0 == session && is_recent(call.started))
    })
}

impl Input for Exchange {
    const KIND: &'static str = "cognition.exchange/1";

    fn lane(&self) -> Lane {
        Lane::Of(self.stream)
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require_unused(world)?;
        self.session.require::<Session>(world, "session")?;
        if self.id == self.stream {
            return Err(InputError::Duplicate(self.id));
        }
        Stream::require(self.stream, world)?;
        self.signals.validate().map_err(InputError::plugin)?;
        self.wording.as_ref().map_or(Ok(()), Wording::validate).map_err(InputError::plugin)
    }

    fn apply(&self, world: &mut World, &Context { time, .. }: &Context) {
        let Some(session) = self.session.entity(world) else { return };
        let (stream, rewound) = self.destination(world, time);
        let activity = self.activity(world, session, stream, time);
        let kind = match self.kind {
            ExchangeKind::Prompt => ObservationKind::Prompt,
            ExchangeKind::Refusal => ObservationKind::Refusal,
        };
        let observation = Observation::next(world, stream, self.id, time, kind);
        let observation = world.spawn((observation, InSession(session))).id();
        if world.resource::<CognitionSettings>().enabled {
            world.resource_mut::<Turns>().exchanges.push(Pending {
                turn: Turn { stream, observation, consent: self.consent },
                evidence: Evidence {
                    time,
                    kind: self.kind,
                    wording: self.wording,
                    activity,
                    rewound,
                },
                given: self.signals.clone(),
            });
        }
    }
}

/// A session's [`Work`] as it stood at its last turn.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Tally {
    turn: Option<Time>,
    successes: u64,
    failures: u64,
    refusals: u64,
    interrupts: u64,
    last_active: Option<Time>,
}

impl Tally {
    fn of(work: &Work, turn: Time) -> Self {
        let &Work { successes, failures, refusals, interrupts, last_active, .. } = work;
        Self { turn: Some(turn), successes, failures, refusals, interrupts, last_active }
    }
}
