//! The state machine, as pure functions. In each the first matching rule wins, and `None` leaves
//! the level as it was.

use crate::{
    Anchor, Burnout, Burst, Cause, CognitionSettings, Context, Energy, InjectionPhase,
    InjectionProfile, Momentum, Reading, Rule, Sleep, Trend,
};

/// A burst survives down to this share of the coherence that starts one.
const BURST_HOLD_SHARE: f64 = 0.7;
/// Frustration that costs a level of momentum.
const DERAILING_FRUSTRATION: f64 = 0.8;
/// Frustration that turns ORANGE to RED.
const RED_FRUSTRATION: f64 = 0.9;
/// Burnout eases below this frustration.
const CALM_FRUSTRATION: f64 = 0.2;
/// Burnout eases only this soon after a break.
pub(crate) const RECOVERY_EXCHANGES: u32 = 5;
/// Below this coherence the topic has changed.
pub(crate) const OFF_TOPIC: f64 = 0.3;

/// The next phase of a burst.
pub fn burst(now: Burst, r: &Reading, s: &CognitionSettings) -> Option<(Burst, Cause)> {
    let hold = s.burst_detect_coherence * BURST_HOLD_SHARE;
    let lasted = |limit: u32, next| {
        (r.burst_exchanges >= limit)
            .then(|| (next, Cause::of(Rule::LongBurst, r.burst_exchanges, limit)))
    };
    match now {
        Burst::ExitPrep => Some((Burst::None, Cause::bare(Rule::BurstOver))),
        Burst::None => focused(r, s.burst_detect_velocity, s.burst_detect_coherence)
            .map(|cause| (Burst::Detected, cause)),
        _ if r.coherence < hold => {
            Some((Burst::None, Cause::of(Rule::TopicLost, r.coherence, hold)))
        }
        Burst::Detected => Some((Burst::Protected, Cause::of(Rule::BurstHeld, r.coherence, hold))),
        Burst::Protected => lasted(s.burst_winding_exchange, Burst::Winding),
        Burst::Winding => lasted(s.burst_exit_exchange, Burst::ExitPrep),
    }
}

fn focused(r: &Reading, velocity: f64, coherence: f64) -> Option<Cause> {
    (r.velocity >= velocity && r.coherence >= coherence)
        .then(|| Cause::of(Rule::Focused, r.velocity, velocity).and(r.coherence, coherence))
}

/// The next energy, from the previous burnout and the new burst.
pub fn energy(
    now: Energy,
    burnout: Burnout,
    burst: Burst,
    r: &Reading,
    s: &CognitionSettings,
) -> Option<(Energy, Cause)> {
    let interval = s.energy_decrement_interval;
    if burnout == Burnout::Red {
        Some((now.min(Energy::Low), Cause::bare(Rule::Red)))
    } else if r.exogenous_red || r.authored_burnout == Burnout::Red {
        (now > Energy::Low).then(|| (now.down(1), Cause::bare(Rule::Red)))
    } else if burst != Burst::None {
        None
    } else if r.debt > 0 {
        Some((now.down(r.debt), Cause::of(Rule::Debt, r.debt, 0)))
    } else if r.exercise_days == 0 && now < Energy::High {
        Some((now.up(1), Cause::bare(Rule::Exercise)))
    } else if r.without_break > 0 && r.without_break.is_multiple_of(interval) {
        Some((now.down(1), Cause::of(Rule::NoBreak, r.without_break, interval)))
    } else {
        None
    }
}

/// The next momentum, from the previous burnout and the new burst.
pub fn momentum(
    now: Momentum,
    burnout: Burnout,
    burst: Burst,
    r: &Reading,
    s: &CognitionSettings,
) -> Option<(Momentum, Cause)> {
    let strain = burnout.max(r.authored_burnout);
    let cause = match now {
        _ if strain == Burnout::Red => return Some((Momentum::Crashed, Cause::bare(Rule::Red))),
        Momentum::Peak if strain == Burnout::Orange => {
            return Some((Momentum::Crashed, Cause::bare(Rule::Overreached)));
        }
        _ if now >= Momentum::Building && r.frustration >= DERAILING_FRUSTRATION => {
            let cause = Cause::of(Rule::Frustration, r.frustration, DERAILING_FRUSTRATION);
            return Some((now.down(1), cause));
        }
        _ if now >= Momentum::Rolling && r.coherence < OFF_TOPIC => {
            return Some((now.down(1), Cause::of(Rule::TopicLost, r.coherence, OFF_TOPIC)));
        }
        Momentum::Crashed => Some(Cause::bare(Rule::Restart)),
        Momentum::ColdStart => (r.tasks >= s.building_task_threshold)
            .then(|| Cause::of(Rule::Tasks, r.tasks, s.building_task_threshold)),
        Momentum::Building => {
            focused(r, s.rolling_velocity_threshold, s.rolling_coherence_threshold)
        }
        Momentum::Rolling => (r.session_count >= s.peak_exchange_threshold
            && burst >= Burst::Protected)
            .then(|| Cause::of(Rule::Sustained, r.session_count, s.peak_exchange_threshold)),
        Momentum::Peak => None,
    };
    cause.map(|cause| (now.up(1), cause))
}

