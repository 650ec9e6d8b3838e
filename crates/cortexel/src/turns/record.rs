//! What a turn tells the world.

use bevy_ecs::world::World;
use cortexel_agent::{Action, EndTurn, Ended, Ending, TurnEnd, TurnOpen, TurnStatus};
use cortexel_cognition::{
    Burnout, Estimate, Exchange, ExchangeKind, Prompt, Routing, State, Stream, Wording,
    recent_prompts,
};
use cortexel_core::{Envelope, Id, ModelCall, Time, Tokens};

use crate::{
    Result, Runtime, acting::Requester, observe::next_observation, operations::advice, person,
};

impl Runtime {
    /// Takes the person's words as an exchange, and gives its routing and advice.
    pub(super) fn hear(
        &self,
        requester: &Requester,
        kind: ExchangeKind,
        words: Option<&str>,
    ) -> Result<(Routing, Option<&'static str>)> {
        self.write(|writer| {
            let (_, session) = Self::open_for(writer, requester)?;
            let world = writer.world();
            let stream = if session.get::<Stream>(world).is_some() { session } else { person() };
            let id = next_observation(world, stream);
            let wording = words.map(|it| Wording::of(it, recent_prompts(world, stream)));
            self.with_override(requester, |is_held| {
                let consent = is_held && kind == ExchangeKind::Prompt;
                let exchange =
                    Exchange { kind, wording, consent, ..Exchange::new(id, session, stream) };
                let exchange = Envelope::new(writer.now, exchange);
                writer.apply(vec![
                    words.into_iter().map(Prompt::excerpt).fold(exchange, Envelope::with),
                ])?;
                let state = id.get::<Estimate>(writer.world());
                Ok(consent && state.is_some_and(|it| it.burnout == Burnout::Orange))
            })?;
            let world = writer.world();
            let routing = id.get::<Routing>(world).copied().unwrap_or_default();
            Ok((routing, State::of_observation(world, id).as_ref().and_then(advice)))
        })
    }

    fn abandoned_turns(&self, world: &World) -> Vec<Id> {
        let Some(mut open) = world.try_query::<(&Id, &TurnOpen)>() else { return Vec::new() };
        let abandoned = open.iter(world).filter(|(_, open)| !self.is_alive(open.owner));
        let mut turns = Vec::from_iter(abandoned.map(|(&id, _)| id));
        turns.sort_unstable();
        turns
    }

    /// On opening a store, ends the turns that a dead process left.
    pub(crate) fn recover_turns(&self) -> Result<()> {
        let is_needed = self.shared.store.is_some()
            && !self.abandoned_turns(self.shared.engine.read().world()).is_empty()
            && self.store_status()?.is_some_and(|it| it.read_only.is_none());
        if !is_needed {
            return Ok(());
        }
        self.write(|writer| {
            let (world, time) = (writer.world(), writer.now);
            let end = |id| Envelope::new(time, EndTurn { id, end: abandoned(world, id, time) });
            let inputs = self.abandoned_turns(world).into_iter().map(end).collect();
            writer.apply(inputs)
        })
    }
}

/// The id of a turn's model call, from 1.
pub(super) fn model_call_id(turn: Id, iteration: u32) -> Id {
    turn.child(iteration.into())
}

/// The end of a turn as far as the world saw it.
fn abandoned(world: &World, turn: Id, time: Time) -> TurnEnd {
    let (mut iterations, mut tokens) = (0, Tokens::default());
    while let Some(call) = model_call_id(turn, iterations + 1).get::<ModelCall>(world) {
        iterations += 1;
        tokens += call.tokens;
    }
    let (mut tool_calls, mut tool_errors) = (0, 0);
    if let Some(mut calls) = world.try_query::<(&Action, &Ended)>() {
        for (_, ended) in calls.iter(world).filter(|(it, _)| it.turn == Some(turn)) {
            tool_calls += 1;
            tool_errors += u32::from(ended.ending != Ending::Done);
        }
    }
    let (status, used) = (TurnStatus::Abandoned, Vec::new());
    TurnEnd { time, status, iterations, tool_calls, tool_errors, tokens, used }
}
