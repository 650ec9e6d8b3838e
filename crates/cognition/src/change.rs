//! Why a state changed: the rule, and the values that it compared.

use std::fmt;

use bevy_ecs::{component::Mutable, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::levels::named;
use crate::{Burnout, Burst, Context, Energy, Momentum};

const DAY: f64 = 86_400.0;

named! {
    /// The part of a state that a [`Change`] moved.
    Facet {
        /// See [`Momentum`].
        Momentum = "momentum",
        /// See [`Burnout`].
        Burnout = "burnout",
        /// See [`Energy`].
        Energy = "energy",
        /// See [`Burst`].
        Burst = "burst",
        /// See [`Context`].
        Context = "context",
    }
}

impl Facet {
    /// The name of this facet's level with the given ordinal.
    pub fn level_name(self, ordinal: u8) -> Option<&'static str> {
        match self {
            Self::Momentum => Momentum::from_ordinal(ordinal).map(Momentum::name),
            Self::Burnout => Burnout::from_ordinal(ordinal).map(Burnout::name),
            Self::Energy => Energy::from_ordinal(ordinal).map(Energy::name),
            Self::Burst => Burst::from_ordinal(ordinal).map(Burst::name),
            Self::Context => Context::from_ordinal(ordinal).map(Context::name),
        }
    }
}

/// A level whose changes are recorded.
pub(crate) trait Level:
    Component<Mutability = Mutable> + Copy + Default + PartialEq
{
    const FACET: Facet;
    fn rank(self) -> u8;
}

macro_rules! level {
    ($($name:ident),+) => {$(
        impl Level for $name {
            const FACET: Facet = Facet::$name;
            fn rank(self) -> u8 {
                self.ordinal()
            }
        }
    )+};
}
level!(Momentum, Burnout, Energy, Burst, Context);

named! {
    /// A rule that can change a state.
    Rule {
        /// Pace and coherence both reached their thresholds.
        Focused = "focused",
        /// Coherence fell below its threshold.
        TopicLost = "topic_lost",
        /// A detected burst lasted another exchange.
        BurstHeld = "burst_held",
        /// A burst reached a threshold of length.
        LongBurst = "long_burst",
        /// A burst ran its course.
        BurstOver = "burst_over",
        /// Burnout is, was, or is asserted to be RED.
        Red = "red",
        /// Burnout was ORANGE at PEAK.
        Overreached = "overreached",
        /// A burst's debt was charged.
        Debt = "debt",
        /// The person exercised today.
        Exercise = "exercise",
        /// Many exchanges passed without a break.
        NoBreak = "no_break",
        /// Frustration reached a threshold.
        Frustration = "frustration",
        /// Work resumed after a crash.
        Restart = "restart",
        /// Enough work ended well.
        Tasks = "tasks",
        /// A protected burst came late in a long stretch.
        Sustained = "sustained",
        /// The caller gave `exogenous_red`.
        Exogenous = "exogenous",
        /// The person was calm soon after a break.
        Recovery = "recovery",
        /// The token ratio rose above its threshold.
        Promote = "promote",
        /// The token ratio fell below its threshold.
        Demote = "demote",
        /// The person took a break.
        Break = "break",
        /// The person was away for a night.
        Night = "night",
        /// The person said so.
        Correction = "correction",
        /// The person turned estimation off.
        Off = "off",
    }
}

/// A rule that fired, with up to two values and the limits that they were compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// The rule.
    pub rule: Rule,
    /// What the rule read; 0 where it read less.
    pub values: [f64; 2],
    /// The thresholds in force at the time.
    pub limits: [f64; 2],
}

impl Cause {
    pub(crate) fn bare(rule: Rule) -> Self {
        Self { rule, values: [0.0; 2], limits: [0.0; 2] }
    }

    pub(crate) fn of(rule: Rule, value: impl Into<f64>, limit: impl Into<f64>) -> Self {
        Self { rule, values: [value.into(), 0.0], limits: [limit.into(), 0.0] }
    }

