//! The 26 invariants of a trajectory, as checks on two consecutive records.

use crate::rules::OFF_TOPIC;
use crate::{
    Anchor, Burnout, Burst, Energy, Estimate, InjectionPhase, InjectionProfile, Momentum, Reading,
};

/// An observation as the invariants see it. Levels are plain ordinals, so that records from
/// outside the world can be checked too.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The position in the stream.
    pub index: u64,
    /// Whether the state was set afresh, by a night or a correction, instead of following from
    /// the record before.
    pub fresh: bool,
    /// Whether coherence was measured from a prompt that left the topic.
    pub topic_switch: bool,
    /// See [`Momentum`].
    pub momentum: u8,
    /// See [`Burnout`].
    pub burnout: u8,
    /// See [`Energy`].
    pub energy: u8,
    /// See [`Burst`].
    pub burst: u8,
    /// Allostatic load.
    pub load: f64,
    /// The injection's gain.
    pub gain: f64,
    /// The signals used.
    pub signals: Reading,
}

impl Record {
    /// A record that follows from the one before, with no change of topic.
    pub fn new(index: u64, state: &Estimate, signals: Reading) -> Self {
        Self {
            index,
            fresh: false,
            topic_switch: false,
            momentum: state.momentum.ordinal(),
            burnout: state.burnout.ordinal(),
            energy: state.energy.ordinal(),
            burst: state.burst.ordinal(),
            load: state.load,
            gain: state.gain,
            signals,
        }
    }

    fn red(&self) -> bool {
        self.burnout == Burnout::Red.ordinal()
    }

    fn bursting(&self) -> bool {
        self.burst != Burst::None.ordinal()
    }

    fn anchored(&self, anchor: Anchor) -> bool {
        Anchor::of(&self.signals.domain) != Some(anchor) || self.gain == 1.0
    }

    fn injected(&self) -> bool {
        self.signals.inj_profile != InjectionProfile::None
    }
}

/// Something that is true of every trajectory.
#[derive(Clone, Copy, Debug)]
pub struct Invariant {
    /// From 1 to 26.
    pub number: u8,
    /// What it requires.
    pub text: &'static str,
    check: Check,
}

#[derive(Clone, Copy, Debug)]
enum Check {
    /// Of any one record.
    Each(fn(&Record) -> bool),
    /// Of any two in a row.
    Pair(fn(&Record, &Record) -> bool),
    /// Of two in a row, when the second follows from the first.
    Step(fn(&Record, &Record) -> bool),
}

impl Invariant {
    /// Whether it holds for `now`, given the record before if there is one.
    pub fn holds(&self, before: Option<&Record>, now: &Record) -> bool {
        match self.check {
            Check::Each(check) => check(now),
            Check::Pair(check) => before.is_none_or(|before| check(before, now)),
            Check::Step(check) => now.fresh || before.is_none_or(|before| check(before, now)),
        }
    }
}

/// The invariants that do not hold for `now`.
pub fn broken<'a>(
    before: Option<&'a Record>,
    now: &'a Record,
) -> impl Iterator<Item = &'static Invariant> + 'a {
    INVARIANTS.iter().filter(move |invariant| !invariant.holds(before, now))
}

const fn each(number: u8, text: &'static str, check: fn(&Record) -> bool) -> Invariant {
    Invariant { number, text, check: Check::Each(check) }
}

const fn step(number: u8, text: &'static str, check: fn(&Record, &Record) -> bool) -> Invariant {
    Invariant { number, text, check: Check::Step(check) }
}

fn gradual(before: u8, now: u8) -> bool {
    now.saturating_sub(before) <= 1
}

fn unit(value: f64) -> bool {
    (0.0..=1.0).contains(&value)
}

/// Every invariant, in order of number.
pub static INVARIANTS: [Invariant; 26] = [
    each(1, "momentum is one of its levels", |r| Momentum::from_ordinal(r.momentum).is_some()),
    each(2, "burnout is one of its levels", |r| Burnout::from_ordinal(r.burnout).is_some()),
    each(3, "energy is one of its levels", |r| Energy::from_ordinal(r.energy).is_some()),
    step(4, "momentum rises by at most one level", |a, b| {
        b.red() || gradual(a.momentum, b.momentum)
    }),
    step(5, "a burst advances by at most one phase, and ends after exit_prep", |a, b| {
        gradual(a.burst, b.burst) && (a.burst != Burst::ExitPrep.ordinal() || !b.bursting())
    }),
    each(6, "energy never exceeds high", |r| r.energy <= Energy::High.ordinal()),
    each(7, "the gain for safety is 1", |r| r.anchored(Anchor::Safety)),
    each(8, "the gain for consent is 1", |r| r.anchored(Anchor::Consent)),
    each(9, "the gain for knowledge is 1", |r| r.anchored(Anchor::Knowledge)),
    each(10, "the gain for the constitution is 1", |r| r.anchored(Anchor::Constitutional)),
    each(11, "at red, momentum is at most cold_start", |r| {
        !r.red() || r.momentum <= Momentum::ColdStart.ordinal()
    }),
    step(12, "at red twice running, energy is at most low", |a, b| {
        !(a.red() && b.red()) || b.energy <= Energy::Low.ordinal()
    }),
    step(13, "short of red, burnout rises by at most one level", |a, b| {
        b.red() || gradual(a.burnout, b.burnout)
    }),
    step(14, "burnout jumps to red when that is reported from outside, and only then", |a, b| {
        if b.signals.exogenous_red { b.red() } else { !b.red() || gradual(a.burnout, b.burnout) }
    }),
    each(15, "at red there is no burst", |r| !(r.red() && r.bursting())),
    Invariant { number: 16, text: "the index rises", check: Check::Pair(|a, b| b.index > a.index) },
    step(17, "the count of exchanges never falls", |a, b| {
        b.signals.session_count >= a.signals.session_count
    }),
    each(18, "coherence is between 0 and 1", |r| unit(r.signals.coherence)),
    each(19, "an injection's strength is between 0 and 1", |r| unit(r.signals.inj_alpha)),
    each(20, "load is between 0 and 1", |r| unit(r.load)),
    each(21, "with no injection, the phase is baseline", |r| {
        r.injected() || r.signals.inj_phase == InjectionPhase::Baseline
    }),
    each(22, "with no injection, the strength is 0", |r| {
        r.injected() || r.signals.inj_alpha == 0.0
    }),
    step(23, "a change of topic lowers coherence, unless it is low already", |a, b| {
        !b.topic_switch || b.signals.coherence < a.signals.coherence.max(OFF_TOPIC)
    }),
    each(24, "frustration is between 0 and 1", |r| unit(r.signals.frustration)),
    each(25, "the tangent budget is not negative", |r| r.signals.tangent_budget >= 0.0),
    step(26, "energy does not fall during a burst", |a, b| {
        !(a.bursting() && b.bursting()) || b.energy >= a.energy
    }),
];
