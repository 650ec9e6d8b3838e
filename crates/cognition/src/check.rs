//! Checks the invariants while a world runs.

use std::fmt;

use bevy_ecs::prelude::*;
use cortexel_core::{Id, Ids};
use serde::Serialize;

use crate::invariants::{self, Record};
use crate::{Estimate, Observation, Reading, Turns};

/// Violations beyond this many are counted but not kept.
const MOST_KEPT: usize = 1000;

/// Insert this resource to check every invariant on every observation. It is no part of the
/// world's state, so the hash is the same with and without it.
#[derive(Resource, Clone, Debug, Default, Serialize)]
pub struct InvariantCheck {
    /// How many observations were checked.
    pub checked: u64,
    /// How many violations were found.
    pub broken: u64,
    /// The first thousand of them.
    pub violations: Vec<Violation>,
}

/// An invariant that did not hold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Violation {
    /// The invariant's number, from 1 to 26.
    pub number: u8,
    /// The stream.
    pub stream: Id,
    /// The observation's position in it.
    pub index: u64,
    /// What the invariant requires.
    pub text: &'static str,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, stream, index, text } = self;
        write!(f, "invariant {number} ({text}) is broken at observation {index} of {stream}")
    }
}

pub(crate) fn check(
    mut report: ResMut<InvariantCheck>,
    turns: Res<Turns>,
    ids: Res<Ids>,
    streams: Query<&Id>,
    observations: Query<(&Observation, &Estimate, &Reading)>,
) -> Result {
    let record = |(observation, estimate, reading): (&Observation, &Estimate, &Reading)| Record {
        fresh: observation.fresh,
        topic_switch: observation.topic_switch,
        ..Record::new(observation.index, estimate, reading.clone())
    };
    for turn in turns.all() {
        let (&stream, parts) = (streams.get(turn.stream)?, observations.get(turn.observation)?);
        let before = parts.0.previous.and_then(|id| observations.get(ids.get(id)?).ok());
        let (before, now) = (before.map(record), record(parts));
        report.checked += 1;
        for invariant in invariants::broken(before.as_ref(), &now) {
            report.broken += 1;
            if report.violations.len() < MOST_KEPT {
                let (number, text) = (invariant.number, invariant.text);
                report.violations.push(Violation { number, stream, index: now.index, text });
            }
        }
    }
    Ok(())
}