    pub(crate) fn and(mut self, value: impl Into<f64>, limit: impl Into<f64>) -> Self {
        (self.values[1], self.limits[1]) = (value.into(), limit.into());
        self
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([value, second], [limit, second_limit]) = (self.values, self.limits);
        match self.rule {
            Rule::Focused => {
                write!(f, "pace {value:.2} ≥ {limit:.2}, coherence {second:.2} ≥ {second_limit:.2}")
            }
            Rule::TopicLost => write!(f, "coherence {value:.2} < {limit:.2}"),
            Rule::BurstHeld => write!(f, "still on topic, coherence {value:.2} ≥ {limit:.2}"),
            Rule::LongBurst => write!(f, "{value} exchanges in this burst"),
            Rule::BurstOver => f.write_str("the burst ran its course"),
            Rule::Red => f.write_str("burnout reached red"),
            Rule::Overreached => f.write_str("burnout reached orange at peak"),
            Rule::Debt => write!(f, "paying for a long burst, debt {value}"),
            Rule::Exercise => f.write_str("exercised today"),
            Rule::NoBreak => write!(f, "{value} exchanges without a break"),
            Rule::Frustration => write!(f, "frustration {value:.2} ≥ {limit:.2}"),
            Rule::Restart => f.write_str("starting again"),
            Rule::Tasks => write!(f, "{value} tasks done"),
            Rule::Sustained => write!(f, "in a burst after {value} exchanges"),
            Rule::Exogenous => f.write_str("red was reported from outside"),
            Rule::Recovery => write!(f, "rested and calm, frustration {value:.2} < {limit:.2}"),
            Rule::Promote => write!(f, "token ratio {value:.2} > {limit:.2}"),
            Rule::Demote => write!(f, "token ratio {value:.2} < {limit:.2}"),
            Rule::Break => write!(f, "a break of {:.0} min", value / 60.0),
            Rule::Night if value >= 2.0 * DAY => {
                write!(f, "a fresh start after {:.0} days away", value / DAY)
            }
            Rule::Night => write!(f, "a fresh start after {:.0} h away", value / 3600.0),
            Rule::Correction => f.write_str("corrected by the person"),
            Rule::Off => f.write_str("estimation was turned off"),
        }
    }
}

/// One facet moving from one level to another. It displays as
/// `burnout green → yellow: frustration 0.82 ≥ 0.70`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    /// What moved.
    pub facet: Facet,
    /// The ordinal of the level before.
    pub from: u8,
    /// The ordinal of the level after.
    pub to: u8,
    /// Why.
    pub cause: Cause,
}

impl Change {
    /// The name of the level before.
    pub fn before(&self) -> &'static str {
        self.facet.level_name(self.from).unwrap_or("unknown")
    }

    /// The name of the level after.
    pub fn after(&self) -> &'static str {
        self.facet.level_name(self.to).unwrap_or("unknown")
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} → {}: {}", self.facet, self.before(), self.after(), self.cause)
    }
}

/// Serialises for a reader: levels by name, and the reason in words beside its numbers.
impl Serialize for Change {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut change = serializer.serialize_struct("Change", 7)?;
        change.serialize_field("facet", &self.facet)?;
        change.serialize_field("from", self.before())?;
        change.serialize_field("to", self.after())?;
        change.serialize_field("rule", &self.cause.rule)?;
        change.serialize_field("values", &self.cause.values)?;
        change.serialize_field("limits", &self.cause.limits)?;
        change.serialize_field("reason", &self.cause.to_string())?;
        change.end()
    }
}

/// The changes that an observation made, in the order that they happened.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Columns", try_from = "Columns")]
#[schemars(with = "Columns")]
pub struct Changes(pub Vec<Change>);

impl Changes {
    /// Moves `level` to where a rule sent it, and records that unless it was there already.
    pub(crate) fn apply<L: Level>(&mut self, level: &mut Mut<L>, (to, cause): (L, Cause)) {
        if **level != to {
            self.0.push(Change { facet: L::FACET, from: level.rank(), to: to.rank(), cause });
            **level = to;
        }
    }

    /// Like `apply`, but takes the place of what an earlier rule of this exchange did to `level`.
    pub(crate) fn overrule<L: Level>(&mut self, level: &mut Mut<L>, (to, cause): (L, Cause)) {
        if **level == to {
            return;
        }
        let last = self.0.iter().rposition(|change| change.facet == L::FACET);
        let from = last.map_or(level.rank(), |last| self.0.remove(last).from);
        if from != to.rank() {
            self.0.push(Change { facet: L::FACET, from, to: to.rank(), cause });
        }
        **level = to;
    }
}

/// Changes as parallel lists, since a persisted component is flat.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Columns {
    facets: Vec<Facet>,
    from: Vec<u8>,
    to: Vec<u8>,
    rules: Vec<Rule>,
    /// Two for each change.
    values: Vec<f64>,
    /// Two for each change.
    limits: Vec<f64>,
}

impl From<Changes> for Columns {
    fn from(changes: Changes) -> Self {
        let mut columns = Self::default();
        for change in changes.0 {
            columns.facets.push(change.facet);
            columns.from.push(change.from);
            columns.to.push(change.to);
            columns.rules.push(change.cause.rule);
            columns.values.extend(change.cause.values);
            columns.limits.extend(change.cause.limits);
        }
        columns
    }
}

impl TryFrom<Columns> for Changes {
    type Error = &'static str;

    fn try_from(columns: Columns) -> Result<Self, Self::Error> {
        let Columns { facets, from, to, rules, values, limits } = columns;
        let count = facets.len();
        if [from.len(), to.len(), rules.len()] != [count; 3]
            || [values.len(), limits.len()] != [2 * count; 2]
        {
            return Err("the lists of changes differ in length");
        }
        let pair = |list: &[f64], i: usize| [list[2 * i], list[2 * i + 1]];
        let change = |i| Change {
            facet: facets[i],
            from: from[i],
            to: to[i],
            cause: Cause { rule: rules[i], values: pair(&values, i), limits: pair(&limits, i) },
        };
        Ok(Self((0..count).map(change).collect()))
    }
}
