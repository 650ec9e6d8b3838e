//! Seeded synthetic sessions of seven profiles, to train and test forecasts on. Only the signals
//! are invented: the states come from running them through a world.
//!
//! ```
//! use cortexel_cognition::{CognitionPlugin, history};
//! use cortexel_core::{CorePlugin, Engine};
//! use cortexel_forecast::trajectory::Trajectories;
//!
//! let mut app = bevy_app::App::new();
//! app.add_plugins((CorePlugin, CognitionPlugin));
//! let mut engine = Engine::new(app)?;
//!
//! let generated = Trajectories::new(20, 1, 0.6)?;
//! engine.run(generated.inputs("2026-03-09T09:00:00Z".parse()?).collect())?;
//! let session = generated.session(0);
//! assert_eq!(history(engine.world(), session.id).len(), session.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod profile;
mod random;
mod session;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use bevy_ecs::world::World;
use cortexel_cognition::Exchange;
use cortexel_core::{Envelope, Id, OpenSession, SessionInfo, Time};

pub use self::{profile::Profile, random::Random, session::Trajectory};

/// The time between two exchanges of a session. No rule reads it, since breaks are given.
pub const EXCHANGE_SECONDS: f64 = 60.0;
/// The most sessions of one [`Trajectories`]: about 10 million exchanges.
pub const MAX_SESSIONS: u64 = 360_000;

/// The project of every generated session.
const PROJECT: &str = "(generated)";

/// Whether a session of this world came from [`Trajectories`].
pub fn is_generated(world: &World, session: Id) -> bool {
    session.get::<SessionInfo>(world).is_some_and(|info| info.project == PROJECT)
}

/// Why sessions cannot be generated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TrajectoryError {
    /// The persistence is out of range.
    #[error("persistence must be between 0 and 1, not {0}")]
    Persistence(f64),
    /// There are more than [`MAX_SESSIONS`].
    #[error("{0} sessions is more than the limit of {MAX_SESSIONS}")]
    TooMany(u64),
    /// The list of profiles is empty.
    #[error("name at least one profile, or leave the list out for all seven")]
    NoProfiles,
}

/// A set of generated sessions. Each follows from the seed, the persistence and its own number
/// alone, so any thread may make any of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Trajectories {
    sessions: u64,
    root: Id,
    persistence: f64,
    shares: Vec<(Profile, f64)>,
}

impl Trajectories {
    /// Sessions of all seven profiles. At a `persistence` of 0 signals are drawn afresh at every
    /// exchange. Towards 1 they move more slowly, and a session's mood drifts more often.
    pub fn new(sessions: u64, seed: u64, persistence: f64) -> Result<Self, TrajectoryError> {
        if !(0.0..=1.0).contains(&persistence) {
            return Err(TrajectoryError::Persistence(persistence));
        }
        if sessions > MAX_SESSIONS {
            return Err(TrajectoryError::TooMany(sessions));
        }
        let root = Id::named("trajectories", "").child(seed).child(persistence.abs().to_bits());
        let shares = Profile::ALL.map(|profile| (profile, profile.traits().share)).to_vec();
        Ok(Self { sessions, root, persistence, shares })
    }

    /// Keeps only these profiles, in their usual proportions.
    pub fn only(mut self, profiles: &[Profile]) -> Result<Self, TrajectoryError> {
        self.shares.retain(|share| profiles.contains(&share.0));
        if self.shares.is_empty() { Err(TrajectoryError::NoProfiles) } else { Ok(self) }
    }

    /// The session with this number.
    pub fn session(&self, number: u64) -> Trajectory {
        Trajectory::new(self.root.child(number), &self.shares, self.persistence)
    }

    /// Every session, in order.
    pub fn sessions(&self) -> impl Iterator<Item = Trajectory> {
        (0..self.sessions).map(|number| self.session(number))
    }

    /// The inputs that play every session at once from `start`, in order of time. They come in
    /// rounds of one exchange for each session, which a world takes in few ticks.
    pub fn inputs(&self, start: Time) -> impl Iterator<Item = Envelope> + Send {
        let openings = self.sessions().enumerate().map(move |(number, session)| {
            let name = format!("{} {number}", session.profile.name());
            let open = OpenSession { id: session.id, agent: None };
            Envelope::new(start, open).with(SessionInfo {
                name,
                project: PROJECT.into(),
                ..Default::default()
            })
        });
        let mut waiting: VecDeque<_> = self.sessions().map(|session| (0, session)).collect();
        openings.chain(std::iter::from_fn(move || {
            loop {
                let (round, mut session) = waiting.pop_front()?;
                let Some(signals) = session.next() else { continue };
                let exchange = Exchange::new(session.id.child(round), session.id, session.id);
                waiting.push_back((round + 1, session));
                let time = start.plus(EXCHANGE_SECONDS * round as f64);
                return Some(Envelope::new(time, Exchange { signals, ..exchange }));
            }
        }))
    }
}
