//! Spawns a snapshot's memories in their final tables, with the values that their hooks read.
//!
//! Giving them one component after another would move each, and run its hooks twice.

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Ids};
use cortexel_memory::{Deposited, MemoryState, Utility};

use super::{codec::damaged, finder::Finder};
use crate::Result;

/// Every type lists its values table by table, so the order seldom breaks. Past this many breaks,
/// searching for the place would cost more than is saved.
const MOST_BREAKS: usize = 64;

/// Memories that have been read in part, and are not yet in the world.
#[derive(Default)]
pub(super) struct Newcomers {
    rows: Vec<(Id, Deposited, Utility)>,
    states: Vec<MemoryState>,
    next: usize,
    breaks: usize,
}

impl Newcomers {
    /// Keeps a value of the type `name`, or says that it must be attached in the usual way, after
    /// [`spawn`](Self::spawn).
    pub fn take(&mut self, name: &str, id: Id, bytes: &[u8], known: &Ids) -> Result<bool> {
        match name {
            "memory.state/1" if known.get(id).is_none() => {
                self.states.push(postcard::from_bytes(bytes).map_err(damaged)?);
                self.rows.push((id, Deposited::default(), Utility::default()));
            }
            "memory.deposited/1" if self.seek(id) => {
                self.rows[self.next - 1].1 = postcard::from_bytes(bytes).map_err(damaged)?;
            }
            "memory.utility/1" if self.seek(id) => {
                self.rows[self.next - 1].2 = postcard::from_bytes(bytes).map_err(damaged)?;
            }
            // Most were never attended, and a count of 0 is what a memory is spawned with.
            "memory.attended/1" if bytes == [0] => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Moves past the row of `id`, if it is found.
    fn seek(&mut self, id: Id) -> bool {
        let mut place =
            Some(self.next).filter(|&at| self.rows.get(at).is_some_and(|it| it.0 == id));
        if place.is_none() && self.breaks < MOST_BREAKS {
            self.breaks += 1;
            place = self.rows.iter().position(|it| it.0 == id);
        }
        place.map(|at| self.next = at + 1).is_some()
    }

    /// Puts them in the world.
    pub fn spawn(&mut self, world: &mut World, finder: &mut Finder) {
        let Self { rows, states, .. } = std::mem::take(self);
        let mut rest = &rows[..];
        for alike in states.chunk_by(PartialEq::eq) {
            let (rows, later) = rest.split_at(alike.len());
            let entities = alike[0].spawn_all(world, rows.iter().copied());
            finder.note(rows.iter().map(|it| it.0).zip(entities));
            rest = later;
        }
    }
}
