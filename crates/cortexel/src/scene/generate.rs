//! Seeded generators, which make a large scene a small file.

use std::{ops::Range, time::Instant};

use cortexel_cognition::{Exchange, Neighbours, Prompt, Signals};
use cortexel_core::{Envelope, Id, OpenSession, SessionInfo, Time};
use cortexel_forecast::trajectory::{self, Random};
use cortexel_memory::SignalAttention;
use rayon::prelude::*;

use super::{
    format::{Memories, Queries, Sessions, Trajectories},
    invent,
    script::Performance,
};
use crate::{Embedder, Error, NewMemory, Query, Result, Timing, play::CHUNK};

/// What one generator may make; ten times the largest benchmark scene.
const MAX_ITEMS: u64 = 10_000_000;
const MAX_SESSIONS: u64 = 1_000_000;
const MAX_VECTOR_VALUES: u64 = MAX_ITEMS * 384;
/// Attention goes to one of this many memories before the newest.
const ATTENTION_REACH: u64 = 200;
const GENERATED_FLOOR: f64 = 0.9;

fn at_most(what: &str, count: u64, limit: u64) -> Result<()> {
    let refusal = || Error::Invalid(format!("{count} {what} is more than the limit of {limit}"));
    (count <= limit).then_some(()).ok_or_else(refusal)
}

impl Performance<'_> {
    pub fn generate_memories(&mut self, memories: &Memories) -> Result<()> {
        let values = memories.count.saturating_mul(memories.dimension.unwrap_or(0).into());
        at_most("memories", memories.count, MAX_ITEMS)?;
        at_most("vector values", values, MAX_VECTOR_VALUES)?;
        if ![memories.attended, memories.protected].iter().all(|it| (0.0..=1.0).contains(it)) {
            return Err(Error::Invalid("attended and protected are shares, from 0 to 1".into()));
        }
        let (root, start, embedder) = (self.new_id(), self.now, self.runtime.embedder()?);
        self.timed("memories", memories.count, CHUNK as u64, |numbers| {
            let made =
                numbers.into_par_iter().map(|it| memory(memories, root, start, it, embedder));
            Ok(made.collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
        })?;
        self.now = start.plus(memories.over.0);
        Ok(())
    }

    pub fn generate_sessions(&mut self, sessions: &Sessions) -> Result<()> {
        let &Sessions { count, exchanges, every, words } = sessions;
        at_most("sessions", count, MAX_SESSIONS)?;
        at_most("exchanges", count.saturating_mul(exchanges), MAX_ITEMS)?;
        let (root, start) = (self.new_id(), self.now);
        let mut people: Vec<_> = (0..count).map(|number| Person::new(root.child(number))).collect();
        for (number, person) in people.iter().enumerate() {
            let info = SessionInfo { name: format!("generated {number}"), ..Default::default() };
            self.emit(
                Envelope::new(start, OpenSession { id: person.session, agent: None }).with(info),
            )?;
        }
        // A round gives every session one exchange, spread evenly over the interval.
        self.timed("exchanges", count * exchanges, count, |numbers| {
            let turns = people.par_iter_mut().enumerate().map(|(at, person)| {
                let number = numbers.start + at as u64;
                let time = start.plus(every.0 * number as f64 / count as f64);
                person.turn(number / count, time, words)
            });
            Ok(turns.collect())
        })?;
        self.now = start.plus(every.0 * exchanges as f64);
        Ok(())
    }

    pub fn generate_trajectories(&mut self, asked: &Trajectories) -> Result<()> {
        let seed = self.new_id().as_u128() as u64;
        let generated = trajectory::Trajectories::new(asked.count, seed, asked.persistence)?
            .only(asked.profiles.as_deref().unwrap_or(&trajectory::Profile::ALL))?;
        let lengths = generated.sessions().map(|session| session.len() as u64);
        let (exchanges, longest) = lengths.fold((0, 0), |all, it| (all.0 + it, it.max(all.1)));
        let mut inputs = generated.inputs(self.now);
        inputs.by_ref().take(asked.count as usize).try_for_each(|opening| self.emit(opening))?;
        self.timed("exchanges", exchanges, CHUNK as u64, |numbers| {
            Ok(inputs.by_ref().take(numbers.count()).collect())
        })?;
        self.now = self.now.plus(trajectory::EXCHANGE_SECONDS * longest as f64);
        Ok(())
    }

    pub fn generate_queries(&mut self, queries: &Queries) -> Result<()> {
        at_most("queries", queries.count, MAX_ITEMS)?;
        self.flush()?;
        let mut random = Random::of(self.new_id());
        if self.options.is_past_the_end(self.now) {
            return Ok(());
        }
        let dimension = self.runtime.read(cortexel_memory::dimension)?;
        let (limit, began) = (queries.limit.unwrap_or(10), Instant::now());
        for done in 0..queries.count {
            let vector = match dimension {
                Some(cortexel_embed::HASH_DIMENSION) | None => {
                    cortexel_embed::hash_embedding(&invent::note(&mut random))
                }
                Some(dimension) => invent::vector(&mut random, dimension),
            };
            self.runtime.query_at(Query::Vector(&vector), limit, &Default::default(), self.now)?;
            self.options.report("queries", done + 1, queries.count);
        }
        let seconds = began.elapsed().as_secs_f64();
        self.played.timings.push(Timing { what: "queries", count: queries.count, seconds });
        Ok(())
    }

    /// Makes `count` things, `step` at a time. The pool makes the next while the world takes these.
    fn timed(
        &mut self,
        what: &'static str,
        count: u64,
        step: u64,
        mut make: impl FnMut(Range<u64>) -> Result<Vec<Envelope>> + Send,
    ) -> Result<()> {
        let (runtime, pool, began) = (self.runtime, self.runtime.pool()?, Instant::now());
        let (mut done, mut made, mut inputs) = (0, 0, Vec::new());
        while done < count && !self.cut {
            let (numbers, mut next) = (made..count.min(made + step), Ok(Vec::new()));
            (done, made) = (made, numbers.end);
            let make_next = || {
                if !numbers.is_empty() {
                    next = make(numbers.clone());
                }
            };
            let give = || inputs.into_iter().try_for_each(|input| self.emit(input));
            runtime.overlap(pool, give, make_next)?;
            inputs = next?;
            self.options.report(what, done, count);
        }
        self.flush()?;
        // A generator that was cut short has no rate to speak of.
        if !self.cut {
            self.played.timings.push(Timing {
                what,
                count,
                seconds: began.elapsed().as_secs_f64(),
            });
        }
        Ok(())
    }
}

