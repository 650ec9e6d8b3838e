//! Plays two tapes side by side, and finds the first step after which their worlds differ.

use bevy_ecs::world::World;
use cortexel_core::{Clock, Configure, Engine, Envelope, Lane};
use cortexel_memory::Consolidate;

use super::{
    differences::{compared, each_digest},
    tape::Taped,
};
use crate::{Result, builder::Blueprint, play::CHUNK};

/// The bytes of each component that one step pays to have compared, which keeps the whole linear.
const BYTES_PER_STEP: usize = 32;
/// What each component may spend in advance, so that a short run is compared after every step.
const ALLOWANCE: usize = 1 << 20;
/// A value this small, such as the ledger of sleep passes, is compared at every stop.
const FREE_BYTES: usize = 128;
/// What looking for a component costs when it has more than that, in the same unit.
const QUERY_BYTES: usize = 512;
/// Stops are at most one part in this of the way so far apart.
const STOPS: usize = 256;
/// How many parts each replay cuts the span in doubt into.
const PARTS: usize = 8;

/// What one run accepted, and how to make a world like its own.
pub(super) struct Track {
    pub blueprint: Blueprint,
    pub inputs: Vec<Taped>,
}

/// Two runs' inputs in pairs, up to and including the first pair that differs.
pub(super) struct Steps<'a> {
    tracks: &'a [Track; 2],
    /// Each side's place on its tape, which is past the end once it has no more.
    pub pairs: Vec<[usize; 2]>,
    pub ends_unequal: bool,
}

pub(super) struct Worlds {
    pub engines: [Engine; 2],
    taken: [usize; 2],
}

impl Worlds {
    pub fn both(&self) -> [&World; 2] {
        self.engines.each_ref().map(Engine::world)
    }

    /// Whether they agree in one component, and how many bytes it has.
    fn agree_in(&self, name: &str) -> Result<(bool, usize)> {
        let (mut sum, mut size) = (0, 0);
        for world in self.both() {
            each_digest(world, name, |_, digest, bytes| {
                (sum, size) = (sum ^ digest, size + bytes)
            })?;
        }
        Ok((sum == 0, size / 2))
    }

    fn names(&self) -> Vec<&'static str> {
        let [a, b] = self.both();
        compared(a, b).into_iter().collect()
    }

    fn agree(&self) -> Result<bool> {
        self.names().into_iter().try_fold(true, |all, name| Ok(all && self.agree_in(name)?.0))
    }
}

impl<'a> Steps<'a> {
    pub fn of(tracks: &'a [Track; 2]) -> Self {
        let (mut pairs, mut at) = (Vec::new(), [0, 0]);
        loop {
            let heads = [0, 1].map(|side| tracks[side].inputs.get(at[side]));
            let configures = heads.map(|it| it.filter(|it| it.is::<Configure>()).map(|it| it.time));
            // Where the cold tier is written depends on batches and disks, not on the run.
            let consolidating =
                heads.iter().position(|it| it.is_some_and(Taped::is::<Consolidate>));
            // Settings that only one side changes here take effect with its next input.
            let earlier =
                (0..2).filter(|&it| configures[it].is_some()).min_by_key(|&it| configures[it]);
            if let Some(side) = consolidating.or(earlier.filter(|_| configures[0] != configures[1]))
            {
                at[side] += 1;
                continue;
            }
            if heads == [None, None] {
                return Self { tracks, pairs, ends_unequal: false };
            }
            pairs.push(at);
            if earlier.is_none() && heads[0] != heads[1] {
                return Self { tracks, pairs, ends_unequal: true };
            }
            at = at.map(|at| at + 1);
        }
    }

    /// The worlds after `count` steps.
    pub fn worlds_after(&self, count: usize) -> Result<Worlds> {
        let engines = [self.tracks[0].blueprint.build()?, self.tracks[1].blueprint.build()?];
        let mut worlds = Worlds { engines, taken: [0, 0] };
        self.advance(&mut worlds, count).map(|()| worlds)
    }

    fn advance(&self, worlds: &mut Worlds, count: usize) -> Result<()> {
        let Some(last) = count.checked_sub(1) else { return Ok(()) };
        for (side, engine) in worlds.engines.iter_mut().enumerate() {
            let tape = &self.tracks[side].inputs;
            let end = tape.len().min(self.pairs[last][side] + 1);
            for chunk in tape[worlds.taken[side]..end].chunks(CHUNK) {
                let inputs = chunk.iter().filter(|it| !it.is::<Consolidate>());
                engine.replay(inputs.map(|it| it.copy(engine.world())).collect::<Result<_>>()?)?;
                let ids = Consolidate::manifest(engine.world());
                if !ids.is_empty() {
                    let now = engine.world().resource::<Clock>().latest;
                    engine.replay(vec![Envelope::new(now, Consolidate { ids })])?;
                }
            }
            worlds.taken[side] = end;
        }
        Ok(())
    }

    /// How many steps it takes for the inputs or the worlds to differ.
    pub fn until_parted(&self) -> Result<Option<usize>> {
        let equal_steps = self.pairs.len() - usize::from(self.ends_unequal);
        let Some((mut equal, mut unequal)) = self.scan(equal_steps)? else {
            return Ok(self.ends_unequal.then_some(self.pairs.len()));
        };
        while unequal - equal > 1 {
            let (mut worlds, stride) = (self.worlds_after(0)?, (unequal - equal).div_ceil(PARTS));
            while equal + stride < unequal {
                self.advance(&mut worlds, equal + stride)?;
                if worlds.agree()? { equal += stride } else { unequal = equal + stride }
            }
        }
        Ok(Some(unequal))
    }

    /// Finds a span of steps in which the worlds part. Bisection alone would not do: runs often
    /// meet again, as when a memory is archived in both, only later in one. So each component is
    /// compared as often as its size allows, and there is a stop at every sleep pass.
    fn scan(&self, count: usize) -> Result<Option<(usize, usize)>> {
        let mut worlds = self.worlds_after(0)?;
        let names = worlds.names();
        // For each component, the step at which it last agreed and the bytes spent on it.
        let mut seen = vec![(0, 0); names.len()];
        let mut is_alone = foldhash::HashMap::default();
        let mut last_stop = 0;
        for done in 1..=count {
            let input = &self.tracks[0].inputs[self.pairs[done - 1][0]];
            if !is_alone.contains_key(input.kind) {
                let lane = input.copy(worlds.both()[0])?.input.any_lane();
                is_alone.insert(input.kind, lane == Lane::Alone);
            }
            if !is_alone[input.kind] && done - last_stop <= done / STOPS && done < count {
                continue;
            }
            last_stop = done;
            self.advance(&mut worlds, done)?;
            for (at, name) in names.iter().enumerate() {
                if seen[at].1 <= ALLOWANCE + done * BYTES_PER_STEP || done == count {
                    let (agree, size) = worlds.agree_in(name)?;
                    if !agree {
                        let equal = seen.iter().map(|it| it.0).min().unwrap_or(0);
                        return Ok(Some((equal, done)));
                    }
                    let cost =
                        if (1..=FREE_BYTES).contains(&size) { 0 } else { size + QUERY_BYTES };
                    seen[at] = (done, seen[at].1 + cost);
                }
            }
        }
        Ok(None)
    }
}
