//! The ten things that a model predicts.

use cortexel_cognition::{Burnout, Burst, Energy, Forecast, Momentum};

use crate::{Example, Outcome};

/// What a [`Head`] predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The level of momentum.
    Momentum,
    /// The level of burnout.
    Burnout,
    /// The level of energy.
    Energy,
    /// The phase of a burst.
    Burst,
    /// Whether there is a RED until then.
    RedRisk,
}

impl Target {
    const ALL: [Self; 5] =
        [Self::Momentum, Self::Burnout, Self::Energy, Self::Burst, Self::RedRisk];

    /// Its name in a forecast.
    pub fn name(self) -> &'static str {
        ["momentum", "burnout", "energy", "burst", "red_risk"][self as usize]
    }

    /// How many numbers score it: one for each level, or one for a risk.
    pub(crate) fn outputs(self) -> usize {
        match self {
            Self::Momentum => Momentum::ALL.len(),
            Self::Burnout => Burnout::ALL.len(),
            Self::Energy => Energy::ALL.len(),
            Self::Burst => Burst::ALL.len(),
            Self::RedRisk => 1,
        }
    }
}

/// One target at one horizon. Each has its own trees, and its own file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head(pub(crate) usize);

impl Head {
    /// How many a model has.
    pub const COUNT: usize = Target::ALL.len() * Forecast::HORIZONS.len();

    /// All of them, by horizon and then by target.
    pub fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(Self)
    }

    /// What it predicts.
    pub fn target(self) -> Target {
        Target::ALL[self.0 % Target::ALL.len()]
    }

    /// How many exchanges ahead.
    pub fn horizon(self) -> usize {
        Forecast::HORIZONS[self.0 / Target::ALL.len()]
    }

    /// The name of its file, such as `momentum_5.json`.
    pub fn file(self) -> String {
        format!("{}_{}.json", self.target().name(), self.horizon())
    }

    /// The right answer for an example, if it is known: an ordinal, or 1 for RED.
    pub fn label(self, example: &Example) -> Option<u8> {
        let Outcome { levels, red } =
            [Some(example.next), example.fifth][self.0 / Target::ALL.len()]?;
        Some(match self.target() {
            Target::Momentum => levels.momentum.ordinal(),
            Target::Burnout => levels.burnout.ordinal(),
            Target::Energy => levels.energy.ordinal(),
            Target::Burst => levels.burst.ordinal(),
            Target::RedRisk => red.into(),
        })
    }
}
