//! What was expected to follow an observation. The forecast plugin fills it in.

use std::collections::BTreeMap;

use bevy_ecs::component::Component;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Burnout, Burst, Energy, Momentum};

/// The likeliest state some exchanges ahead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outlook {
    /// The momentum then.
    pub momentum: Momentum,
    /// The burnout then.
    pub burnout: Burnout,
    /// The energy then.
    pub energy: Energy,
    /// The phase of a burst then.
    pub burst: Burst,
    /// The chance of RED at any exchange until then, in 0..=1.
    pub red_risk: f64,
}

impl Outlook {
    /// Whether RED is likelier than not.
    pub fn is_a_warning(&self) -> bool {
        self.red_risk >= Forecast::WARNING_RISK
    }
}

/// An [`Outlook`] for each of [`Forecast::HORIZONS`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outlooks {
    /// One exchange ahead.
    pub next: Outlook,
    /// Five exchanges ahead.
    pub fifth: Outlook,
}

/// The forecast made at an observation. There is none before a stream's third exchange.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Forecast(pub Option<Outlooks>);

impl Forecast {
    /// How many exchanges ahead it looks.
    pub const HORIZONS: [usize; 2] = [1, 5];
    /// The risk of RED within five exchanges from which it counts as a warning.
    pub const WARNING_RISK: f64 = 0.5;

    /// Each outlook under its horizon.
    pub fn by_horizon(&self) -> BTreeMap<usize, Outlook> {
        self.0.iter().flat_map(|it| Self::HORIZONS.into_iter().zip([it.next, it.fifth])).collect()
    }
}
