//! One generated session, as a Markov chain over moods and the levels of three signals.

use std::f64::consts::PI;

use cortexel_cognition::{Action, InjectionPhase, InjectionProfile, Signals};
use cortexel_core::Id;

use super::{Profile, Random};

/// The chance of finishing a task in an exchange, at a velocity of 1.
const TASK_CHANCE: f64 = 0.3;
/// The chance of a break before an exchange, once the session has settled in.
const BREAK_CHANCE: f64 = 0.05;
const SETTLED_AFTER: u32 = 5;

/// A generated session: an iterator over the signals of its exchanges.
#[derive(Clone, Debug)]
pub struct Trajectory {
    /// The session, which is also its stream of state.
    pub id: Id,
    /// The kind of session.
    pub profile: Profile,
    random: Random,
    persistence: f64,
    length: u32,
    index: u32,
    mood: Profile,
    /// Where coherence, velocity and frustration stand within the mood's ranges, in 0..=1.
    levels: [f64; 3],
    tasks: u32,
    without_break: u32,
    tangent_budget: f64,
    red_at: Option<u32>,
    injection: InjectionProfile,
}

impl Trajectory {
    pub(super) fn new(id: Id, shares: &[(Profile, f64)], persistence: f64) -> Self {
        let mut random = Random::of(id);
        let profile = random.choose(shares);
        let length = random.between(profile.traits().length);
        let red_at = (profile == Profile::Crisis).then(|| random.between((length / 3, length - 2)));
        let injection = match profile {
            Profile::Injection => InjectionProfile::ALL[random.between((1, 4)) as usize],
            _ => InjectionProfile::None,
        };
        Self {
            id,
            profile,
            levels: [(); 3].map(|()| random.unit()),
            random,
            persistence,
            length,
            index: 0,
            mood: profile,
            tasks: 0,
            without_break: 0,
            tangent_budget: 4.0,
            red_at,
            injection,
        }
    }

    /// The profile whose ranges gave the latest signals.
    pub fn mood(&self) -> Profile {
        self.mood
    }

    /// Moves the mood and the levels on by one exchange.
    fn wander(&mut self) {
        let drifts = self.mood.drifts();
        if self.random.unit() < self.persistence * drifts.iter().map(|it| it.1).sum::<f64>() {
            let left = self.mood.traits().ranges;
            self.mood = self.random.choose(drifts);
            // A signal carries on from its value, and not from its place in the range that it left.
            for ((level, from), to) in
                self.levels.iter_mut().zip(left).zip(self.mood.traits().ranges)
            {
                let value = from.0 + (from.1 - from.0) * *level;
                *level = ((value - to.0) / (to.1 - to.0)).clamp(0.0, 1.0);
            }
            if self.mood == Profile::Crisis {
                // As in a session that starts in one, something outside the work calls for RED.
                self.red_at = Some(self.index + self.random.between((2, 6)));
            }
            if self.mood == Profile::Recovery {
                // Recovery starts with a break, without which burnout never eases.
                self.without_break = 0;
            }
        }
        for level in &mut self.levels {
            // A step reflected at 0 and 1 keeps a uniform level uniform, and the longest step
            // forgets where it started.
            let step = (1.0 - self.persistence) * (2.0 * self.random.unit() - 1.0);
            *level = 1.0 - (1.0 - (*level + step).abs()).abs();
        }
    }

    fn act(&mut self) -> Action {
        let action = match self.index {
            0 => Action::SessionStart,
            index if index + 1 == self.length => Action::SessionEnd,
            _ => self.random.choose(self.mood.actions()),
        };
        if action == Action::Tangent {
            self.tangent_budget = (self.tangent_budget - 1.0).max(0.0);
        }
        action
    }

    /// The injection's phase and strength.
    fn dose(&self) -> (InjectionPhase, f64) {
        if self.injection == InjectionProfile::None {
            return (InjectionPhase::Baseline, 0.0);
        }
        let span = (self.length / 4).max(3);
        let phase = (self.index / span).min(2);
        let t = f64::from(self.index - phase * span) / f64::from(span);
        let (phase, alpha) = match phase {
            0 => (InjectionPhase::Onset, (1.2 * t).min(1.0)),
            1 => (InjectionPhase::Plateau, 0.8 + 0.2 * libm::sin(PI * t)),
            _ => (InjectionPhase::Offset, (1.0 - 1.2 * t).max(0.0)),
        };
        (phase, (alpha * 1e4).round() / 1e4)
    }
}

impl Iterator for Trajectory {
    type Item = Signals;

    fn next(&mut self) -> Option<Signals> {
        if self.index == self.length {
            return None;
        }
        if self.index > 0 {
            self.wander();
        }
        let ranges = self.mood.traits().ranges;
        let [coherence, velocity, frustration] =
            [0, 1, 2].map(|at| ranges[at].0 + (ranges[at].1 - ranges[at].0) * self.levels[at]);
        self.tasks += u32::from(self.random.unit() < TASK_CHANCE * velocity);
        self.without_break += 1;
        if self.index > SETTLED_AFTER && self.random.unit() < BREAK_CHANCE {
            self.without_break = 0;
        }
        let (action, (phase, alpha), traits) = (self.act(), self.dose(), self.profile.traits());
        // Harlo takes a session's length for its burst's, and never charges debt. Once moods drift
        // a burst can start late, so both are left for the world to measure.
        let as_harlo = self.persistence == 0.0;
        let signals = Signals {
            velocity: Some(velocity),
            coherence: Some(coherence),
            frustration: Some(frustration),
            session_count: Some(self.index),
            without_break: Some(self.without_break),
            debt: as_harlo.then_some(0),
            burst_exchanges: as_harlo.then_some(self.index),
            tasks: Some(self.tasks),
            exercise_days: Some(traits.exercise_days),
            sleep: Some(traits.sleep),
            override_ratio: Some(0.3 * self.random.unit()),
            exogenous_red: Some(self.red_at == Some(self.index) && self.mood == Profile::Crisis),
            token_ratio: Some(2.0 + 4.0 * self.random.unit()),
            inj_profile: Some(self.injection),
            inj_phase: Some(phase),
            inj_alpha: Some(alpha),
            action: Some(action),
            tangent_budget: Some(self.tangent_budget),
            sessions_24h: Some(self.random.between((1, 5))),
            ..Signals::default()
        };
        self.index += 1;
        Some(signals)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = (self.length - self.index) as usize;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Trajectory {}
