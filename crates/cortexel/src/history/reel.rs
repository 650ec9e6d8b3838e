//! The past of a world in memory: a saved world, and the envelopes that followed it, which are
//! moved here as they are.

use std::{mem, ops::RangeInclusive, sync::Arc};

use bevy_ecs::world::World;
use cortexel_core::{Context, Descriptions, Envelope, Id, Outcome};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use super::{
    Past, PastInput, outside,
    replica::replay,
    saved::Saved,
    step::{Body, Step, forgets},
};
use crate::{
    Error, Result,
    sweep::{copy_content, uncopyable},
};

const INPUTS_PER_CHUNK: usize = 1024;
/// Weighing an input means encoding it, so one stands for this many.
const WEIGH_ONE_IN: u64 = 128;
/// What the allocator adds to each box and list.
const ALLOCATION_BYTES: usize = 32;

pub(super) struct Reel {
    /// Held only for a moment, since the world's writer waits for it.
    state: Mutex<State>,
    /// Keeps a scrub from missing a base that is about to be put in.
    scrubbing: Mutex<()>,
}

#[derive(Default)]
struct State {
    start: u64,
    /// The world after input `start`.
    base: Arc<RwLock<Saved>>,
    base_bytes: usize,
    chunks: Vec<Arc<Chunk>>,
    /// The inputs after those of `chunks`.
    open: Vec<Envelope>,
    head: u64,
    /// The weight of all inputs up to `head`, and of those up to `start`.
    bytes: (usize, usize),
    /// The last input whose content each entity loses.
    forgotten: HashMap<Id, u64>,
    /// The same for memories that sleep passes deleted. They keep theirs until the next `forget`,
    /// which cannot find them in the world to tell whether they hold its words.
    deleted: Vec<(Id, u64)>,
    folding: Folding,
    failure: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Folding {
    #[default]
    Idle,
    /// The inputs up to this one are to go into the base.
    Due(u64),
    Running(u64),
}

pub(super) struct Chunk {
    after: u64,
    through: u64,
    /// The weight of all inputs up to `through`.
    bytes: usize,
    /// Written only to erase content.
    pub inputs: RwLock<Vec<Envelope>>,
}

fn weigh(world: &World, Envelope { input, context }: &Envelope) -> usize {
    let (descriptions, mut encoded) = (world.resource::<Descriptions>(), Vec::new());
    let parts = context.content.iter().map(|part| {
        // What cannot be encoded is reported by the read that needs it.
        let _ = descriptions.of_content(&**part).and_then(|it| it.to_bytes(&**part, &mut encoded));
        size_of_val(&**part) + 3 * ALLOCATION_BYTES
    });
    let parts: usize = parts.sum();
    let body = input.to_json().map_or(0, |json| json.get().len() / 2).max(size_of_val(&**input));
    size_of::<Envelope>() + ALLOCATION_BYTES + body + parts + encoded.len()
}

impl State {
    fn seal(&mut self) {
        if !self.open.is_empty() {
            let (through, mut inputs) = (self.head, mem::take(&mut self.open));
            inputs.shrink_to_fit();
            let (after, bytes) = (through - inputs.len() as u64, self.bytes.0);
            self.chunks.push(Arc::new(Chunk { after, through, bytes, inputs: inputs.into() }));
        }
    }

    /// Asks for the older half to be folded, if there is too much. Folding costs a copy of the
    /// world, so it waits for at least as many bytes of inputs.
    fn consider_folding(&mut self, limit: usize) {
        let (all, folded) = self.bytes;
        if self.folding == Folding::Idle && all - folded > limit.max(self.base_bytes) {
            self.seal();
            let middle = self.chunks.iter().find(|chunk| chunk.bytes >= all.midpoint(folded));
            self.folding = middle.map_or(Folding::Idle, |chunk| Folding::Due(chunk.through));
        }
    }
}

impl Reel {
    pub fn new(start: u64, base: Saved) -> Self {
        let (base_bytes, base) = (base.bytes(), Arc::new(base.into()));
        let state = State { start, base, base_bytes, head: start, ..State::default() };
        Self { state: state.into(), scrubbing: Mutex::default() }
    }

    pub fn append(&self, world: &World, mut outcome: Outcome, limit: usize) {
        let state = &mut *self.state.lock();
        if state.failure.is_some() {
            return;
        }
        let head = state.head;
        state.deleted.extend(outcome.erased.iter().map(|&(after, id)| (id, head + after as u64)));
        if forgets(&outcome).next().is_some() {
            state.forgotten.extend(state.deleted.drain(..));
        }
        for (input, number) in outcome.accepted.iter().zip(head + 1..) {
            // Steps of the golden ratio fall in with no pattern of inputs.
            if number.wrapping_mul(0x9e37_79b9_7f4a_7c15) < u64::MAX / WEIGH_ONE_IN {
                state.bytes.0 += weigh(world, input) * WEIGH_ONE_IN as usize;
            }
        }
        state.head += outcome.accepted.len() as u64;
        if state.open.is_empty() && outcome.accepted.len() >= INPUTS_PER_CHUNK {
            state.open = outcome.accepted;
        } else {
            state.open.reserve(INPUTS_PER_CHUNK.saturating_sub(state.open.len()));
            state.open.append(&mut outcome.accepted);
        }
        if state.open.len() >= INPUTS_PER_CHUNK {
            state.seal();
        }
        state.consider_folding(limit);
    }

