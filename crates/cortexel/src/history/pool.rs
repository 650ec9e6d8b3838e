//! Several worlds spread over the history. A seek moves the nearest.

use std::{
    cmp::Reverse,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
};

use bevy_ecs::world::World;
use parking_lot::Mutex;

use super::{Past, index::Route, outside, past::guarded, replica::Replica};
use crate::{Error, Result};

const MOST_WORLDS: u64 = 16;
/// A seek over fewer inputs than this is quick enough.
const LEAST_INPUTS_PER_WORLD: u64 = 4096;

#[derive(Default)]
pub(super) struct Pool {
    /// The one that was read last comes last. One that is moving is out, so a failure only loses it.
    worlds: Mutex<Vec<Replica>>,
    warming: Mutex<()>,
    has_warmer: AtomicBool,
}

impl Pool {
    /// Never waits: whoever has the worlds calls this after letting go of them.
    pub fn drop_stale(&self, era: &AtomicU64) {
        while let Some(mut worlds) = self.worlds.try_lock() {
            let now = era.load(SeqCst);
            let stale = Vec::from_iter(worlds.extract_if(.., |it| it.era != now));
            drop(worlds);
            drop(stale);
            if era.load(SeqCst) == now {
                return;
            }
        }
    }
}

/// Where worlds should wait: the middles of as many equal parts as fit in `limit`.
fn stations(route: &Route, limit: usize) -> Vec<u64> {
    let length = route.end() - route.start;
    let middles = |count: u64| {
        Vec::from_iter((0..count).map(|part| route.start + length * (2 * part + 1) / (2 * count)))
    };
    let fits = |it: &Vec<u64>| it.iter().map(|&at| route.bytes_at(at)).sum::<usize>() <= limit;
    let most = (length / LEAST_INPUTS_PER_WORLD).min(MOST_WORLDS);
    (2..=most).rev().map(middles).find(fits).unwrap_or_else(|| middles(1))
}

/// The position of the world nearest to input `at`, and its distance.
fn nearest(worlds: &[Replica], at: u64) -> Option<(usize, u64)> {
    let distances =
        worlds.iter().enumerate().filter_map(|(it, world)| Some((it, world.distance(at)?)));
    distances.rev().min_by_key(|&(_, distance)| distance)
}

impl Past {
    fn route(&self, at: u64) -> Result<Route> {
        self.indexed(|index| index.route(at, self.era.load(SeqCst)))
    }

    fn with_worlds<T>(&self, work: impl FnOnce(&mut Vec<Replica>) -> T) -> T {
        let result = work(&mut self.pool.worlds.lock());
        self.pool.drop_stale(&self.era);
        result
    }

    pub(super) fn read_at<T>(
        self: &Arc<Self>,
        at: u64,
        read: impl FnOnce(&World) -> T,
    ) -> Result<T> {
        let (result, is_cold) = self.with_worlds(|worlds| {
            let (replica, is_cold) = loop {
                if let Some(found) = self.within_range(|range| {
                    range.contains(&at).then_some(()).ok_or_else(|| outside(at, range))?;
                    self.seek(worlds, at)
                })? {
                    break found;
                }
            };
            let result = read(replica.engine.world());
            worlds.push(replica);
            Ok::<_, Error>((result, is_cold))
        })?;
        if is_cold && !self.pool.has_warmer.swap(true, SeqCst) && !self.spawn(Self::warm_quietly) {
            self.pool.has_warmer.store(false, SeqCst);
        }
        Ok(result)
    }

    /// A world after input `at`, and whether more worlds would have made the way much shorter.
    /// There is none if the era ended meanwhile.
    fn seek(&self, worlds: &mut Vec<Replica>, at: u64) -> Result<Option<(Replica, bool)>> {
        let route = self.route(at)?;
        if !(route.start..=route.end()).contains(&at) {
            return Ok(None);
        }
        worlds.retain(|it| it.era == route.era);
        let room = stations(&route, self.limit.load(SeqCst)).len();
        let (replica, distance) = match nearest(worlds, at) {
            // From an empty start, a new world is as good as one that waits there.
            Some((it, distance))
                if distance <= at || worlds.len() >= room || distance <= LEAST_INPUTS_PER_WORLD =>
            {
                (worlds.remove(it), distance)
            }
            _ => (Replica::new(self, &route)?, at - route.start),
        };
        worlds.drain(..(worlds.len() + 1).saturating_sub(room));
        let part = (route.end() - route.start) / room as u64;
        let is_cold = room > 1 && distance > part + part / 2;
        Ok(replica.seek(self, &route, at)?.map(|replica| (replica, is_cold)))
    }

    fn warm_quietly(&self) {
        self.warm().unwrap_or_else(|error| tracing::debug!(%error, "the history was not warmed"));
        self.pool.has_warmer.store(false, SeqCst);
    }

    /// Gives a world to each part of the history that has none.
    pub(super) fn warm(&self) -> Result<()> {
        let _warming = self.pool.warming.lock();
        let route = self.route(u64::MAX)?;
        let stations = stations(&route, self.limit.load(SeqCst));
        let part_of =
            |it: &Replica| (0..stations.len()).min_by_key(|&n| stations[n].abs_diff(it.at));
        // In this order each new world falls in the widest gap, so seeks gain from the first on.
        let mut order = Vec::from_iter(0..stations.len());
        order.sort_by_key(|part| Reverse((part + 1).trailing_zeros()));
        for part in order {
            let (is_served, spare) = self.with_worlds(|worlds| {
                worlds.retain(|it| it.era == route.era || it.era == self.era.load(SeqCst));
                let parts = Vec::from_iter(worlds.iter().map(part_of));
                let is_served = parts.contains(&Some(part));
                // Of two in one part, the one that was read last stays.
                let spare = (0..parts.len()).find(|&it| parts[it + 1..].contains(&parts[it]));
                (is_served, spare.filter(|_| !is_served).map(|it| worlds.remove(it)))
            });
            if is_served {
                continue;
            }
            let at = stations[part];
            let spare = spare.filter(|it| it.era == route.era && it.at <= route.end());
            let moved = guarded(|| match spare.filter(|it| it.distance(at).is_some()) {
                Some(spare) => spare.seek(self, &route, at),
                None => Replica::new(self, &route)?.seek(self, &route, at),
            });
            let Some(replica) = moved? else { break };
            self.with_worlds(|worlds| worlds.insert(0, replica));
        }
        Ok(())
    }
}