/// The next burnout.
pub fn burnout(now: Burnout, r: &Reading, s: &CognitionSettings) -> Option<(Burnout, Cause)> {
    if r.exogenous_red {
        return Some((Burnout::Red, Cause::bare(Rule::Exogenous)));
    }
    let frustrated = |limit: f64| {
        (r.frustration >= limit).then(|| Cause::of(Rule::Frustration, r.frustration, limit))
    };
    let unrested = |limit: u32| {
        (r.without_break >= limit).then(|| Cause::of(Rule::NoBreak, r.without_break, limit))
    };
    let limit = s.frustration_burnout_threshold;
    let worse = match now {
        Burnout::Green => frustrated(limit).or_else(|| unrested(s.burnout_exchange_yellow)),
        Burnout::Yellow => frustrated(limit).or_else(|| unrested(s.burnout_exchange_orange)),
        Burnout::Orange => frustrated(RED_FRUSTRATION),
        Burnout::Red => None,
    };
    if let Some(cause) = worse {
        return Some((now.up(1), cause));
    }
    let rested = r.frustration < CALM_FRUSTRATION && r.without_break < RECOVERY_EXCHANGES;
    (now > Burnout::Green && rested).then(|| {
        let cause = Cause::of(Rule::Recovery, r.frustration, CALM_FRUSTRATION);
        (now.down(1), cause.and(r.without_break, RECOVERY_EXCHANGES))
    })
}

/// The new load and its trend, from the previous load and the new burnout.
pub fn allostasis(load: f64, burnout: Burnout, r: &Reading) -> (f64, Trend) {
    let raw = 0.20 * r.velocity.min(1.0)
        + 0.15 * r.frustration
        + 0.25 * (f64::from(burnout.ordinal()) / 3.0)
        + 0.15 * r.override_ratio
        + 0.15 * (f64::from(r.exercise_days) / 7.0).min(1.0)
        + if r.sleep == Sleep::Poor { 0.10 } else { 0.0 };
    let raw = raw.clamp(0.0, 1.0);
    let trend = match raw - load {
        step if step.abs() < 0.05 => Trend::Stable,
        step if step > 0.2 => Trend::Spike,
        step if step > 0.0 => Trend::Rising,
        _ => Trend::Falling,
    };
    (round_to_four_decimals(raw), trend)
}

/// Rounds a value in 0..=1 as formatting it would, without the cost of formatting.
fn round_to_four_decimals(value: f64) -> f64 {
    let scaled = value * 1e4;
    let floor = scaled.floor();
    // The product is itself rounded, so an apparent tie is settled by what that rounding lost.
    let lost = if scaled - floor == 0.5 { libm::fma(value, 1e4, -scaled) } else { 0.0 };
    let rounded = match lost {
        0.0 => scaled.round_ties_even(),
        lost if lost > 0.0 => floor + 1.0,
        _ => floor,
    };
    rounded / 1e4
}

/// The burst and momentum that a level of burnout allows: RED ends the one and crashes the other.
pub fn clamp(burnout: Burnout, burst: Burst, momentum: Momentum) -> (Burst, Momentum) {
    match burnout {
        Burnout::Red if momentum > Momentum::ColdStart => (Burst::None, Momentum::Crashed),
        Burnout::Red => (Burst::None, momentum),
        _ => (burst, momentum),
    }
}

/// The next way of loading context. The two thresholds differ so that it does not flicker.
pub fn context(now: Context, r: &Reading, s: &CognitionSettings) -> Option<(Context, Cause)> {
    let (promote, demote) = (s.context_promote_threshold, s.context_demote_threshold);
    match now {
        Context::Payload => (r.token_ratio > promote)
            .then(|| (Context::Reference, Cause::of(Rule::Promote, r.token_ratio, promote))),
        Context::Reference => (r.token_ratio < demote)
            .then(|| (Context::Payload, Cause::of(Rule::Demote, r.token_ratio, demote))),
    }
}

/// The injection's gain, which is always 1 in an [`Anchor`]'s domain.
pub fn gain(r: &Reading) -> f64 {
    if r.inj_phase == InjectionPhase::Baseline || Anchor::of(&r.domain).is_some() {
        return 1.0;
    }
    let alpha = r.inj_alpha;
    match r.inj_profile {
        InjectionProfile::None => 1.0,
        InjectionProfile::Microdose => 1.0 + 0.15 * alpha,
        InjectionProfile::Perceptual => 1.0 + 0.3 * alpha,
        InjectionProfile::Classical => 1.0 + 0.8 * alpha * alpha,
        InjectionProfile::Mdma => 1.0 + 0.5 * libm::sin(std::f64::consts::PI * alpha),
    }
}

#[cfg(test)]
mod tests {
    use super::round_to_four_decimals;

    #[test]
    fn rounding_agrees_with_formatting_at_every_tie() {
        for half in 0..20_000 {
            let tie = f64::from(half) / 20_000.0;
            for value in [tie, tie.next_up(), tie.next_down().max(0.0)] {
                let formatted: f64 = format!("{value:.4}").parse().unwrap();
                assert_eq!(round_to_four_decimals(value), formatted, "{value:e}");
            }
        }
    }
}