    pub fn range(&self) -> Result<RangeInclusive<u64>> {
        let state = self.state.lock();
        match &state.failure {
            Some(reason) => Err(Error::Invalid(format!("the history was given up: {reason}"))),
            None => Ok(state.start..=state.head),
        }
    }

    pub fn load(&self, world: &mut World, start: u64, with_content: bool) -> Result<()> {
        let base = match &*self.state.lock() {
            state if state.start == start => Arc::clone(&state.base),
            state => return Err(outside(start, &(state.start..=state.head))),
        };
        base.read().restore(world, with_content)
    }

    /// Makes something of each input after `after`, up to `through`.
    fn map<T>(
        &self,
        (after, through): (u64, u64),
        mut make: impl FnMut(u64, &Envelope, &Arc<Chunk>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let chunks = {
            let mut state = self.state.lock();
            if after < state.start || through > state.head {
                return Err(outside(after, &(state.start..=state.head)));
            }
            if through > state.head - state.open.len() as u64 {
                state.seal();
            }
            let later = &state.chunks[state.chunks.partition_point(|it| it.through <= after)..];
            later[..later.partition_point(|it| it.after < through)].to_vec()
        };
        let mut made = Vec::with_capacity((through - after) as usize);
        for chunk in &chunks {
            let inputs = chunk.inputs.read();
            for before in after.max(chunk.after)..through.min(chunk.through) {
                made.push(make(before + 1, &inputs[(before - chunk.after) as usize], chunk)?);
            }
        }
        Ok(made)
    }

    pub fn steps(&self, world: &World, span: (u64, u64), with_content: bool) -> Result<Vec<Step>> {
        let (descriptions, mut scratch) = (world.resource::<Descriptions>(), Vec::new());
        self.map(span, |number, Envelope { context, .. }, chunk| {
            let content = if with_content { &context.content[..] } else { &[] };
            let content = copy_content(descriptions, content, &mut scratch)?;
            let body = Body::Lent(Arc::clone(chunk), (number - 1 - chunk.after) as usize);
            Ok(Step { number, body, context: Context { time: context.time, content } })
        })
    }

    pub fn list(&self, after: u64, through: u64) -> Result<Vec<PastInput>> {
        self.map((after, through), |number, Envelope { input, context }, _| {
            let body = input.to_json().and_then(|json| serde_json::from_str(json.get()));
            Ok(PastInput {
                number,
                time: context.time,
                kind: input.kind().into(),
                subject: input.any_subject(),
                body: body.map_err(|error| uncopyable(error.into()))?,
            })
        })
    }

    /// Takes out all content that was forgotten.
    pub fn scrub(&self) {
        let _scrubbing = self.scrubbing.lock();
        let (forgotten, base, chunks) = {
            let mut state = self.state.lock();
            state.seal();
            (state.forgotten.clone(), Arc::clone(&state.base), state.chunks.clone())
        };
        base.write().erase(|id| forgotten.contains_key(&id));
        for chunk in chunks {
            for (it, number) in chunk.inputs.write().iter_mut().zip(chunk.after + 1..) {
                let last = || forgotten.get(&it.input.any_subject()?);
                if !it.context.content.is_empty() && last().is_some_and(|&last| number <= last) {
                    it.context.content = Vec::new();
                }
            }
        }
    }

    /// Whether the caller must now see to it that [`fold`](Self::fold) runs.
    pub fn claim_folding(&self) -> bool {
        let mut state = self.state.lock();
        let Folding::Due(through) = state.folding else { return false };
        state.folding = Folding::Running(through);
        true
    }

    /// Replays the oldest inputs into the base, and drops them.
    pub fn fold(&self, past: &Past) -> Result<()> {
        let Folding::Running(through) = self.state.lock().folding else { return Ok(()) };
        let start = *self.range()?.start();
        let mut engine = past.first_world(start, true)?;
        replay(past, &mut engine, start, through)?;
        let mut base = Saved::whole(engine.world())?;
        drop(engine);

        let _scrubbing = self.scrubbing.lock();
        let forgotten = self.state.lock().forgotten.clone();
        base.erase(|id| forgotten.get(&id).is_some_and(|&last| last > through));
        let mut state = self.state.lock();
        let count = state.chunks.partition_point(|chunk| chunk.through <= through);
        let folded = Vec::from_iter(state.chunks.drain(..count));
        state.bytes.1 = folded.last().map_or(state.bytes.1, |chunk| chunk.bytes);
        state.forgotten.retain(|_, last| *last > through);
        state.deleted.retain(|&(_, last)| last > through);
        (state.start, state.base_bytes, state.folding) = (through, base.bytes(), Folding::Idle);
        let old = mem::replace(&mut state.base, Arc::new(base.into()));
        // They are freed with the lock released.
        drop(state);
        drop((old, folded));
        Ok(())
    }

    /// Keeps nothing more, since what it has cannot be kept within its limit.
    pub fn abandon(&self, reason: String) {
        let failed = State { failure: Some(reason), ..State::default() };
        let old = mem::replace(&mut *self.state.lock(), failed);
        drop(old);
    }
}
