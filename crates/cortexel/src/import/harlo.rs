//! A Harlo stage becomes observations of one stream, with the states that Harlo saved.

use std::path::Path;

use bevy_ecs::world::World;
use cortexel_cognition::{
    Burst, Changes, CognitionSettings, Estimate, Meter, Observation, ObservationKind, Prompt,
    Routing, State, Stream,
};
use cortexel_core::{Envelope, Erased, Id, OpenSession, Session, SessionInfo, Time};
use cortexel_import::{Place, SourceError, harlo::Stage};
use foldhash::HashSet;

use super::{
    ImportFormat, ImportOptions, ImportReport, Load, Parity, Parts, Target, exchange::Recorded,
};
use crate::{Error, Result, Runtime};

pub(super) struct Exchanges {
    recorded: Vec<Recorded>,
    /// The session whose stream takes them all, as Harlo has one state for all its sessions.
    stream: String,
}

impl Exchanges {
    pub fn read(root: &Path, options: &ImportOptions) -> Result<(Self, ImportReport)> {
        let Stage { exchanges, delegates, predictions, mut skipped } = Stage::read(root)?;
        let aloft = exchanges.iter().filter(|(_, exchange)| exchange.state.altitude > 0).count();
        let mut recorded = Vec::new();
        for (index, exchange) in exchanges {
            match Recorded::new(index, exchange) {
                Ok(exchange) => recorded.push(exchange),
                Err(why) => {
                    skipped.push(Place::file(root).remark(format!("exchange {index}: {why}")))
                }
            }
        }
        if recorded.is_empty() && !skipped.is_empty() {
            return Err(SourceError::Unreadable(skipped.swap_remove(0)).into());
        }
        let first = recorded.first().map(|first| first.session.clone()).unwrap_or_default();
        let own = if first.is_empty() { "harlo" } else { &first };
        let stream = options.session.clone().unwrap_or_else(|| own.to_owned());
        let of_stream =
            recorded.iter_mut().filter(|it| it.session.is_empty() || it.session == first);
        for exchange in of_stream {
            exchange.session.clone_from(&stream);
            // Every Harlo counts from 1 under the same name, so two stages need two sessions.
            exchange.id = Id::named(&stream, exchange.id.as_u128().to_le_bytes());
        }

        let mut report = ImportReport::new(ImportFormat::Harlo, &skipped);
        report.session = Some(stream.clone());
        for (name, count) in delegates {
            report.note_count(&format!("Not imported: the count of the delegate {name}"), count);
        }
        report.note_count("Not imported: predictions, which copy the present state", predictions);
        report.note_count("Not imported: altitudes above the ground", aloft as u64);
        Ok((Self { recorded, stream }, report))
    }
}

impl Load for Exchanges {
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>> {
        let &Target { world, now, .. } = target;
        if !world.resource::<CognitionSettings>().enabled {
            let reason = "estimates of working state are turned off, so none can be imported";
            return Err(Error::Invalid(reason.to_owned()));
        }
        let new: Vec<_> = self.recorded.iter().filter(|it| target.is_new(it.id, report)).collect();
        let differs = |exchange: &&Recorded| {
            exchange.id.get::<Estimate>(world).is_some_and(|held| *held != exchange.estimate)
        };
        let note = "Exchanges left as they are, though the source's state differs (give another \
                    --session for another run of Harlo)";
        report.note_count(note, self.recorded.iter().filter(differs).count() as u64);
        report.added = new.len() as u64;
        let Some(last) = new.last() else { return Ok(Vec::new()) };

        let id = Runtime::session_id(&self.stream);
        let mut stream = id.get::<Stream>(world).cloned().unwrap_or_default();
        let (mut inputs, mut opened) = (Vec::new(), HashSet::default());
        for (exchange, time) in new.iter().zip(times(&new, now)) {
            for name in [&self.stream, &exchange.session] {
                let id = Runtime::session_id(name);
                if opened.insert(id) && id.get::<Session>(world).is_none() {
                    id.require_unused(world)?;
                    let info = SessionInfo { name: name.clone(), ..SessionInfo::default() };
                    inputs.push(Envelope::new(time, OpenSession { id, agent: None }).with(info));
                }
            }
            inputs.push(observation(exchange, time, id, &mut stream));
        }
        let Estimate { momentum, burnout, energy, burst, context, load, trend, .. } = last.estimate;
        let present = Parts::of(id)
            .with("stream", stream)
            .with("stream.momentum", momentum)
            .with("stream.burnout", burnout)
            .with("stream.energy", energy)
            .with("stream.burst", burst)
            .with("stream.context", context)
            .with("stream.load", cortexel_cognition::Load { load, trend })
            .with("stream.meter", meter(&self.recorded, last, now));
        inputs.push(present.at(now));
        Ok(inputs)
    }

