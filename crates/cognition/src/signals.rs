//! What the rules read: signals as a caller may give them, and as they were used.

use bevy_ecs::component::Component;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Action, Burnout, CognitionError, InjectionPhase, InjectionProfile, Sleep};

/// The longest `domain` accepted, in bytes.
pub const MAX_DOMAIN_BYTES: usize = 128;

/// Declares [`Signals`] and [`Reading`] from one list, so that they cannot drift apart.
macro_rules! signals {
    ($($(#[$about:meta])* $name:ident: $type:ty = $default:expr,)+) => {
        /// Signals supplied with an exchange. One that is given is used as it is; the rest are
        /// measured.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Signals {
            $(
                $(#[$about])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )+
        }

        /// The signals that an exchange was evaluated with, given or measured.
        #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct Reading {
            $($(#[$about])* pub $name: $type,)+
        }

        impl Default for Reading {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }

        impl Signals {
            /// The name of every signal.
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];

            /// Replaces what was measured with what is given.
            pub fn overlay(&self, reading: &mut Reading) {
                $(if let Some(given) = &self.$name {
                    reading.$name.clone_from(given);
                })+
            }
        }
    };
}

signals! {
    /// Pace, from 0. Measured values stay within 1.
    velocity: f64 = 0.0,
    /// How closely the exchange follows its neighbours, in 0..=1.
    coherence: f64 = 1.0,
    /// Frustration, in 0..=1.
    frustration: f64 = 0.0,
    /// Exchanges since the stream last started fresh.
    session_count: u32 = 0,
    /// Exchanges since the last break.
    without_break: u32 = 0,
    /// Levels of energy owed for a burst, charged when it ends.
    debt: u32 = 0,
    /// Pieces of work that ended well.
    tasks: u32 = 0,
    /// Days since exercise. Unknown counts as 1, since 0 restores energy on every exchange.
    exercise_days: u32 = 1,
    /// How the person slept.
    sleep: Sleep = Sleep::Good,
    /// The share of recent exchanges in which the person overruled the agent, in 0..=1.
    override_ratio: f64 = 0.0,
    /// A level of burnout that the caller asserts for this exchange.
    authored_burnout: Burnout = Burnout::Green,
    /// Something outside the work calls for RED at once.
    exogenous_red: bool = false,
    /// The token ratio that decides how context is loaded, from 0.
    token_ratio: f64 = 1.0,
    /// The injection's curve.
    inj_profile: InjectionProfile = InjectionProfile::None,
    /// The injection's phase.
    inj_phase: InjectionPhase = InjectionPhase::Baseline,
    /// The injection's strength, in 0..=1.
    inj_alpha: f64 = 0.0,
    /// The domain that the gain is for; see [`Anchor`](crate::Anchor).
    domain: String = String::new(),
    /// What the person did.
    action: Action = Action::Query,
    /// Changes of topic left in this stretch of work, from 0.
    tangent_budget: f64 = 4.0,
    /// Sessions worked in today.
    sessions_24h: u32 = 1,
    /// Exchanges in the current burst so far.
    burst_exchanges: u32 = 0,
}

impl Signals {
    /// Checks that every given value is in its range.
    pub fn validate(&self) -> Result<(), CognitionError> {
        for (name, value) in [
            ("coherence", self.coherence),
            ("frustration", self.frustration),
            ("override_ratio", self.override_ratio),
            ("inj_alpha", self.inj_alpha),
        ] {
            value.map_or(Ok(()), |value| unit(name, value))?;
        }
        for (name, value) in [
            ("velocity", self.velocity),
            ("token_ratio", self.token_ratio),
            ("tangent_budget", self.tangent_budget),
        ] {
            value.map_or(Ok(()), |value| non_negative(name, value))?;
        }
        match &self.domain {
            Some(domain) if domain.len() > MAX_DOMAIN_BYTES => {
                Err(CognitionError::DomainTooLong(domain.len()))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn unit(name: &'static str, value: f64) -> Result<(), CognitionError> {
    require((0.0..=1.0).contains(&value), name, value, "between 0 and 1")
}

pub(crate) fn non_negative(name: &'static str, value: f64) -> Result<(), CognitionError> {
    require(value.is_finite() && value >= 0.0, name, value, "a finite number, 0 or more")
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<(), CognitionError> {
    if holds { Ok(()) } else { Err(CognitionError::OutOfRange { name, value, expected }) }
}