/// The deposit of one memory, and perhaps attention to an earlier one.
fn memory(
    memories: &Memories,
    root: Id,
    start: Time,
    number: u64,
    embedder: Embedder,
) -> Result<[Option<Envelope>; 2]> {
    let id = root.child(number);
    let mut random = Random::of(id);
    let time = start.plus(memories.over.0 * number as f64 / memories.count as f64);
    let floor = if random.unit() < memories.protected { GENERATED_FLOOR } else { 0.0 };
    let mut memory = NewMemory::new(invent::note(&mut random)).floor(floor);
    memory.embedding =
        memories.dimension.map(|dimension| invent::vector(&mut random, dimension.into()));
    let attention = (random.unit() < memories.attended).then(|| {
        let earlier = root.child(number.saturating_sub(random.below(ATTENTION_REACH)));
        let signals = 1 + random.below(4) as usize;
        Envelope::new(time, SignalAttention { weights: vec![(earlier, 0.1); signals] })
    });
    Ok([Some(memory.prepare(embedder)?.into_input(id, time)), attention])
}

/// An invented person, whose pace, focus and temper wander.
struct Person {
    session: Id,
    random: Random,
    velocity: f64,
    coherence: f64,
    frustration: f64,
    subject: String,
    neighbours: Neighbours,
}

impl Person {
    fn new(session: Id) -> Self {
        let mut random = Random::of(session);
        let (velocity, coherence) = (random.unit(), 0.4 + 0.6 * random.unit());
        let (frustration, subject) = (0.5 * random.unit(), invent::subject(&mut random));
        Self {
            session,
            random,
            velocity,
            coherence,
            frustration,
            subject,
            neighbours: Neighbours::default(),
        }
    }

    fn turn(&mut self, round: u64, time: Time, words: bool) -> Envelope {
        for level in [&mut self.velocity, &mut self.coherence, &mut self.frustration] {
            *level = (*level + 0.2 * (self.random.unit() - 0.5)).clamp(0.0, 1.0);
        }
        let exchange = Exchange::new(self.session.child(round), self.session, self.session);
        if !words {
            let signals = Signals {
                velocity: Some(self.velocity),
                coherence: Some(self.coherence),
                frustration: Some(self.frustration),
                ..Signals::default()
            };
            return Envelope::new(time, Exchange { signals, ..exchange });
        }
        if self.random.unit() > self.coherence {
            self.subject = invent::subject(&mut self.random);
        }
        let mut text = invent::sentence(&mut self.random, &self.subject);
        if self.frustration > 0.7 {
            text.insert_str(0, "ugh, this is still wrong. ");
        }
        let wording = Some(self.neighbours.read(&text));
        Envelope::new(time, Exchange { wording, ..exchange }).with(Prompt { text })
    }
}
