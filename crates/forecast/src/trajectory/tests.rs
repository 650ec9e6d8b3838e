use cortexel_cognition::{Burnout, CognitionPlugin, InvariantCheck, State, history};
use cortexel_core::{CorePlugin, Engine};

use super::*;

fn states(generated: &Trajectories) -> Vec<Vec<State>> {
    let mut app = bevy_app::App::new();
    app.add_plugins((CorePlugin, CognitionPlugin)).init_resource::<InvariantCheck>();
    let mut engine = Engine::new(app).unwrap();
    engine.run(generated.inputs("2026-03-09T09:00:00Z".parse().unwrap()).collect()).unwrap();
    let check = engine.world().resource::<InvariantCheck>();
    let exchanges: usize = generated.sessions().map(|session| session.len()).sum();
    assert_eq!((check.checked, check.violations.first()), (exchanges as u64, None));
    generated.sessions().map(|session| history(engine.world(), session.id)).collect()
}

#[test]
fn independent_draws_give_harlos_shares_of_states() {
    let states = states(&Trajectories::new(3000, 42, 0.0).unwrap()).concat();
    assert!((states.len() as f64 / 3000.0 - 27.86).abs() < 1.0, "{}", states.len());
    let assert_shares = |level: fn(&State) -> u8, harlo: &[f64]| {
        for (ordinal, expected) in (0..).zip(harlo) {
            let count = states.iter().filter(|state| level(state) == ordinal).count();
            let share = 100.0 * count as f64 / states.len() as f64;
            assert!((share - expected).abs() < 1.5, "level {ordinal}: {share} for {expected}");
        }
    };
    // RED takes more frustration than in Harlo, so a struggling session stays ORANGE and does not
    // crash. That moves exchanges within those two pairs of levels, which are therefore joined.
    assert_shares(|it| it.momentum.ordinal().saturating_sub(1), &[6.1 + 46.2, 6.3, 36.5, 4.9]);
    assert_shares(|it| it.burnout.ordinal().min(2), &[73.5, 16.0, 3.8 + 6.7]);
    assert_shares(|it| it.energy.ordinal(), &[14.0, 26.6, 55.3, 4.1]);
    assert_shares(|it| it.burst.ordinal(), &[70.1, 0.7, 24.6, 4.4, 0.15]);
}

#[test]
fn persistence_correlates_a_signal_and_keeps_it_uniform() {
    let mut correlations = Vec::new();
    for persistence in [0.0, 0.4, 0.8] {
        let generated = Trajectories::new(2000, 7, persistence).unwrap();
        let (mut quarters, mut products) = ([0.0; 4], Vec::new());
        for mut session in generated.only(&[Profile::Normal]).unwrap().sessions() {
            let mut before = None;
            while let Some(signals) = session.next().filter(|_| session.mood() == Profile::Normal) {
                let level = (signals.velocity.unwrap() - 0.3) / 0.4;
                quarters[(4.0 * level) as usize] += 1.0;
                products.extend(before.replace(level).map(|it| 12.0 * (it - 0.5) * (level - 0.5)));
            }
        }
        let total: f64 = quarters.iter().sum();
        assert!(quarters.iter().all(|it| (it / total - 0.25).abs() < 0.02), "{quarters:?}");
        correlations.push(products.iter().sum::<f64>() / products.len() as f64);
    }
    for (measured, expected) in correlations.iter().zip([0.0, 0.5, 0.93]) {
        assert!((measured - expected).abs() < 0.04, "{correlations:?}");
    }
}

#[test]
fn only_with_persistence_does_a_calm_session_reach_red_and_come_back() {
    let round_trips = |persistence| {
        let calm = Trajectories::new(300, 3, persistence).unwrap().only(&[Profile::Normal]);
        let came_back = |states: &&Vec<State>| {
            let mut from_red = states.iter().skip_while(|it| it.burnout != Burnout::Red);
            from_red.any(|it| it.burnout == Burnout::Green)
        };
        states(&calm.unwrap()).iter().filter(came_back).count()
    };
    assert_eq!(round_trips(0.0), 0);
    assert!(round_trips(0.7) > 0);
}

#[test]
fn drifting_sessions_break_no_invariant() {
    for persistence in [0.3, 1.0] {
        assert_eq!(states(&Trajectories::new(300, 5, persistence).unwrap()).len(), 300);
    }
}

#[test]
fn a_session_follows_from_its_seed_and_number_alone() {
    let signals = |sessions, seed| -> Vec<_> {
        Trajectories::new(sessions, seed, 0.5).unwrap().sessions().nth(3).unwrap().collect()
    };
    assert_eq!(signals(4, 1), signals(900, 1));
    assert_ne!(signals(4, 1), signals(4, 2));
}

#[test]
fn bad_requests_are_refused() {
    for persistence in [-0.1, 1.1, f64::NAN] {
        let refusal = Trajectories::new(1, 0, persistence);
        assert!(matches!(refusal, Err(TrajectoryError::Persistence(_))));
    }
    assert_eq!(Trajectories::new(u64::MAX, 0, 0.0), Err(TrajectoryError::TooMany(u64::MAX)));
    assert_eq!(Trajectories::new(1, 0, 0.0).unwrap().only(&[]), Err(TrajectoryError::NoProfiles));
}
