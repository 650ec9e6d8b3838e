//! The three observations that a forecast is made from.

use cortexel_cognition::{Estimate, Observation, ObservationKind, Reading};
use cortexel_core::Id;

/// How many exchanges a window holds.
const LENGTH: usize = 3;
/// A stream with this many observations is forecast even if nearly all are corrections, so that
/// counting its exchanges takes bounded time.
const LOOK_BACK: usize = 64;

/// What is read of one observation.
pub(crate) type Step<'a> = (&'a Observation, &'a Reading, &'a Estimate);

/// An observation's state, with its signals and those of the two before it, newest first.
///
/// It never reaches back past a fresh start or a correction, since what came before no longer
/// describes the person. The earliest signals since then fill the places that are left.
pub(crate) struct Window<'a> {
    pub state: &'a Estimate,
    pub readings: [&'a Reading; LENGTH],
}

impl<'a> Window<'a> {
    /// The window that ends at `now`, unless the stream had fewer than three exchanges by then or
    /// estimation was off. It can only look backwards.
    pub fn ending_at(now: Step<'a>, find: impl Fn(Id) -> Option<Step<'a>>) -> Option<Self> {
        let (observation, reading, state) = now;
        if !observation.estimated {
            return None;
        }
        let mut readings = [reading; LENGTH];
        let (mut exchanges, mut is_cut, mut step) = (0, false, now);
        for back in 0..LOOK_BACK {
            let (observation, reading, _) = step;
            if !is_cut && back < LENGTH {
                readings[back..].fill(reading);
            }
            is_cut |= observation.fresh;
            let kind = observation.kind;
            exchanges +=
                usize::from(matches!(kind, ObservationKind::Prompt | ObservationKind::Refusal));
            if exchanges == LENGTH {
                break;
            }
            step = find(observation.previous?)?;
        }
        Some(Self { state, readings })
    }

    /// The mean of a signal.
    pub fn mean(&self, signal: impl Fn(&Reading) -> f64) -> f64 {
        self.readings.iter().map(|reading| signal(reading) / LENGTH as f64).sum()
    }

    /// How far a signal has moved from one exchange to the next, on average.
    pub fn movement(&self, signal: impl Fn(&Reading) -> f64) -> f64 {
        let [now, before, earlier] = self.readings.map(signal);
        (now - before).abs().midpoint((before - earlier).abs())
    }

    /// Tasks finished in the last two exchanges.
    pub fn tasks_gained(&self) -> u32 {
        self.readings[0].tasks.saturating_sub(self.readings[LENGTH - 1].tasks)
    }
}
