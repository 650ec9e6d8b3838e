//! The runtime's cognition operations.

use bevy_ecs::world::World;
use cortexel_cognition::{
    Burnout, Correct, Energy, Exchange, Momentum, Prompt, Signals, State, Stream, Wording,
    recent_prompts,
};
use cortexel_core::{Describe, Envelope, Id, InputError, OpenSession, SessionInfo};
use serde::Deserialize;

use crate::{Result, Runtime, writer::Writer};

/// The stream of state that all transcripts feed, and scenes unless they name another person.
pub fn person() -> Id {
    Stream::person()
}

/// How a person says they really are. What is left out keeps its estimate.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Correction {
    /// Their momentum.
    pub momentum: Option<Momentum>,
    /// Their burnout.
    pub burnout: Option<Burnout>,
    /// Their energy.
    pub energy: Option<Energy>,
}

impl Correction {
    pub(crate) fn into_input(self, id: Id, stream: Id) -> Correct {
        Correct { id, stream, momentum: self.momentum, burnout: self.burnout, energy: self.energy }
    }
}

/// The input that opens the session called `name`, unless it is open.
pub(crate) fn opening(
    writer: &Writer,
    name: &str,
    agent: Option<Id>,
    project: impl FnOnce() -> String,
) -> Option<Envelope> {
    let (id, world) = (Runtime::session_id(name), writer.world());
    let input = match id.get::<SessionInfo>(world) {
        Some(_) => return None,
        None if id.entity(world).is_none() => Envelope::new(writer.now, OpenSession { id, agent }),
        // It was forgotten. Without its name, it could not be forgotten again.
        None => Envelope::new(writer.now, Describe { id }),
    };
    let info = SessionInfo { name: name.to_owned(), project: project(), ..SessionInfo::default() };
    Some(input.with(info))
}

pub(crate) fn next_observation(world: &World, stream: Id) -> Id {
    stream.child(stream.get::<Stream>(world).map_or(0, |stream| stream.observations))
}

fn state_after(writer: &mut Writer, id: Id, inputs: Vec<Envelope>) -> Result<State> {
    writer.apply(inputs)?;
    let state = State::of_observation(writer.world(), id);
    Ok(state.ok_or(InputError::Unknown { what: "observation", id })?)
}

impl Runtime {
    /// The id of the session that [`observe`](Self::observe) calls `name`, and so of its stream.
    pub fn session_id(name: &str) -> Id {
        Id::named("session", name)
    }

    /// Takes one exchange in `session`, which is one stream of state, and returns the new state.
    /// Signals that are given are used as they are, and the rest are measured. No memory is made.
    pub fn observe(&self, session: &str, text: Option<&str>, signals: Signals) -> Result<State> {
        signals.validate()?;
        let stream = Self::session_id(session);
        self.write(|writer| {
            let world = writer.world();
            let mut inputs = Vec::from_iter(opening(writer, session, None, String::new));
            let id = next_observation(world, stream);
            let wording = text.map(|text| Wording::of(text, recent_prompts(world, stream)));
            let exchange = Exchange { wording, signals, ..Exchange::new(id, stream, stream) };
            let exchange = Envelope::new(writer.now, exchange);
            inputs.push(text.into_iter().map(Prompt::excerpt).fold(exchange, Envelope::with));
            state_after(writer, id, inputs)
        })
    }

    /// The present state of a stream: a [session](Self::session_id), or the [`person`].
    pub fn state(&self, stream: Id) -> Result<Option<State>> {
        self.read(|world| State::of_stream(world, stream))
    }

    /// Sets a stream's levels in one step, whatever was estimated.
    pub fn correct(&self, stream: Id, correction: Correction) -> Result<State> {
        self.write(|writer| {
            if stream != person() {
                stream.require::<Stream>(writer.world(), "session")?;
            }
            let id = next_observation(writer.world(), stream);
            state_after(
                writer,
                id,
                vec![Envelope::new(writer.now, correction.into_input(id, stream))],
            )
        })
    }
}