    fn verify(&self, world: &World, _: &HashSet<Id>) -> Result<Parity> {
        let mut parity = Parity::default();
        for Recorded { id, session, reading, estimate, prompt, .. } in &self.recorded {
            if id.get::<Erased>(world).is_some() {
                continue;
            }
            let found = State::of_observation(world, *id).zip(id.get::<Estimate>(world));
            parity.compare(*id, "present", true, found.is_some());
            let Some((state, held)) = found else { continue };
            parity.compare(*id, "session", Some(Runtime::session_id(session)), state.session);
            parity.compare(*id, "prompt", prompt.as_ref(), id.get::<Prompt>(world));
            parity.compare_fields(*id, reading, &state.signals);
            parity.compare_fields(*id, estimate, held);
        }
        Ok(parity)
    }
}

/// Harlo saves pauses and no dates, so its last exchange is dated `now`.
fn times(exchanges: &[&Recorded], now: Time) -> impl Iterator<Item = Time> + use<> {
    let back = exchanges
        .iter()
        .rev()
        .scan(now, |time, exchange| Some(std::mem::replace(time, time.plus(-exchange.pause))));
    back.collect::<Vec<_>>().into_iter().rev()
}

/// The input for the next observation of `stream`, which it moves on.
fn observation(exchange: &Recorded, time: Time, stream_id: Id, stream: &mut Stream) -> Envelope {
    let Recorded { id, reading, estimate, prompt, .. } = exchange;
    let session = Runtime::session_id(&exchange.session);
    let observation = Observation {
        index: stream.observations,
        time,
        kind: ObservationKind::Prompt,
        previous: stream.latest.replace(*id),
        estimated: true,
        // Its state was set, and does not follow from the one before by our rules.
        fresh: true,
        topic_switch: false,
    };
    stream.observations = stream.observations.saturating_add(1);
    stream.session = Some(session);
    let input = Parts::of(*id)
        .with("observation", observation)
        .with("observation.signals", reading)
        .with("observation.state", estimate)
        .with("observation.routing", Routing::of(estimate, reading, false))
        .with("observation.changes", Changes::default())
        .with("observation.stream", stream_id)
        .with("in_session", session)
        .at(time);
    prompt.clone().into_iter().fold(input, Envelope::with)
}

/// The counts from which the next live exchange is measured.
fn meter(all: &[Recorded], last: &Recorded, now: Time) -> Meter {
    let reading = &last.reading;
    let burst = all.iter().rev().take_while(|it| it.estimate.burst != Burst::None).count();
    Meter {
        last_turn: Some(now),
        exchanges: reading.session_count.saturating_add(1),
        without_break: reading.without_break,
        burst_exchanges: u32::try_from(burst.saturating_sub(1)).unwrap_or(u32::MAX),
        tasks: reading.tasks,
        sessions: reading.sessions_24h,
        velocity: reading.velocity.min(1.0),
        coherence: reading.coherence,
        heat: reading.frustration,
        override_ratio: reading.override_ratio,
        ..Meter::default()
    }
}
