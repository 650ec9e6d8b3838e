//! Turns statements into inputs. Which opinion one replaces follows from words, so that is worked
//! out here.

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id, Time};
use cortexel_reflect::composition::{Arc, Assert, Held, Opinion, Retract, Subjects};
use foldhash::HashMap;

use super::Statement;

/// Each may need an arc of its own on the subject's prim.
const MOST_OPINIONS: usize = 1000;

/// A source has one opinion of a key in each arc.
struct Slot {
    id: Id,
    key: String,
    source: String,
    arc: Arc,
    time: Time,
}

impl Slot {
    fn new(id: Id, Opinion { key, source, .. }: &Opinion, arc: Arc, time: Time) -> Self {
        Self { id, key: key.clone(), source: source.clone(), arc, time }
    }

    fn holds(&self, opinion: &Opinion, arc: Option<Arc>) -> bool {
        self.key == opinion.key
            && self.source == opinion.source
            && arc.is_none_or(|arc| arc == self.arc)
    }
}

/// Inputs, each of which the world will accept after those before it.
pub(crate) struct Plan<'w> {
    pub inputs: Vec<Envelope>,
    world: &'w World,
    now: Time,
    /// The subjects so far concerned, as the inputs will leave them.
    subjects: HashMap<Id, Vec<Slot>>,
}

impl<'w> Plan<'w> {
    pub fn new(world: &'w World, now: Time) -> Self {
        Self { inputs: Vec::new(), world, now, subjects: HashMap::default() }
    }

    fn slots(&mut self, opinion: &Opinion) -> &mut Vec<Slot> {
        let slot = |it: Held| Slot::new(it.id, it.opinion, it.assertion.arc, it.assertion.time);
        let held = |&subject: &Id| Subjects::opinions(self.world, subject).map(slot).collect();
        self.subjects.entry(opinion.subject_id()).or_insert_with_key(held)
    }

    pub fn state(&mut self, statement: &Statement, id: Id, salt: Id) -> Result<(), String> {
        let (opinion, (arc, source_type)) = (statement.opinion(salt)?, statement.kinds()?);
        if statement.retract {
            let Opinion { source, subject, key, .. } = &opinion;
            let missing = format!(
                "source {source:?} has no opinion of {subject:?} {key:?} in that arc and scope"
            );
            return self.retract(&opinion, arc).then_some(()).ok_or(missing);
        }
        // What is said now is the newest, even if a colleague's clock runs ahead.
        let now = self.now;
        let rivals = self.slots(&opinion).iter().filter(|it| it.key == opinion.key);
        let time = statement.time.unwrap_or(rivals.map(|it| it.time).fold(now, Time::max));
        let assert = Assert::of(&opinion, id, time, arc.unwrap_or(Arc::Local), source_type);
        self.assert(assert, opinion, true).map(drop)
    }

    /// Whether it was taken, as it is unless its source has said something later in that arc. Of
    /// two at one time, it wins if `is_latest`; else the ids decide, so that merges agree.
    pub fn assert(
        &mut self,
        it: Assert,
        opinion: Opinion,
        is_latest: bool,
    ) -> Result<bool, String> {
        let is_later = |slot: &Slot| {
            slot.time > it.time || slot.time == it.time && !is_latest && slot.id > it.id
        };
        if self
            .slots(&opinion)
            .iter()
            .any(|slot| slot.holds(&opinion, Some(it.arc)) && is_later(slot))
        {
            return Ok(false);
        }
        self.retract(&opinion, Some(it.arc));
        let slots = self.slots(&opinion);
        if slots.len() >= MOST_OPINIONS {
            let subject = &opinion.subject;
            return Err(format!("subject {subject:?} has {MOST_OPINIONS} opinions; retract some"));
        }
        slots.push(Slot::new(it.id, &opinion, it.arc, it.time));
        self.inputs.push(it.with(opinion, self.now));
        Ok(true)
    }

    /// Retracts what the source of `opinion` holds of its key, and says whether there was any.
    pub fn retract(&mut self, opinion: &Opinion, arc: Option<Arc>) -> bool {
        let gone = self.slots(opinion).extract_if(.., |slot| slot.holds(opinion, arc));
        let mut gone = Vec::from_iter(gone.map(|slot| slot.id));
        gone.sort_unstable();
        self.inputs.extend(gone.iter().map(|&id| Envelope::new(self.now, Retract { id })));
        !gone.is_empty()
    }
}
