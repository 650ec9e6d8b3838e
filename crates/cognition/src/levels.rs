//! The named levels of a state, and of the signals that are not numbers.

use bevy_ecs::component::Component;

/// Declares a unit enum whose serde name, `Display` and ordinal come from one list.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every value, in order of ordinal.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The lower-case name, as it is serialised.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            /// The position in [`Self::ALL`].
            pub fn ordinal(self) -> u8 {
                self as u8
            }

            /// The value at a position in [`Self::ALL`].
            pub fn from_ordinal(ordinal: u8) -> Option<Self> {
                Self::ALL.get(usize::from(ordinal)).copied()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

/// Gives ordered levels saturating steps.
macro_rules! stepped {
    ($($name:ident),+) => {$(
        impl $name {
            pub(crate) fn up(self, steps: u32) -> Self {
                Self::ALL[(self as usize).saturating_add(steps as usize).min(Self::ALL.len() - 1)]
            }

            pub(crate) fn down(self, steps: u32) -> Self {
                Self::ALL[(self as usize).saturating_sub(steps as usize)]
            }
        }
    )+};
}
stepped!(Momentum, Burnout, Energy);

named! {
    /// How well the work is moving.
    #[derive(Component, Default)]
    Momentum {
        /// Stopped by strain.
        Crashed = "crashed",
        /// Not yet under way.
        #[default]
        ColdStart = "cold_start",
        /// A few things have been finished.
        Building = "building",
        /// Steady, focused progress.
        Rolling = "rolling",
        /// A protected burst late in a long stretch of work.
        Peak = "peak",
    }
}

named! {
    /// How much strain has built up.
    #[derive(Component, Default)]
    Burnout {
        /// None to speak of.
        #[default]
        Green = "green",
        /// Some: a break would help.
        Yellow = "yellow",
        /// Much: work is routed to recovery unless the person overrides it.
        Orange = "orange",
        /// Time to stop.
        Red = "red",
    }
}

named! {
    /// How much the person has left.
    #[derive(Component, Default)]
    Energy {
        /// Nothing.
        Depleted = "depleted",
        /// Little.
        Low = "low",
        /// The usual amount.
        #[default]
        Medium = "medium",
        /// Well rested.
        High = "high",
    }
}

named! {
    /// The phase of a stretch of fast, focused work.
    #[derive(Component, Default)]
    Burst {
        /// Not in one.
        #[default]
        None = "none",
        /// It has just begun.
        Detected = "detected",
        /// It should not be interrupted.
        Protected = "protected",
        /// It has gone on for long.
        Winding = "winding",
        /// It ends with the next exchange.
        ExitPrep = "exit_prep",
    }
}

named! {
    /// How an agent's context is loaded, named after USD's composition arcs.
    #[derive(Component, Default)]
    Context {
        /// On demand.
        Payload = "payload",
        /// Always.
        #[default]
        Reference = "reference",
    }
}

named! {
    /// How the load moved in the last exchange.
    #[derive(Default)]
    Trend {
        /// By less than 0.05.
        #[default]
        Stable = "stable",
        /// Up.
        Rising = "rising",
        /// Down.
        Falling = "falling",
        /// Up by more than 0.2.
        Spike = "spike",
    }
}

named! {
    /// How the person slept.
    #[derive(Default)]
    Sleep {
        /// Badly, which adds to the load.
        Poor = "poor",
        /// Well, or unknown.
        #[default]
        Good = "good",
    }
}

named! {
    /// The curve that turns an injection's strength into a gain on an agent's style.
    #[derive(Default)]
    InjectionProfile {
        /// No injection: the gain is 1.
        #[default]
        None = "none",
        /// 1 + 0.15α.
        Microdose = "microdose",
        /// 1 + 0.3α.
        Perceptual = "perceptual",
        /// 1 + 0.8α².
        Classical = "classical",
        /// 1 + 0.5 sin(πα).
        Mdma = "mdma",
    }
}

named! {
    /// How far an injection has run.
    #[derive(Default)]
    InjectionPhase {
        /// Not begun: the gain is 1.
        #[default]
        Baseline = "baseline",
        /// Rising.
        Onset = "onset",
        /// Holding.
        Plateau = "plateau",
        /// Fading.
        Offset = "offset",
    }
}

named! {
    /// What the person did in an exchange. No rule reads it.
    #[derive(Default)]
    Action {
        /// Began work.
        SessionStart = "session_start",
        /// Asked a question.
        #[default]
        Query = "query",
        /// Gave an instruction.
        Directive = "directive",
        /// Left the topic.
        Tangent = "tangent",
        /// Overruled the agent.
        Override = "override",
        /// Began an injection.
        Injection = "injection",
        /// Moved to other work.
        Switch = "switch",
        /// Carried on within a burst.
        BurstContinue = "burst_continue",
        /// Granted a permission.
        PermissionGrant = "permission_grant",
        /// Finished work.
        SessionEnd = "session_end",
    }
}

named! {
    /// A domain whose gain is always 1, whatever is injected.
    Anchor {
        /// Safety.
        Safety = "safety",
        /// Consent.
        Consent = "consent",
        /// Matters of fact.
        Knowledge = "knowledge",
        /// The agent's constitution.
        Constitutional = "constitutional",
    }
}

impl Anchor {
    /// The anchor that a domain names, in any letter case.
    pub fn of(domain: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|anchor| anchor.name().eq_ignore_ascii_case(domain))
    }
}
