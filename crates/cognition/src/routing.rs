//! What kind of help suits a state.

use bevy_ecs::component::Component;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::levels::named;
use crate::{Burnout, Burst, Energy, Estimate, Momentum, Reading};

named! {
    /// The manner in which an agent should answer.
    #[derive(Default)]
    Expert {
        /// Gets on with it.
        #[default]
        Direct = "direct",
        /// Acknowledges the frustration first.
        Validator = "validator",
        /// Breaks the work into small steps.
        Scaffolder = "scaffolder",
        /// Helps the person to stop and recover.
        Restorer = "restorer",
        /// Explores by asking.
        Socratic = "socratic",
    }
}

named! {
    /// A kind of work that an expert needs from a delegate.
    TaskKind {
        /// Thinking a problem through.
        Reasoning = "reasoning",
        /// Making the change.
        Implementation = "implementation",
        /// Looking after the person.
        Coaching = "coaching",
        /// Trying ideas.
        Exploration = "exploration",
    }
}

named! {
    /// How soon an answer is needed.
    #[derive(Default)]
    Latency {
        /// At once, to keep a burst going.
        Realtime = "realtime",
        /// At the pace of conversation.
        #[default]
        Interactive = "interactive",
    }
}

named! {
    /// How much context an answer may draw on.
    #[derive(Default)]
    Budget {
        /// Little.
        #[default]
        Light = "light",
        /// A moderate amount.
        Medium = "medium",
        /// A lot.
        Heavy = "heavy",
    }
}

impl Expert {
    /// The kinds of work that this expert needs.
    pub fn task_kinds(self) -> &'static [TaskKind] {
        match self {
            Self::Direct => &[TaskKind::Reasoning, TaskKind::Implementation],
            Self::Validator | Self::Scaffolder => &[TaskKind::Reasoning, TaskKind::Coaching],
            Self::Restorer => &[TaskKind::Coaching],
            Self::Socratic => &[TaskKind::Reasoning, TaskKind::Exploration],
        }
    }
}

/// What an exchange asks of whoever answers it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Routing {
    /// The manner of the answer.
    pub expert: Expert,
    /// Whether the delegate must be able to write code.
    pub requires_coding: bool,
    /// How soon the answer is needed.
    pub latency: Latency,
    /// How much context it may draw on.
    pub budget: Budget,
}

impl Routing {
    /// Routes an exchange. `consent` is the person's choice to work on through ORANGE; nothing
    /// overrides RED.
    pub fn of(state: &Estimate, r: &Reading, consent: bool) -> Self {
        let bursting = state.burst != Burst::None;
        let red = state.burnout == Burnout::Red;
        let must_rest = red || (state.burnout == Burnout::Orange && !consent);
        let expert = if must_rest {
            Expert::Restorer
        } else if r.frustration >= 0.7 {
            Expert::Validator
        } else if state.energy == Energy::Depleted {
            Expert::Restorer
        } else if r.coherence < 0.4 && state.momentum <= Momentum::ColdStart {
            Expert::Scaffolder
        } else if r.coherence > 0.7 && r.velocity > 0.6 && bursting {
            Expert::Direct
        } else if r.coherence > 0.6 {
            Expert::Socratic
        } else {
            Expert::Direct
        };
        Self {
            expert,
            requires_coding: !must_rest && r.tasks > 0 && r.velocity > 0.5,
            latency: if bursting { Latency::Realtime } else { Latency::Interactive },
            budget: match state.momentum {
                _ if red => Budget::Light,
                Momentum::Rolling | Momentum::Peak => Budget::Heavy,
                Momentum::Building => Budget::Medium,
                Momentum::Crashed | Momentum::ColdStart => Budget::Light,
            },
        }
    }
}
