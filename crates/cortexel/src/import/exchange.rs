//! One exchange of Harlo's, in this world's terms. Its levels have the same ordinals as ours.

use cortexel_cognition::{
    Action, Burnout, Burst, Context, Energy, Estimate, InjectionPhase, InjectionProfile, Momentum,
    Prompt, Reading, Signals, Sleep, Trend, rules,
};
use cortexel_core::Id;
use cortexel_import::harlo::Exchange;

pub(super) struct Recorded {
    pub id: Id,
    /// Harlo's name for its session.
    pub session: String,
    /// Seconds since the exchange before.
    pub pause: f64,
    pub reading: Reading,
    pub estimate: Estimate,
    pub prompt: Option<Prompt>,
}

impl Recorded {
    /// Fails with the reason if a value is out of its range.
    pub fn new(index: u64, exchange: Exchange) -> Result<Self, String> {
        let reading = reading(&exchange)?;
        let Exchange { session_id, wall_clock_delta, state, action, dynamics, allostasis, .. } =
            exchange;
        if !(0.0..=1.0).contains(&allostasis.load) {
            return Err(format!("load must be between 0 and 1, not {}", allostasis.load));
        }
        let estimate = Estimate {
            momentum: level("momentum", Momentum::ALL, state.momentum)?,
            burnout: level("burnout", Burnout::ALL, state.burnout)?,
            energy: level("energy", Energy::ALL, state.energy)?,
            burst: level("burst_phase", Burst::ALL, dynamics.burst_phase)?,
            context: level("context", Context::ALL, state.context)?,
            load: allostasis.load,
            trend: level("trend", Trend::ALL, allostasis.trend)?,
            gain: rules::gain(&reading),
        };
        Ok(Self {
            id: Id::named("harlo.exchange", &session_id).child(index),
            session: session_id,
            pause: wall_clock_delta.max(0.0),
            reading,
            estimate,
            prompt: (!action.detail.is_empty()).then_some(Prompt { text: action.detail }),
        })
    }
}

fn reading(exchange: &Exchange) -> Result<Reading, String> {
    let Exchange { state, action, dynamics, injection, allostasis, .. } = exchange;
    let signals = Signals {
        velocity: Some(dynamics.exchange_velocity),
        coherence: Some(dynamics.topic_coherence),
        frustration: Some(dynamics.frustration_signal),
        session_count: Some(dynamics.session_exchange_count),
        without_break: Some(dynamics.exchanges_without_break),
        debt: Some(dynamics.adrenaline_debt),
        tasks: Some(dynamics.tasks_completed),
        tangent_budget: Some(dynamics.tangent_budget_remaining),
        exercise_days: Some(state.exercise_recency_days),
        sleep: Some(level("sleep_quality", Sleep::ALL, state.sleep_quality)?),
        override_ratio: Some(allostasis.override_ratio_7d),
        sessions_24h: Some(allostasis.sessions_24h),
        inj_profile: Some(level("profile", InjectionProfile::ALL, injection.profile)?),
        inj_phase: Some(level("phase", InjectionPhase::ALL, injection.phase)?),
        inj_alpha: Some(injection.alpha),
        action: Some(level("action_type", Action::ALL, action.action_type)?),
        ..Signals::default()
    };
    signals.validate().map_err(|error| error.to_string())?;
    let mut reading = Reading::default();
    signals.overlay(&mut reading);
    Ok(reading)
}

fn level<T: Copy>(name: &str, all: &[T], ordinal: u8) -> Result<T, String> {
    all.get(usize::from(ordinal)).copied().ok_or_else(|| format!("{name} has no level {ordinal}"))
}
